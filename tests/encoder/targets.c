/* Caps, layers and error targets. */
#include <criterion/criterion.h>
#include <math.h>

#include "tests/support/picture.h"

static double psnr_of(const picture *original, const byte_list *file, uint32_t layers) {
    const gpuj2k_view view = {.struct_size = sizeof view, .layers = layers};
    picture decoded = must_decode(NULL, file, &view);
    const double psnr = picture_psnr(original, &decoded);
    picture_free(&decoded);
    return psnr;
}

Test(targets, a_cap_is_hard_and_nearly_filled) {
    picture image = smooth_picture(200, 150, 3, 8);
    for (uint32_t flags = 0; flags < 4; flags++) {
        double previous = 0;
        for (uint64_t cap = 1500; cap < 30000; cap *= 2) {
            const gpuj2k_coding coding = {
                .struct_size = sizeof coding, .flags = flags, .target_bytes = cap};
            byte_list file = must_encode(NULL, &image, &coding);
            cr_assert_leq(file.count, cap);
            cr_assert_geq(file.count * 100, cap * 99, "%zu of %zu", file.count, (size_t)cap);
            const double psnr = psnr_of(&image, &file, 0);
            cr_assert_gt(psnr, previous);
            previous = psnr;
            list_free(&file);
        }
    }
    picture_free(&image);
}

Test(targets, a_cap_holds_with_any_options_or_is_refused_for_its_headers) {
    for (uint64_t seed = 0; seed < 150; seed++) {
        generator source = {seed};
        gpuj2k_coding coding;
        picture image = random_picture(&source, 60, &coding);
        coding.target_bytes = random_between(&source, 50, 5000);
        byte_list file = {0};
        const gpuj2k_report report = try_encode(NULL, &image, &coding, &file);
        cr_assert(report.status == GPUJ2K_OK || strstr(report.message, "headers"), "%s",
                  report.message);
        cr_assert_leq(file.count, coding.target_bytes);
        picture_free(&image);
        list_free(&file);
    }
}

Test(targets, a_roomy_cap_with_the_reversible_wavelet_is_lossless) {
    picture image = smooth_picture(90, 70, 3, 12);
    for (uint32_t flags = 0; flags <= GPUJ2K_HT; flags++) {
        const gpuj2k_coding coding = {.struct_size = sizeof coding,
                                      .flags = flags,
                                      .wavelet = GPUJ2K_WAVELET_53,
                                      .target_bytes = 1 << 20};
        byte_list file = must_encode(NULL, &image, &coding);
        picture decoded = must_decode(NULL, &file, NULL);
        cr_assert(pictures_equal(&image, &decoded));
        picture_free(&decoded);
        list_free(&file);
    }
    picture_free(&image);
}

Test(targets, each_layer_lies_within_its_bytes) {
    picture image = smooth_picture(200, 150, 1, 8);
    const uint64_t caps[] = {1000, 4000, 0};
    const gpuj2k_coding coding = {.struct_size = sizeof coding, .layers = 3, .layer_bytes = caps};
    byte_list file = must_encode(NULL, &image, &coding);
    for (uint32_t layer = 0; layer < 2; layer++) {
        const byte_list prefix = {file.items, caps[layer], 0};
        cr_assert_eq(psnr_of(&image, &prefix, layer + 1), psnr_of(&image, &file, layer + 1));
        cr_assert_lt(psnr_of(&image, &file, layer + 1), psnr_of(&image, &file, layer + 2));
    }
    picture decoded = must_decode(NULL, &file, NULL);
    cr_assert(pictures_equal(&image, &decoded));
    picture_free(&decoded);
    picture_free(&image);
    list_free(&file);
}

Test(targets, each_layer_is_near_its_psnr) {
    picture image = smooth_picture(300, 200, 3, 8);
    const double targets[] = {33, 45, 58};
    for (uint32_t is_ht = 0; is_ht < 2; is_ht++) {
        const uint32_t layers = is_ht ? 1 : 3;
        const gpuj2k_coding coding = {.struct_size = sizeof coding,
                                      .flags = is_ht,
                                      .layers = layers,
                                      .layer_psnr = targets + 3 - layers};
        byte_list file = must_encode(NULL, &image, &coding);
        for (uint32_t layer = 0; layer < layers; layer++)
            cr_assert_float_eq(psnr_of(&image, &file, layer + 1), coding.layer_psnr[layer], 0.5,
                               "%f", psnr_of(&image, &file, layer + 1));
        list_free(&file);
    }
    picture_free(&image);
}

