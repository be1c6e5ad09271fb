/* Visual tuning. conformance/quality/visual.py has libjxl's tools judge what it gains. */
#include <criterion/criterion.h>

#include "tests/encoder/every_backend.h"

enum { WIDTH = 256, HEIGHT = 128, MIDDLE = 128 };

static byte_list coded(const picture *image, gpuj2k_coding coding, gpuj2k_tune tune) {
    coding.tune = tune;
    return must_encode_everywhere(image, coding);
}

static double squared_error(const picture *image, const byte_list *file, uint32_t plane,
                            uint32_t first_column, uint32_t end_column) {
    picture decoded = must_decode_everywhere(file, (gpuj2k_view){0});
    double sum = 0;
    for (uint32_t y = 0; y < image->height; y++)
        for (uint32_t x = first_column; x < end_column; x++) {
            const double error =
                picture_sample(image, plane, x, y) - picture_sample(&decoded, plane, x, y);
            sum += error * error;
        }
    picture_free(&decoded);
    return sum;
}

Test(visual, bytes_move_from_chroma_to_luma_within_a_full_cap) {
    picture image = picture_of(96, 96, 3, 8, false);
    image.colour_space = GPUJ2K_COLOUR_SYCC;
    picture_fill(&image, NULL, TEXTURE_NOISE, 1);
    for (uint32_t flags = 0; flags <= GPUJ2K_HT; flags += GPUJ2K_HT) {
        const gpuj2k_coding coding = {
            .flags = flags, .block_width = 16, .block_height = 16, .target_bytes = 9000};
        byte_list plain = coded(&image, coding, GPUJ2K_TUNE_PSNR);
        byte_list visual = coded(&image, coding, GPUJ2K_TUNE_VISUAL);
        cr_expect_leq(visual.count, coding.target_bytes);
        cr_expect_geq(visual.count, coding.target_bytes * 99 / 100);
        cr_expect_lt(squared_error(&image, &visual, 0, 0, image.width),
                     squared_error(&image, &plain, 0, 0, image.width) / 2);
        cr_expect_gt(squared_error(&image, &visual, 1, 0, image.width),
                     squared_error(&image, &plain, 1, 0, image.width) * 2);
        list_free(&plain);
        list_free(&visual);
    }
    picture_free(&image);
}

/* Both halves are noise that is far above the step, so the best PSNR gives them one error. */
Test(visual, a_busy_half_takes_more_of_the_error_than_a_calm_one) {
    picture image = picture_of(WIDTH, HEIGHT, 1, 8, false);
    picture_fill(&image, NULL, TEXTURE_NOISE, 2);
    int32_t *samples = image.planes[0].data;
    for (uint32_t i = 0; i < WIDTH * HEIGHT; i++)
        if (i % WIDTH < WIDTH / 2)
            samples[i] = MIDDLE + (samples[i] - MIDDLE) / 8;
    const gpuj2k_coding coding = {
        .resolutions = 3, .block_width = 16, .block_height = 16, .target_bytes = 18000};
    double shares[2];
    for (gpuj2k_tune tune = GPUJ2K_TUNE_PSNR; tune <= GPUJ2K_TUNE_VISUAL; tune++) {
        byte_list file = coded(&image, coding, tune);
        shares[tune] = squared_error(&image, &file, 0, WIDTH / 2, WIDTH) /
                       squared_error(&image, &file, 0, 0, WIDTH / 2);
        list_free(&file);
    }
    cr_expect_gt(shares[GPUJ2K_TUNE_VISUAL], 1.3 * shares[GPUJ2K_TUNE_PSNR]);
    picture_free(&image);
}

Test(visual, lossless_layers_stay_lossless) {
    picture image = smooth_picture(70, 50, 3, 10);
    byte_list file = coded(&image, (gpuj2k_coding){.layers = 4}, GPUJ2K_TUNE_VISUAL);
    picture decoded = must_decode_everywhere(&file, (gpuj2k_view){0});
    cr_expect(pictures_equal(&image, &decoded));
    picture_free(&decoded);
    picture_free(&image);
    list_free(&file);
}

Test(visual, a_psnr_target_and_an_unknown_tuning_are_refused) {
    picture image = smooth_picture(16, 16, 1, 8);
    const gpuj2k_pixels pixels = picture_pixels(&image);
    const double psnr = 40;
    const gpuj2k_coding both = {.tune = GPUJ2K_TUNE_VISUAL, .layer_psnr = &psnr};
    expect_refused(encode_everywhere(&pixels, both, (gpuj2k_metadata){0}), GPUJ2K_E_ARGUMENT,
                   "gives up PSNR");
    expect_refused(encode_everywhere(&pixels, (gpuj2k_coding){.tune = 2}, (gpuj2k_metadata){0}),
                   GPUJ2K_E_ARGUMENT, "tuning is unknown");
    picture_free(&image);
}
