/* Views that resize, through the public interface. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "decoder/view.h"
#include "tests/support/queues.h"

enum { CHANNELS = 3, MOST_BYTES = 1 << 20 };

static uint8_t file[MOST_BYTES];
static size_t file_size;

/* The wavelet leaves a ramp as it is, so any shift of the samples shows as an error. */
static double ramp(double x, double y, uint32_t c) { return 1000 + 40 * x + 24 * y + 500 * c; }

static void encode_ramps(uint32_t width, uint32_t height, gpuj2k_coding coding) {
    gpuj2k_pixels pixels = {sizeof pixels, GPUJ2K_HOST,           GPUJ2K_U16, 16, width,
                            height,        .components = CHANNELS};
    pixels.size = sizeof(uint16_t) * CHANNELS * width * height;
    uint16_t *samples = pixels.data = malloc(pixels.size);
    for (uint32_t y = 0, i = 0; samples && y < height; y++)
        for (uint32_t x = 0; x < width; x++)
            for (uint32_t c = 0; c < CHANNELS; c++)
                samples[i++] = (uint16_t)(uint32_t)ramp(x, y, c);
    coding.struct_size = sizeof coding;
    coding.flags = GPUJ2K_HT;
    const gpuj2k_sink sink = {sizeof sink, .data = file, .capacity = sizeof file};
    const gpuj2k_encode_job job = {sizeof job, .from = &pixels, .coding = &coding, .to = &sink};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    cr_assert_eq(gpuj2k_encode(NULL, &job, &report), GPUJ2K_OK, "%s", report.message);
    file_size = report.bytes;
    free(samples);
}

static const gpuj2k_config on_cpu = {.backend = GPUJ2K_CPU};

static gpuj2k_pixels decode_into(gpuj2k_config config, gpuj2k_view view, gpuj2k_pixels pixels) {
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_codec *codec;
    config.struct_size = sizeof config;
    view.struct_size = sizeof view;
    pixels.struct_size = sizeof pixels;
    cr_assert_eq(gpuj2k_codec_create(&config, &codec, NULL), GPUJ2K_OK);
    cr_assert_eq(gpuj2k_decode(codec, file, file_size, &view, &pixels, &report), GPUJ2K_OK, "%s",
                 report.message);
    gpuj2k_codec_destroy(codec);
    return pixels;
}

static gpuj2k_pixels decode(gpuj2k_config config, gpuj2k_view view) {
    return decode_into(config, view, (gpuj2k_pixels){0});
}

static decode_request request_for(gpuj2k_view view, diagnosis *why) {
    const gpuj2k_source source = {sizeof source, .data = file, .size = file_size};
    gpuj2k_image *image;
    decode_request request = {0};
    view.struct_size = sizeof view;
    cr_assert_eq(gpuj2k_open(NULL, &source, &image, NULL), GPUJ2K_OK);
    request_init(&request, image, &view, why);
    gpuj2k_close(image);
    return request;
}

Test(resizing, starts_from_twice_the_size_and_keeps_the_aspect) {
    static const struct {
        gpuj2k_view view;
        uint32_t width, height, reduce;
    } cases[] = {{{.resize_width = 40}, 40, 25, 2},
                 {{.resize_width = 41}, 41, 26, 1},
                 {{.resize_height = 25, .resize_flags = GPUJ2K_RESIZE_COARSELY}, 40, 25, 3},
                 {{.resize_width = 10, .resize_height = 101}, 10, 101, 0},
                 {{.resize_width = 1}, 1, 1, 5},
                 {{.resize_width = 640, .reduce = 1}, 640, 400, 1},
                 {{.resize_width = 20, .x = 7, .width = 80, .height = 160}, 20, 40, 1}};
    encode_ramps(320, 200, (gpuj2k_coding){.resolutions = 6});
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const decode_request request = request_for(cases[i].view, &(diagnosis){0});
        cr_assert(request.resize.width == cases[i].width &&
                      request.resize.height == cases[i].height && request.reduce == cases[i].reduce,
                  "case %zu gives %ux%u from level %u", i, request.resize.width,
                  request.resize.height, request.reduce);
    }
}

Test(resizing, shifts_nothing) {
    static const uint32_t sizes[][2] = {{15, 12}, {31, 23}, {100, 70}, {600, 500}};
    encode_ramps(301, 215, (gpuj2k_coding){.x_origin = 5, .y_origin = 11});
    for (uint32_t round = 0; round < 8; round++) {
        const gpuj2k_view view = {.x = 13,
                                  .y = 6,
                                  .width = 270,
                                  .height = 201,
                                  .resize_width = sizes[round % 4][0],
                                  .resize_height = sizes[round % 4][1],
                                  .filter = round < 4 ? GPUJ2K_FILTER_CATMULL_ROM
                                                      : GPUJ2K_FILTER_BICUBIC};
        const gpuj2k_pixels got = decode(on_cpu, view);
        const uint16_t *samples = got.data;
        cr_assert(got.width == view.resize_width && got.height == view.resize_height);
        double worst = 0;
        for (uint32_t y = got.height / 4; y < got.height * 3 / 4; y++)
            for (uint32_t x = got.width / 4; x < got.width * 3 / 4; x++) {
                const double expected =
                    ramp(view.x + (x + 0.5) * view.width / got.width - 0.5,
                         view.y + (y + 0.5) * view.height / got.height - 0.5, 2);
                worst = fmax(worst, fabs(samples[(y * got.width + x) * CHANNELS + 2] - expected));
            }
        cr_assert_lt(worst, 4, "round %u is off by %g, where a pixel is 40", round, worst);
        gpuj2k_free(got.data);
    }
}

