/* Lossless encoding at the higher efforts. */
#include <criterion/criterion.h>

#include "encoder/pipeline.h"
#include "tests/encoder/every_backend.h"
#include "tests/support/queues.h"

static byte_list encode(const picture *image, gpuj2k_coding coding, uint32_t effort) {
    coding.effort = effort;
    return encode_on_cpu(image, coding);
}

/* What the file says, and its size in target_bytes. */
static gpuj2k_coding chosen_for(const picture *image, gpuj2k_coding coding, uint32_t effort) {
    byte_list file = encode(image, coding, effort);
    gpuj2k_image *opened = must_open(&file);
    gpuj2k_coding chosen = GPUJ2K_INIT(gpuj2k_coding);
    cr_assert_eq(gpuj2k_get_coding(opened, &chosen), GPUJ2K_OK);
    chosen.target_bytes = file.count;
    gpuj2k_close(opened);
    list_free(&file);
    return chosen;
}

static picture textured(uint32_t width, uint32_t height, uint32_t count, uint32_t bits,
                        texture kind) {
    picture image = picture_of(width, height, count, bits, false);
    picture_fill(&image, NULL, kind, 1);
    return image;
}

/* Lone dots, at other places in each channel. Wavelets and colour transforms only spread them. */
static picture dotted(uint32_t width, uint32_t height, uint32_t count) {
    picture image = textured(width, height, count, 8, TEXTURE_FLAT);
    generator source = {7};
    for (uint32_t c = 0; c < count; c++)
        for (uint32_t i = 0; i < width * height; i++)
            ((int32_t *)image.planes[c].data)[i] += random_one_in(&source, 30) ? 64 : 0;
    return image;
}

Test(lossless_search, a_higher_effort_is_exact_and_never_larger) {
    uint32_t smaller[4] = {0};
    for (uint64_t seed = 0; seed < 40; seed++) {
        gpuj2k_coding coding;
        picture image = random_picture(&(generator){seed}, 70, &coding);
        coding.quality = coding.resolutions = coding.block_style = 0;
        coding.block_width = coding.block_height = 0;
        coding.layers = seed % 4 ? 1 : 3;
        size_t before = SIZE_MAX;
        for (uint32_t effort = 1; effort <= 3; effort++) {
            byte_list file = encode(&image, coding, effort);
            picture decoded = must_decode(NULL, &file, NULL);
            cr_expect(pictures_equal(&image, &decoded), "seed %zu", (size_t)seed);
            cr_expect_leq(file.count, before, "seed %zu", (size_t)seed);
            smaller[effort] += file.count < before;
            before = file.count;
            picture_free(&decoded);
            list_free(&file);
        }
        picture_free(&image);
    }
    cr_expect(smaller[2] && smaller[3]);
}

Test(lossless_search, each_image_gets_what_suits_it) {
    const gpuj2k_coding open = {0};
    picture dots = dotted(96, 96, 3), noise = textured(96, 96, 1, 16, TEXTURE_NOISE);
    picture smooth = smooth_picture(128, 128, 3, 8);
    gpuj2k_coding chosen = chosen_for(&dots, open, 2);
    cr_expect(chosen.resolutions == 1 && (chosen.flags & GPUJ2K_NO_COLOUR_TRANSFORM));
    cr_expect_lt(chosen.target_bytes, chosen_for(&dots, open, 1).target_bytes / 2);
    cr_expect(chosen_for(&noise, open, 2).block_style & GPUJ2K_BYPASS);
    const gpuj2k_coding raised = {.raised_planes = 3}; /* which OpenJPEG would then misread */
    cr_expect(!(chosen_for(&noise, raised, 3).block_style & GPUJ2K_BYPASS));
    cr_expect_gt(chosen_for(&smooth, open, 3).resolutions, 2);
    picture_free(&dots);
    picture_free(&noise);
    picture_free(&smooth);
}

