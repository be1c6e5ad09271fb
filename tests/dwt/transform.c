/* The public transforms of gpuj2k/dwt.h. */
#include <criterion/criterion.h>
#include <fenv.h>
#include <math.h>
#include <stdlib.h>

#include "dwt/lifting.h"
#include "gpuj2k/dwt.h"
#include "kit/random.h"
#include "tests/support/queues.h"

enum { MOST_SAMPLES = 300 * 40 };

typedef struct {
    uint32_t width, height, levels, x_origin, y_origin;
    wavelet filter;
    bool has_scratch;
} shape;

typedef union {
    int32_t integers[MOST_SAMPLES];
    float floats[MOST_SAMPLES];
    uint8_t bytes[4 * MOST_SAMPLES];
} buffer;

static size_t bytes_of(shape of) { return sizeof(int32_t) * of.width * of.height; }

static gpuj2k_status call(shape of, void *in, void *out, const gpuj2k_dwt_options *options) {
    if (of.filter.is_float)
        return (of.filter.is_inverse ? gpuj2k_rdwt97 : gpuj2k_fdwt97)(in, out, of.width, of.height,
                                                                      of.levels, options);
    return (of.filter.is_inverse ? gpuj2k_rdwt53 : gpuj2k_fdwt53)(in, out, of.width, of.height,
                                                                  of.levels, options);
}

/* The queue only lends memory of its back end, each buffer of the exact size. */
static void run(queue *q, shape of, const void *from, void *to) {
    void *afterwards = malloc(bytes_of(of));
    gpuj2k_dwt_options options = GPUJ2K_INIT(gpuj2k_dwt_options);
    options.flags = q->backend == GPUJ2K_CPU ? GPUJ2K_DWT_HOST : 0;
    options.x_origin = of.x_origin;
    options.y_origin = of.y_origin;
    options.scratch_size = gpuj2k_dwt_scratch_size(of.width, of.height, of.levels);
    options.scratch = of.has_scratch ? queue_take(q, options.scratch_size) : NULL;
    options.stream = test_queue_stream(q);
    void *in = test_upload(q, from, bytes_of(of)), *out = queue_take(q, bytes_of(of));
    cr_assert_eq(call(of, in, out, &options), GPUJ2K_OK);
    test_download(q, to, out, bytes_of(of));
    test_download(q, afterwards, in, bytes_of(of));
    cr_assert(!of.has_scratch || !memcmp(afterwards, from, bytes_of(of)));
    free(afterwards);
    queue_reset(q, false);
}

static void run_on_host(shape of, const void *from, void *to) {
    queue *q = test_cpu_queue(GPUJ2K_CPU_BEST, 1);
    run(q, of, from, to);
    test_queue_destroy(q);
}

static shape random_shape(generator *random, buffer *samples) {
    const bool is_tiny = random_one_in(random, 3), is_usual = !is_tiny && random_one_in(random, 2);
    shape made = {.width = random_between(random, 1, is_tiny ? 5 : 300)};
    made.height = random_between(random, 1, is_tiny ? 5 : 40);
    made.levels = random_one_in(random, 8) ? MAX_LEVELS : random_between(random, 0, 5);
    made.filter.is_float = random_one_in(random, 2);
    made.has_scratch = random_one_in(random, 2);
    if (is_usual) {
        made.width = 32 * random_between(random, 1, 9);
    } else {
        made.x_origin = random_between(random, 0, 40);
        made.y_origin = random_one_in(random, 4) ? UINT32_MAX - made.height : made.x_origin / 3;
    }
    for (size_t i = 0; i < MOST_SAMPLES; i++) {
        const int32_t sample = (int32_t)random_between(random, 0, 255) - 128;
        if (made.filter.is_float)
            samples->floats[i] = (float)sample;
        else
            samples->integers[i] = sample;
    }
    return made;
}

