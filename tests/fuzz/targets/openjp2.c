/* Sequences of calls to the stand-in for libopenjp2, in any order and with any arguments. An input
 * that starts as a JPEG 2000 file does is decompressed, and its control bytes are the calls. Any
 * other is a list of pairs of bytes, each a parameter or a call of a compressor, and its value. */
#include <string.h>

#include "tests/fuzz/fuzzing.h"
#include "tests/openjp2/client.h"

enum { MOST_SAMPLES = 1 << 16, MOST_TILES = 256, MOST_COMPONENTS = 4, FILE_BYTES = 1 << 18 };

typedef struct {
    opj_codec_t *codec;
    opj_stream_t *stream;
    opj_image_t *image;
    uint32_t errors;
} client;

static void count_error(const char *message, void *self) {
    require(strlen(message) > 1, "the error has a message", NULL);
    ((client *)self)->errors++;
}

static bool worked(client *self, OPJ_BOOL result) {
    require(self->errors == !result, "a call gives one error exactly if it fails", NULL);
    self->errors = 0;
    return result;
}

static void end_client(client *self) {
    opj_stream_destroy(self->stream);
    opj_destroy_codec(self->codec);
    opj_image_destroy(self->image);
}

/* ---- Reading --------------------------------------------------------------------------------- */

/* The library's own result, from the whole file, if the client's should be a crop of it. */
static void check_samples(const opj_image_t *image, const planar *whole,
                          const opj_image_t *origin) {
    for (uint32_t c = 0; c < image->numcomps; c++) {
        const opj_image_comp_t *own = &image->comps[c];
        const bool is_crop = whole->count == image->numcomps && !own->factor;
        for (uint32_t y = 0; y < own->h; y++)
            for (uint32_t x = 0; x < own->w; x++) {
                const volatile int32_t sample = own->data[(size_t)y * own->w + x];
                const planar_channel *theirs = is_crop ? &whole->channels[c] : NULL;
                require(!theirs ||
                            sample == theirs->samples[(size_t)(y + own->y0 - origin->comps[c].y0) *
                                                          theirs->width +
                                                      x + own->x0 - origin->comps[c].x0],
                        "the samples are the library's", NULL);
            }
    }
}

static bool read_next_tile(client *self, uint32_t shortage) {
    uint32_t tile, size, components;
    int32_t x0, y0, x1, y1;
    OPJ_BOOL goes_on;
    if (!worked(self, opj_read_tile_header(self->codec, self->stream, &tile, &size, &x0, &y0, &x1,
                                           &y1, &components, &goes_on)) ||
        !goes_on)
        return false;
    size -= smaller_of(size, shortage);
    uint8_t *data = reallocate(NULL, size);
    const bool is_read =
        worked(self, opj_decode_tile_data(self->codec, tile, data, size, self->stream));
    free(data);
    return is_read;
}

static void describe(client *self) {
    static FILE *nowhere;
    nowhere = nowhere ? nowhere : fopen("/dev/null", "w");
    opj_dump_codec(self->codec, OPJ_IMG_INFO | OPJ_J2K_MH_INFO | OPJ_J2K_MH_IND, nowhere);
}

static bool is_small(const client *self) {
    opj_codestream_info_v2_t *info = opj_get_cstr_info(self->codec);
    const opj_image_t *image = self->image;
    const bool is = info->tw * info->th <= MOST_TILES &&
                    (uint64_t)(image->x1 - image->x0) * (image->y1 - image->y0) <=
                        MOST_SAMPLES / image->numcomps;
    opj_destroy_cstr_info(&info);
    return is;
}

static void make_reading_calls(client *self, const uint8_t *calls, size_t count, planar *whole) {
    opj_image_t origin = *self->image;
    const size_t size = origin.numcomps * sizeof *origin.comps;
    origin.comps = memcpy(reallocate(NULL, size), origin.comps, size);
    for (const uint8_t *call = calls; call < calls + count; call++) {
        const uint32_t value = *call >> 3, x = origin.x0 + value, y = origin.y0 + value / 3;
        bool has_samples = false;
        switch (*call & 7) {
        case 0:
            has_samples = worked(self, opj_decode(self->codec, self->stream, self->image));
            break;
        case 1:
            has_samples =
                worked(self, opj_get_decoded_tile(self->codec, self->stream, self->image, value));
            break;
        case 2:
            worked(self, opj_set_decode_area(self->codec, self->image, (int32_t)(x - 1), (int32_t)y,
                                             (int32_t)(x + value % 13), (int32_t)(y + 9)));
            break;
        case 3:
            worked(self, opj_set_decoded_resolution_factor(self->codec, value % 8));
            break;
        case 4:
            worked(self, opj_set_decoded_components(self->codec, value % 3,
                                                    (uint32_t[]){value / 8, 1}, value == 31));
            planar_free(whole);
            break;
        case 5:
            for (uint32_t left = value + 1; left && read_next_tile(self, value == 31);)
                left--;
            break;
        case 6:
            describe(self);
            break;
        default:
            worked(self, value % 2 ? opj_encode(self->codec, self->stream)
                                   : opj_end_decompress(self->codec, self->stream));
        }
        if (has_samples)
            check_samples(self->image, whole, &origin);
    }
    free(origin.comps);
}

