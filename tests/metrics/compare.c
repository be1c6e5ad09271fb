/* gpuj2k_compare against its formulas, worked out a window at a time. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "gpuj2k/metrics.h"
#include "kit/random.h"
#include "metrics/integral.h"
#include "pixel/layout.h"
#include "tests/support/queues.h"

enum { CHANNELS = 3, SIDE = 7 };

typedef struct {
    gpuj2k_pixels a, b;
} image_pair;

typedef struct {
    gpuj2k_difference overall, channels[CHANNELS];
} results;

static gpuj2k_pixels new_image(uint32_t type, uint32_t bits, uint32_t width, uint32_t height) {
    gpuj2k_pixels image = {sizeof image, GPUJ2K_HOST,           type, bits, width,
                           height,       .components = CHANNELS};
    image.size = (uint64_t)width * height * CHANNELS * bytes_of_sample(type);
    image.data = calloc(image.size, 1);
    return image;
}

static pixel_channel channel_of(const gpuj2k_pixels *image, uint32_t c) {
    const int64_t size = bytes_of_sample(image->sample_type);
    return (pixel_channel){(uint8_t *)image->data + c * size, CHANNELS * size,
                           CHANNELS * size * image->width, .type = (uint8_t)image->sample_type};
}

static double value_at(const gpuj2k_pixels *image, uint32_t c, uint32_t x, uint32_t y) {
    const pixel_channel channel = channel_of(image, c);
    return (double)sample_value(&channel, x, y);
}

/* The two differ in their low bits: in more of them, the later the channel. */
static image_pair random_pair(uint32_t round, uint32_t width, uint32_t height) {
    static const uint32_t formats[][2] = {
        {GPUJ2K_U8, 8}, {GPUJ2K_S16, 12}, {GPUJ2K_U16, 16}, {GPUJ2K_U32, 32}, {GPUJ2K_S32, 28}};
    const uint32_t type = formats[round % 5][0], bits = formats[round % 5][1];
    const image_pair pair = {new_image(type, bits, width, height),
                             new_image(type, bits, width, height)};
    const uint32_t shift = sample_type_is_signed(type) ? 1U << (bits - 1) : 0;
    generator random = {round};
    for (uint64_t i = 0; i < (uint64_t)width * height * CHANNELS; i++) {
        const uint32_t sample = (uint32_t)(random_bits(&random) >> (64 - bits));
        const uint32_t noise = (uint32_t)(random_bits(&random) >> (66 - bits - i % CHANNELS));
        const uint64_t offset = i * bytes_of_sample(type);
        write_sample((uint8_t *)pair.a.data + offset, type, (int32_t)(sample - shift));
        write_sample((uint8_t *)pair.b.data + offset, type, (int32_t)((sample ^ noise) - shift));
    }
    return pair;
}

static double window_ssim(const image_pair *pair, uint32_t c, uint32_t x, uint32_t y,
                          double range) {
    double mean_a = 0, mean_b = 0, variances = 0, covariance = 0;
    for (uint32_t i = 0; i < SIDE * SIDE; i++) {
        mean_a += value_at(&pair->a, c, x + i % SIDE, y + i / SIDE) / 49;
        mean_b += value_at(&pair->b, c, x + i % SIDE, y + i / SIDE) / 49;
    }
    for (uint32_t i = 0; i < SIDE * SIDE; i++) {
        const double a = value_at(&pair->a, c, x + i % SIDE, y + i / SIDE) - mean_a;
        const double b = value_at(&pair->b, c, x + i % SIDE, y + i / SIDE) - mean_b;
        variances += (a * a + b * b) / 48;
        covariance += a * b / 48;
    }
    const double c1 = pow(0.01 * range, 2), c2 = pow(0.03 * range, 2);
    return (2 * mean_a * mean_b + c1) * (2 * covariance + c2) /
           ((mean_a * mean_a + mean_b * mean_b + c1) * (variances + c2));
}

