#include "conformance/support/openjpeg_peer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "conformance/support/openjph_peer.h"

typedef struct {
    byte_array bytes;
    size_t position;
} memory_file;

static OPJ_SIZE_T read_bytes(void *to, OPJ_SIZE_T wanted, void *user) {
    memory_file *file = user;
    if (file->position >= file->bytes.size)
        return (OPJ_SIZE_T)-1;
    const size_t left = file->bytes.size - file->position, size = wanted < left ? wanted : left;
    memcpy(to, file->bytes.data + file->position, size);
    file->position += size;
    return size;
}

static OPJ_SIZE_T write_bytes(void *from, OPJ_SIZE_T size, void *user) {
    memory_file *file = user;
    bytes_write_at(&file->bytes, file->position, from, size);
    file->position += size;
    return size;
}

static OPJ_OFF_T skip_bytes(OPJ_OFF_T count, void *user) {
    ((memory_file *)user)->position += (size_t)count;
    return count;
}

static OPJ_BOOL seek_to(OPJ_OFF_T position, void *user) {
    ((memory_file *)user)->position = (size_t)position;
    return OPJ_TRUE;
}

static opj_stream_t *open_memory(memory_file *file, bool is_input) {
    opj_stream_t *stream = opj_stream_default_create(is_input);
    if (!stream)
        give_up("out of memory");
    opj_stream_set_user_data(stream, file, NULL);
    opj_stream_set_user_data_length(stream, file->bytes.size);
    opj_stream_set_read_function(stream, read_bytes);
    opj_stream_set_write_function(stream, write_bytes);
    opj_stream_set_skip_function(stream, skip_bytes);
    opj_stream_set_seek_function(stream, seek_to);
    return stream;
}

static void keep_first_error(const char *message, void *user) {
    phrase *error = user;
    if (!*error->chars)
        *error = phrase_of("%.*s", (int)strcspn(message, "\n"), message);
}

openjpeg_writing openjpeg_defaults(const planar *image, double ratio) {
    openjpeg_writing options = {0};
    opj_set_default_encoder_parameters(&options.parameters);
    options.parameters.tcp_mct = (char)(image->count >= 3);
    options.parameters.irreversible = ratio > 0;
    options.parameters.cp_disto_alloc = 1;
    options.parameters.tcp_numlayers = 1;
    options.parameters.tcp_rates[0] = (float)ratio;
    return options;
}

static opj_image_t *to_openjpeg(const planar *image, uint32_t x_origin, uint32_t y_origin) {
    opj_image_cmptparm_t *shapes = allocate_zeroed(image->count, sizeof *shapes);
    for (uint32_t c = 0; c < image->count; c++) {
        const planar_channel *channel = &image->channels[c];
        shapes[c] = (opj_image_cmptparm_t){.dx = channel->x_subsampling,
                                           .dy = channel->y_subsampling,
                                           .w = channel->width,
                                           .h = channel->height,
                                           .x0 = divide_up(x_origin, channel->x_subsampling),
                                           .y0 = divide_up(y_origin, channel->y_subsampling),
                                           .prec = channel->bits,
                                           .sgnd = channel->is_signed};
    }
    opj_image_t *result = opj_image_create(image->count, shapes,
                                           image->count >= 3 ? OPJ_CLRSPC_SRGB : OPJ_CLRSPC_GRAY);
    free(shapes);
    if (!result)
        give_up("out of memory");
    result->x0 = x_origin;
    result->y0 = y_origin;
    result->x1 = x_origin + image->width;
    result->y1 = y_origin + image->height;
    for (uint32_t c = 0; c < image->count; c++)
        memcpy(result->comps[c].data, image->channels[c].samples,
               channel_area(&image->channels[c]) * sizeof(int32_t));
    return result;
}

static planar from_openjpeg(const opj_image_t *decoded) {
    planar image = {.width = decoded->x1 - decoded->x0, .height = decoded->y1 - decoded->y0};
    for (uint32_t c = 0; c < decoded->numcomps; c++) {
        const opj_image_comp_t *from = &decoded->comps[c];
        const planar_channel *channel =
            planar_add(&image, (planar_channel){.width = from->w,
                                                .height = from->h,
                                                .bits = from->prec,
                                                .x_subsampling = from->dx,
                                                .y_subsampling = from->dy,
                                                .is_signed = from->sgnd});
        if (from->data)
            memcpy(channel->samples, from->data, channel_area(channel) * sizeof(int32_t));
    }
    return image;
}

