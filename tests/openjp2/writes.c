/* openjp2-writes IN.raw OUT [NAME=VALUE...]: compresses planes of 32-bit words with the parameters
 * that opj_compress has no flags for. A name is a field of opj_cparameters_t, or one of `settings`.
 * It prints the bytes that went to the stream, and fails if a call does. */
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "tests/openjp2/client.h"

enum { MOST_COMPONENTS = 5, MATRIX_ENTRIES = 3 * 3 * OPJ_J2K_MAXRLVLS };

typedef struct {
    opj_cparameters_t parameters;
    int32_t width, height, components, bits[MOST_COMPONENTS], is_signed, space, alpha,
        profile_bytes;
    int32_t by_tiles, capacity, matrix[MATRIX_ENTRIES];
    stream_kind kind;
    const char *options[2];
} settings;

#define OWN(name)                                                                                  \
    { #name, offsetof(settings, name), sizeof(((settings *)0)->name) / sizeof(int32_t) }
#define THEIRS(name)                                                                               \
    { #name, offsetof(settings, parameters.name), 1 }

static void take_setting(settings *s, const char *word) {
    static const struct {
        const char *name;
        size_t offset;
        uint32_t count;
    } numbers[] = {OWN(width),
                   OWN(height),
                   OWN(components),
                   OWN(bits),
                   OWN(is_signed),
                   OWN(space),
                   OWN(alpha),
                   OWN(profile_bytes),
                   OWN(by_tiles),
                   OWN(capacity),
                   OWN(matrix),
                   THEIRS(cp_tdx),
                   THEIRS(numresolution),
                   THEIRS(tcp_numlayers),
                   THEIRS(irreversible),
                   THEIRS(cp_fixed_alloc),
                   THEIRS(max_cs_size),
                   THEIRS(max_comp_size),
                   THEIRS(cp_cinema),
                   THEIRS(cp_rsiz),
                   THEIRS(jpip_on),
                   THEIRS(jpwl_epc_on)};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (value_of(word, numbers[i].name)) {
            read_numbers(value_of(word, numbers[i].name),
                         (int32_t *)((char *)s + numbers[i].offset), numbers[i].count);
            return;
        }
    if (value_of(word, "stream"))
        s->kind = stream_kind_named(value_of(word, "stream"));
    else
        s->options[0] = word;
}

static opj_image_t *read_image(const settings *s, const char *name) {
    opj_image_cmptparm_t components[MOST_COMPONENTS];
    for (int32_t c = 0; c < s->components; c++)
        components[c] = (opj_image_cmptparm_t){.dx = 1,
                                               .dy = 1,
                                               .w = (uint32_t)s->width,
                                               .h = (uint32_t)s->height,
                                               .prec = (uint32_t)s->bits[s->bits[c] ? c : 0],
                                               .sgnd = (uint32_t)s->is_signed};
    opj_image_t *image = opj_image_create((uint32_t)s->components, components, s->space);
    image->x1 = (uint32_t)s->width;
    image->y1 = (uint32_t)s->height;
    image->icc_profile_len = (uint32_t)s->profile_bytes;
    image->icc_profile_buf = s->profile_bytes ? calloc(image->icc_profile_len, 1) : NULL;
    FILE *file = fopen(name, "rb");
    for (int32_t c = 0; c < s->components; c++) {
        image->comps[c].alpha = c == s->alpha;
        insist(file && fread(image->comps[c].data, sizeof(int32_t) * image->x1, image->y1, file) ==
                           image->y1,
               "the input has all its samples");
    }
    fclose(file);
    return image;
}

/* The tiles are squares, and the host is little-endian. */
static bool write_tiles(opj_codec_t *codec, opj_stream_t *stream, const opj_image_t *image,
                        uint32_t side) {
    uint8_t *data = malloc((size_t)side * side * image->numcomps * 4);
    const uint32_t across = (image->x1 + side - 1) / side, down = (image->y1 + side - 1) / side;
    bool works = true;
    for (uint32_t tile = 0; works && tile < across * down; tile++) {
        const uint32_t x0 = tile % across * side, y0 = tile / across * side;
        uint8_t *end = data;
        for (const opj_image_comp_t *c = image->comps; c < image->comps + image->numcomps; c++)
            for (uint32_t y = y0; y < y0 + side && y < image->y1; y++)
                for (uint32_t x = x0; x < x0 + side && x < image->x1; x++)
                    end = mempcpy(end, &c->data[y * c->w + x],
                                  c->prec > 16  ? 4
                                  : c->prec > 8 ? 2
                                                : 1);
        works = opj_write_tile(codec, tile, data, (uint32_t)(end - data), stream);
    }
    free(data);
    return works;
}

int main(int count, char **words) {
    settings s = {.components = 1, .bits = {8}, .alpha = -1, .capacity = 1 << 28};
    opj_set_default_encoder_parameters(&s.parameters);
    insist(count > 2, "there is an input and an output");
    for (int i = 3; i < count; i++)
        take_setting(&s, words[i]);
    s.parameters.cp_matrice = s.matrix;
    s.parameters.cp_tdy = s.parameters.cp_tdx;
    s.parameters.tile_size_on = s.parameters.cp_tdx > 0;
    s.parameters.cp_disto_alloc = !s.parameters.cp_fixed_alloc;

    opj_image_t *image = read_image(&s, words[1]), *samples = read_image(&s, words[1]);
    memory_file file = {.data = malloc((size_t)s.capacity), .capacity = (size_t)s.capacity};
    opj_stream_t *stream = memory_stream(&file, s.kind, false);
    opj_codec_t *codec =
        opj_create_compress(strstr(words[2], ".jp") ? OPJ_CODEC_JP2 : OPJ_CODEC_J2K);
    print_messages(codec);
    const bool works =
        opj_setup_encoder(codec, &s.parameters, image) &&
        opj_encoder_set_extra_options(codec, s.options) &&
        opj_start_compress(codec, image, stream) &&
        (s.by_tiles ? write_tiles(codec, stream, samples, (uint32_t)s.parameters.cp_tdx)
                    : opj_encode(codec, stream)) &&
        opj_end_compress(codec, stream);
    insist(!works || !image->comps->data, "the encoder has taken the samples over");
    FILE *out = fopen(words[2], "wb");
    insist(out && fwrite(file.data, 1, file.size, out) == file.size && !fclose(out),
           "OUT is written");
    printf("%zu\n", file.moved_bytes);
    opj_destroy_codec(codec);
    opj_stream_destroy(stream);
    opj_image_destroy(image);
    opj_image_destroy(samples);
    free(file.data);
    return works ? EXIT_SUCCESS : EXIT_FAILURE;
}
