/* Integers of more than 28 bits, and floats, through whole pipelines. */
#include <criterion/criterion.h>
#include <math.h>

#include "decoder/pipeline.h"
#include "encoder/pipeline.h"
#include "pixel/layout.h"
#include "quant/wide.h"
#include "tests/encoder/every_backend.h"
#include "tests/support/edits.h"
#include "tests/support/queues.h"

typedef enum { RELIEF_NOISE, RELIEF_EXTREMES, RELIEF_CLIFFS, RELIEF_LOW } relief;

static gpuj2k_pixels blank_pixels(uint32_t width, uint32_t height, uint32_t count, uint32_t type) {
    const size_t size = (size_t)width * height * count * bytes_of_type(type);
    return (gpuj2k_pixels){sizeof(gpuj2k_pixels), .sample_type = type, .width = width,
                           .height = height,      .components = count, .data = calloc(size, 1),
                           .size = size};
}

/* From 0 to the depth's largest unsigned value. Cliffs make some blocks deep and leave the rest. */
static uint32_t height_at(generator *source, relief kind, uint32_t bits, size_t index) {
    const uint32_t top = UINT32_MAX >> (32 - bits), noise = (uint32_t)random_bits(source);
    if (kind == RELIEF_NOISE)
        return noise & top;
    if (kind == RELIEF_EXTREMES)
        return noise % 2 ? top : 0;
    if (kind == RELIEF_CLIFFS)
        return random_one_in(source, 300) ? top : (uint32_t)index % 1000 + noise % 8;
    return top / 2 - 30000 + noise % 60000;
}

static gpuj2k_pixels drawn_pixels(uint32_t width, uint32_t height, uint32_t count, uint32_t type,
                                  uint32_t bits, relief kind) {
    gpuj2k_pixels pixels = blank_pixels(width, height, count, type);
    generator source = {width};
    const uint32_t size = bytes_of_type(type), lowest = type == GPUJ2K_U32 ? 0 : 1U << (bits - 1);
    pixels.bits = bits;
    for (size_t i = 0; i < pixels.size / size; i++)
        write_sample((uint8_t *)pixels.data + i * size, carrier_type(type),
                     (int32_t)(height_at(&source, kind, bits, i) - lowest));
    return pixels;
}

static gpuj2k_report decode_on(gpuj2k_codec *codec, const byte_list *file, gpuj2k_view view,
                               gpuj2k_pixels *pixels) {
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    view.struct_size = sizeof view;
    gpuj2k_decode(codec, file->items, file->count, &view, pixels, &report);
    return report;
}

static void expect_same(const gpuj2k_pixels *a, const gpuj2k_pixels *b) {
    cr_assert_eq(a->sample_type, b->sample_type);
    cr_assert_eq(a->size, b->size);
    cr_assert_arr_eq(a->data, b->data, a->size, "%ux%u", a->width, a->height);
}

static gpuj2k_codec *plain_codec(void) {
    const gpuj2k_config config = {sizeof config, GPUJ2K_CPU, .threads = 1,
                                  .cpu_level = GPUJ2K_CPU_PLAIN};
    gpuj2k_codec *codec;
    cr_assert_eq(gpuj2k_codec_create(&config, &codec, NULL), GPUJ2K_OK);
    return codec;
}

/* With the plain loops, the vector ones, and CUDA or its emulation, which must all agree. */
static gpuj2k_report decode_everywhere(const byte_list *file, gpuj2k_view view, uint32_t type,
                                       gpuj2k_pixels *pixels) {
    gpuj2k_codec *codecs[] = {plain_codec(), test_codec(GPUJ2K_CPU),
                              gpuj2k_device_count(NULL) ? test_codec(GPUJ2K_CUDA) : NULL};
    *pixels = (gpuj2k_pixels){sizeof *pixels, .sample_type = type};
    const gpuj2k_report report = decode_on(codecs[0], file, view, pixels);
    for (size_t i = 1; i < COUNT_OF(codecs) && codecs[i]; i++) {
        gpuj2k_pixels other = {sizeof other, .sample_type = type};
        cr_assert_eq(decode_on(codecs[i], file, view, &other).status, report.status);
        if (report.status >= 0 && !pixels->needs_planes)
            expect_same(pixels, &other);
        gpuj2k_free(other.data);
    }
    for (size_t i = 0; i < COUNT_OF(codecs); i++)
        gpuj2k_codec_destroy(codecs[i]);
    return report;
}

