/* Files as they turn up in the field. Harmless faults give the right pixels, and a warning. */
#include <criterion/criterion.h>

#include "tests/support/edits.h"
#include "tests/support/picture.h"

static picture original;
static byte_list file;

static void clean_up(void) {
    picture_free(&original);
    list_free(&file);
}

TestSuite(quirks, .fini = clean_up);

static void make(uint32_t components, gpuj2k_coding coding) {
    clean_up();
    coding.struct_size = sizeof coding;
    original = smooth_picture(67, 53, components, 8);
    file = must_encode(NULL, &original, &coding);
}

static int read_file(void *user, uint64_t offset, void *to, size_t size) {
    (void)user;
    memcpy(to, file.items + offset, size);
    return 0;
}

static void expect_exact_after_transcoding(uint32_t warnings) {
    uint32_t given;
    byte_list other = must_transcode(NULL, &file, GPUJ2K_HT | GPUJ2K_BOXED, &given);
    cr_assert_eq(given & ~(uint32_t)GPUJ2K_W_LAYERS_MERGED, warnings, "warnings %x", given);
    picture decoded = must_decode(NULL, &other, NULL);
    cr_assert(pictures_equal(&original, &decoded));
    picture_free(&decoded);
    list_free(&other);
}

/* A callback source trusts TLM before it walks the tile-parts, so both ways are tried. */
static void expect_exact(uint32_t warnings) {
    picture decoded;
    gpuj2k_report report = try_decode(NULL, &file, NULL, &decoded);
    cr_assert_eq(report.status, GPUJ2K_OK, "%s", report.message);
    cr_assert(pictures_equal(&original, &decoded));
    cr_assert_eq(report.warnings, warnings, "warnings %x", report.warnings);
    const gpuj2k_source source = {
        .struct_size = sizeof source, .size = file.count, .read_at = read_file};
    gpuj2k_image *image;
    cr_assert_eq(gpuj2k_open(NULL, &source, &image, NULL), GPUJ2K_OK);
    picture again = picture_for_view(image, NULL);
    const gpuj2k_pixels pixels = picture_pixels(&again);
    const gpuj2k_decode_job job = {.struct_size = sizeof job, .image = image, .to = &pixels};
    gpuj2k_codec *codec = test_codec(GPUJ2K_CPU);
    gpuj2k_batch *batch;
    cr_assert_eq(gpuj2k_submit_decode(codec, &job, 1, NULL, &batch, NULL), GPUJ2K_OK);
    cr_assert_eq(gpuj2k_batch_wait(batch, -1), GPUJ2K_OK);
    cr_assert(pictures_equal(&original, &again));
    gpuj2k_batch_destroy(batch);
    gpuj2k_codec_destroy(codec);
    gpuj2k_close(image);
    picture_free(&decoded);
    picture_free(&again);
    expect_exact_after_transcoding(warnings);
}

static const gpuj2k_coding plain = {0}, boxed = {.flags = GPUJ2K_BOXED};
static const gpuj2k_coding two_tiles_in_parts = {
    .resolutions = 3, .tile_width = 40, .tile_parts = GPUJ2K_PARTS_BY_RESOLUTION};

Test(quirks, padding_after_the_end) {
    make(3, plain);
    replace_bytes(&file, file.count, 0, "\0\0\0", 3);
    expect_exact(0);
}

Test(quirks, stray_bytes_before_the_end_or_between_parts) {
    make(3, two_tiles_in_parts);
    replace_bytes(&file, file.count - 2, 0, "\0\0", 2);
    expect_exact(GPUJ2K_W_STRAY_BYTES);
    replace_bytes(&file, find_tile_part(&file, 2), 0, "\x7F", 1);
    expect_exact(GPUJ2K_W_STRAY_BYTES);
}

Test(quirks, no_end_marker) {
    make(3, plain);
    file.count -= 2;
    expect_exact(GPUJ2K_W_MISSING_EOC);
}

Test(quirks, a_last_part_of_length_0) {
    make(3, two_tiles_in_parts);
    store_big_endian(file.items + find_tile_part(&file, 5) + 6, 0, 4);
    expect_exact(0);
    replace_bytes(&file, file.count, 0, "\0", 1);
    expect_exact(0);
    file.count -= 3;
    expect_exact(GPUJ2K_W_MISSING_EOC);
}

Test(quirks, a_wrong_count_of_parts) {
    for (uint8_t declared = 0; declared <= 4; declared++) {
        make(3, two_tiles_in_parts);
        for (uint32_t part = 0; part < 6; part++)
            file.items[find_tile_part(&file, part) + 11] = declared;
        expect_exact(declared % 3 ? GPUJ2K_W_TILE_PART_COUNT : 0);
    }
}

static void move_part_to_front(uint32_t part) {
    const size_t front = find_tile_part(&file, 0), start = find_tile_part(&file, part);
    const size_t length = find_tile_part(&file, part + 1) - start;
    replace_bytes(&file, front, 0, file.items + start, length);
    replace_bytes(&file, start + length, length, NULL, 0);
}