static gpuj2k_difference by_formula(const image_pair *pair, uint32_t first, uint32_t count) {
    const uint32_t width = pair->a.width, height = pair->a.height;
    const double range = pow(2, pair->a.bits) - 1;
    gpuj2k_difference result = {0};
    for (uint32_t i = 0; i < count * width * height; i++) {
        const uint32_t c = first + i % count, x = i / count % width, y = i / count / width;
        const double error = fabs(value_at(&pair->a, c, x, y) - value_at(&pair->b, c, x, y));
        result.max_error = max_u32(result.max_error, (uint32_t)error);
        result.mean_squared_error += error * error / (count * width * height);
        if (x + SIDE <= width && y + SIDE <= height)
            result.ssim += window_ssim(pair, c, x, y, range) / (count * (width - 6) * (height - 6));
    }
    result.psnr = 10 * log10(range * range / result.mean_squared_error);
    return result;
}

static void expect_near(gpuj2k_difference got, gpuj2k_difference expected) {
    cr_assert_eq(got.max_error, expected.max_error);
    cr_assert_float_eq(got.mean_squared_error / expected.mean_squared_error, 1, 1e-10);
    cr_assert_float_eq(got.psnr, expected.psnr, 1e-9);
    cr_assert_float_eq(got.ssim, expected.ssim, 1e-8);
}

static results compare(gpuj2k_config config, const image_pair *pair, const gpuj2k_pixels *map) {
    const gpuj2k_difference blank = GPUJ2K_INIT(gpuj2k_difference);
    results got = {blank, {blank, blank, blank}};
    const gpuj2k_compare_job job = {sizeof job,   0,  &pair->a, &pair->b, &got.overall,
                                    got.channels, map};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_codec *codec;
    config.struct_size = sizeof config;
    cr_assert_eq(gpuj2k_codec_create(&config, &codec, &report), GPUJ2K_OK, "%s", report.message);
    cr_assert_eq(gpuj2k_compare(codec, &job, &report), GPUJ2K_OK, "%s", report.message);
    cr_assert_eq(report.backend, config.backend);
    gpuj2k_codec_destroy(codec);
    return got;
}

static const gpuj2k_config on_cpu = {.backend = GPUJ2K_CPU, .threads = 3};

static void expect_map(const image_pair *pair, const gpuj2k_pixels *map) {
    uint32_t wrong = 0;
    for (uint32_t i = 0; i < map->size; i++) {
        const uint32_t c = i % CHANNELS, x = i / CHANNELS % map->width,
                       y = i / CHANNELS / map->width;
        wrong += value_at(map, c, x, y) !=
                 fmin(fabs(value_at(&pair->a, c, x, y) - value_at(&pair->b, c, x, y)), 255);
    }
    cr_assert_eq(wrong, 0);
}

Test(compare, follows_the_formulas) {
    for (uint32_t round = 0; round < 5; round++) {
        const image_pair pair = random_pair(round, round ? 140 - round : SIDE, 7 + 13 * round);
        const gpuj2k_pixels map = new_image(GPUJ2K_U8, 0, pair.a.width, pair.a.height);
        const results got = compare(on_cpu, &pair, &map);
        expect_near(got.overall, by_formula(&pair, 0, CHANNELS));
        expect_near(got.channels[round % CHANNELS], by_formula(&pair, round % CHANNELS, 1));
        expect_map(&pair, &map);
        free(pair.a.data), free(pair.b.data), free(map.data);
    }
}

static void expect_same_bits(gpuj2k_config config, const image_pair *pair) {
    const gpuj2k_pixels map = new_image(GPUJ2K_U8, 0, pair->a.width, pair->a.height);
    const results expected = compare(on_cpu, pair, NULL), got = compare(config, pair, &map);
    cr_assert_arr_eq(&got, &expected, sizeof got);
    expect_map(pair, &map);
    free(map.data);
}

