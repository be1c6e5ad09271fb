/* A PSNR target is never missed, and passed by at most 0.1 dB where the passes allow it. */
#include <criterion/criterion.h>
#include <math.h>

#include "tests/fidelity/promises.h"
#include "tests/support/queues.h"

static const double tolerance = 0.1;

static void expect_layers(const picture *image, gpuj2k_coding coding, double most_above) {
    byte_list file = encode_on_cpu(image, coding);
    for (uint32_t layer = 0; layer < max_u32(coding.layers, 1); layer++) {
        const double target = coding.layer_psnr[layer] > 0 ? coding.layer_psnr[layer] : INFINITY;
        const double psnr = psnr_of(image, &file, layer + 1);
        cr_expect(psnr >= target && psnr <= target + most_above,
                  "%.3f dB for %.1f: %ux%u, %u planes of %u bits, wavelet %u, flags %u, effort %u",
                  psnr, target, image->width, image->height, image->count, image->planes[0].bits,
                  coding.wavelet, coding.flags, coding.effort);
    }
    list_free(&file);
}

/* With both wavelets and both block coders. */
static void expect_psnr(const picture *image, double target, double most_above) {
    for (uint32_t wavelet = GPUJ2K_WAVELET_53; wavelet <= GPUJ2K_WAVELET_97; wavelet++)
        for (uint32_t flags = 0; flags <= GPUJ2K_HT; flags++)
            expect_layers(
                image, (gpuj2k_coding){.flags = flags, .wavelet = wavelet, .layer_psnr = &target},
                most_above);
}

Test(psnr, a_usual_target_is_met_within_a_tenth) {
    for (uint32_t planes = 1; planes <= 3; planes += 2) {
        picture image = scene_picture(planes == 1 ? 512 : 384, planes == 1 ? 384 : 256, planes, 8);
        for (uint32_t target = 28; target <= 48; target += 20)
            expect_psnr(&image, target, tolerance);
        picture_free(&image);
    }
}

Test(psnr, every_effort_meets_it) {
    picture image = scene_picture(160, 120, 3, 8);
    for (uint32_t i = 0; i < 4; i++)
        expect_layers(&image,
                      (gpuj2k_coding){.flags = i % 2,
                                      .effort = 2 + i / 2,
                                      .layer_psnr = (double[]){i % 3 ? 33 : 52}},
                      tolerance);
    picture_free(&image);
}

Test(psnr, each_layer_meets_its_own) {
    picture image = scene_picture(300, 200, 3, 8);
    const double targets[] = {28, 36, 44, 0};
    gpuj2k_coding coding = {.layers = 3, .layer_psnr = targets};
    expect_layers(&image, coding, tolerance);
    coding.flags = GPUJ2K_HT | GPUJ2K_HT_SETS;
    expect_layers(&image, coding, tolerance);
    coding.flags = GPUJ2K_HT; /* an early layer has a block's one set, or nothing of it */
    expect_layers(&image, coding, INFINITY);
    coding = (gpuj2k_coding){.wavelet = GPUJ2K_WAVELET_53, .layers = 4, .layer_psnr = targets};
    expect_layers(&image, coding, tolerance);
    coding = (gpuj2k_coding){.layers = 4, .layer_psnr = (double[]){35, 35, 35.05, 35.3}};
    expect_layers(&image, coding, tolerance);
    picture_free(&image);
}

Test(psnr, channels_count_against_their_own_range) {
    picture image = picture_of(301, 203, 4, 12, true);
    image.planes[1].bits = 5;
    image.planes[2].x_subsampling = image.planes[2].y_subsampling = 2;
    image.planes[3].y_subsampling = 3;
    const gpuj2k_coding coding = {.flags = GPUJ2K_BOXED | GPUJ2K_TLM,
                                  .x_origin = 7,
                                  .y_origin = 5,
                                  .tile_width = 100,
                                  .tile_height = 90,
                                  .layer_psnr = (double[]){38}};
    picture_fill(&image, &coding, TEXTURE_SCENE, 2);
    expect_layers(&image, coding, tolerance);
    picture_free(&image);
}

Test(psnr, a_target_that_rounding_decides_is_not_missed) {
    for (uint32_t bits = 8; bits <= 16; bits += 8)
        for (uint32_t planes = 1; planes <= 3; planes += 2) {
            picture image = smooth_picture(64, 48, planes, bits);
            for (uint32_t step = 0; step < 4; step++)
                expect_psnr(&image, 6.0 * bits + 7 * step, INFINITY);
            picture_free(&image);
        }
}

/* Floats cannot hold the deepest, so with the wavelet left open they get the 5/3. */
Test(psnr, a_target_that_allows_no_wrong_sample_is_exact) {
    for (uint32_t bits = 4; bits <= 28; bits += 6) {
        picture image = scene_picture(64, 48, 3, bits);
        for (uint32_t flags = 0; flags <= GPUJ2K_HT; flags++) {
            byte_list file = encode_on_cpu(
                &image, (gpuj2k_coding){.flags = flags, .layer_psnr = (double[]){6.0 * bits + 50}});
            cr_expect_eq(max_error_of(&image, &file), 0, "%u bits", bits);
            list_free(&file);
        }
        picture_free(&image);
    }
}

