/* Encoding from pushed rows and tiles gives the bytes of encoding the whole image. */
#include <criterion/criterion.h>

#include "tests/support/deadlines.h"
#include "tests/support/picture.h"
#include "tests/support/queues.h"

TestSuite(writer, .timeout = DEADLOCK_SECONDS);

enum { LITTLE_MEMORY = 6 << 20 };

typedef struct {
    gpuj2k_codec *codec;
    picture image;
    gpuj2k_coding coding;
    byte_list file;
    gpuj2k_writer *writer;
    gpuj2k_report report;
} pushing;

static pushing pushing_of(picture image, gpuj2k_coding coding, gpuj2k_config config) {
    pushing run = {.image = image, .coding = coding, .report = GPUJ2K_INIT(gpuj2k_report)};
    run.coding.struct_size = sizeof coding;
    config.struct_size = sizeof config;
    cr_assert_eq(gpuj2k_codec_create(&config, &run.codec, NULL), GPUJ2K_OK);
    return run;
}

static void pushing_free(pushing *run) {
    gpuj2k_writer_destroy(run->writer);
    gpuj2k_codec_destroy(run->codec);
    picture_free(&run->image);
    list_free(&run->file);
}

static gpuj2k_status create(pushing *run, bool has_planes) {
    picture bare = run->image;
    for (uint32_t c = 0; c < bare.count; c++)
        bare.planes[c].data = NULL;
    gpuj2k_pixels pixels = picture_pixels(&bare);
    if (!has_planes) {
        pixels.planes = NULL;
        pixels.sample_type = bare.planes[0].sample_type;
        pixels.bits = bare.planes[0].bits;
    }
    const gpuj2k_sink sink = list_sink(&run->file);
    const gpuj2k_encode_job job = {sizeof job, .from = &pixels, .coding = &run->coding,
                                   .to = &sink};
    return gpuj2k_writer_create(run->codec, &job, &run->writer, &run->report);
}

static uint32_t samples_before(uint32_t position, uint32_t origin, uint32_t step) {
    return ceil_divide(origin + position, max_u32(step, 1)) - ceil_divide(origin, max_u32(step, 1));
}

static gpuj2k_status push(pushing *run, uint32_t x, uint32_t y, uint32_t width, uint32_t height) {
    picture piece = run->image;
    piece.width = width;
    piece.height = height;
    for (gpuj2k_plane *plane = piece.planes; plane < piece.planes + piece.count; plane++) {
        const uint64_t row = samples_before(y, run->coding.y_origin, plane->y_subsampling);
        const uint64_t column = samples_before(x, run->coding.x_origin, plane->x_subsampling);
        const uint64_t skipped =
            min_u64((row * plane->width + column) * sizeof(int32_t), plane->size);
        plane->y_stride = (int64_t)(plane->width * sizeof(int32_t));
        plane->data = (uint8_t *)plane->data + skipped;
        plane->size -= skipped;
        plane->width = plane->height = 0;
    }
    const gpuj2k_pixels pixels = picture_pixels(&piece);
    return gpuj2k_writer_push(run->writer, x, y, &pixels, &run->report);
}

static void push_rows(pushing *run, uint32_t from, uint32_t to, uint32_t width, uint32_t height) {
    for (uint32_t y = from; y < to; y += height)
        for (uint32_t x = 0; x < run->image.width; x += width)
            cr_assert_eq(
                push(run, x, y, min_u32(width, run->image.width - x), min_u32(height, to - y)),
                GPUJ2K_OK, "%s", run->report.message);
}

static void finish_and_compare(pushing *run) {
    cr_assert_eq(gpuj2k_writer_finish(run->writer, &run->report), GPUJ2K_OK, "%s",
                 run->report.message);
    byte_list whole = must_encode(NULL, &run->image, &run->coding);
    cr_assert(files_equal(&whole, &run->file) && run->report.bytes == whole.count);
    list_free(&whole);
    pushing_free(run);
}

Test(writer, any_image_in_pieces_of_any_size) {
    for (uint64_t seed = 0; seed < 60; seed++) {
        gpuj2k_coding coding;
        const picture image = random_picture(&(generator){seed}, 50, &coding);
        pushing run = pushing_of(image, coding, (gpuj2k_config){.backend = GPUJ2K_CPU});
        cr_assert_eq(create(&run, true), GPUJ2K_OK, "%s", run.report.message);
        push_rows(&run, 0, image.height, 1 + (uint32_t)seed, 1 + (uint32_t)seed % 11);
        finish_and_compare(&run);
    }
}

Test(writer, a_size_cap_sees_the_whole_image) {
    pushing run = pushing_of(smooth_picture(90, 70, 3, 8), (gpuj2k_coding){.target_bytes = 1500},
                             (gpuj2k_config){.backend = GPUJ2K_CPU});
    cr_assert_eq(create(&run, false), GPUJ2K_OK);
    push_rows(&run, 0, 70, 32, 32);
    finish_and_compare(&run);
}

/* Its 32-bit samples take more than the limit, and its file more than the quarter that the encoder
 * keeps before it would rather read the rows again. */