static void expect_same(gpuj2k_config config, gpuj2k_view view) {
    const gpuj2k_pixels expected = decode(on_cpu, view), got = decode(config, view);
    cr_assert(got.size == expected.size && !memcmp(got.data, expected.data, got.size));
    gpuj2k_free(expected.data);
    gpuj2k_free(got.data);
}

Test(resizing, gives_the_same_samples_on_cuda) {
    require_cuda();
    encode_ramps(120, 90, (gpuj2k_coding){.x_origin = 3, .tile_width = 70, .tile_height = 50});
    for (uint32_t filter = 0; filter <= GPUJ2K_FILTER_FAST_BICUBIC; filter++)
        expect_same((gpuj2k_config){.backend = GPUJ2K_CUDA},
                    (gpuj2k_view){.y = 9, .resize_width = 170 - 37 * filter, .filter = filter});
}

typedef struct {
    const gpuj2k_pixels *expected;
    uint32_t next_row, calls;
} row_check;

static int check_rows(void *user, uint32_t y, uint32_t rows, const void *from) {
    row_check *check = user;
    const size_t pitch = check->expected->size / check->expected->height;
    const bool is_right = y == check->next_row &&
                          !memcmp(from, (uint8_t *)check->expected->data + y * pitch, rows * pitch);
    check->next_row += rows;
    check->calls++;
    return !is_right;
}

Test(resizing, gives_the_same_samples_in_strips) {
    encode_ramps(700, 900, (gpuj2k_coding){.y_origin = 1, .tile_width = 512, .tile_height = 333});
    for (uint32_t width = 200; width < 1000; width += 611) {
        const gpuj2k_view view = {.resize_width = width};
        const gpuj2k_pixels expected = decode(on_cpu, view);
        row_check check = {.expected = &expected};
        decode_into(
            (gpuj2k_config){.backend = GPUJ2K_CPU, .threads = 2, .max_host_bytes = 12 << 20}, view,
            (gpuj2k_pixels){.user = &check, .write_rows = check_rows});
        cr_assert(check.next_row == expected.height && check.calls > 1, "%u calls", check.calls);
        gpuj2k_free(expected.data);
    }
}

Test(resizing, scales_planar_floats_with_or_without_a_size) {
    static const float scales[] = {0.5F, 2, -1}, offsets[] = {1, 0, 7};
    static float planes[CHANNELS][12][20];
    encode_ramps(40, 24, (gpuj2k_coding){.x_origin = 1});
    for (uint32_t resizes = 0; resizes < 2; resizes++) {
        gpuj2k_view view = {.reduce = !resizes, .resize_width = 20 * resizes};
        const gpuj2k_pixels plain = decode(on_cpu, view);
        view.scales = scales;
        view.offsets = offsets;
        decode_into(on_cpu, view,
                    (gpuj2k_pixels){.sample_type = GPUJ2K_F32,
                                    .data = planes,
                                    .size = sizeof planes,
                                    .c_stride = sizeof *planes});
        uint32_t wrong = 0;
        for (uint32_t i = 0; i < CHANNELS * 12 * 20; i++) {
            const uint32_t c = i % CHANNELS, x = i / CHANNELS % 20, y = i / CHANNELS / 20;
            wrong += planes[c][y][x] != (float)((uint16_t *)plain.data)[i] * scales[c] + offsets[c];
        }
        cr_assert_eq(wrong, 0);
        gpuj2k_free(plain.data);
    }
}

static void expect_refusal(gpuj2k_view view, gpuj2k_status status, const char *cause) {
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_pixels pixels = GPUJ2K_INIT(gpuj2k_pixels);
    view.struct_size = sizeof view;
    cr_assert_eq(gpuj2k_decode(NULL, file, file_size, &view, &pixels, &report), status, "%s",
                 cause);
    cr_assert_not_null(strstr(report.message, cause), "%s", report.message);
}

Test(resizing, names_what_is_wrong_with_a_view) {
    static const float scales[CHANNELS];
    encode_ramps(40, 24, (gpuj2k_coding){.resolutions = 3});
    expect_refusal((gpuj2k_view){.filter = 5}, GPUJ2K_E_UNSUPPORTED, "filter");
    expect_refusal((gpuj2k_view){.scales = scales}, GPUJ2K_E_ARGUMENT, "GPUJ2K_F32");
    expect_refusal((gpuj2k_view){.resize_height = UINT32_MAX}, GPUJ2K_E_LIMIT, "limit");
    expect_refusal((gpuj2k_view){.x = 1, .width = 2, .reduce = 2, .resize_width = 9},
                   GPUJ2K_E_ARGUMENT, "no samples");
    encode_ramps(16385, 1, (gpuj2k_coding){.resolutions = 1});
    expect_refusal((gpuj2k_view){.resize_width = 1}, GPUJ2K_E_UNSUPPORTED, "over 16384 times");
}
