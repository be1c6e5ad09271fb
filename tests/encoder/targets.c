/* Caps and layers. The tests of PSNRs are in tests/fidelity/. */
#include <criterion/criterion.h>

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

/* Nearly all of such a file is in one bit-plane, so a plane too coarse leaves next to nothing. */
Test(targets, a_cap_is_filled_by_noise_too) {
    for (uint32_t i = 0; i < 4; i++) {
        picture image = picture_of(256, 192, 1, 8, false);
        picture_fill(&image, NULL, i / 2 ? TEXTURE_EXTREMES : TEXTURE_NOISE, 1);
        for (uint64_t cap = 800; cap < 6000; cap += cap / 8) {
            byte_list file = encode_on_cpu(&image, (gpuj2k_coding){.flags = i % 2 ? GPUJ2K_HT : 0,
                                                                   .block_width = 16,
                                                                   .block_height = 16,
                                                                   .target_bytes = cap});
            cr_expect(file.count <= cap && file.count * 100 >= cap * 99, "case %u: %zu of %zu", i,
                      file.count, (size_t)cap);
            list_free(&file);
        }
        picture_free(&image);
    }
}

/* The samples of its LL band are all alike, and some steps put them near a high plane's midpoint.
 */
static picture dark_picture(void) {
    picture image = picture_of(256, 256, 1, 16, false);
    picture_fill(&image, NULL, TEXTURE_FLAT, 1);
    generator source = {1};
    for (uint32_t i = 0; i < 256 * 256; i++)
        ((int32_t *)image.planes[0].data)[i] =
            (int32_t)(1000 + i / 256 + random_between(&source, 0, 99));
    return image;
}

Test(targets, a_larger_cap_gives_a_better_dark_image) {
    picture image = dark_picture();
    for (uint32_t i = 0; i < 3; i++) {
        gpuj2k_coding coding = {.flags = i == 2 ? GPUJ2K_HT : 0,
                                .wavelet = i == 1 ? GPUJ2K_WAVELET_53 : GPUJ2K_WAVELET_97};
        double previous = 0;
        for (coding.target_bytes = 2000; coding.target_bytes <= 40000;
             coding.target_bytes += 2000) {
            byte_list file = encode_on_cpu(&image, coding);
            const double psnr = psnr_of(&image, &file, 0);
            cr_expect_gt(psnr, previous, "case %u: %.1f dB in %zu bytes", i, psnr, file.count);
            previous = psnr;
            list_free(&file);
        }
    }
    picture_free(&image);
}

/* With two levels the LL band is one block, which takes most of the cap. Without it, all is grey.
 */
Test(targets, a_long_ht_block_is_made_coarser_and_not_left_out) {
    picture image = dark_picture();
    gpuj2k_coding coding = {.flags = GPUJ2K_HT, .resolutions = 3};
    for (coding.target_bytes = 5000; coding.target_bytes < 7500; coding.target_bytes += 50) {
        byte_list file = encode_on_cpu(&image, coding);
        cr_expect_gt(psnr_of(&image, &file, 0), 45, "%zu bytes", file.count);
        list_free(&file);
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
