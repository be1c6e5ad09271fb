/* Lossy coding at efforts 2 and 3, through the public calls. */
#include <criterion/criterion.h>
#include <math.h>

#include "encoder/pipeline.h"
#include "fidelity/pipeline.h"
#include "tests/encoder/every_backend.h"
#include "tests/support/queues.h"

enum { SIDE = 128, CAP = 4000 };

static picture scene(uint32_t width, uint32_t height, uint32_t count) {
    picture image = picture_of(width, height, count, 8, false);
    picture_fill(&image, NULL, TEXTURE_SCENE, 3);
    return image;
}

static gpuj2k_coding capped(bool is_ht, uint64_t cap) {
    return (gpuj2k_coding){
        .struct_size = sizeof(gpuj2k_coding), .flags = is_ht ? GPUJ2K_HT : 0, .target_bytes = cap};
}

typedef struct {
    size_t bytes;
    double psnr;
} rate_point;

static rate_point measure(const picture *image, gpuj2k_coding coding, uint32_t effort) {
    coding.effort = effort;
    byte_list file = must_encode(NULL, image, &coding);
    picture decoded = must_decode(NULL, &file, NULL);
    const rate_point point = {file.count, picture_psnr(image, &decoded)};
    picture_free(&decoded);
    list_free(&file);
    return point;
}

static void expect_gains(const picture *image, gpuj2k_coding coding, double least_gain) {
    const uint64_t cap = coding.target_bytes;
    double wanted = measure(image, coding, 1).psnr + least_gain;
    for (uint32_t effort = 2; effort <= 3; effort++) {
        const rate_point point = measure(image, coding, effort);
        cr_expect(point.bytes <= cap && point.bytes >= cap - cap / 100, "%zu bytes", point.bytes);
        cr_expect_geq(point.psnr, wanted, "%.3f dB at effort %u, and not %.3f", point.psnr, effort,
                      wanted);
        wanted = point.psnr - 0.02;
    }
}

static void expect_gains_of_both_coders(void (*change)(gpuj2k_coding *), double least_gain) {
    picture image = scene(SIDE, SIDE, 3);
    for (uint32_t is_ht = 0; is_ht < 2; is_ht++) {
        gpuj2k_coding coding = capped(is_ht, CAP);
        if (change)
            change(&coding);
        expect_gains(&image, coding, least_gain);
    }
    picture_free(&image);
}

static void add_layers_and_tiles(gpuj2k_coding *coding) {
    coding->layers = 3;
    coding->tile_width = 96;
    coding->tile_height = 128;
    coding->block_style = GPUJ2K_CAUSAL;
}

static void take_the_53(gpuj2k_coding *coding) { coding->wavelet = GPUJ2K_WAVELET_53; }

static void fix_the_steps(gpuj2k_coding *coding) { coding->flags |= GPUJ2K_FIXED_STEPS; }

Test(efforts, gain_under_a_cap) { expect_gains_of_both_coders(NULL, 0.15); }

Test(efforts, gain_with_layers_and_tiles) {
    expect_gains_of_both_coders(add_layers_and_tiles, 0.1);
}

Test(efforts, gain_with_the_53) { expect_gains_of_both_coders(take_the_53, 0.1); }

Test(efforts, gain_with_fixed_steps) { expect_gains_of_both_coders(fix_the_steps, 0.1); }

Test(efforts, a_quality_gives_a_better_image_for_its_bytes) {
    picture image = scene(SIDE, SIDE, 3);
    for (uint32_t is_ht = 0; is_ht < 2; is_ht++) {
        gpuj2k_coding coding = capped(is_ht, 0);
        coding.quality = 50;
        const rate_point searched = measure(&image, coding, 2);
        cr_expect_lt(searched.bytes, measure(&image, coding, 1).bytes);
        cr_expect_gt(searched.psnr, measure(&image, capped(is_ht, searched.bytes), 1).psnr + 0.1);
    }
    picture_free(&image);
}

/* Here chance and clipping outweigh the search. */
Test(efforts, a_small_drawing_is_never_worse_than_at_a_lower_one) {
    picture image = picture_of(24, 24, 1, 8, false);
    picture_fill(&image, NULL, TEXTURE_EXTREMES, 5);
    for (uint32_t trial = 0; trial < 24; trial++) {
        const gpuj2k_coding coding = capped(trial % 2, 200 + 17 * trial);
        const double second = measure(&image, coding, 2).psnr;
        cr_expect_geq(second, measure(&image, coding, 1).psnr);
        cr_expect_geq(measure(&image, coding, 3).psnr, second);
    }
    picture_free(&image);
}

