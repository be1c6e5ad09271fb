/* An image that is encoded in strips has the bytes that it has when encoded whole. */
#include <criterion/criterion.h>

#include "encoder/pipeline.h"
#include "tests/support/picture.h"
#include "tests/support/queues.h"

static void check_strips(queue *q, const picture *image, const gpuj2k_pixels *pixels,
                         const gpuj2k_coding *coding, uint64_t strip_samples, uint64_t host_bytes) {
    byte_list whole = {0}, got = {0};
    const gpuj2k_sink sink = list_sink(&got);
    const gpuj2k_encode_job job = {
        .struct_size = sizeof job, .from = pixels, .coding = coding, .to = &sink};
    const diagnosis why = run_in_strips(q, &encode_pipeline, &job, strip_samples, host_bytes);
    cr_assert_eq(why.status, try_encode(NULL, image, coding, &whole).status, "%s", why.message);
    cr_assert(failed(&why) || files_equal(&whole, &got), "%ux%u in strips of %zu", image->width,
              image->height, (size_t)strip_samples);
    list_free(&whole);
    list_free(&got);
}

static void check_random_images(queue *q, uint64_t cases, uint32_t most_side) {
    for (uint64_t seed = 0; seed < cases; seed++) {
        generator source = {seed};
        gpuj2k_coding coding;
        picture image = random_picture(&source, most_side, &coding);
        if (seed % 3 == 0)
            coding.target_bytes = 600 + (uint64_t)image.width * image.height / 2;
        const gpuj2k_pixels pixels = picture_pixels(&image);
        const uint64_t rows = random_between(&source, 1, most_side / 2);
        check_strips(q, &image, &pixels, &coding, rows * image.width * image.count, UINT64_MAX);
        picture_free(&image);
    }
    test_queue_destroy(q);
}

Test(strips, random_images) { check_random_images(test_cpu_queue(GPUJ2K_CPU_BEST, 2), 150, 90); }
Test(strips, random_images_on_cuda) { check_random_images(test_cuda_queue(), 10, 40); }

typedef struct {
    const picture *image;
    uint32_t next_row, sweeps;
    bool changes;
} row_reader;

static int read_rows(void *user, uint32_t y, uint32_t rows, void *to) {
    row_reader *reader = user;
    const picture *image = reader->image;
    cr_expect(y == 0 || y == reader->next_row);
    reader->sweeps += y == 0;
    reader->next_row = y + rows;
    uint8_t *next = to;
    for (uint32_t row = y; row < y + rows; row++)
        for (uint32_t x = 0; x < image->width; x++)
            for (uint32_t c = 0; c < image->count; c++)
                *next++ = (uint8_t)(picture_sample(image, c, x, row) >>
                                    (reader->changes && reader->sweeps > 1));
    return 0;
}

static gpuj2k_pixels streamed(row_reader *reader) {
    gpuj2k_pixels pixels = picture_pixels(reader->image);
    pixels.planes = NULL;
    pixels.sample_type = GPUJ2K_U8;
    pixels.user = reader;
    pixels.read_rows = read_rows;
    return pixels;
}

static uint32_t count_sweeps(const gpuj2k_coding *coding, uint64_t host_bytes) {
    picture image = picture_of(150, 600, 3, 8, false);
    picture_fill(&image, NULL, TEXTURE_NOISE, 5);
    row_reader reader = {.image = &image};
    const gpuj2k_pixels pixels = streamed(&reader);
    queue *q = test_cpu_queue(GPUJ2K_CPU_BEST, 2);
    check_strips(q, &image, &pixels, coding, 20000, host_bytes);
    test_queue_destroy(q);
    picture_free(&image);
    return reader.sweeps;
}

enum { TOO_LITTLE_TO_RETAIN = 600 << 10 };

Test(strips, rows_are_read_once_if_the_bytes_can_be_retained) {
    cr_assert_eq(count_sweeps(NULL, UINT64_MAX), 1);
}

Test(strips, bytes_that_cannot_be_retained_are_coded_again) {
    gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
    cr_assert_eq(count_sweeps(&coding, TOO_LITTLE_TO_RETAIN), 2);
    coding.layers = 3;
    coding.flags = GPUJ2K_BOXED | GPUJ2K_PLT;
    cr_assert_eq(count_sweeps(&coding, TOO_LITTLE_TO_RETAIN), 2);
}

Test(strips, rows_of_tiles_are_written_as_they_come) {
    gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
    coding.tile_width = coding.tile_height = 100;
    coding.flags = GPUJ2K_BOXED | GPUJ2K_TLM | GPUJ2K_HT;
    cr_assert_eq(count_sweeps(&coding, TOO_LITTLE_TO_RETAIN), 1);
}

Test(strips, a_cap_adds_a_sweep_for_the_forecast) {
    gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
    coding.target_bytes = 40000;
    cr_assert_eq(count_sweeps(&coding, UINT64_MAX), 2);
}

Test(strips, pixels_that_change_between_sweeps_are_an_error) {
    picture image = picture_of(150, 600, 3, 8, false);
    picture_fill(&image, NULL, TEXTURE_NOISE, 5);
    row_reader reader = {.image = &image, .changes = true};
    const gpuj2k_pixels pixels = streamed(&reader);
    byte_list file = {0};
    const gpuj2k_sink sink = list_sink(&file);
    const gpuj2k_encode_job job = {.struct_size = sizeof job, .from = &pixels, .to = &sink};
    queue *q = test_cpu_queue(GPUJ2K_CPU_BEST, 2);
    cr_assert_eq(run_in_strips(q, &encode_pipeline, &job, 20000, TOO_LITTLE_TO_RETAIN).status,
                 GPUJ2K_E_IO);
    test_queue_destroy(q);
    picture_free(&image);
    list_free(&file);
}