/* Floats and the deepest integers are for the library alone. The stream must be sound. */
static bool has_wide_samples(byte_array stream, const gpuj2k_view *view, uint32_t components) {
    enum { MOST_BITS = 28 };
    const gpuj2k_source source = {sizeof source, .data = stream.data, .size = stream.size};
    gpuj2k_image *image = NULL;
    require(gpuj2k_open(NULL, &source, &image, NULL) >= 0, "a decoded stream opens", NULL);
    bool has = false;
    for (uint32_t c = 0; c < components; c++) {
        gpuj2k_plane plane = GPUJ2K_INIT(gpuj2k_plane);
        (void)gpuj2k_get_plane(image, view, c, &plane);
        has |= plane.bits > MOST_BITS || plane.sample_type == GPUJ2K_F16;
    }
    gpuj2k_close(image);
    return has;
}

static void decompress(const uint8_t *data, size_t size) {
    fuzz_input input = fuzz_input_split(data, size);
    const uint8_t *control = (const uint8_t *)&input.control;
    const bool is_boxed = !*data, is_raw = !is_boxed || control[0] & 4;
    subject *library = fuzz_subject(GPUJ2K_CPU);
    const gpuj2k_view view = {sizeof view, GPUJ2K_RAW_COMPONENTS, .layers = control[1] / 64};
    planar whole;
    phrase why = {0};
    if (!subject_decode(library, input.stream, &view, &whole, &why) || library->report.warnings ||
        !is_raw)
        planar_free(&whole);
    memory_file file = {.data = input.stream.data, .size = input.stream.size};
    client self = {opj_create_decompress(is_boxed ? OPJ_CODEC_JP2 : OPJ_CODEC_J2K),
                   memory_stream(&file, (stream_kind)(control[0] % STREAM_KINDS), true), NULL, 0};
    opj_set_error_handler(self.codec, count_error, &self);
    opj_dparameters_t parameters = {.cp_layer = view.layers, .flags = is_raw};
    worked(&self, opj_setup_decoder(self.codec, &parameters));
    worked(&self, opj_decoder_set_strict_mode(self.codec, control[0] & 8));
    const bool is_open = library->report.status != GPUJ2K_E_LIMIT &&
                         worked(&self, opj_read_header(self.stream, self.codec, &self.image));
    require(!whole.count || is_boxed ||
                is_open != has_wide_samples(input.stream, &view, whole.count),
            "a sound codestream opens, unless its samples are wide", NULL);
    if (is_open && is_small(&self))
        make_reading_calls(&self, control + 2, sizeof input.control - 2, &whole);
    end_client(&self);
    planar_free(&whole);
    bytes_free(&input.stream);
}

/* ---- Writing --------------------------------------------------------------------------------- */

typedef struct {
    opj_cparameters_t parameters;
    int width, height, components, bits, is_signed, step, origin, kind, is_boxed, by_tiles;
    int matrix[3 * OPJ_J2K_MAXRLVLS * 100];
    const char *options[2];
} order;

/* Mostly small, and sometimes negative or vast. */
static int number_of(uint8_t byte) {
    return byte < 224 ? byte % 72 : byte < 252 ? 1 << (byte - 221) : 251 - byte;
}

static void set_parameter(order *plan, uint8_t name, uint8_t value) {
    static const char *const options[] = {"PLT=YES", "TLM=YES", "GUARD_BITS=0", "GUARD_BITS=7",
                                          "X"};
    opj_cparameters_t *p = &plan->parameters;
    int *const numbers[] = {&p->tile_size_on,
                            &p->cp_tx0,
                            &p->cp_ty0,
                            &p->cp_tdx,
                            &p->cp_tdy,
                            &p->cp_fixed_alloc,
                            &p->cp_fixed_quality,
                            &p->csty,
                            (int *)&p->prog_order,
                            &p->tcp_numlayers,
                            &p->numresolution,
                            &p->cblockw_init,
                            &p->cblockh_init,
                            &p->mode,
                            &p->irreversible,
                            &p->roi_compno,
                            &p->roi_shift,
                            &p->res_spec,
                            &p->prcw_init[0],
                            &p->prch_init[0],
                            &p->max_comp_size,
                            &p->max_cs_size,
                            (int *)&p->cp_cinema,
                            (int *)&p->numpocs,
                            (int *)&p->POC->tile,
                            (int *)&p->POC->resno0,
                            (int *)&p->POC->compno0,
                            (int *)&p->POC->layno1,
                            (int *)&p->POC->prg1,
                            &plan->matrix[0],
                            &plan->width,
                            &plan->height,
                            &plan->components,
                            &plan->bits,
                            &plan->is_signed,
                            &plan->step,
                            &plan->origin,
                            &plan->kind,
                            &plan->is_boxed,
                            &plan->by_tiles};
    enum { RATIO = LENGTH_OF(numbers), PSNR, PARTS, TRANSFORM, PROFILE, OPTION, COUNT };
    name %= COUNT;
    if (name < RATIO)
        *numbers[name] = number_of(value);
    else if (name == RATIO || name == PSNR)
        (name == RATIO ? p->tcp_rates : p->tcp_distoratio)[value % 3] = (float)number_of(value);
    else if (name == PARTS)
        p->tp_on = 1, p->tp_flag = "RLCP"[value % 4];
    else if (name == TRANSFORM)
        p->tcp_mct = (char)(value % 3);
    else if (name == PROFILE)
        p->rsiz = (uint16_t)(value < 8 ? value : value << 4);
    else
        plan->options[0] = options[value % LENGTH_OF(options)];
}