Test(transform, floors_negative_sums_in_the_53) { /* from the equations of T.800 annex F */
    const int32_t column[] = {-27, -25, -24, -23, -31, -31, -32, -26, -19};
    const int32_t expected[] = {-26, -22, -29, -32, -19, 1, 5, 1, 0};
    int32_t bands[COUNT_OF(column)];
    run_on_host((shape){1, 9, .levels = 1}, column, bands);
    cr_assert_arr_eq(bands, expected, sizeof expected);
}

Test(transform, lays_bands_out_deepest_first) {
    int32_t stripes[4][8], bands[32];
    for (size_t y = 0; y < 4; y++)
        for (size_t x = 0; x < 8; x++)
            stripes[y][x] = 100 + (x % 2 ? 2 : -2) + (y % 2 ? 6 : -6);
    const int32_t expected[] = {100, 100, 0,  0,  0,  0,  0,  0,  4, 4, 4, 4, 4, 4, 4, 4,
                                12,  12,  12, 12, 12, 12, 12, 12, 0, 0, 0, 0, 0, 0, 0, 0};
    run_on_host((shape){8, 4, .levels = 2}, stripes, bands);
    cr_assert_arr_eq(bands, expected, sizeof expected);
}

/* The 9/7's analysis filters, from the centre outwards. */
static double tap(uint32_t coordinate, uint32_t impulse) {
    static const double taps[2][5] = {
        {0.602949018236, 0.266864118443, -0.078223266529, -0.016864118443, 0.026748757411},
        {1.115087052457, -0.591271763114, -0.057543526229, 0.091271763114, 0}};
    const int32_t distance = abs((int32_t)coordinate - (int32_t)impulse);
    return distance < 5 ? taps[coordinate % 2][distance] : 0;
}

Test(transform, lifts_the_97_like_its_convolution) {
    enum { SIDE = 24, HALF = SIDE / 2, X = 11, Y = 12 };
    float impulse[SIDE][SIDE] = {[Y][X] = 1}, bands[2][2][HALF][HALF];
    run_on_host((shape){SIDE, SIDE, 1, .filter.is_float = true}, impulse, bands);
    double worst = 0;
    for (uint32_t y = 0; y < SIDE; y++)
        for (uint32_t x = 0; x < SIDE; x++)
            worst = fmax(worst, fabs(bands[y % 2][x % 2][y / 2][x / 2] - tap(x, X) * tap(y, Y)));
    cr_assert_lt(worst, 1e-6);
}

Test(transform, makes_the_round_trip_with_or_without_scratch) {
    static buffer samples, bands, other_bands, back;
    generator random = {1};
    for (uint32_t round = 0; round < 150; round++) {
        shape of = random_shape(&random, &samples);
        of.levels = of.filter.is_float ? of.levels : min_u32(of.levels, 10); /* 1x1 doubles */
        run_on_host(of, &samples, &bands);
        of.has_scratch = !of.has_scratch;
        run_on_host(of, &samples, &other_bands);
        cr_assert(!memcmp(bands.bytes, other_bands.bytes, bytes_of(of)), "round %u", round);
        of.filter.is_inverse = true;
        run_on_host(of, &bands, &back);
        uint32_t wrong = 0;
        for (uint32_t i = 0; i < of.width * of.height; i++)
            wrong += of.filter.is_float ? !(fabsf(back.floats[i] - samples.floats[i]) < 2e-3F)
                                        : back.integers[i] != samples.integers[i];
        cr_assert_eq(wrong, 0, "round %u", round);
    }
}

Test(transform, gives_the_same_bits_on_the_device) {
    static buffer samples, expected, got;
    queue *q = test_cuda_queue();
    generator random = {2};
    for (uint32_t round = 0; round < 80; round++) {
        shape of = random_shape(&random, &samples);
        of.filter.is_inverse = round % 2;
        run_on_host(of, &samples, &expected);
        run(q, of, &samples, &got);
        cr_assert(!memcmp(expected.bytes, got.bytes, bytes_of(of)), "round %u", round);
    }
    test_queue_destroy(q);
}