static gpuj2k_pixels pixels_of(const byte_list *file, gpuj2k_view view, uint32_t type) {
    gpuj2k_pixels pixels;
    const gpuj2k_report report = decode_everywhere(file, view, type, &pixels);
    cr_assert_eq(report.status, GPUJ2K_OK, "%s", report.message);
    return pixels;
}

static byte_list encoded(const gpuj2k_pixels *pixels, gpuj2k_coding coding) {
    return file_of(encode_everywhere(pixels, coding, (gpuj2k_metadata){0}));
}

static gpuj2k_coding random_layout(generator *source, bool is_ht) {
    gpuj2k_coding coding = {sizeof coding, .flags = is_ht ? GPUJ2K_HT : 0};
    coding.resolutions = random_between(source, 1, 5);
    coding.x_origin = random_between(source, 0, 3);
    coding.y_origin = random_between(source, 0, 3);
    coding.block_width = 4U << random_between(source, 0, 4);
    coding.block_height = 4U << random_between(source, 1, 4);
    coding.layers = random_between(source, 1, 3);
    coding.block_style = random_between(source, 0, 63) & (is_ht ? GPUJ2K_CAUSAL : UINT32_MAX);
    if (random_one_in(source, 3))
        coding.tile_width = coding.tile_height = random_between(source, 9, 30);
    return coding;
}

static void check_strips(queue *q, const gpuj2k_pixels *pixels, const gpuj2k_coding *coding,
                         const byte_list *whole) {
    byte_list file = {0};
    const gpuj2k_sink sink = list_sink(&file);
    const uint64_t samples = 5ULL * pixels->width * pixels->components;
    const gpuj2k_encode_job encoding = {sizeof encoding, 0, pixels, coding, .to = &sink};
    cr_assert_eq(run_in_strips(q, &encode_pipeline, &encoding, samples, UINT64_MAX).status, 0);
    cr_assert(files_equal(&file, whole));
    gpuj2k_image *image = must_open(whole);
    const gpuj2k_pixels back =
        blank_pixels(pixels->width, pixels->height, pixels->components, pixels->sample_type);
    const gpuj2k_decode_job decoding = {sizeof decoding, .image = image, .to = &back};
    cr_assert_eq(run_in_strips(q, &decode_pipeline, &decoding, samples, UINT64_MAX).status, 0);
    expect_same(&back, pixels);
    gpuj2k_close(image);
    free(back.data);
    list_free(&file);
}

static void check_round_trip(queue *q, gpuj2k_pixels pixels, gpuj2k_coding coding) {
    byte_list file = encoded(&pixels, coding);
    const gpuj2k_pixels back = pixels_of(&file, (gpuj2k_view){0}, 0);
    expect_same(&back, &pixels);
    cr_assert_eq(back.bits, pixels.bits);
    check_strips(q, &pixels, &coding, &file);
    gpuj2k_free(back.data);
    free(pixels.data);
    list_free(&file);
}

/* The emulated kernels are slow. */
static bool is_brief(void) { return gpuj2k_device_count(NULL) > 0; }

Test(wide, every_bit_comes_back) {
    static const uint32_t types[] = {GPUJ2K_U32, GPUJ2K_S32, GPUJ2K_F32, GPUJ2K_F16, GPUJ2K_U32};
    queue *q = test_cpu_queue(GPUJ2K_CPU_PLAIN, 1);
    for (uint32_t seed = 0; seed < (is_brief() ? 15 : 120); seed++) {
        generator source = {seed};
        const uint32_t type = types[seed % 5], side = is_brief() ? 20 : 45;
        const uint32_t bits =
            seed % 5 == 4 ? random_between(&source, 29, 31) : 8 * bytes_of_type(type);
        const uint32_t width = random_between(&source, 1, side);
        const uint32_t height = random_between(&source, 1, side);
        const uint32_t count = random_between(&source, 1, 4);
        check_round_trip(q, drawn_pixels(width, height, count, type, bits, (relief)(seed % 3)),
                         random_layout(&source, seed % 2));
    }
    test_queue_destroy(q);
}

/* Past a patch of the wavelet in both directions, a strip of the decoder, and in the widest block.
 */