Test(compare, gives_the_same_bits_in_strips) {
    const image_pair pair = random_pair(2, 300, 700);
    expect_same_bits(
        (gpuj2k_config){.backend = GPUJ2K_CPU, .threads = 1, .max_host_bytes = 8 << 20}, &pair);
    free(pair.a.data), free(pair.b.data);
}

Test(compare, gives_the_same_bits_on_cuda) {
    queue *q = test_cuda_queue();
    for (uint32_t round = 0; round < 6; round++) {
        image_pair pair = random_pair(round, 3 + 29 * round, 5 + 31 * round);
        void *host = pair.b.data;
        expect_same_bits((gpuj2k_config){.backend = GPUJ2K_CUDA, .max_device_bytes = 4 << 20},
                         &pair);
        const results expected = compare(on_cpu, &pair, NULL);
        pair.b.data = test_upload(q, host, pair.b.size);
        pair.b.memory = GPUJ2K_DEVICE;
        const results got = compare((gpuj2k_config){.backend = GPUJ2K_CUDA}, &pair, NULL);
        cr_assert_arr_eq(&got, &expected, sizeof got);
        free(pair.a.data), free(host);
    }
    test_queue_destroy(q);
}

Test(compare, knows_identical_and_tiny_images) {
    const gpuj2k_pixels image = new_image(GPUJ2K_U8, 0, 9, 9), tiny = new_image(GPUJ2K_U8, 0, 6, 9);
    ((uint8_t *)image.data)[100] = 77;
    const gpuj2k_difference same = compare(on_cpu, &(image_pair){image, image}, NULL).overall;
    cr_assert(same.max_error == 0 && isinf(same.psnr) && same.ssim == 1);
    cr_assert(isnan(compare(on_cpu, &(image_pair){tiny, tiny}, NULL).overall.ssim));
    free(image.data), free(tiny.data);
}

Test(compare, weighs_planes_by_their_size_and_range) {
    static uint8_t zeros[64], changed[64] = {3};
    gpuj2k_plane planes[2][CHANNELS];
    image_pair pair = {.a = {sizeof pair.a, .width = 8, .height = 8, .components = CHANNELS}};
    pair.b = pair.a;
    for (uint32_t i = 0; i < 2 * CHANNELS; i++)
        planes[i % 2][i / 2] = (gpuj2k_plane){sizeof(gpuj2k_plane),
                                              GPUJ2K_U8,
                                              i < 2 ? 8 : 2,
                                              .x_subsampling = i < 2 ? 1 : 2,
                                              .data = i == 5 ? changed : zeros,
                                              .size = 64};
    pair.a.planes = planes[0];
    pair.b.planes = planes[1];
    const results got = compare(on_cpu, &pair, NULL);
    cr_assert_float_eq(got.channels[2].psnr, 10 * log10(32), 1e-12);
    cr_assert_float_eq(got.overall.psnr, 10 * log10(128), 1e-12);
    cr_assert(got.overall.ssim == 1 && isnan(got.channels[2].ssim));
}

Test(compare, refuses_unlike_shapes) {
    const gpuj2k_pixels a = new_image(GPUJ2K_U8, 0, 9, 8);
    gpuj2k_pixels b = a;
    const gpuj2k_compare_job job = {sizeof job, .a = &a, .b = &b};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    b.height = 7;
    cr_assert_eq(gpuj2k_compare(NULL, &job, &report), GPUJ2K_E_ARGUMENT);
    cr_assert_str_eq(report.message,
                     "channel 0 is 9x8 in the first image, but 9x7 in the second image");
    b.components = 1;
    cr_assert_eq(gpuj2k_compare(NULL, &job, &report), GPUJ2K_E_ARGUMENT);
    cr_assert_str_eq(report.message, "the first image has 3 channels, but the second image has 1");
    free(a.data);
}