static bool set_index_markers(opj_codec_t *codec, const openjpeg_writing *options) {
    const char *settings[3] = {0}, **next = settings;
    if (options->has_plt)
        *next++ = "PLT=YES";
    if (options->has_tlm)
        *next = "TLM=YES";
    return opj_encoder_set_extra_options(codec, settings);
}

static bool set_threads(opj_codec_t *codec, uint32_t threads) {
    return threads < 2 || !opj_has_thread_support() || opj_codec_set_threads(codec, (int)threads);
}

bool openjpeg_encode(const planar *image, const openjpeg_writing *options, byte_array *stream,
                     phrase *why) {
    opj_cparameters_t parameters = options->parameters;
    opj_image_t *input = to_openjpeg(image, (uint32_t)parameters.image_offset_x0,
                                     (uint32_t)parameters.image_offset_y0);
    memory_file file = {0};
    opj_stream_t *output = open_memory(&file, false);
    opj_codec_t *codec = opj_create_compress(options->is_boxed ? OPJ_CODEC_JP2 : OPJ_CODEC_J2K);
    phrase error = {0};
    opj_set_error_handler(codec, keep_first_error, &error);
    const bool is_done =
        opj_setup_encoder(codec, &parameters, input) && set_index_markers(codec, options) &&
        set_threads(codec, options->threads) && opj_start_compress(codec, input, output) &&
        opj_encode(codec, output) && opj_end_compress(codec, output);
    opj_destroy_codec(codec);
    opj_stream_destroy(output);
    opj_image_destroy(input);
    if (!is_done)
        bytes_free(&file.bytes);
    *stream = file.bytes;
    return is_done || fail_because(why, "OpenJPEG cannot encode: %s", error.chars);
}

bool openjpeg_decode(byte_array stream, openjpeg_reading options, planar *image, phrase *why) {
    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);
    parameters.cp_reduce = options.reduce;
    parameters.cp_layer = options.layers;
    memory_file file = {.bytes = stream};
    opj_stream_t *input = open_memory(&file, true);
    opj_codec_t *codec =
        opj_create_decompress(stream_is_boxed(stream) ? OPJ_CODEC_JP2 : OPJ_CODEC_J2K);
    phrase error = {0};
    opj_set_error_handler(codec, keep_first_error, &error);
    opj_image_t *decoded = NULL;
    const bool is_done = opj_setup_decoder(codec, &parameters) &&
                         set_threads(codec, options.threads) &&
                         opj_read_header(input, codec, &decoded) &&
                         opj_set_decode_area(codec, decoded, 0, 0, 0, 0) &&
                         opj_decode(codec, input, decoded) && opj_end_decompress(codec, input);
    *image = is_done ? from_openjpeg(decoded) : (planar){0};
    opj_destroy_codec(codec);
    opj_stream_destroy(input);
    opj_image_destroy(decoded);
    return is_done || fail_because(why, "OpenJPEG cannot decode: %s", error.chars);
}

/* Starting threads costs more than a small stream takes to decode. */
static openjpeg_reading whole_image(byte_array stream) {
    return (openjpeg_reading){.threads = stream.size > 100000 ? available_threads() : 1};
}

bool openjpeg_decodes_to(byte_array stream, const planar *expected, uint32_t tolerance,
                         phrase *why) {
    planar decoded;
    if (!openjpeg_decode(stream, whole_image(stream), &decoded, why))
        return false;
    const bool is_close = planar_matches(&decoded, expected, tolerance, why);
    planar_free(&decoded);
    return is_close || fail_because(why, "as OpenJPEG decodes it, %s", why->chars);
}

planar openjpeg_load(const char *path) {
    byte_array stream = bytes_read(path);
    planar image;
    phrase why;
    if (!openjpeg_decode(stream, whole_image(stream), &image, &why))
        give_up("%s: %s", path, why.chars);
    bytes_free(&stream);
    return image;
}

bool openjpeg_reads_ht(void) { return strverscmp(opj_version(), "2.5") >= 0; }

void print_peer_versions(void) {
    printf("Peers: OpenJPEG %s, OpenJPH %s\n", opj_version(),
           openjph_version() ? openjph_version() : "not found, so its checks are skipped");
}