Test(wide, long_images_come_back) {
    queue *q = is_brief() ? test_cuda_queue() : test_cpu_queue(GPUJ2K_CPU_BEST, 2);
    check_round_trip(q, drawn_pixels(1031, 4, 1, GPUJ2K_U32, 32, RELIEF_EXTREMES),
                     (gpuj2k_coding){sizeof(gpuj2k_coding), GPUJ2K_HT, .resolutions = 2,
                                     .block_width = 1024, .block_height = 4, .x_origin = 1});
    check_round_trip(q, drawn_pixels(5, 601, 1, GPUJ2K_F32, 32, RELIEF_CLIFFS),
                     (gpuj2k_coding){sizeof(gpuj2k_coding), GPUJ2K_HT, .y_origin = 1});
    test_queue_destroy(q);
}

Test(wide, whole_blocks_of_noise_fit_their_room) {
    queue *q = test_cpu_queue(GPUJ2K_CPU_BEST, 1);
    for (uint32_t flags = 0; flags <= GPUJ2K_HT; flags++)
        check_round_trip(q, drawn_pixels(64, 64, 3, GPUJ2K_U32, 32, RELIEF_NOISE),
                         (gpuj2k_coding){sizeof(gpuj2k_coding), flags, .resolutions = 1});
    test_queue_destroy(q);
}

/* Small values are the same image at 32 bits as at 24, where the ordinary stages decode it. */
Test(wide, regions_and_reductions_are_those_of_the_ordinary_stages) {
    for (uint32_t seed = 0; seed < (is_brief() ? 4 : 40); seed++) {
        generator source = {seed};
        gpuj2k_pixels pixels = drawn_pixels(37, 30, 1 + seed % 3, GPUJ2K_S32, 32, RELIEF_LOW);
        const gpuj2k_coding coding = random_layout(&source, seed % 2);
        gpuj2k_view view = {.x = random_between(&source, 0, 9), .y = random_between(&source, 0, 9)};
        view.width = random_between(&source, 16, 28);
        view.height = random_between(&source, 16, 21);
        view.reduce = random_between(&source, 0, coding.resolutions - 1);
        gpuj2k_pixels parts[2];
        for (size_t i = 0; i < 2; i++, pixels.bits = 24) {
            byte_list file = encoded(&pixels, coding);
            parts[i] = pixels_of(&file, view, 0);
            list_free(&file);
        }
        expect_same(&parts[0], &parts[1]);
        gpuj2k_free(parts[0].data);
        gpuj2k_free(parts[1].data);
        free(pixels.data);
    }
}

Test(wide, a_region_crops_deep_blocks) {
    const gpuj2k_pixels pixels = drawn_pixels(30, 20, 1, GPUJ2K_U32, 32, RELIEF_NOISE);
    const gpuj2k_view view = {.x = 11, .y = 9, .width = 9, .height = 5};
    for (uint32_t flags = 0; flags <= GPUJ2K_HT; flags++) {
        byte_list file = encoded(&pixels, (gpuj2k_coding){.flags = flags, .resolutions = 2});
        const gpuj2k_pixels part = pixels_of(&file, view, 0);
        for (size_t y = 0; y < view.height; y++)
            cr_assert_arr_eq((uint32_t *)part.data + y * view.width,
                             (uint32_t *)pixels.data + (view.y + y) * pixels.width + view.x,
                             view.width * sizeof(uint32_t));
        gpuj2k_free(part.data);
        list_free(&file);
    }
    free(pixels.data);
}

Test(wide, cut_blocks_are_rebuilt_as_ordinary_ones) {
    generator source = {1};
    for (uint32_t trial = 0; trial < 5000; trial++) {
        decode_block block = {.shape = {.first_plane = (uint8_t)random_between(&source, 0, 30)}};
        block.shape.passes = (uint8_t)random_between(&source, 1, 3U * block.shape.first_plane + 1);
        block.roi_shift = (uint8_t)(trial % 2 * random_between(&source, 0, 31));
        const reconstruction rule = reconstruction_of(&block);
        uint32_t magnitude = (uint32_t)random_bits(&source) >> random_between(&source, 1, 31);
        const uint32_t unknown = rule.last_plane + (magnitude >= rule.coarse_from);
        magnitude = magnitude >> unknown << unknown;
        cr_assert_eq(reconstruct_wide(&block, magnitude, trial % 3),
                     reconstruct_integer(&rule, magnitude, trial % 3));
    }
}

static float value_of_half(uint32_t half) {
    const int32_t exponent = half >> 10 & 31, fraction = half & 1023;
    const float size = exponent == 31 ? INFINITY
                       : exponent     ? ldexpf((float)(1024 + fraction), exponent - 25)
                                      : ldexpf((float)fraction, -24);
    return half >> 15 ? -size : size;
}