static opj_image_t *make_image(const order *plan) {
    const uint32_t count = (uint32_t)plan->components % MOST_COMPONENTS + 1,
                   origin = (uint32_t)plan->origin;
    const uint32_t width = (uint32_t)plan->width % 48, height = (uint32_t)plan->height % 48;
    opj_image_cmptparm_t components[MOST_COMPONENTS];
    for (uint32_t c = 0; c < count; c++)
        components[c] = (opj_image_cmptparm_t){.dx = (uint32_t)plan->step,
                                               .dy = 1 + c / 3,
                                               .w = width,
                                               .h = height,
                                               .prec = (uint32_t)plan->bits,
                                               .sgnd = (uint32_t)plan->is_signed};
    opj_image_t *image = opj_image_create(count, components, OPJ_CLRSPC_UNSPECIFIED);
    image->x0 = image->y0 = origin;
    image->x1 = origin + width, image->y1 = origin + height;
    for (uint32_t c = 0; c < count; c++)
        for (uint32_t i = 0; i < width * height; i++)
            image->comps[c].data[i] = (int32_t)((i + c) * 2654435761U >> 24) - 3;
    return image;
}

/* Tries every size, as a tile is refused unless it has exactly its own. */
static void write_tiles(client *self) {
    static uint8_t data[sizeof(int32_t) * MOST_COMPONENTS * 48 * 48] = {1, 200, 3, 255, 128};
    for (uint32_t tile = 0, size = 0; tile < MOST_COMPONENTS && size <= sizeof data / 16;)
        if (worked(self, opj_write_tile(self->codec, tile, data + size % 2, size, self->stream)))
            tile++, size = 0;
        else
            size++;
}

static void compress(const uint8_t *data, size_t size) {
    static order plan;
    plan = (order){.width = 19, .height = 14, .components = 2, .bits = 8, .step = 1};
    opj_cparameters_t *parameters = &plan.parameters;
    opj_set_default_encoder_parameters(parameters);
    parameters->numresolution = 2;
    parameters->cp_tdx = parameters->cp_tdy = 8;
    parameters->cp_matrice = plan.matrix;
    *parameters->POC = (opj_poc_t){.tile = 1, .layno1 = 1, .resno1 = 1, .compno1 = 2};
    for (size_t i = 0; i + 1 < size; i += 2)
        set_parameter(&plan, data[i], data[i + 1]);
    memory_file file = {.data = reallocate(NULL, FILE_BYTES), .capacity = FILE_BYTES};
    client self = {opj_create_compress(plan.is_boxed ? OPJ_CODEC_JP2 : OPJ_CODEC_J2K),
                   memory_stream(&file, (stream_kind)((uint32_t)plan.kind % STREAM_KINDS), false),
                   make_image(&plan), 0};
    opj_set_error_handler(self.codec, count_error, &self);
    worked(&self, opj_setup_encoder(self.codec, parameters, self.image));
    worked(&self, opj_encoder_set_extra_options(self.codec, plan.options));
    worked(&self, opj_start_compress(self.codec, self.image, self.stream));
    if (plan.by_tiles)
        write_tiles(&self);
    worked(&self, opj_encode(self.codec, self.stream));
    if (worked(&self, opj_end_compress(self.codec, self.stream))) {
        subject *library = fuzz_subject(GPUJ2K_CPU);
        planar decoded;
        phrase why = {0};
        require(
            (subject_decode(library, (byte_array){file.data, file.size}, NULL, &decoded, &why) &&
             !library->report.warnings) ||
                library->report.status == GPUJ2K_E_LIMIT ||
                library->report.status == GPUJ2K_E_ARGUMENT /* subsampling left no samples */,
            "the file decodes, with no warning", &why);
        require(parameters->max_cs_size <= 0 || plan.is_boxed || parameters->cp_cinema ||
                    file.size <= (size_t)parameters->max_cs_size,
                "the maximum size holds", NULL);
        planar_free(&decoded);
    }
    end_client(&self);
    free(file.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    setenv("GPUJ2K_BACKEND", "cpu", true);
    const bool is_file = size > sizeof(control_bytes) + 2 &&
                         (!memcmp(data, "\xFF\x4F", 2) || !memcmp(data, "\0\0", 2));
    (is_file ? decompress : compress)(data, size);
    return 0;
}
