/* Lossy coding at efforts 2 and 3, through the public calls. */
#include <criterion/criterion.h>
#include <math.h>

#include "encoder/pipeline.h"
#include "tests/encoder/every_backend.h"
#include "tests/support/queues.h"

enum { SIDE = 160, CAP = 6000 };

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

Test(efforts, a_cap_on_components_that_binds_changes_nothing) {
    picture image = scene(SIDE, SIDE, 3);
    gpuj2k_coding coding = capped(false, CAP);
    coding.component_bytes = CAP / 3;
    expect_file_of_effort_1(&image, coding);
    picture_free(&image);
}

Test(efforts, exact_channels_stay_exact) {
    picture image = scene(64, 64, 4);
    const gpuj2k_channel lossy = {.struct_size = sizeof lossy, .bits = 8};
    gpuj2k_channel channels[] = {lossy, lossy, lossy, lossy};
    channels[3].flags = GPUJ2K_CHANNEL_EXACT;
    for (uint32_t is_ht = 0; is_ht < 2; is_ht++) {
        gpuj2k_pixels pixels = picture_pixels(&image);
        pixels.channels = channels;
        gpuj2k_coding coding = capped(is_ht, 4500);
        coding.effort = 2;
        byte_list file = file_of(encode_everywhere(&pixels, coding, (gpuj2k_metadata){0}));
        cr_expect(file.count <= 4500 && file.count >= 4455, "%zu bytes", file.count);
        picture decoded = must_decode(NULL, &file, NULL);
        cr_expect_arr_eq(decoded.planes[3].data, image.planes[3].data, sizeof(int32_t[64][64]));
        picture_free(&decoded);
        list_free(&file);
    }
    picture_free(&image);
}

Test(efforts, random_options_give_the_same_bytes_everywhere) {
    generator source = {19};
    for (uint32_t trial = 0; trial < 10; trial++) {
        gpuj2k_coding coding;
        picture image = random_picture(&source, 32, &coding);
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
    cr_assert_eq(run_in_strips(q, &encode_pipeline, &job, samples, host_bytes).status, GPUJ2K_OK);
    cr_expect(files_equal(&whole, &got));
    if (coding.target_bytes)
        cr_expect_geq(got.count, coding.target_bytes - coding.target_bytes / 100);
    test_queue_destroy(q);
    list_free(&whole);
    list_free(&got);
}

Test(efforts, strips_change_no_byte) {
    picture image = scene(70, 600, 3);
    for (uint32_t is_ht = 0; is_ht < 2; is_ht++) {
        gpuj2k_coding coding = capped(is_ht, CAP);
        expect_same_in_strips(&image, coding, 1, UINT64_MAX);
        coding.target_bytes = 0;
        coding.quality = 50;
        coding.tile_width = 40;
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
