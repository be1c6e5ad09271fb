#include "tests/fidelity/promises.h"

#include <criterion/criterion.h>
#include <math.h>

#include "fidelity/pipeline.h"

static picture decode_layers(const byte_list *file, uint32_t layers) {
    const gpuj2k_view view = {
        .struct_size = sizeof view, .flags = GPUJ2K_RAW_COMPONENTS, .layers = layers};
    return must_decode(NULL, file, &view);
}

double psnr_of(const picture *image, const byte_list *file, uint32_t layers) {
    picture decoded = decode_layers(file, layers);
    double sum = 0, samples = 0;
    for (uint32_t c = 0; c < image->count; c++) {
        const gpuj2k_plane *plane = &image->planes[c];
        samples += (double)plane->width * plane->height;
        for (uint32_t y = 0; y < plane->height; y++)
            for (uint32_t x = 0; x < plane->width; x++)
                sum += pow((picture_sample(image, c, x, y) - picture_sample(&decoded, c, x, y)) /
                               (exp2(plane->bits) - 1),
                           2);
    }
    picture_free(&decoded);
    return sum > 0 ? 10 * log10(samples / sum) : INFINITY;
}

uint32_t max_error_of(const picture *image, const byte_list *file) {
    picture decoded = decode_layers(file, 0);
    uint32_t largest = 0;
    for (uint32_t c = 0; c < image->count; c++)
        for (uint32_t y = 0; y < image->planes[c].height; y++)
            for (uint32_t x = 0; x < image->planes[c].width; x++)
                largest = max_u32(largest, (uint32_t)abs(picture_sample(image, c, x, y) -
                                                         picture_sample(&decoded, c, x, y)));
    picture_free(&decoded);
    return largest;
}

static int read_rows(void *user, uint32_t y, uint32_t rows, void *to) {
    row_source *source = user;
    const picture *image = source->image;
    cr_expect(y == 0 || y == source->next_row, "row %u after %u", y, source->next_row);
    source->sweeps += y == 0;
    source->next_row = y + rows;
    uint16_t *next = to;
    for (uint32_t row = y; row < y + rows; row++)
        for (uint32_t x = 0; x < image->width; x++)
            for (uint32_t c = 0; c < image->count; c++)
                *next++ = (uint16_t)picture_sample(image, c, x, row);
    return source->sweeps == source->failing_sweep;
}

gpuj2k_pixels streamed_pixels(row_source *source) {
    gpuj2k_pixels pixels = picture_pixels(source->image);
    pixels.planes = NULL;
    pixels.sample_type = GPUJ2K_U16;
    pixels.bits = source->image->planes[0].bits;
    pixels.user = source;
    pixels.read_rows = read_rows;
    return pixels;
}

void expect_same_in_strips(queue *q, const picture *image, const gpuj2k_pixels *pixels,
                           gpuj2k_coding coding, uint64_t strip_samples, uint64_t host_bytes) {
    coding.struct_size = sizeof coding;
    byte_list whole = encode_on_cpu(image, coding), got = {0};
    const gpuj2k_sink sink = list_sink(&got);
    const gpuj2k_encode_job job = {
        .struct_size = sizeof job, .from = pixels, .coding = &coding, .to = &sink};
    const diagnosis why =
        run_in_strips(q, &checked_encode_pipeline, &job, strip_samples, host_bytes);
    cr_assert_eq(why.status, GPUJ2K_OK, "%s", why.message);
    cr_expect(files_equal(&whole, &got), "%ux%u in strips of %zu: %zu bytes for %zu", image->width,
              image->height, (size_t)strip_samples, got.count, whole.count);
    list_free(&whole);
    list_free(&got);
}

void expect_same_in_random_strips(queue *q, const picture *image, gpuj2k_coding coding,
                                  generator *source, uint32_t most_rows) {
    const gpuj2k_pixels pixels = picture_pixels(image);
    const uint64_t rows = random_between(source, 4, most_rows);
    expect_same_in_strips(q, image, &pixels, coding, rows * image->width * image->count,
                          UINT64_MAX);
}
