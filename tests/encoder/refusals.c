/* Jobs that cannot be done get a status and a message that names the cause. */
#include <criterion/criterion.h>

#include "tests/support/picture.h"

static void expect_refusal(const picture *image, gpuj2k_coding coding, gpuj2k_status status,
                           const char *words) {
    coding.struct_size = sizeof coding;
    byte_list file = {0};
    const gpuj2k_report report = try_encode(NULL, image, &coding, &file);
    cr_expect_eq(report.status, status, "%s", words);
    cr_expect_not_null(strstr(report.message, words), "%s", report.message);
    cr_expect_eq(file.count, 0);
}

Test(refusals, impossible_options) {
    picture image = smooth_picture(300, 300, 3, 8);
    const gpuj2k_status wrong = GPUJ2K_E_ARGUMENT;
    expect_refusal(&image, (gpuj2k_coding){.block_width = 128}, wrong, "code-block");
    expect_refusal(&image, (gpuj2k_coding){.resolutions = 34}, wrong, "levels");
    expect_refusal(&image, (gpuj2k_coding){.layers = 65536}, wrong, "at most 65535 layers");
    expect_refusal(&image, (gpuj2k_coding){.precinct_count = 1}, wrong, "precinct");
    expect_refusal(&image, (gpuj2k_coding){.tile_width = 1, .tile_height = 1}, wrong, "tiles");
    expect_refusal(&image, (gpuj2k_coding){.x_origin = UINT32_MAX - 9}, wrong, "reference grid");
    expect_refusal(&image, (gpuj2k_coding){.wavelet = GPUJ2K_WAVELET_53, .quality = 9}, wrong,
                   "9/7");
    expect_refusal(&image, (gpuj2k_coding){.target_bytes = 60}, wrong, "headers");
    expect_refusal(&image, (gpuj2k_coding){.profile = GPUJ2K_PROFILE_CINEMA_2K}, wrong, "12-bit");
    expect_refusal(&image, (gpuj2k_coding){.layers = 2, .layer_bytes = (uint64_t[]){900, 800}},
                   wrong, "fall");
    expect_refusal(&image, (gpuj2k_coding){.layers = 300, .tile_parts = GPUJ2K_PARTS_BY_LAYER},
                   wrong, "tile-parts");
    expect_refusal(&image, (gpuj2k_coding){.flags = 1 << 20}, GPUJ2K_E_UNSUPPORTED,
                   "later release");
    picture_free(&image);
}

Test(refusals, more_precinct_sizes_than_their_arrays_hold) {
    picture image = smooth_picture(40, 30, 1, 8);
    gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
    for (uint32_t i = 0; i < GPUJ2K_MAX_RESOLUTIONS; i++)
        coding.precinct_widths[i] = coding.precinct_heights[i] = 16;
    coding.precinct_count = GPUJ2K_MAX_RESOLUTIONS;
    byte_list file = {0};
    cr_expect_eq(try_encode(NULL, &image, &coding, &file).status, GPUJ2K_OK);
    list_free(&file);
    coding.precinct_count++;
    expect_refusal(&image, coding, GPUJ2K_E_ARGUMENT, "at most 33 precinct sizes");
    picture_free(&image);
}

Test(refusals, samples_outside_their_depth) {
    picture image = smooth_picture(40, 30, 1, 8);
    ((uint32_t *)image.planes[0].data)[77] = 256;
    for (uint32_t flags = 0; flags <= GPUJ2K_HT; flags++)
        expect_refusal(&image, (gpuj2k_coding){.flags = flags}, GPUJ2K_E_ARGUMENT, "depth");
    image.planes[0].size--;
    expect_refusal(&image, (gpuj2k_coding){0}, GPUJ2K_E_ARGUMENT, "needs at least 4800");
    picture_free(&image);
}

Test(refusals, too_few_guard_bits) {
    /* The signs of the 5/3's low-pass taps, both ways, give the LL band 2.25 times the range. */
    picture image = picture_of(9, 9, 1, 8, false);
    picture_fill(&image, NULL, TEXTURE_FLAT, 0);
    for (uint32_t y = 2; y <= 6; y++)
        for (uint32_t x = 2; x <= 6; x++)
            ((uint32_t *)image.planes[0].data)[y * 9 + x] = (x % 4 == 2) == (y % 4 == 2) ? 255 : 0;
    for (uint32_t flags = 0; flags <= GPUJ2K_HT; flags++)
        expect_refusal(&image, (gpuj2k_coding){.flags = flags, .resolutions = 2, .guard_bits = 1},
                       GPUJ2K_E_ARGUMENT, "guard bits");
    picture_free(&image);
}

Test(refusals, a_small_sink_is_told_the_size_and_left_alone) {
    picture image = smooth_picture(40, 30, 1, 8);
    byte_list file = must_encode(NULL, &image, NULL);
    uint8_t *memory = calloc(file.count, 1);
    cr_assert_not_null(memory);
    const gpuj2k_pixels pixels = picture_pixels(&image);
    gpuj2k_sink sink = {.struct_size = sizeof sink, .data = memory, .capacity = file.count - 1};
    const gpuj2k_encode_job job = {.struct_size = sizeof job, .from = &pixels, .to = &sink};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    cr_assert_eq(gpuj2k_encode(NULL, &job, &report), GPUJ2K_E_CAPACITY);
    cr_assert_eq(report.bytes, file.count);
    cr_assert_eq(memory[0], 0);
    sink.capacity++;
    cr_assert_eq(gpuj2k_encode(NULL, &job, &report), GPUJ2K_OK);
    cr_assert_arr_eq(memory, file.items, file.count);
    free(memory);
    picture_free(&image);
    list_free(&file);
}

Test(refusals, one_sample_more_than_the_limit) {
    picture image = smooth_picture(40, 30, 3, 8);
    for (uint64_t limit = 3599; limit <= 3600; limit++) {
        const gpuj2k_config config = {
            .struct_size = sizeof config, .backend = GPUJ2K_CPU, .max_samples = limit};
        gpuj2k_codec *codec;
        cr_assert_eq(gpuj2k_codec_create(&config, &codec, NULL), GPUJ2K_OK);
        byte_list file = {0};
        const gpuj2k_report report = try_encode(codec, &image, NULL, &file);
        cr_expect_eq(report.status, limit == 3600 ? GPUJ2K_OK : GPUJ2K_E_LIMIT);
        cr_expect(limit == 3600 || (report.limit == GPUJ2K_LIMIT_SAMPLES && !file.count));
        gpuj2k_codec_destroy(codec);
        list_free(&file);
    }
    picture_free(&image);
}

Test(refusals, more_components_than_a_stream_holds) {
    uint8_t samples[16385] = {0};
    const gpuj2k_pixels pixels = {.struct_size = sizeof pixels,
                                  .width = 1,
                                  .height = 1,
                                  .components = sizeof samples,
                                  .sample_type = GPUJ2K_U8,
                                  .data = samples,
                                  .size = sizeof samples};
    byte_list file = {0};
    const gpuj2k_sink sink = list_sink(&file);
    const gpuj2k_encode_job job = {.struct_size = sizeof job, .from = &pixels, .to = &sink};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    cr_expect_eq(gpuj2k_encode(NULL, &job, &report), GPUJ2K_E_ARGUMENT);
    cr_expect_not_null(strstr(report.message, "1 to 16384 components"), "%s", report.message);
}