Test(efforts, a_psnr_takes_fewer_bytes) {
    picture image = scene(SIDE, SIDE, 3);
    for (uint32_t is_ht = 0; is_ht < 2; is_ht++) {
        gpuj2k_coding coding = capped(is_ht, 0);
        coding.layer_psnr = (double[]){38};
        const rate_point searched = measure(&image, coding, 2);
        cr_expect(searched.psnr >= 38 && searched.psnr <= 38.1, "%.3f dB", searched.psnr);
        cr_expect_lt(searched.bytes, 0.98 * (double)measure(&image, coding, 1).bytes);
    }
    picture_free(&image);
}

Test(efforts, a_psnr_never_takes_more_bytes_than_at_a_lower_one) {
    picture image = picture_of(24, 24, 1, 8, false);
    picture_fill(&image, NULL, TEXTURE_EXTREMES, 5);
    for (uint32_t trial = 0; trial < 12; trial++) {
        gpuj2k_coding coding = capped(trial % 2, 0);
        const double target = 20 + 3 * trial;
        coding.layer_psnr = &target;
        size_t most_bytes = SIZE_MAX;
        for (uint32_t effort = 1; effort <= 3; effort++) {
            const rate_point point = measure(&image, coding, effort);
            cr_expect_geq(point.psnr, target);
            cr_expect_leq(point.bytes, most_bytes, "%.0f dB at effort %u", target, effort);
            most_bytes = point.bytes;
        }
    }
    picture_free(&image);
}

Test(efforts, neighbours_in_a_batch_change_no_byte) {
    enum { JOBS = 9 };
    picture image = scene(48, 40, 3);
    const gpuj2k_pixels pixels = picture_pixels(&image);
    gpuj2k_coding codings[JOBS];
    gpuj2k_sink sinks[JOBS];
    gpuj2k_encode_job jobs[JOBS];
    byte_list files[JOBS] = {0};
    for (uint32_t i = 0; i < JOBS; i++) {
        codings[i] = capped(i % 2, i < 6 ? 500 + 100 * i : 0);
        codings[i].quality = i < 6 ? 0 : 50;
        codings[i].effort = 1 + i % 3;
        sinks[i] = list_sink(&files[i]);
        jobs[i] = (gpuj2k_encode_job){
            .struct_size = sizeof *jobs, .from = &pixels, .coding = &codings[i], .to = &sinks[i]};
    }
    gpuj2k_codec *codec = test_codec(GPUJ2K_CPU);
    gpuj2k_batch *batch;
    cr_assert_eq(gpuj2k_submit_encode(codec, jobs, JOBS, NULL, &batch, NULL), GPUJ2K_OK);
    cr_assert_eq(gpuj2k_batch_wait(batch, -1), GPUJ2K_OK);
    gpuj2k_batch_destroy(batch);
    for (uint32_t i = 0; i < JOBS; i++) {
        byte_list alone = must_encode(NULL, &image, &codings[i]);
        cr_expect(files_equal(&alone, &files[i]), "job %u", i);
        list_free(&alone);
        list_free(&files[i]);
    }
    gpuj2k_codec_destroy(codec);
    picture_free(&image);
}

static void expect_file_of_effort_1(const picture *image, gpuj2k_coding coding) {
    byte_list plain = must_encode(NULL, image, &coding);
    coding.effort = 3;
    byte_list searched = must_encode(NULL, image, &coding);
    cr_expect(files_equal(&plain, &searched));
    list_free(&plain);
    list_free(&searched);
}

Test(efforts, a_cap_with_room_for_every_pass_changes_nothing) {
    picture image = scene(64, 64, 3);
    for (uint32_t is_ht = 0; is_ht < 2; is_ht++) {
        gpuj2k_coding coding = capped(is_ht, 1 << 20);
        expect_file_of_effort_1(&image, coding);
        take_the_53(&coding);
        cr_expect(isinf(measure(&image, coding, 3).psnr));
    }
    picture_free(&image);
}

