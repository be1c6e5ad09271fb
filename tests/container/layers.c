/* Files whose later layers are missing or damaged, and packets that are not where they seem. */
#include <criterion/criterion.h>

#include "container/packets/header_bits.h"
#include "tests/support/edits.h"
#include "tests/support/picture.h"

static byte_list make(uint32_t side, uint32_t components, gpuj2k_coding coding) {
    coding.struct_size = sizeof coding;
    picture original = smooth_picture(side, side, components, 8);
    byte_list file = must_encode(NULL, &original, &coding);
    picture_free(&original);
    return file;
}

static void expect_picture(const byte_list *file, uint32_t flags, const picture *expected,
                           gpuj2k_status status, uint32_t warnings) {
    picture got;
    const gpuj2k_report report = try_decode_everywhere(file, (gpuj2k_view){.flags = flags}, &got);
    cr_assert(report.status == status && report.warnings == warnings, "status %d, warnings %x: %s",
              report.status, report.warnings, report.message);
    cr_assert(pictures_equal(&got, expected));
    picture_free(&got);
}

static gpuj2k_status status_of(const byte_list *file) {
    picture got;
    const gpuj2k_status status = try_decode_everywhere(file, (gpuj2k_view){0}, &got).status;
    picture_free(&got);
    return status;
}

static gpuj2k_report inspect_lossy(const byte_list *file) {
    gpuj2k_image *image = must_open(file);
    gpuj2k_inspection found = GPUJ2K_INIT(gpuj2k_inspection);
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_inspect(image, GPUJ2K_INSPECT_PACKETS, &found, &report);
    cr_assert(!found.lossless);
    gpuj2k_close(image);
    return report;
}

Test(layers, tiles_that_end_cleanly_after_a_layer_are_decoded_with_a_warning) {
    const gpuj2k_coding codings[] = {{.tile_width = 30},
                                     {.flags = GPUJ2K_PLT | GPUJ2K_TLM, .layers = 2},
                                     {.flags = GPUJ2K_HT | GPUJ2K_SOP | GPUJ2K_EPH | GPUJ2K_BOXED}};
    for (size_t i = 0; i < COUNT_OF(codings); i++) {
        byte_list file = make(50, 3, codings[i]);
        picture whole = must_decode(NULL, &file, NULL);
        file.items[find_marker(&file, MARKER_COD) + 7]++;
        expect_picture(&file, 0, &whole, GPUJ2K_OK, GPUJ2K_W_MISSING_LAYERS);
        const gpuj2k_report report = inspect_lossy(&file);
        cr_assert(report.status == GPUJ2K_OK && report.warnings == GPUJ2K_W_MISSING_LAYERS);
        byte_list other = must_transcode(NULL, &file, ~codings[i].flags & GPUJ2K_HT, NULL);
        expect_picture(&other, 0, &whole, GPUJ2K_OK, 0);
        picture_free(&whole);
        list_free(&file);
        list_free(&other);
    }
}

static void cut_before_part(byte_list *file, uint32_t part) {
    const size_t at = find_tile_part(file, part);
    replace_bytes(file, at, file->count - at, "\xFF\xD9", 2);
}

Test(layers, a_file_that_was_cut_after_a_layer_is_still_refused) {
    byte_list file = make(50, 1, (gpuj2k_coding){.layers = 2, .tile_parts = GPUJ2K_PARTS_BY_LAYER});
    picture first = must_decode_everywhere(&file, (gpuj2k_view){.layers = 1});
    cut_before_part(&file, 1);
    cr_assert_eq(status_of(&file), GPUJ2K_E_CORRUPT); /* TNsot promises a second part */
    file.items[find_tile_part(&file, 0) + 11] = 0;
    file.items[find_tile_part(&file, 0) + 10] = 1;
    cr_assert_eq(status_of(&file), GPUJ2K_E_CORRUPT); /* TPsot tells of an earlier part */
    file.items[find_tile_part(&file, 0) + 10] = 0;
    expect_picture(&file, 0, &first, GPUJ2K_OK, GPUJ2K_W_MISSING_LAYERS);
    add_to_length(&file, find_tile_part(&file, 0) + 6, 1);
    replace_bytes(&file, file.count - 2, 0, "", 1);
    cr_assert_eq(status_of(&file), GPUJ2K_E_CORRUPT); /* the second layer has one packet */
    add_to_length(&file, find_tile_part(&file, 0) + 6, -1);
    file.count -= 3;
    cr_assert_eq(status_of(&file), GPUJ2K_E_TRUNCATED);
    picture_free(&first);
    list_free(&file);
}

Test(layers, a_palette_whose_indices_lack_a_layer_is_refused) {
    byte_list file = make(
        50, 1,
        (gpuj2k_coding){.flags = GPUJ2K_BOXED, .layers = 2, .tile_parts = GPUJ2K_PARTS_BY_LAYER});
    cut_before_part(&file, 1);
    file.items[find_tile_part(&file, 0) + 11] = 1;
    add_header_box(&file, "pclr", "\0\2\1\7\1\2", 6);
    cr_assert_eq(status_of(&file), GPUJ2K_E_TRUNCATED);
    list_free(&file);
}

