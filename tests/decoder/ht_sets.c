/* A block with several HT sets, which no conformance stream has (T.814 B.3). The packets are
 * written here by hand, a layer for each row of a table. */
#include <criterion/criterion.h>

#include "container/packets/header_bits.h"
#include "entropy/stages.h"
#include "tests/support/edits.h"
#include "tests/support/picture.h"
#include "tests/support/queues.h"

enum { SIDE = 16, PLANES = 9, FIRST_PLANE = 4, PASSES = 13, LENGTH_BITS = 10, EMPTY = PASSES };

typedef struct {
    picture original;
    uint8_t bytes[16384] __attribute__((aligned(16)));
    coding_point points[PASSES];
} coded_sets;

static void code_sets(coded_sets *sets) {
    sets->original = picture_of(SIDE, SIDE, 1, 8, true);
    picture_fill(&sets->original, NULL, TEXTURE_NOISE, 4);
    const encode_block block = {
        .source = sets->original.planes[0].data,
        .output = sets->bytes,
        .points = sets->points,
        .capacity = sizeof sets->bytes,
        .pitch = SIDE,
        .shape = {SIDE, SIDE, FIRST_PLANE, PASSES, PLANES, 0, BAND_LL, ELEMENT_INT32}};
    queue *q = test_cpu_queue(GPUJ2K_CPU_PLAIN, 1);
    ht_encode_cpu(q, &block, 1);
    test_queue_destroy(q);
}

static uint32_t end_of_pass(const coded_sets *sets, uint32_t pass) {
    uint32_t end = sets->points[pass].length;
    for (uint32_t set = 0; set < pass / 3; set++)
        end += sets->points[3 * set + 2].length;
    return end;
}

typedef struct {
    uint32_t end_pass,
        empty_set; /* the passes so far, and a set among the new ones with no bytes */
} layer_row;

static void write_packet(field_writer *out, const coded_sets *sets, uint32_t pass, layer_row row) {
    header_writer bits = {.out = out};
    field_writer body = {0};
    const uint32_t count = row.end_pass - pass;
    put_bits(&bits, 3, 2); /* not empty, and included */
    if (!pass)
        put_bits(&bits, 1, PLANES - FIRST_PLANE);
    put_bits(&bits, count == 1 ? 0 : count == 2 ? 2 : 0xC | (count - 3), count < 3 ? count : 4);
    put_bits(&bits, pass ? 0 : (1U << (LENGTH_BITS - 2)) - 2, pass ? 1 : LENGTH_BITS - 2);
    for (uint32_t passes; pass < row.end_pass; pass += passes) {
        passes = pass % 3 == 1 ? min_u32(row.end_pass - pass, 2) : 1;
        const uint32_t start = pass ? end_of_pass(sets, pass - 1) : 0;
        const uint32_t length =
            pass / 3 == row.empty_set ? 0 : end_of_pass(sets, pass + passes - 1) - start;
        put_bits(&bits, length, LENGTH_BITS + passes - 1);
        put_bytes(&body, sets->bytes + start, length);
    }
    header_finish_writing(&bits);
    put_bytes(out, body.bytes.items, body.bytes.count);
    list_free(&body.bytes);
}

static const layer_row rows[] = {{1, EMPTY}, {2, EMPTY},  {3, EMPTY},
                                 {6, 1},     {10, EMPTY}, {13, EMPTY}};

static byte_list build_file(const coded_sets *sets) {
    const gpuj2k_coding coding = {
        .struct_size = sizeof coding, .flags = GPUJ2K_HT, .resolutions = 1};
    byte_list file = must_encode(NULL, &sets->original, &coding);
    field_writer packets = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        write_packet(&packets, sets, i ? rows[i - 1].end_pass : 0, rows[i]);
    file.items[find_marker(&file, MARKER_COD) + 7] = COUNT_OF(rows);
    file.items[find_marker(&file, MARKER_CAP) + 8] |= 0x20;
    const size_t part = find_tile_part(&file, 0), body = part + SOT_BYTES + 2;
    store_big_endian(file.items + part + 6, SOT_BYTES + 2 + packets.bytes.count, 4);
    replace_bytes(&file, body, file.count - 2 - body, packets.bytes.items, packets.bytes.count);
    list_free(&packets.bytes);
    return file;
}

/* Every sample of at least 2^known_from must be at the midpoint of its interval in `plane`. */
static void expect_planes(const picture *decoded, const picture *original, uint32_t known_from,
                          uint32_t plane) {
    for (uint32_t i = 0; i < SIDE * SIDE; i++) {
        const int32_t value = picture_sample(original, 0, i % SIDE, i / SIDE);
        const int32_t midpoint = (abs(value) >> plane << plane) + (1 << plane >> 1);
        if (abs(value) >> known_from)
            cr_assert_eq(picture_sample(decoded, 0, i % SIDE, i / SIDE),
                         value < 0 ? max_i32(-midpoint, -128) : midpoint);
    }
}

static void check_layers(gpuj2k_backend backend) {
    gpuj2k_codec *codec = test_codec(backend);
    static coded_sets sets;
    code_sets(&sets);
    byte_list file = build_file(&sets);
    const uint32_t known_from[] = {4, 4, 4, 4, 1, 0}, planes[] = {4, 4, 3, 3, 1, 0};
    for (uint32_t i = 0; i < COUNT_OF(rows); i++) {
        picture decoded = must_decode(
            codec, &file, &(gpuj2k_view){.struct_size = sizeof(gpuj2k_view), .layers = i + 1});
        expect_planes(&decoded, &sets.original, known_from[i], planes[i]);
        picture_free(&decoded);
    }
    byte_list classic = must_transcode(codec, &file, 0, NULL);
    picture decoded = must_decode(codec, &classic, NULL);
    cr_assert(pictures_equal(&decoded, &sets.original));
    picture_free(&decoded);
    picture_free(&sets.original);
    list_free(&classic);
    list_free(&file);
    gpuj2k_codec_destroy(codec);
}

Test(ht_sets, each_layer_decodes_its_last_set_with_bytes) { check_layers(GPUJ2K_CPU); }
Test(ht_sets, likewise_on_cuda) { check_layers(GPUJ2K_CUDA); }

Test(ht_sets, only_the_last_set_makes_the_file_lossless) {
    static coded_sets sets;
    code_sets(&sets);
    byte_list file = build_file(&sets);
    for (size_t layers = 1; layers <= COUNT_OF(rows); layers++) {
        file.items[find_marker(&file, MARKER_COD) + 7] = (uint8_t)layers;
        gpuj2k_image *image = must_open(&file);
        gpuj2k_inspection found = GPUJ2K_INIT(gpuj2k_inspection);
        cr_assert_eq(gpuj2k_inspect(image, GPUJ2K_INSPECT_PACKETS, &found, NULL), GPUJ2K_OK);
        cr_assert_eq(found.lossless, layers == COUNT_OF(rows), "%zu layers", layers);
        gpuj2k_close(image);
    }
    picture_free(&sets.original);
    list_free(&file);
}