Test(efforts, with_fixed_steps_the_colours_use_what_a_capped_luminance_leaves) {
    picture image = scene(2 * SIDE, 2 * SIDE, 3);
    for (uint32_t at = 0; at < 4 * SIDE * SIDE; at++) /* paler, so that the luminance leads */
        for (uint32_t c = 0; c < 3; c += 2) {
            int32_t *sample = (int32_t *)image.planes[c].data + at;
            *sample = (*sample + 3 * ((const int32_t *)image.planes[1].data)[at]) / 4;
        }
    gpuj2k_coding coding = capped(false, 4ULL * CAP);
    fix_the_steps(&coding);
    const double with_one_cap = measure(&image, coding, 2).psnr;
    coding.component_bytes = 2ULL * CAP;
    cr_assert_lt(measure(&image, coding, 2).psnr, with_one_cap - 0.2, "the cap does not bind");
    expect_gains(&image, coding, 0.05);
    picture_free(&image);
}

Test(efforts, with_scaled_steps_a_cap_on_components_that_binds_changes_nothing) {
    picture image = scene(SIDE, SIDE, 3);
    gpuj2k_coding coding = capped(false, CAP);
    coding.component_bytes = CAP / 3;
    expect_file_of_effort_1(&image, coding);
    picture_free(&image);
}

Test(efforts, exact_channels_stay_exact) {
    picture image = scene(32, 32, 4);
    const gpuj2k_channel lossy = {.struct_size = sizeof lossy, .bits = 8};
    gpuj2k_channel channels[] = {lossy, lossy, lossy, lossy};
    channels[3].flags = GPUJ2K_CHANNEL_EXACT;
    for (uint32_t is_ht = 0; is_ht < 2; is_ht++) {
        gpuj2k_pixels pixels = picture_pixels(&image);
        pixels.channels = channels;
        gpuj2k_coding coding = capped(is_ht, 1400);
        coding.effort = 2;
        byte_list file = file_of(encode_everywhere(&pixels, coding, (gpuj2k_metadata){0}));
        cr_expect(file.count <= 1400 && file.count >= 1386, "%zu bytes", file.count);
        picture decoded = must_decode(NULL, &file, NULL);
        cr_expect_arr_eq(decoded.planes[3].data, image.planes[3].data, sizeof(int32_t[32][32]));
        picture_free(&decoded);
        list_free(&file);
    }
    picture_free(&image);
}

Test(efforts, random_options_give_the_same_bytes_everywhere) {
    generator source = {19};
    for (uint32_t trial = 0; trial < 6; trial++) {
        gpuj2k_coding coding;
        picture image = random_picture(&source, 24, &coding);
        coding.effort = 2 + trial % 2;
        byte_list whole = must_encode(NULL, &image, &coding);
        coding.target_bytes = whole.count - whole.count / 8;
        const gpuj2k_pixels pixels = picture_pixels(&image);
        outcome result = encode_everywhere(&pixels, coding, (gpuj2k_metadata){0});
        if (result.report.status == GPUJ2K_OK) {
            cr_expect_leq(result.file.count, coding.target_bytes);
            picture decoded = must_decode(NULL, &result.file, NULL);
            picture_free(&decoded);
            list_free(&result.file);
        } else {
            expect_refused(result, GPUJ2K_E_ARGUMENT, "cap is too small");
        }
        list_free(&whole);
        picture_free(&image);
    }
}

static void expect_same_in_strips(const picture *image, gpuj2k_coding coding, uint64_t samples,
                                  uint64_t host_bytes) {
    coding.effort = 2;
    const gpuj2k_pixels pixels = picture_pixels(image);
    byte_list whole = must_encode(NULL, image, &coding), got = {0};
    const gpuj2k_sink sink = list_sink(&got);
    const gpuj2k_encode_job job = {
        .struct_size = sizeof job, .from = &pixels, .coding = &coding, .to = &sink};
    queue *q = test_cpu_queue(GPUJ2K_CPU_BEST, 2);
    cr_assert_eq(run_in_strips(q, &checked_encode_pipeline, &job, samples, host_bytes).status,
                 GPUJ2K_OK);
    cr_expect(files_equal(&whole, &got));
    if (coding.target_bytes)
        cr_expect_geq(got.count, coding.target_bytes - coding.target_bytes / 100);
    test_queue_destroy(q);
    list_free(&whole);
    list_free(&got);
}

Test(efforts, strips_change_no_byte) {
    picture image = scene(48, 600, 3);
    for (uint32_t is_ht = 0; is_ht < 2; is_ht++) {
        gpuj2k_coding coding = capped(is_ht, CAP);
        expect_same_in_strips(&image, coding, 1, UINT64_MAX);
        coding.target_bytes = 0;
        coding.quality = 50;
        coding.tile_width = 32;
        coding.tile_height = 400;
        expect_same_in_strips(&image, coding, 1, UINT64_MAX);
    }
    picture_free(&image);
}