Test(quirks, parts_in_any_order) {
    make(3, two_tiles_in_parts);
    move_part_to_front(3);
    expect_exact(0);
    move_part_to_front(3);
    expect_exact(0);
}

static void add_to_tile_header(const char *segment, size_t size) {
    const size_t part = find_tile_part(&file, 0);
    add_to_length(&file, part + 6, (int64_t)size);
    replace_bytes(&file, part + SOT_BYTES, 0, segment, size);
}

Test(quirks, optional_and_unknown_markers) {
    make(1, plain);
    add_to_tile_header("\xFF\x64\0\6\0\1hi", 8);
    expect_exact(0);
    add_to_tile_header("\xFF\x6E\0\3x", 5);
    replace_bytes(&file, find_marker(&file, MARKER_COD), 0, "\xFF\x30", 2);
    expect_exact(GPUJ2K_W_UNKNOWN_MARKER);
}

Test(quirks, a_colour_transform_with_too_few_components) {
    make(1, plain);
    file.items[find_marker(&file, MARKER_COD) + 8] = 1;
    expect_exact(GPUJ2K_W_COLOUR_TRANSFORM_IGNORED);
}

Test(quirks, packet_markers_that_are_not_as_declared) {
    make(1, (gpuj2k_coding){.flags = GPUJ2K_SOP | GPUJ2K_EPH});
    file.items[find_marker(&file, MARKER_COD) + 4] = 0;
    expect_exact(GPUJ2K_W_PACKET_MARKERS);
}

Test(quirks, wrong_length_indexes) {
    gpuj2k_coding coding = two_tiles_in_parts;
    coding.flags = GPUJ2K_TLM;
    make(3, coding);
    add_to_length(&file, find_marker(&file, MARKER_TLM) + 7, 5);
    add_to_length(&file, find_marker(&file, MARKER_TLM) + 12, -5);
    expect_exact(GPUJ2K_W_BAD_LENGTH_INDEX);
    make(3, (gpuj2k_coding){.flags = GPUJ2K_PLT});
    file.items[find_marker(&file, MARKER_PLT) + 5]++;
    expect_exact(GPUJ2K_W_BAD_LENGTH_INDEX);
    file.items[find_marker(&file, MARKER_PLT) + 6]--;
    expect_exact(GPUJ2K_W_BAD_LENGTH_INDEX);
}

Test(quirks, padding_that_the_index_counts_into_the_last_packet) {
    make(1, (gpuj2k_coding){.flags = GPUJ2K_PLT});
    uint8_t *last_length = file.items + find_marker(&file, MARKER_SOD) - 1;
    cr_assert_lt(*last_length, 0x7F);
    ++*last_length;
    replace_bytes(&file, file.count - 2, 0, "\0", 1);
    add_to_length(&file, find_tile_part(&file, 0) + 6, 1);
    expect_exact(GPUJ2K_W_BAD_LENGTH_INDEX);
}

/* Nothing asks for such a packet, so PLT steps over it. Without PLT, the padding would pass for the
 * next component's packet. */
Test(quirks, padding_in_a_packet_without_blocks) {
    const gpuj2k_coding coding = {
        .struct_size = sizeof coding, .flags = GPUJ2K_PLT, .resolutions = 2, .order = GPUJ2K_CPRL};
    original = smooth_picture(1, 1, 2, 8);
    file = must_encode(NULL, &original, &coding);
    uint8_t *lengths = file.items + find_marker(&file, MARKER_PLT) + 5;
    cr_assert(lengths[1] == 1 && lengths[2] > 1);
    lengths[1]++;
    replace_bytes(&file, find_marker(&file, MARKER_SOD) + 2 + lengths[0], 0, "\0", 1);
    add_to_length(&file, find_tile_part(&file, 0) + 6, 1);
    expect_exact(0);
}

Test(quirks, a_header_box_that_disagrees_with_the_codestream) {
    const size_t fields[] = {11, 15, 17, 18}; /* height, width, components and depth */
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        make(1, boxed);
        file.items[find_box(&file, "ihdr") + fields[i]]++;
        expect_exact(GPUJ2K_W_HEADER_MISMATCH);
    }
}

Test(quirks, codestream_box_lengths) {
    make(3, boxed);
    const size_t box = find_box(&file, "jp2c"), length = file.count - box;
    replace_bytes(&file, file.count, 0, "\0\0\0\x0Axml <>", 10);
    expect_exact(0);
    file.count -= 10;
    const uint64_t lengths[] = {0, length + 1000, length / 2};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        store_big_endian(file.items + box, lengths[i], 4);
        expect_exact(0);
    }
    uint8_t long_header[16] = {0, 0, 0, 1, 'j', 'p', '2', 'c'};
    store_big_endian(long_header + 8, length + 8, 8);
    replace_bytes(&file, box, 8, long_header, sizeof long_header);
    expect_exact(0);
}