static double psnr_reached(const picture *image, gpuj2k_coding coding, double target) {
    coding.struct_size = sizeof coding;
    coding.layer_psnr = &target;
    byte_list file = must_encode(NULL, image, &coding);
    const double psnr = psnr_of(image, &file, 0);
    list_free(&file);
    return psnr;
}

/* With both wavelets and both block coders. */
static void expect_psnr(const picture *image, double target, double least, double most) {
    for (uint32_t wavelet = GPUJ2K_WAVELET_53; wavelet <= GPUJ2K_WAVELET_97; wavelet++)
        for (uint32_t flags = 0; flags <= GPUJ2K_HT; flags++) {
            const gpuj2k_coding coding = {.flags = flags, .wavelet = wavelet};
            const double psnr = psnr_reached(image, coding, target);
            cr_expect(psnr >= least && psnr <= most,
                      "%.2f dB for %.0f: %u planes of %u bits, wavelet %u, flags %u", psnr, target,
                      image->count, image->planes[0].bits, wavelet, flags);
        }
}

/* One pass of one block can be worth a decibel in an image this small. */
Test(targets, a_usual_psnr_is_met_closely) {
    for (uint32_t planes = 1; planes <= 3; planes += 2) {
        picture image = smooth_picture(256, 192, planes, 8);
        for (uint32_t target = 25; target <= 50; target += 5)
            expect_psnr(&image, target, target - 0.5, target + 2.0);
        picture_free(&image);
    }
}

Test(targets, a_psnr_that_rounding_decides_is_not_missed) {
    for (uint32_t bits = 8; bits <= 16; bits += 4)
        for (uint32_t planes = 1; planes <= 3; planes += 2) {
            picture image = smooth_picture(128, 96, planes, bits);
            for (uint32_t step = 0; step < 7; step++) {
                const double target = 6.0 * bits + 4 * step;
                expect_psnr(&image, target, target - 0.5, INFINITY);
            }
            picture_free(&image);
        }
}

Test(targets, a_psnr_that_allows_no_wrong_sample_is_exact) {
    for (uint32_t bits = 4; bits <= 16; bits += 4)
        for (uint32_t planes = 1; planes <= 3; planes += 2) {
            picture image = smooth_picture(128, 96, planes, bits);
            expect_psnr(&image, 6.0 * bits + 50, INFINITY, INFINITY);
            picture_free(&image);
        }
}

Test(targets, a_psnr_is_met_when_most_of_the_image_is_flat) {
    picture image = smooth_picture(384, 256, 1, 8);
    uint32_t *samples = image.planes[0].data;
    for (uint32_t y = 0; y < image.height; y++)
        for (uint32_t x = 0; x < image.width; x++)
            if (x / 100 != 1 || y / 100 != 1)
                samples[y * image.width + x] = 200;
    for (uint32_t target = 26; target <= 80; target += 3)
        expect_psnr(&image, target, target - 0.5, INFINITY);
    picture_free(&image);
}

/* Their deepest blocks have a few samples each, whose distortion is poorly estimated. */
Test(targets, small_images_reach_a_high_psnr) {
    for (uint32_t side = 33; side < 73; side++) {
        picture image = smooth_picture(side, 40, 3, 8);
        expect_psnr(&image, 62, 61.5, INFINITY);
        picture_free(&image);
    }
}

Test(targets, a_cap_outranks_a_psnr_and_a_roomy_one_leaves_it_alone) {
    picture image = smooth_picture(200, 150, 3, 8);
    for (uint32_t flags = 0; flags <= GPUJ2K_HT; flags++) {
        gpuj2k_coding coding = {.flags = flags, .target_bytes = 1 << 20};
        cr_expect_geq(psnr_reached(&image, coding, 70), 69.5);
        coding.target_bytes = 5000;
        cr_expect_float_eq(psnr_reached(&image, coding, 70), psnr_reached(&image, coding, 45), 0.1);
    }
    picture_free(&image);
}

Test(targets, a_higher_quality_is_larger_and_better) {
    picture image = smooth_picture(120, 90, 1, 12);
    double previous_psnr = 0;
    size_t previous_size = 0;
    for (uint32_t quality = 20; quality <= 100; quality += 20) {
        const gpuj2k_coding coding = {
            .struct_size = sizeof coding, .flags = GPUJ2K_HT, .quality = quality};
        byte_list file = must_encode(NULL, &image, &coding);
        cr_assert_gt(file.count, previous_size);
        cr_assert_gt(psnr_of(&image, &file, 0), previous_psnr);
        previous_size = file.count;
        previous_psnr = psnr_of(&image, &file, 0);
        list_free(&file);
    }
    picture_free(&image);
}
