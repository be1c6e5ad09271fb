/* Every back end against blocks that other codecs agree on: htj2k/blocks.tsv of the test data. */
#include <criterion/criterion.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "entropy/wide/stages.h"
#include "tests/entropy/ht/harness.h"
#include "tests/support/queues.h"

typedef struct {
    const char *name;
    block_shape shape;
    uint32_t cleanup_length, length;
    uint8_t bytes[2048];
    int32_t samples[4096];
    int64_t wide_samples[4096];
} test_vector;

static long next_number(char **line) { return strtol(*line, line, 10); }

static void append_hex(test_vector *vector, const char *digits) {
    for (; digits[0] && digits[1]; digits += 2)
        vector->bytes[vector->length++] =
            (uint8_t)strtol((const char[]){digits[0], digits[1], 0}, NULL, 16);
}

static test_vector parse_vector(char *line) {
    test_vector vector = {.name = strsep(&line, "\t"), .shape.element = ELEMENT_INT32};
    block_shape *shape = &vector.shape;
    shape->width = (uint16_t)next_number(&line);
    shape->height = (uint16_t)next_number(&line);
    shape->style = STYLE_HT | (next_number(&line) ? GPUJ2K_CAUSAL : 0);
    shape->magnitude_planes = (uint8_t)next_number(&line);
    shape->first_plane = (uint8_t)(shape->magnitude_planes - 1 - next_number(&line));
    shape->passes = (uint8_t)next_number(&line);
    line++;
    append_hex(&vector, strsep(&line, "\t"));
    vector.cleanup_length = vector.length;
    append_hex(&vector, strsep(&line, "\t"));
    for (int32_t at = 0; at < shape->width * shape->height; at++) {
        vector.wide_samples[at] = next_number(&line);
        vector.samples[at] = (int32_t)vector.wide_samples[at];
    }
    return vector;
}

static void check_decoding(queue *q, const test_vector *vector) {
    decode_case test = {
        .block = {.data = memcpy(malloc(max_u32(vector->length, 1)), vector->bytes, vector->length),
                  .length = vector->length,
                  .cleanup_length = vector->cleanup_length,
                  .pitch = vector->shape.width,
                  .shape = vector->shape,
                  .crop_width = vector->shape.width,
                  .crop_height = vector->shape.height,
                  .as_indices = true}};
    run_decoder(q, &test, 1);
    cr_expect_eq(test.fault, 0, "%s", vector->name);
    cr_expect_arr_eq(test.target, vector->samples, target_bytes(&test), "%s", vector->name);
    free_decode_cases(&test, 1);
}

static void check_encoding(queue *q, test_vector *vector) {
    encode_case test = {.block = {.capacity = ht_capacity(&vector->shape),
                                  .pitch = vector->shape.width,
                                  .shape = vector->shape},
                        .source = vector->samples};
    run_encoder(q, &test, 1);
    cr_expect_eq(test.points[0].length, vector->cleanup_length, "%s", vector->name);
    cr_expect_eq(set_offset(&test, 1), vector->length, "%s", vector->name);
    cr_expect_arr_eq(test.output, vector->bytes, vector->length, "%s", vector->name);
    free(test.output);
}

/* These have the U-VLC's extension, in one cleanup of plane 0. */
static void check_wide(queue *q, test_vector *vector) {
    static const uint32_t no_fault = 0;
    block_shape shape = vector->shape;
    shape.element = ELEMENT_INT64;
    const size_t size = sizeof(int64_t) * shape.width * shape.height;
    const decode_block decoding = {.data = queue_publish(q, vector->bytes, vector->length),
                                   .target = queue_take(q, size),
                                   .fault = test_upload(q, &no_fault, sizeof no_fault),
                                   .length = vector->length,
                                   .cleanup_length = vector->length,
                                   .pitch = shape.width,
                                   .shape = shape,
                                   .crop_width = shape.width,
                                   .crop_height = shape.height};
    const encode_block encoding = {.source = decoding.target,
                                   .output = queue_take(q, ht_capacity(&shape)),
                                   .points = queue_take(q, sizeof(coding_point)),
                                   .capacity = ht_capacity(&shape),
                                   .pitch = shape.width,
                                   .shape = shape};
    ht_decode_any(q, &decoding, 1);
    ht_encode_any(q, &encoding, 1);
    test_vector got;
    coding_point point;
    test_download(q, got.wide_samples, decoding.target, size);
    test_download(q, got.bytes, encoding.output, vector->length);
    test_download(q, &point, encoding.points, sizeof point);
    cr_expect_arr_eq(got.wide_samples, vector->wide_samples, size, "%s", vector->name);
    cr_expect_arr_eq(got.bytes, vector->bytes, vector->length, "%s", vector->name);
    cr_expect_eq(point.length, vector->length, "%s", vector->name);
}

static FILE *open_vectors(void) {
    const char *folder = getenv("GPUJ2K_TEST_DATA");
    if (!folder)
        cr_skip_test("GPUJ2K_TEST_DATA is not set, so there are no HT test vectors");
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/htj2k/blocks.tsv", folder);
    FILE *file = fopen(path, "r");
    if (!file && errno == ENOENT)
        cr_skip_test("GPUJ2K_TEST_DATA has no htj2k/blocks.tsv");
    cr_assert_not_null(file, "cannot open %s", path);
    return file;
}

static void check_vectors(uint32_t back_end) {
    FILE *file = open_vectors();
    queue *q = queue_for_back_end(back_end);
    char line[1 << 14];
    uint32_t checked = 0;
    cr_assert_not_null(fgets(line, sizeof line, file), "the header line is missing");
    while (fgets(line, sizeof line, file)) {
        test_vector vector = parse_vector(line);
        checked++;
        if (vector.shape.magnitude_planes > MAX_MAGNITUDE_PLANES) {
            check_wide(q, &vector);
            continue;
        }
        check_decoding(q, &vector);
        if (strncmp(vector.name, "dec_", 4) != 0)
            check_encoding(q, &vector);
    }
    cr_expect_eq(checked, 30);
    test_queue_destroy(q);
    (void)fclose(file);
}

Test(ht_vectors, on_every_cpu_level) {
    for (uint32_t level = 0; level < CPU_LEVELS; level++)
        check_vectors(level);
}

Test(ht_vectors, on_cuda) { check_vectors(CPU_LEVELS); }