/* A device takes the two outer levels of a large image at once, and the emulator those of any. */
Test(transform, gives_the_same_bits_from_two_levels_at_once) {
#ifdef GPUJ2K_SIMT
    enum { LEAST_WIDTH = 4, LEAST_HEIGHT = 24, ROUNDS = 32 };
#else
    enum { LEAST_WIDTH = 6000, LEAST_HEIGHT = 6000, ROUNDS = 8 };
#endif
    queue *q = test_cuda_queue();
    generator random = {3};
    for (uint32_t round = 0; round < ROUNDS; round++) {
        const shape of = {LEAST_WIDTH + 4 * random_between(&random, 0, 60),
                          LEAST_HEIGHT + 4 * random_between(&random, 0, 60),
                          random_between(&random, 2, 4),
                          4 * random_between(&random, 0, 3),
                          4 * random_between(&random, 0, 3),
                          {round & 1, round & 2},
                          round & 4};
        uint32_t *samples = malloc(bytes_of(of)), *expected = malloc(bytes_of(of)),
                 *got = malloc(bytes_of(of));
        for (size_t i = 0; i < (size_t)of.width * of.height; i++)
            samples[i] = word_from_sample((uint8_t)random_bits(&random), (sample_depth){128, 128},
                                          of.filter.is_float);
        run_on_host(of, samples, expected);
        run(q, of, samples, got);
        cr_assert(!memcmp(expected, got, bytes_of(of)), "round %u", round);
        free(samples), free(expected), free(got);
    }
    test_queue_destroy(q);
}

Test(transform, ignores_and_keeps_the_callers_rounding) {
    static buffer samples, expected, got;
    const shape of = {30, 20, 2, .filter.is_float = true};
    for (size_t i = 0; i < MOST_SAMPLES; i++)
        samples.floats[i] = (float)(i * i % 251);
    run_on_host(of, &samples, &expected);
    fesetround(FE_UPWARD);
    run_on_host(of, &samples, &got);
    cr_assert_eq(fegetround(), FE_UPWARD);
    cr_assert(!memcmp(expected.bytes, got.bytes, bytes_of(of)));
}

static void expect_refusal(shape of, void *in, void *out, gpuj2k_dwt_options options,
                           const char *cause) {
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    options.struct_size = sizeof options;
    options.x_origin = of.x_origin;
    options.report = &report;
    cr_assert_eq(call(of, in, out, &options), GPUJ2K_E_ARGUMENT, "%s", cause);
    cr_assert_not_null(strstr(report.message, cause), "%s", report.message);
}

Test(transform, names_what_is_wrong_with_a_call) {
    static int32_t in[64], out[64], scratch[256];
    const shape fine = {8, 8, .levels = 3};
    gpuj2k_dwt_options host = {.flags = GPUJ2K_DWT_HOST};
    expect_refusal((shape){8, 8, .levels = 33}, in, out, host, "33 levels");
    expect_refusal((shape){0, 8, .levels = 1}, in, out, host, "0x8");
    expect_refusal((shape){UINT32_MAX, UINT32_MAX, .levels = 1}, in, out, host, "possible size");
    expect_refusal((shape){8, 8, 1, .x_origin = UINT32_MAX - 7}, in, out, host, "origin");
    expect_refusal(fine, in, NULL, host, "output buffer is NULL");
    expect_refusal(fine, in, (uint8_t *)out + 1, host, "aligned");
    expect_refusal(fine, scratch + 63, scratch, host, "overlap");
    host.scratch = scratch;
    host.scratch_size = gpuj2k_dwt_scratch_size(8, 8, 3) - 1;
    expect_refusal(fine, in, out, host, "scratch has");
    host.scratch_size++;
    expect_refusal(fine, in, scratch + 100, host, "overlap");
}

Test(transform, refuses_host_memory_on_the_device) {
    static int32_t in[64], out[64];
    require_cuda();
    expect_refusal((shape){8, 8, .levels = 1}, in, out, (gpuj2k_dwt_options){0},
                   "not device memory");
}