static pushing large_pushing(gpuj2k_coding coding) {
    picture image = picture_of(300, 2000, 3, 7, false);
    picture_fill(&image, NULL, TEXTURE_NOISE, 1);
    coding.flags = GPUJ2K_HT;
    return pushing_of(
        image, coding,
        (gpuj2k_config){.backend = GPUJ2K_CPU, .threads = 1, .max_host_bytes = LITTLE_MEMORY});
}

Test(writer, a_large_image_is_coded_as_its_rows_arrive) {
    pushing run = large_pushing((gpuj2k_coding){0});
    cr_assert_eq(create(&run, false), GPUJ2K_OK, "%s", run.report.message);
    push_rows(&run, 0, 1000, 300, 7);
    /* The codec's only worker is free meanwhile. */
    picture other = smooth_picture(30, 20, 1, 8);
    byte_list file = must_encode(run.codec, &other, NULL);
    picture_free(&other);
    list_free(&file);
    push_rows(&run, 1000, 2000, 300, 1000);
    finish_and_compare(&run);
}

Test(writer, a_large_image_is_coded_as_its_tiles_arrive) {
    pushing run = large_pushing((gpuj2k_coding){.tile_width = 128, .tile_height = 128});
    cr_assert_eq(create(&run, false), GPUJ2K_OK, "%s", run.report.message);
    push_rows(&run, 0, 2000, 128, 128);
    finish_and_compare(&run);
}

Test(writer, a_large_image_is_coded_as_it_arrives_on_cuda) {
    require_cuda();
    pushing run = pushing_of(smooth_picture(256, 1100, 2, 8), (gpuj2k_coding){.flags = GPUJ2K_HT},
                             (gpuj2k_config){.backend = GPUJ2K_CUDA, .max_host_bytes = 8 << 20});
    cr_assert_eq(create(&run, false), GPUJ2K_OK, "%s", run.report.message);
    push_rows(&run, 0, 1100, 100, 100);
    cr_assert(gpuj2k_writer_finish(run.writer, &run.report) == GPUJ2K_OK &&
              run.report.backend == GPUJ2K_CUDA);
    finish_and_compare(&run);
}

Test(writer, an_image_that_must_be_held_is_held_to_the_limit) {
    pushing run = large_pushing((gpuj2k_coding){.target_bytes = 100000});
    cr_assert_eq(create(&run, false), GPUJ2K_E_LIMIT);
    cr_assert(!run.writer && run.report.limit == GPUJ2K_LIMIT_HOST_BYTES);
    pushing_free(&run);
}

Test(writer, it_can_be_abandoned_midway) {
    pushing run = large_pushing((gpuj2k_coding){0});
    cr_assert_eq(create(&run, false), GPUJ2K_OK);
    push_rows(&run, 0, 500, 300, 100);
    gpuj2k_writer_destroy(run.writer);
    run.writer = NULL;
    cr_assert_eq(run.file.count, 0);
    pushing_free(&run);
}

Test(writer, the_encoders_failure_reaches_the_pusher) {
    pushing run = large_pushing((gpuj2k_coding){0});
    *(int32_t *)run.image.planes[0].data = 1000;
    cr_assert_eq(create(&run, false), GPUJ2K_OK);
    cr_assert_eq(push(&run, 0, 0, 300, 2000), GPUJ2K_E_ARGUMENT);
    cr_assert_eq(gpuj2k_writer_finish(run.writer, &run.report), GPUJ2K_E_ARGUMENT);
    cr_assert_not_null(strstr(run.report.message, "does not fit the depth"));
    pushing_free(&run);
}

Test(writer, a_wrong_piece_is_refused_and_changes_nothing) {
    pushing run = pushing_of(smooth_picture(40, 30, 3, 8), (gpuj2k_coding){0},
                             (gpuj2k_config){.backend = GPUJ2K_CPU});
    cr_assert_eq(create(&run, false), GPUJ2K_OK);
    cr_assert_eq(push(&run, 0, 10, 40, 10), GPUJ2K_E_ARGUMENT);
    cr_assert_eq(push(&run, 0, 0, 41, 10), GPUJ2K_E_ARGUMENT);
    cr_assert_eq(push(&run, 0, 0, 0, 10), GPUJ2K_E_ARGUMENT);
    cr_assert_eq(push(&run, 0, 0, 20, 10), GPUJ2K_OK);
    cr_assert_eq(push(&run, 20, 0, 20, 11), GPUJ2K_E_ARGUMENT);
    uint8_t bytes[20 * 10 * 3] = {0};
    const gpuj2k_pixels narrow = {sizeof narrow, .sample_type = GPUJ2K_U8,
                                  .width = 20,   .height = 10,
                                  .data = bytes, .size = sizeof bytes};
    cr_assert_eq(gpuj2k_writer_push(run.writer, 20, 0, &narrow, NULL), GPUJ2K_E_ARGUMENT);
    cr_assert_eq(gpuj2k_writer_finish(run.writer, NULL), GPUJ2K_E_ARGUMENT);
    cr_assert_eq(push(&run, 20, 0, 20, 10), GPUJ2K_OK);
    push_rows(&run, 10, 30, 40, 20);
    cr_assert_eq(push(&run, 0, 30, 40, 1), GPUJ2K_E_ARGUMENT);
    finish_and_compare(&run);
}