Test(wide, every_half_float_widens_exactly) {
    const gpuj2k_pixels pixels = blank_pixels(256, 256, 1, GPUJ2K_F16);
    for (uint32_t half = 0; half <= UINT16_MAX; half++)
        ((uint16_t *)pixels.data)[half] = (uint16_t)half;
    byte_list file = encoded(&pixels, (gpuj2k_coding){.flags = GPUJ2K_HT});
    const gpuj2k_pixels singles = pixels_of(&file, (gpuj2k_view){0}, GPUJ2K_F32);
    for (uint32_t half = 0; half <= UINT16_MAX; half++) {
        const uint32_t payload = (half & 0x7C00) == 0x7C00 ? (half & 1023) << 13 : 0;
        if (((uint32_t *)singles.data)[half] != (float_bits(value_of_half(half)) | payload))
            cr_assert_fail("%04X", half);
    }
    gpuj2k_free(singles.data);
    free(pixels.data);
    list_free(&file);
}

static void expect_not_decoded(const byte_list *file, gpuj2k_view view, uint32_t type,
                               gpuj2k_status status, const char *words) {
    gpuj2k_pixels pixels = {sizeof pixels, .sample_type = type};
    const gpuj2k_report report = decode_on(NULL, file, view, &pixels);
    cr_expect_eq(report.status, status, "%s: %s", words, report.message);
    cr_expect_not_null(strstr(report.message, words), "%s: %s", words, report.message);
    gpuj2k_free(pixels.data);
}

Test(wide, the_marker_says_what_the_integers_are) {
    enum { RSIZ = 6, COMPONENT = 5, DEPTH = 6, TYPE = 7 };
    float values[] = {0.0F, -0.0F, 1.0F, -1.0F};
    const int32_t integers[] = {0, -1, 0x3F800000, -0x3F800001};
    const gpuj2k_pixels pixels = {sizeof pixels,        .sample_type = GPUJ2K_F32, .width = 4,
                                  .height = 1,          .components = 1,           .data = values,
                                  .size = sizeof values};
    byte_list file = encoded(&pixels, (gpuj2k_coding){0});
    uint8_t *nlt = file.items + find_marker(&file, MARKER_NLT);
    cr_assert_arr_eq(file.items + RSIZ, "\x82\x00", 2);
    cr_assert_arr_eq(nlt, "\xFF\x76\x00\x06\xFF\xFF\x9F\x03", 8);
    nlt[TYPE] = NLT_NONE;
    const gpuj2k_pixels stored = pixels_of(&file, (gpuj2k_view){0}, 0);
    cr_assert_eq(stored.sample_type, GPUJ2K_S32);
    cr_assert_arr_eq(stored.data, integers, sizeof integers);
    nlt[TYPE] = 1;
    expect_not_decoded(&file, (gpuj2k_view){0}, 0, GPUJ2K_E_UNSUPPORTED, "other than type 3");
    nlt[TYPE] = NLT_BINARY_COMPLEMENT;
    nlt[DEPTH] = 0x8F;
    expect_not_decoded(&file, (gpuj2k_view){0}, 0, GPUJ2K_E_UNSUPPORTED, "changes the depth");
    nlt[COMPONENT] = 1;
    expect_not_decoded(&file, (gpuj2k_view){0}, 0, GPUJ2K_E_CORRUPT, "does not exist");
    gpuj2k_free(stored.data);
    list_free(&file);
}

/* As an OpenEXR frame may have them, here beside a channel that loses. */
Test(wide, channels_of_every_kind_share_a_file) {
    static const uint32_t types[] = {GPUJ2K_U16, GPUJ2K_F16, GPUJ2K_F32, GPUJ2K_U32};
    gpuj2k_plane planes[COUNT_OF(types)];
    gpuj2k_channel channels[COUNT_OF(types)];
    for (uint32_t c = 0; c < COUNT_OF(types); c++) {
        const gpuj2k_pixels own =
            drawn_pixels(24, 17, 1, types[c], 8 * bytes_of_type(types[c]), RELIEF_NOISE);
        planes[c] = (gpuj2k_plane){sizeof *planes, types[c], .data = own.data, .size = own.size};
        channels[c] = (gpuj2k_channel){sizeof *channels, .flags = c ? GPUJ2K_CHANNEL_EXACT : 0};
    }
    const gpuj2k_pixels pixels = {sizeof pixels,   .width = 24,      .height = 17,
                                  .components = 4, .planes = planes, .channels = channels};
    for (uint32_t flags = 0; flags <= GPUJ2K_HT; flags++) {
        const gpuj2k_coding coding = {.flags = flags, .resolutions = 2, .target_bytes = 5100};
        byte_list file = encoded(&pixels, coding);
        const gpuj2k_pixels back = pixels_of(&file, (gpuj2k_view){0}, 0);
        cr_assert(back.needs_planes);
        cr_assert_leq(file.count, coding.target_bytes);
        for (uint32_t c = 0; c < COUNT_OF(types); c++) {
            cr_assert_eq(back.planes[c].sample_type, types[c]);
            cr_assert_eq(!memcmp(back.planes[c].data, planes[c].data, planes[c].size), c > 0);
        }
        gpuj2k_free(back.data);
        list_free(&file);
    }
    for (uint32_t c = 0; c < COUNT_OF(types); c++)
        free(planes[c].data);
}