Test(lossless_search, what_the_caller_states_is_kept) {
    picture dots = dotted(96, 96, 3), noise = textured(96, 96, 1, 16, TEXTURE_NOISE);
    const gpuj2k_coding with_levels[] = {{.resolutions = 6},
                                         {.layers = 2},
                                         {.order = GPUJ2K_RPCL},
                                         {.tile_parts = GPUJ2K_PARTS_BY_RESOLUTION},
                                         {.precinct_count = 1, {64}, {64}}};
    for (size_t i = 0; i < COUNT_OF(with_levels); i++)
        cr_expect_eq(chosen_for(&dots, with_levels[i], 3).resolutions, 6, "case %zu", i);
    gpuj2k_coding chosen =
        chosen_for(&dots, (gpuj2k_coding){.flags = GPUJ2K_FIXED_COLOUR_TRANSFORM}, 3);
    cr_expect(!(chosen.flags & GPUJ2K_NO_COLOUR_TRANSFORM) && chosen.resolutions == 1);
    chosen = chosen_for(&noise, (gpuj2k_coding){.block_width = 64, .block_height = 64}, 3);
    cr_expect(chosen.block_width == 64 && chosen.block_height == 64 && !chosen.block_style);
    chosen = chosen_for(&noise, (gpuj2k_coding){.block_style = GPUJ2K_CAUSAL}, 3);
    cr_expect_eq(chosen.block_style, GPUJ2K_CAUSAL);
    picture_free(&dots);
    picture_free(&noise);
}

/* The images need different numbers of trials, one needs none, and one has a sample out of range.
 */
static void check_batch(gpuj2k_backend backend) {
    enum { COUNT = 4, BAD = 3 };
    picture images[COUNT] = {dotted(24, 20, 3), textured(20, 16, 1, 12, TEXTURE_NOISE),
                             smooth_picture(24, 24, 1, 8), dotted(16, 16, 1)};
    *(int32_t *)images[BAD].planes[0].data = 256;
    const gpuj2k_coding codings[COUNT] = {{sizeof *codings, .effort = 2},
                                          {sizeof *codings, GPUJ2K_HT, .effort = 3},
                                          {sizeof *codings, .effort = 1},
                                          {sizeof *codings, .effort = 2}};
    gpuj2k_pixels pixels[COUNT];
    byte_list files[COUNT] = {0};
    gpuj2k_sink sinks[COUNT];
    gpuj2k_encode_job jobs[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        pixels[i] = picture_pixels(&images[i]);
        sinks[i] = list_sink(&files[i]);
        jobs[i] = (gpuj2k_encode_job){sizeof *jobs, .from = &pixels[i], .coding = &codings[i],
                                      .to = &sinks[i]};
    }
    gpuj2k_codec *codec = test_codec(backend);
    gpuj2k_batch *batch;
    cr_assert_eq(gpuj2k_submit_encode(codec, jobs, COUNT, NULL, &batch, NULL), GPUJ2K_OK);
    for (size_t i = 0; i < COUNT; i++) {
        byte_list alone = {0};
        const int32_t status = try_encode(NULL, &images[i], &codings[i], &alone).status;
        cr_expect_eq(status, i == BAD ? GPUJ2K_E_ARGUMENT : GPUJ2K_OK);
        cr_expect_eq(gpuj2k_job_wait(batch, i, -1, NULL), status);
        cr_expect(i == BAD || files_equal(&alone, &files[i]), "image %zu", i);
        list_free(&alone);
        list_free(&files[i]);
        picture_free(&images[i]);
    }
    gpuj2k_batch_destroy(batch);
    gpuj2k_codec_destroy(codec);
}

Test(lossless_search, neighbours_change_no_byte) { check_batch(GPUJ2K_CPU); }
Test(lossless_search, cuda_gives_the_same_bytes) { check_batch(GPUJ2K_CUDA); }

static int read_rows(void *user, uint32_t y, uint32_t rows, void *to) {
    const picture *image = user;
    const size_t width = image->width;
    memcpy(to, (int32_t *)image->planes[0].data + y * width, rows * width * sizeof(int32_t));
    return 0;
}