Test(psnr, it_is_met_when_most_or_all_of_the_image_is_flat) {
    picture image = smooth_picture(200, 150, 1, 8);
    uint32_t *samples = image.planes[0].data;
    for (uint32_t y = 0; y < image.height; y++)
        for (uint32_t x = 0; x < image.width; x++)
            if (x / 50 != 1 || y / 50 != 1)
                samples[y * image.width + x] = 200;
    for (uint32_t target = 8; target <= 80; target += 9)
        expect_psnr(&image, target, INFINITY);
    for (size_t i = 0; i < (size_t)image.width * image.height; i++)
        samples[i] = 128;
    expect_psnr(&image, 40, INFINITY);
    picture_free(&image);
}

/* Their deepest blocks have a few samples each, whose distortion is poorly estimated. */
Test(psnr, small_images_reach_a_high_target) {
    for (uint32_t side = 1; side < 73; side += 7) {
        picture image = smooth_picture(side, 40, 3, 8);
        expect_psnr(&image, 62, INFINITY);
        picture_free(&image);
    }
}

Test(psnr, a_cap_outranks_it_and_a_roomy_one_leaves_it_alone) {
    picture image = scene_picture(200, 150, 3, 8);
    for (uint32_t flags = 0; flags <= GPUJ2K_HT; flags++) {
        gpuj2k_coding coding = {.flags = flags, .layer_psnr = (double[]){45}};
        byte_list free_file = encode_on_cpu(&image, coding);
        coding.target_bytes = free_file.count + free_file.count / 50;
        expect_layers(&image, coding, tolerance);
        coding.target_bytes = free_file.count / 2;
        byte_list capped = encode_on_cpu(&image, coding);
        cr_expect(capped.count <= coding.target_bytes &&
                      capped.count >= coding.target_bytes * 99 / 100,
                  "%zu bytes of %zu", capped.count, (size_t)coding.target_bytes);
        list_free(&free_file);
        list_free(&capped);
    }
    picture_free(&image);
}

static void check_random_images(queue *q, uint64_t cases, uint32_t most_side) {
    for (uint64_t seed = 0; seed < cases; seed++) {
        generator source = {seed};
        gpuj2k_coding coding;
        picture image = random_picture(&source, most_side, &coding);
        double targets[3] = {random_between(&source, 15, 45)};
        coding.layers = random_between(&source, 1, 3);
        for (uint32_t i = 1; i < coding.layers; i++)
            targets[i] = targets[i - 1] + random_between(&source, 0, 15);
        coding.quality = 0;
        coding.wavelet = random_between(&source, 0, GPUJ2K_WAVELET_53);
        coding.layer_psnr = targets;
        expect_layers(&image, coding, INFINITY);
        expect_same_in_random_strips(q, &image, coding, &source, 2 * most_side);
        picture_free(&image);
    }
    test_queue_destroy(q);
}

Test(psnr, random_images) { check_random_images(test_cpu_queue(GPUJ2K_CPU_BEST, 2), 16, 80); }
Test(psnr, random_images_on_cuda) { check_random_images(test_cuda_queue(), 3, 24); }

Test(psnr, rows_are_compared_in_ranges) {
    picture image = scene_picture(100, 500, 3, 10);
    row_source source = {.image = &image};
    const gpuj2k_pixels pixels = streamed_pixels(&source);
    const gpuj2k_coding coding = {.layers = 2, .layer_psnr = (double[]){30, 45}};
    for (gpuj2k_cpu_level level = GPUJ2K_CPU_PLAIN; level <= GPUJ2K_CPU_AVX512; level += 3) {
        queue *q = test_cpu_queue(level, 2);
        expect_same_in_strips(q, &image, &pixels, coding, 10000, 1 << 20);
        test_queue_destroy(q);
    }
    picture_free(&image);
}

/* The file is larger than all the memory, so it is measured in excerpts. */
Test(psnr, a_file_need_not_fit_in_memory) {
    enum { MEMORY = 320 << 10 };
    picture image = picture_of(32, 8000, 1, 16, false);
    picture_fill(&image, NULL, TEXTURE_NOISE, 1);
    row_source source = {.image = &image};
    const gpuj2k_pixels pixels = streamed_pixels(&source);
    queue *q = test_cpu_queue(GPUJ2K_CPU_BEST, 2);
    const gpuj2k_coding coding = {.flags = GPUJ2K_HT | GPUJ2K_BOXED,
                                  .resolutions = 3,
                                  .y_origin = 3,
                                  .tile_height = 5000,
                                  .layer_psnr = (double[]){80}};
    byte_list file = encode_on_cpu(&image, coding);
    cr_expect_gt(file.count, MEMORY);
    expect_same_in_strips(q, &image, &pixels, coding, 30000, MEMORY);
    list_free(&file);
    test_queue_destroy(q);
    picture_free(&image);
}
