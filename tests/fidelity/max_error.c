/* No sample is further from its source than the largest error, and the file is small. */
#include <criterion/criterion.h>

#include "tests/fidelity/promises.h"
#include "tests/support/queues.h"

static size_t lossless_size(const picture *image, gpuj2k_coding coding) {
    coding.max_error = coding.wavelet = 0;
    byte_list file = encode_on_cpu(image, coding);
    const size_t size = file.count;
    list_free(&file);
    return size;
}

/* Gives the file's size. */
static size_t expect_within(const picture *image, gpuj2k_coding coding) {
    byte_list file = encode_on_cpu(image, coding);
    const uint32_t error = max_error_of(image, &file);
    cr_expect_leq(error, coding.max_error, "%u for %u: %ux%u", error, coding.max_error,
                  image->width, image->height);
    const size_t size = file.count;
    list_free(&file);
    return size;
}

/* Without repairs, the step could be about 0.7 of the limit, which would save 0.9 bits at 2. */
Test(max_error, it_saves_bits_in_step_with_the_error) {
    static const struct {
        uint32_t error;
        double bits;
    } least[] = {{1, 0.7}, {2, 1.45}, {10, 3.5}};
    picture image = picture_of(96, 96, 1, 12, false);
    picture_fill(&image, NULL, TEXTURE_NOISE, 1);
    for (uint32_t flags = 0; flags <= GPUJ2K_HT; flags++)
        for (size_t i = 0; i < COUNT_OF(least); i++) {
            const gpuj2k_coding coding = {.flags = flags, .max_error = least[i].error};
            const double saved =
                8 * ((double)lossless_size(&image, coding) - (double)expect_within(&image, coding));
            cr_expect_geq(saved / (96 * 96), least[i].bits, "%.2f bits at %u", saved / (96 * 96),
                          coding.max_error);
        }
    picture_free(&image);
}

Test(max_error, every_effort_keeps_it) {
    picture image = scene_picture(50, 40, 1, 12);
    for (uint32_t i = 0; i < 2; i++) {
        const gpuj2k_coding coding = {.flags = i, .effort = 2 + i, .max_error = 3};
        cr_expect_lt(expect_within(&image, coding), lossless_size(&image, coding));
    }
    picture_free(&image);
}

static void check_random_images(queue *q, uint64_t cases, uint32_t most_side) {
    for (uint64_t seed = 0; seed < cases; seed++) {
        generator source = {seed};
        gpuj2k_coding coding;
        picture image = random_picture(&source, most_side, &coding);
        coding.quality = coding.wavelet = 0;
        coding.max_error = 1U << random_between(&source, 0, 5);
        cr_expect_leq(expect_within(&image, coding), lossless_size(&image, coding));
        expect_same_in_random_strips(q, &image, coding, &source, 2 * most_side);
        picture_free(&image);
    }
    test_queue_destroy(q);
}

Test(max_error, random_images) { check_random_images(test_cpu_queue(GPUJ2K_CPU_PLAIN, 1), 12, 50); }
Test(max_error, random_images_on_cuda) { check_random_images(test_cuda_queue(), 2, 16); }

/* The rows are read for the lossless file, for the search, and to be coded. A draft that failed its
 * check would have them read again, so this shows that the search knows the decoder's errors, at
 * edges of either parity and in tiles narrower than the filters. */
Test(max_error, the_first_draft_passes_its_check) {
    for (uint32_t seed = 0; seed < 12; seed++) {
        generator random = {seed};
        picture image = picture_of(21, 18, seed % 5 == 2 ? 3 : 1, 12, false);
        picture_fill(&image, NULL, TEXTURE_NOISE, seed);
        row_source source = {.image = &image};
        const gpuj2k_pixels pixels = streamed_pixels(&source);
        const gpuj2k_coding coding = {.resolutions = 1 + seed % 3,
                                      .block_width = 8,
                                      .block_height = 4,
                                      .x_origin = seed % 2,
                                      .y_origin = seed / 2 % 2,
                                      .tile_width = random_between(&random, 3, 21),
                                      .tile_height = random_between(&random, 3, 18),
                                      .max_error = 5};
        queue *q = test_cpu_queue(GPUJ2K_CPU_BEST, 1);
        expect_same_in_strips(q, &image, &pixels, coding, 1 << 20, UINT64_MAX);
        cr_expect_eq(source.sweeps, 3, "seed %u", seed);
        test_queue_destroy(q);
        picture_free(&image);
    }
}

/* The image is tall enough for ranges that lie inside a tile, beyond the reach of both its edges.
 */