static int fail_to_read(void *user, uint32_t y, uint32_t rows, void *to) {
    (void)y, (void)rows, (void)to;
    return ++*(int *)user;
}

/* Of a picture's only plane, with no samples. */
static gpuj2k_pixels description_of(const picture *image) {
    gpuj2k_pixels pixels = picture_pixels(image);
    pixels.planes = NULL;
    pixels.sample_type = image->planes[0].sample_type;
    pixels.bits = image->planes[0].bits;
    return pixels;
}

Test(lossless_search, strips_of_rows_and_tiles_change_no_byte) {
    picture image = dotted(70, 600, 1);
    gpuj2k_pixels pixels = description_of(&image);
    pixels.read_rows = read_rows;
    pixels.user = &image;
    queue *q = test_cpu_queue(GPUJ2K_CPU_BEST, 2);
    for (uint32_t tile_height = 0; tile_height <= 100; tile_height += 100) {
        const gpuj2k_coding coding = {sizeof coding, GPUJ2K_TLM, .tile_height = tile_height,
                                      .effort = 3};
        byte_list whole = must_encode(NULL, &image, &coding), got = {0};
        const gpuj2k_sink sink = list_sink(&got);
        const gpuj2k_encode_job job = {sizeof job, .from = &pixels, .coding = &coding, .to = &sink};
        const diagnosis why = run_in_strips(q, &encode_pipeline, &job, 5000, 600 << 10);
        cr_expect(!failed(&why) && files_equal(&whole, &got), "%s", why.message);
        list_free(&whole);
        list_free(&got);
    }
    test_queue_destroy(q);
    picture_free(&image);
}

Test(lossless_search, a_failed_reading_ends_it) {
    picture image = dotted(16, 16, 1);
    int readings = 0;
    gpuj2k_pixels pixels = description_of(&image);
    pixels.read_rows = fail_to_read;
    pixels.user = &readings;
    byte_list file = {0};
    const gpuj2k_sink sink = list_sink(&file);
    const gpuj2k_coding coding = {sizeof coding, .effort = 3};
    const gpuj2k_encode_job job = {sizeof job, .from = &pixels, .coding = &coding, .to = &sink};
    cr_expect_eq(gpuj2k_encode(NULL, &job, NULL), GPUJ2K_E_IO);
    cr_expect(readings == 1 && !file.count);
    picture_free(&image);
}

/* The image is more than a quarter of the limit, so at effort 1 its rows would pass only once. */
Test(lossless_search, a_writer_gives_the_same_bytes) {
    picture image = dotted(512, 1100, 1);
    const gpuj2k_config config = {sizeof config, .backend = GPUJ2K_CPU, .max_host_bytes = 8 << 20};
    gpuj2k_codec *codec;
    cr_assert_eq(gpuj2k_codec_create(&config, &codec, NULL), GPUJ2K_OK);
    const gpuj2k_coding coding = {sizeof coding, GPUJ2K_HT, .effort = 2};
    byte_list whole = must_encode(NULL, &image, &coding), got = {0};
    const gpuj2k_sink sink = list_sink(&got);
    const gpuj2k_pixels described = description_of(&image), piece = picture_pixels(&image);
    const gpuj2k_encode_job job = {sizeof job, .from = &described, .coding = &coding, .to = &sink};
    gpuj2k_writer *writer;
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    cr_assert(!gpuj2k_writer_create(codec, &job, &writer, &report) &&
                  !gpuj2k_writer_push(writer, 0, 0, &piece, &report) &&
                  !gpuj2k_writer_finish(writer, &report),
              "%s", report.message);
    cr_expect(files_equal(&whole, &got));
    cr_expect_lt(got.count, chosen_for(&image, coding, 1).target_bytes);
    gpuj2k_writer_destroy(writer);
    gpuj2k_codec_destroy(codec);
    list_free(&whole);
    list_free(&got);
    picture_free(&image);
}