Test(efforts, a_large_image_is_aimed_by_a_sample_in_strips_too) {
    picture image = smooth_picture(2000, 1000, 3, 8);
    expect_same_in_strips(&image, capped(true, 20000), 2 << 20, UINT64_MAX);
    picture_free(&image);
}

Test(efforts, bytes_that_were_dropped_are_searched_and_coded_again) {
    const uint64_t too_little_to_retain = 600 << 10;
    picture image = picture_of(150, 600, 3, 8, false);
    picture_fill(&image, NULL, TEXTURE_NOISE, 5);
    gpuj2k_coding coding = capped(true, 0);
    coding.quality = 85;
    expect_same_in_strips(&image, coding, 20000, too_little_to_retain);
    picture_free(&image);
}

Test(efforts, a_psnr_file_that_is_too_large_to_hold_is_the_same) {
    const uint64_t too_little_for_a_draft = 600 << 10;
    picture image = picture_of(150, 600, 3, 8, false);
    picture_fill(&image, NULL, TEXTURE_NOISE, 5);
    gpuj2k_coding coding = capped(true, 0);
    coding.layer_psnr = (double[]){42};
    expect_same_in_strips(&image, coding, 20000, too_little_for_a_draft);
    picture_free(&image);
}

/* Its slabs are hardly larger than their pieces, as they are for a large image. */
Test(efforts, the_trials_of_a_search_keep_within_the_estimate_of_memory) {
    enum { WIDTH = 256, HEIGHT = 192, SAMPLES = WIDTH * HEIGHT * 3 };
    /* Only CUDA takes a copy of the pixels. */
    enum { DEVICE_BYTES_PER_SAMPLE = 2 };
    picture image = scene(WIDTH, HEIGHT, 3);
    const gpuj2k_pixels pixels = picture_pixels(&image);
    queue *q = test_cpu_queue(GPUJ2K_CPU_BEST, 1);
    slab_supplier supplier = *q->working.supplier;
    supplier.smallest_slab = 0;
    memory_budget budget = {
        .limit = (uint64_t)SAMPLES *
                 (ENCODING_BYTES_PER_SAMPLE + SEARCH_BYTES_PER_SAMPLE - DEVICE_BYTES_PER_SAMPLE)};
    q->working = (arena){.supplier = &supplier, .budget = &budget};
    gpuj2k_coding coding = capped(true, SAMPLES / 4);
    coding.effort = 3;
    byte_list file = {0};
    const gpuj2k_sink sink = list_sink(&file);
    const gpuj2k_encode_job job = {
        .struct_size = sizeof job, .from = &pixels, .coding = &coding, .to = &sink};
    cr_expect_eq(run_in_strips(q, &checked_encode_pipeline, &job, SAMPLES, UINT64_MAX).status,
                 GPUJ2K_OK);
    test_queue_destroy(q);
    list_free(&file);
    picture_free(&image);
}

/* Black bars on white, with no colour. */
Test(efforts, a_large_drawing_is_never_worse_than_at_a_lower_one) {
    enum { WIDTH = 2000, HEIGHT = 1000 };
    picture image = smooth_picture(WIDTH, HEIGHT, 3, 8);
    for (uint32_t c = 0; c < 3; c++)
        for (uint32_t at = 0; at < WIDTH * HEIGHT; at++)
            ((int32_t *)image.planes[c].data)[at] =
                at % WIDTH % 331 < 170 && at / WIDTH % 413 > 200 ? 0 : 255;
    const gpuj2k_coding coding = capped(true, WIDTH * HEIGHT * 3 / 100);
    const rate_point searched = measure(&image, coding, 2);
    cr_expect_geq(searched.psnr, measure(&image, coding, 1).psnr);
    cr_expect_leq(searched.bytes, coding.target_bytes);
    picture_free(&image);
}

/* Its size leaps with the coarseness, which makes effort 3 miss its aim. */
Test(efforts, large_noise_is_never_worse_than_at_a_lower_one) {
    picture image = picture_of(2000, 1000, 3, 8, false);
    picture_fill(&image, NULL, TEXTURE_NOISE, 1);
    const gpuj2k_coding coding = capped(true, 2000 * 1000 * 3 / 74);
    cr_expect_geq(measure(&image, coding, 3).psnr, measure(&image, coding, 2).psnr - 0.02);
    picture_free(&image);
}