/* One block, and a second layer that gives it 36 more passes, none of which can exist. */
Test(layers, a_block_with_impossible_passes_keeps_its_sound_layers) {
    for (uint32_t is_ht = 0; is_ht < 2; is_ht++) {
        byte_list file = make(20, 1, (gpuj2k_coding){.flags = is_ht * GPUJ2K_HT, .resolutions = 1});
        picture sound = must_decode(NULL, &file, NULL);
        field_writer packet = {0};
        header_writer bits = {.out = &packet};
        put_bits(&bits, 3, 2);          /* not empty, and included */
        put_bits(&bits, 0x1E0 | 30, 9); /* table B.4 */
        put_bits(&bits, 0, 1);          /* Lblock stays */
        const uint32_t length_bits =
            bit_length((uint32_t)(file.count - find_marker(&file, MARKER_SOD) - 8));
        const uint32_t segments = is_ht ? 24 : 1;
        for (uint32_t i = 0; i < segments;
             i++) /* HT has two refinements, then a cleanup, in turn */
            put_bits(&bits, 2, is_ht ? length_bits + 1 - i % 2 : 5 + max_u32(length_bits - 4, 3));
        header_finish_writing(&bits);
        for (uint32_t i = 0; i < 200; i++)
            put_u8(&packet, 0);
        file.items[find_marker(&file, MARKER_COD) + 7] = 2;
        add_to_length(&file, find_tile_part(&file, 0) + 6, (int64_t)packet.bytes.count);
        replace_bytes(&file, file.count - 2, 0, packet.bytes.items, packet.bytes.count);
        const gpuj2k_report report = inspect_lossy(&file);
        cr_assert(report.status == GPUJ2K_E_CORRUPT && strstr(report.message, "bit-planes"), "%s",
                  report.message);
        cr_assert_eq(status_of(&file), GPUJ2K_E_CORRUPT);
        expect_picture(&file, GPUJ2K_ACCEPT_PARTIAL, &sound, GPUJ2K_PARTIAL, GPUJ2K_W_DAMAGED);
        picture_free(&sound);
        list_free(&packet.bytes);
        list_free(&file);
    }
}

/* The packets of like components read as well in each other's places. */
static void check_shifted_lengths(uint32_t side, bool keeps_count) {
    enum { COMPONENTS = 6, WANTED = 2 };
    picture original = picture_of(side, side, COMPONENTS, 8, false);
    picture_fill(&original, NULL, TEXTURE_NOISE, 3);
    const gpuj2k_coding coding = {.struct_size = sizeof coding,
                                  .flags = GPUJ2K_PLT | GPUJ2K_NO_COLOUR_TRANSFORM,
                                  .resolutions = 1};
    byte_list file = must_encode(NULL, &original, &coding);
    const size_t start = find_marker(&file, MARKER_PLT), end = find_marker(&file, MARKER_SOD);
    uint32_t lengths[COMPONENTS + 1] = {0};
    for (size_t at = start + 5, count = 0; at < end; count += file.items[at++] < 0x80)
        lengths[count] = lengths[count] << 7 | (file.items[at] & 0x7F);
    lengths[1] += lengths[0];
    lengths[COMPONENTS] = keeps_count;
    lengths[COMPONENTS - 1] -= keeps_count;
    field_writer segment = {0};
    put_u16(&segment, MARKER_PLT);
    put_u16(&segment, 3 + 3 * (COMPONENTS - 1U + keeps_count));
    put_u8(&segment, 0);
    for (uint32_t i = 1; i <= COMPONENTS && lengths[i]; i++)
        put_field(&segment,
                  0x808000 | lengths[i] >> 14 << 16 | (lengths[i] >> 7 & 0x7F) << 8 |
                      (lengths[i] & 0x7F),
                  3);
    add_to_length(&file, find_tile_part(&file, 0) + 6,
                  (int64_t)segment.bytes.count - (int64_t)(end - start));
    replace_bytes(&file, start, end - start, segment.bytes.items, segment.bytes.count);
    picture got;
    const gpuj2k_view view = {.component_count = 1, .components = (const uint32_t[]){WANTED}};
    const gpuj2k_report report = try_decode_everywhere(&file, view, &got);
    cr_assert(report.status == GPUJ2K_OK && report.warnings == GPUJ2K_W_BAD_LENGTH_INDEX);
    cr_assert_arr_eq(got.planes[0].data, original.planes[WANTED].data, got.planes[0].size);
    picture_free(&got);
    picture_free(&original);
    list_free(&segment.bytes);
    list_free(&file);
}

Test(packets, lengths_that_add_up_but_are_too_few_are_not_trusted) {
    check_shifted_lengths(110, false);
}
Test(packets, every_length_of_a_small_tile_is_checked) { check_shifted_lengths(30, true); }

Test(packets, damage_that_makes_them_end_early_is_seen_without_lengths) {
    byte_list file = make(20, 3, (gpuj2k_coding){.resolutions = 1});
    picture whole = must_decode(NULL, &file, NULL);
    add_to_length(&file, find_tile_part(&file, 0) + 6, 3);
    replace_bytes(&file, file.count - 2, 0, "pad", 3);
    expect_picture(&file, 0, &whole, GPUJ2K_OK, GPUJ2K_W_STRAY_BYTES);
    memcpy(file.items + find_marker(&file, MARKER_SOD) + 2, "\x12\x34\x56", 3);
    cr_assert_eq(status_of(&file), GPUJ2K_E_CORRUPT);
    picture_free(&whole);
    list_free(&file);
}