Test(wide, what_would_give_wrong_values_is_refused) {
    static const uint32_t types[] = {GPUJ2K_F16, GPUJ2K_F32, GPUJ2K_U32}, twice[] = {0, 0};
    static const double psnr = 50;
    static const float scale = 2;
    const gpuj2k_coding lossy[] = {{.quality = 50},
                                   {.target_bytes = 900},
                                   {.max_error = 1},
                                   {.layer_psnr = &psnr},
                                   {.wavelet = GPUJ2K_WAVELET_97}};
    const gpuj2k_view views[] = {
        {.resize_width = 3}, {.scales = &scale}, {.component_count = 2, .components = twice}};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        gpuj2k_pixels pixels =
            drawn_pixels(4, 4, 1, types[t], 8 * bytes_of_type(types[t]), RELIEF_NOISE);
        for (size_t i = 0; i < COUNT_OF(lossy); i++)
            expect_refused(encode_everywhere(&pixels, lossy[i], (gpuj2k_metadata){0}),
                           GPUJ2K_E_UNSUPPORTED, "without loss");
        byte_list file = encoded(&pixels, (gpuj2k_coding){0});
        for (size_t i = 0; i < COUNT_OF(views); i++)
            expect_not_decoded(&file, views[i], GPUJ2K_F32, GPUJ2K_E_UNSUPPORTED, "cannot be");
        expect_not_decoded(&file, (gpuj2k_view){.sign = t < 2 ? GPUJ2K_UNSIGNED : GPUJ2K_SIGNED}, 0,
                           GPUJ2K_E_UNSUPPORTED, "another sign");
        expect_not_decoded(&file, (gpuj2k_view){0}, GPUJ2K_S32, GPUJ2K_E_ARGUMENT, "cannot hold");
        expect_refused(transcode_everywhere(&file, GPUJ2K_HT, NULL), GPUJ2K_E_UNSUPPORTED,
                       "cannot be transcoded");
        pixels.bits = 29;
        expect_refused(encode_everywhere(&pixels, (gpuj2k_coding){0}, (gpuj2k_metadata){0}),
                       GPUJ2K_E_ARGUMENT, t < 2 ? "not 29" : "does not fit");
        free(pixels.data);
        list_free(&file);
    }
}

/* Under the sanitizers, this is also the test of bounds. Half of the changes are to the headers. */
Test(wide, damage_has_one_outcome_everywhere) {
    const gpuj2k_pixels pixels = drawn_pixels(12, 9, 3, GPUJ2K_F32, 32, RELIEF_NOISE);
    generator source = {7};
    uint32_t decoded = 0, refused = 0;
    for (uint32_t flags = 0; flags <= GPUJ2K_HT; flags++) {
        byte_list file = encoded(&pixels, (gpuj2k_coding){.flags = flags, .resolutions = 2});
        const uint32_t first = (uint32_t)find_marker(&file, MARKER_COD);
        for (uint32_t trial = 0; trial < (is_brief() ? 30 : 300); trial++) {
            const uint32_t last = trial % 2 ? first + 80 : (uint32_t)file.count - 1;
            uint8_t *byte = &file.items[random_between(&source, first, last)];
            const uint8_t change = (uint8_t)(1U << trial % 7 | trial / 7 % 2 << 7);
            gpuj2k_pixels back;
            *byte ^= change;
            const gpuj2k_view view = {.flags = trial % 3 ? GPUJ2K_ACCEPT_PARTIAL : 0};
            ++*(decode_everywhere(&file, view, 0, &back).status < 0 ? &refused : &decoded);
            *byte ^= change;
            gpuj2k_free(back.data);
        }
        list_free(&file);
    }
    cr_expect(decoded && refused);
    free(pixels.data);
}