Test(max_error, ranges_of_rows_give_the_whole_image) {
    picture image = scene_picture(20, 1500, 1, 12);
    row_source source = {.image = &image};
    const gpuj2k_pixels pixels = streamed_pixels(&source);
    queue *q = test_cpu_queue(GPUJ2K_CPU_BEST, 2);
    for (uint32_t resolutions = 2; resolutions <= 6; resolutions += 2) {
        const gpuj2k_coding coding = {.resolutions = resolutions,
                                      .y_origin = resolutions / 2,
                                      .tile_height = resolutions == 4 ? 1100 : 0,
                                      .max_error = 2};
        expect_same_in_strips(q, &image, &pixels, coding, 2000, UINT64_MAX);
    }
    test_queue_destroy(q);
    picture_free(&image);
}

static bool is_lossless_file(const picture *image, gpuj2k_coding coding) {
    byte_list file = encode_on_cpu(image, coding);
    coding.max_error = coding.wavelet = 0;
    byte_list lossless = encode_on_cpu(image, coding);
    const bool is_same = files_equal(&file, &lossless);
    list_free(&file);
    list_free(&lossless);
    return is_same;
}

Test(max_error, the_lossless_file_stands_in_where_it_is_better) {
    picture flat = picture_of(64, 64, 1, 8, false), deep = scene_picture(64, 64, 1, 28);
    picture_fill(&flat, NULL, TEXTURE_FLAT, 1);
    cr_expect(is_lossless_file(&flat, (gpuj2k_coding){.max_error = 1}));
    cr_expect(is_lossless_file(&deep, (gpuj2k_coding){.max_error = 1}));
    cr_expect(!is_lossless_file(&deep, (gpuj2k_coding){.max_error = 5000}));
    expect_within(&deep, (gpuj2k_coding){.max_error = 5000});
    expect_within(&deep, (gpuj2k_coding){.max_error = UINT32_MAX});
    picture_free(&flat);
    picture_free(&deep);
}

Test(max_error, a_stated_wavelet_is_kept) {
    picture flat = picture_of(64, 64, 1, 8, false), scene = scene_picture(64, 64, 1, 12);
    picture_fill(&flat, NULL, TEXTURE_FLAT, 1);
    cr_expect(
        is_lossless_file(&scene, (gpuj2k_coding){.wavelet = GPUJ2K_WAVELET_53, .max_error = 4}));
    cr_expect(
        !is_lossless_file(&flat, (gpuj2k_coding){.wavelet = GPUJ2K_WAVELET_97, .max_error = 1}));
    picture_free(&flat);
    picture_free(&scene);
}

Test(max_error, exact_channels_stay_exact) {
    picture image = scene_picture(90, 70, 2, 10);
    gpuj2k_pixels pixels = picture_pixels(&image);
    pixels.channels = (gpuj2k_channel[]){
        {.struct_size = sizeof(gpuj2k_channel), .bits = 10, .flags = GPUJ2K_CHANNEL_EXACT},
        {.struct_size = sizeof(gpuj2k_channel), .bits = 10}};
    const gpuj2k_coding coding = {.struct_size = sizeof coding, .max_error = 6};
    byte_list file = {0};
    const gpuj2k_sink sink = list_sink(&file);
    const gpuj2k_encode_job job = {
        .struct_size = sizeof job, .from = &pixels, .coding = &coding, .to = &sink};
    cr_assert_eq(gpuj2k_encode(NULL, &job, NULL), GPUJ2K_OK);
    cr_expect_eq(max_error_of(&image, &file), 6);
    image.count = 1;
    cr_expect_eq(max_error_of(&image, &file), 0);
    image.count = 2;
    list_free(&file);
    picture_free(&image);
}

Test(max_error, what_would_break_it_is_refused) {
    const struct {
        gpuj2k_coding coding;
        const char *words;
    } cases[] = {{{.target_bytes = 1000}, "with a size cap"},
                 {{.layer_bytes = (uint64_t[]){1000}}, "with a size cap"},
                 {{.layer_psnr = (double[]){40}}, "with a PSNR"},
                 {{.quality = 50}, "with a quality"},
                 {{.resolutions = 1, .layer_planes = (uint8_t[]){0}}, "fixed bit-planes"},
                 {{.flags = GPUJ2K_FIXED_STEPS}, "with fixed steps"},
                 {{.tune = GPUJ2K_TUNE_VISUAL}, "with visual tuning"},
                 {{.wavelet = GPUJ2K_WAVELET_97}, "not exact enough"}};
    picture image = scene_picture(20, 20, 1, 28);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        gpuj2k_coding coding = cases[i].coding;
        coding.struct_size = sizeof coding;
        coding.max_error = 2;
        byte_list file = {0};
        const gpuj2k_report report = try_encode(NULL, &image, &coding, &file);
        cr_expect(report.status == GPUJ2K_E_ARGUMENT && !file.count);
        cr_expect_not_null(strstr(report.message, cases[i].words), "%s", report.message);
        list_free(&file);
    }
    picture_free(&image);
}