Test(quirks, a_palette_gives_its_columns) {
    clean_up();
    original = smooth_picture(67, 53, 1, 2);
    file = must_encode(NULL, &original,
                       &(gpuj2k_coding){.struct_size = sizeof plain, .flags = GPUJ2K_BOXED});
    const char boxes[] = "\0\0\0\x19pclr\0\4\2\7\x8B"
                         "\x10\x0F\xFF"
                         "\x20\0\1"
                         "\x30\0\2"
                         "\x40\0\3"
                         "\0\0\0\x10"
                         "cmap\0\0\1\1\0\0\1\0";
    add_to_length(&file, find_box(&file, "jp2h"), sizeof boxes - 1);
    replace_bytes(&file, find_box(&file, "jp2c"), 0, boxes, sizeof boxes - 1);
    picture mapped = must_decode(NULL, &file, NULL);
    cr_assert(mapped.count == 2 && mapped.planes[0].bits == 12 && mapped.planes[1].bits == 8);
    for (uint32_t i = 0; i < 67 * 53; i++) {
        const int32_t index = picture_sample(&original, 0, i % 67, i / 67);
        cr_assert_eq(picture_sample(&mapped, 0, i % 67, i / 67), index ? index : -1);
        cr_assert_eq(picture_sample(&mapped, 1, i % 67, i / 67), 16 * (index + 1));
    }
    picture_free(&mapped);
}

Test(quirks, channel_definitions_name_alpha_and_reorder_colours) {
    clean_up();
    original = picture_of(20, 10, 4, 8, false);
    original.planes[3].alpha = GPUJ2K_ALPHA_PREMULTIPLIED;
    picture_fill(&original, NULL, TEXTURE_NOISE, 1);
    file = must_encode(NULL, &original,
                       &(gpuj2k_coding){.struct_size = sizeof plain, .flags = GPUJ2K_BOXED});
    const size_t first_colour = find_box(&file, "cdef") + 15;
    file.items[first_colour] = 3;
    file.items[first_colour + 12] = 1;
    picture decoded = must_decode(NULL, &file, NULL);
    cr_assert_eq(decoded.planes[3].alpha, GPUJ2K_ALPHA_PREMULTIPLIED);
    cr_assert_arr_eq(decoded.planes[0].data, original.planes[2].data, original.planes[2].size);
    picture_free(&decoded);
}

Test(quirks, a_definition_of_no_channel_does_not_undo_the_others) {
    make(3, boxed);
    add_header_box(&file, "cdef",
                   "\0\4"
                   "\0\3\0\1\0\0"
                   "\0\0\0\0\0\3"
                   "\0\1\0\0\0\2"
                   "\0\2\0\0\0\1",
                   26);
    picture decoded;
    cr_assert_eq(try_decode(NULL, &file, NULL, &decoded).warnings, GPUJ2K_W_BAD_BOX);
    cr_assert_arr_eq(decoded.planes[0].data, original.planes[2].data, original.planes[2].size);
    picture_free(&decoded);
}

Test(quirks, unusual_samples_sizes_and_parameters) {
    const struct {
        uint32_t width, height, count, bits;
        bool is_signed;
        texture kind;
        gpuj2k_coding coding;
    } kinds[] = {
        {67, 53, 1, 12, true, TEXTURE_SMOOTH, {0}},
        {67, 53, 1, 16, true, TEXTURE_EXTREMES, {.flags = GPUJ2K_HT | GPUJ2K_BOXED}},
        {67, 53, 1, 1, false, TEXTURE_NOISE, {0}},
        {67, 53, 3, 16, false, TEXTURE_NOISE, {.flags = GPUJ2K_BOXED}},
        {67, 53, 1, 28, false, TEXTURE_NOISE, {.flags = GPUJ2K_HT}},
        {20, 20, 13, 11, false, TEXTURE_SMOOTH, {.flags = GPUJ2K_BOXED}},
        {1, 1, 1, 8, false, TEXTURE_NOISE, {.flags = GPUJ2K_HT, .resolutions = 33}},
        {1, 97, 3, 8, false, TEXTURE_NOISE, {.resolutions = 6, .x_origin = 5, .y_origin = 3}},
        {96,
         96,
         1,
         8,
         false,
         TEXTURE_NOISE,
         {.tile_width = 4, .tile_height = 4, .flags = GPUJ2K_TLM}},
        {2100,
         9,
         1,
         8,
         false,
         TEXTURE_NOISE,
         {.block_width = 1024, .block_height = 4, .block_style = 63}},
        {300,
         70,
         1,
         8,
         false,
         TEXTURE_NOISE,
         {.flags = GPUJ2K_HT, .block_width = 128, .block_height = 32}},
        {30, 20, 1, 8, false, TEXTURE_SMOOTH, {.layers = 65535, .resolutions = 2}},
        {67, 53, 3, 8, false, TEXTURE_FLAT, {0}},
        {40,
         40,
         1,
         8,
         false,
         TEXTURE_NOISE,
         {.x_origin = UINT32_MAX - 40, .y_origin = UINT32_MAX - 40}}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        clean_up();
        gpuj2k_coding coding = kinds[i].coding;
        coding.struct_size = sizeof coding;
        original = picture_of(kinds[i].width, kinds[i].height, kinds[i].count, kinds[i].bits,
                              kinds[i].is_signed);
        picture_fill(&original, &coding, kinds[i].kind, i);
        file = must_encode(NULL, &original, &coding);
        expect_exact(0);
    }
}
