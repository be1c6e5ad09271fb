/* Small, legal files that ask for much time or memory. */
#include <criterion/criterion.h>

#include "decoder/image.h"
#include "tests/support/deadlines.h"
#include "tests/support/picture.h"

typedef struct {
    uint32_t width, height, tile_side, layers;
} geometry;

/* One 8-bit component, no wavelet levels, and blocks of 4x4. */
static field_writer main_header(geometry image) {
    field_writer out = {0};
    put_bytes(&out, "\xFF\x4F\xFF\x51\0\x29\0\0", 8);
    const uint32_t sizes[] = {image.width,     image.height,    0, 0,
                              image.tile_side, image.tile_side, 0, 0};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        put_u32(&out, sizes[i]);
    put_bytes(&out, "\0\1\7\1\1\xFF\x52\0\x0C\0\0", 11);
    put_u16(&out, image.layers);
    put_bytes(&out, "\0\0\0\0\0\1\xFF\x5C\0\4\x40\x48", 12);
    return out;
}

static void put_repeated(field_writer *out, const char *bytes, size_t size, size_t times) {
    while (times--)
        put_bytes(out, bytes, size);
}

static void start_tile(field_writer *out, uint32_t tile, uint32_t body_bytes) {
    put_bytes(out, "\xFF\x90\0\x0A", 4);
    put_u16(out, tile);
    put_u32(out, SOT_BYTES + 2 + body_bytes);
    put_bytes(out, "\0\1\xFF\x93", 4);
}

static gpuj2k_report decode_and_free(field_writer *file, uint32_t side, uint64_t host_bytes) {
    put_u16(file, MARKER_EOC);
    const gpuj2k_config config = {.struct_size = sizeof config,
                                  .backend = GPUJ2K_CPU,
                                  .threads = 1,
                                  .max_host_bytes = host_bytes};
    const gpuj2k_view view = {.struct_size = sizeof view, .width = side, .height = side};
    gpuj2k_codec *codec;
    cr_assert_eq(gpuj2k_codec_create(&config, &codec, NULL), GPUJ2K_OK);
    picture decoded;
    const gpuj2k_report report = try_decode(codec, &file->bytes, &view, &decoded);
    picture_free(&decoded);
    gpuj2k_codec_destroy(codec);
    list_free(&file->bytes);
    return report;
}

Test(costs, a_region_keeps_packet_headers_within_the_memory_limit) {
    field_writer file = main_header((geometry){20000, 20000, 20000, 1});
    start_tile(&file, 0, 30001);
    put_u8(&file, 0x80);
    put_repeated(&file, "", 1, 30000);
    cr_assert_eq(decode_and_free(&file, 8, 16 << 20).limit, GPUJ2K_LIMIT_HOST_BYTES);
}

/* The time limit is far above what this takes, and below half a billion visits. */
Test(costs, a_packet_that_includes_no_block_does_not_visit_each_row, .timeout = PROMPT_SECONDS) {
    field_writer file = main_header((geometry){4, 32768, 32768, MAX_LAYERS});
    start_tile(&file, 0, MAX_LAYERS);
    put_repeated(&file, "\x80", 1, MAX_LAYERS);
    cr_assert_eq(decode_and_free(&file, 0, 0).status, GPUJ2K_OK);
}

Test(costs, progressions_that_give_no_packet_count_against_each_tile) {
    enum { SIDE = 20, ENTRIES = 9000 };
    field_writer file = main_header((geometry){SIDE, SIDE, 1, 1});
    for (uint32_t i = 0; i < 8; i++) {
        put_u16(&file, MARKER_POC);
        put_u16(&file, 2 + 7 * ENTRIES);
        put_repeated(&file, "\0\1\0\1\1\1\0", 7, ENTRIES);
    }
    for (uint32_t tile = 0; tile < SIDE * SIDE; tile++) {
        start_tile(&file, tile, 1);
        put_u8(&file, 0);
    }
    cr_assert_eq(decode_and_free(&file, 0, 0).limit, GPUJ2K_LIMIT_WORK_ITEMS);
}

Test(costs, a_repeated_segment_takes_no_more_memory) {
    field_writer file = main_header((geometry){4, 4, 4, 1});
    put_repeated(&file, "\xFF\x5C\0\4\x40\x48\xFF\x53\0\x09\0\0\0\0\0\0\1", 17, 20000);
    start_tile(&file, 0, 1);
    put_u8(&file, 0);
    gpuj2k_image *image = must_open(&file.bytes);
    cr_assert_lt(image->memory.held, 64 << 10);
    gpuj2k_close(image);
    cr_assert_eq(decode_and_free(&file, 0, 0).status, GPUJ2K_OK);
}
