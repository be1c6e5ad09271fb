/* gpuj2k_integral against the recurrence that defines it. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "gpuj2k/metrics.h"
#include "kit/random.h"
#include "metrics/integral.h"
#include "tests/support/queues.h"

static gpuj2k_pixels random_image(generator *random, uint32_t width, uint32_t height) {
    static const uint32_t types[] = {GPUJ2K_U8,  GPUJ2K_U8, GPUJ2K_U16, GPUJ2K_U16,
                                     GPUJ2K_S16, GPUJ2K_S8, GPUJ2K_S32, GPUJ2K_U32};
    gpuj2k_pixels image = {sizeof image, .width = width, .height = height, .components = 1};
    image.sample_type = types[random_between(random, 0, COUNT_OF(types) - 1)];
    image.x_stride = bytes_of_sample(image.sample_type) * (random_one_in(random, 4) ? 3 : 1);
    image.y_stride = image.x_stride * (int64_t)round_up(width, random_one_in(random, 3) ? 1 : 8);
    image.size = (uint64_t)image.y_stride * height;
    uint8_t *bytes = image.data = malloc(image.size);
    for (uint64_t i = 0; bytes && i < image.size; i++)
        bytes[i] = (uint8_t)random_bits(random);
    return image;
}

static uint64_t count_wrong(const gpuj2k_pixels *image, const int64_t *table) {
    const pixel_channel channel = {image->data, image->x_stride, image->y_stride,
                                   .type = (uint8_t)image->sample_type};
    const size_t width = image->width;
    uint64_t wrong = 0;
    for (uint32_t y = 0; y < image->height; y++) {
        int64_t of_row = 0;
        for (uint32_t x = 0; x < width; x++) {
            of_row += sample_value(&channel, x, y);
            wrong += table[y * width + x] != of_row + (y ? table[(y - 1) * width + x] : 0);
        }
    }
    return wrong;
}

Test(integral, sums_a_small_image) {
    int8_t samples[] = {1, 2, 3, -4, 5, 6};
    const int64_t expected[] = {1, 3, 6, -3, 4, 13};
    int64_t table[6];
    const gpuj2k_pixels image = {sizeof image,          .sample_type = GPUJ2K_S8, .width = 3,
                                 .height = 2,           .components = 1,          .data = samples,
                                 .size = sizeof samples};
    cr_assert_eq(gpuj2k_integral(&image, table, NULL, NULL), GPUJ2K_OK);
    cr_assert_arr_eq(table, expected, sizeof expected);
}

Test(integral, is_exact_on_several_threads) {
    gpuj2k_integral_options options = GPUJ2K_INIT(gpuj2k_integral_options);
    const gpuj2k_config config = {sizeof config, GPUJ2K_CPU, .threads = 5};
    cr_assert_eq(gpuj2k_codec_create(&config, &options.codec, NULL), GPUJ2K_OK);
    generator random = {1};
    for (uint32_t round = 0; round < 20; round++) {
        const uint32_t width = round ? random_between(&random, 1, 900) : 70000;
        const gpuj2k_pixels image = random_image(&random, width, round ? 40 * round : 4);
        int64_t *table = calloc((size_t)image.width * image.height, sizeof *table);
        cr_assert_eq(gpuj2k_integral(&image, table, &options, NULL), GPUJ2K_OK);
        cr_assert_eq(count_wrong(&image, table), 0, "round %u", round);
        free(table);
        free(image.data);
    }
    gpuj2k_codec_destroy(options.codec);
}

Test(integral, is_exact_on_the_device_with_any_blocks) {
    static const uint32_t limits[][2] = {{3, 3}, {700, 40}, {4500, 5}, {70, 200}};
    queue *q = test_cuda_queue();
    generator random = {2};
    for (uint32_t round = 0; round < 60; round++) {
        const uint32_t width = random_between(&random, 1, limits[round % 4][0]);
        const uint32_t height = random_between(&random, 1, limits[round % 4][1]);
        const gpuj2k_pixels image = random_image(&random, width, height);
        gpuj2k_pixels uploaded = image;
        uploaded.memory = GPUJ2K_DEVICE;
        uploaded.data = test_upload(q, image.data, image.size);
        gpuj2k_integral_options options = {sizeof options, 64U << round % 3,
                                           random_between(&random, 0, 20),
                                           .stream = test_queue_stream(q)};
        options.scratch_size = gpuj2k_integral_scratch_size(width, height, &options);
        options.scratch = round % 5 ? queue_take(q, options.scratch_size) : NULL;
        const size_t size = sizeof(int64_t) * width * height;
        int64_t *table = malloc(size), *on_device = queue_take(q, size);
        cr_assert_eq(gpuj2k_integral(&uploaded, on_device, &options, NULL), GPUJ2K_OK);
        test_download(q, table, on_device, size);
        cr_assert_eq(count_wrong(&image, table), 0, "round %u", round);
        free(table);
        free(image.data);
        queue_reset(q, false);
    }
    test_queue_destroy(q);
}

static void expect_refusal(gpuj2k_pixels image, gpuj2k_integral_options options,
                           const char *cause) {
    static int64_t table[16];
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    options.struct_size = sizeof options;
    cr_assert_eq(gpuj2k_integral(&image, table, &options, &report), GPUJ2K_E_ARGUMENT, "%s", cause);
    cr_assert_not_null(strstr(report.message, cause), "%s", report.message);
}

Test(integral, names_what_is_wrong_with_a_call) {
    static uint64_t memory[16];
    gpuj2k_pixels image = {sizeof image,         .sample_type = GPUJ2K_U8, .width = 4,
                           .height = 4,          .components = 1,          .data = memory,
                           .size = sizeof memory};
    const gpuj2k_integral_options defaults = {0};
    expect_refusal(image, (gpuj2k_integral_options){.block_width = 192}, "64, 128 or 256");
    expect_refusal(image, (gpuj2k_integral_options){.scratch = memory}, "scratch has 0");
    image.components = 2;
    expect_refusal(image, defaults, "2 channels");
    image.size = 31;
    expect_refusal(image, defaults, "needs at least 32");
    image.sample_type = GPUJ2K_F32;
    expect_refusal(image, defaults, "integer");
}
