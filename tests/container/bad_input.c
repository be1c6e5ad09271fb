/* Cut, damaged and overblown files get a status that says which. */
#include <criterion/criterion.h>

#include "decoder/image.h"
#include "tests/support/deadlines.h"
#include "tests/support/edits.h"
#include "tests/support/picture.h"

static const gpuj2k_view partial = {.struct_size = sizeof partial, .flags = GPUJ2K_ACCEPT_PARTIAL};

static byte_list make(picture *original, gpuj2k_coding coding) {
    coding.struct_size = sizeof coding;
    *original = smooth_picture(67, 53, 3, 8);
    return must_encode(NULL, original, &coding);
}

static void cut_everywhere(gpuj2k_coding coding) {
    picture original, decoded;
    byte_list file = make(&original, coding);
    gpuj2k_codec *codec = test_codec(GPUJ2K_CPU);
    const size_t header = find_tile_part(&file, 0) + 2;
    for (size_t size = 0; size < file.count - 2; size += size < 300 ? 1 : 97) {
        const byte_list cut = {file.items, size, 0};
        gpuj2k_report report = try_decode(codec, &cut, NULL, &decoded);
        cr_assert_eq(report.status, GPUJ2K_E_TRUNCATED, "at %zu: %s", size, report.message);
        report = try_decode(codec, &cut, &partial, &decoded);
        cr_assert_eq(report.status, size < header ? GPUJ2K_E_TRUNCATED : GPUJ2K_PARTIAL, "at %zu",
                     size);
        cr_assert(size < header || (report.warnings & GPUJ2K_W_TRUNCATED));
        if (size > file.count * 3 / 4 && !coding.tile_width)
            cr_assert_gt(picture_psnr(&original, &decoded), 30);
        picture_free(&decoded);
    }
    gpuj2k_codec_destroy(codec);
    picture_free(&original);
    list_free(&file);
}

Test(bad_input, every_cut_is_named_and_can_be_accepted) {
    cut_everywhere((gpuj2k_coding){.layers = 3});
    cut_everywhere((gpuj2k_coding){.flags = GPUJ2K_HT | GPUJ2K_BOXED | GPUJ2K_PLT});
    cut_everywhere((gpuj2k_coding){
        .flags = GPUJ2K_TLM, .tile_width = 30, .tile_parts = GPUJ2K_PARTS_BY_RESOLUTION});
}

Test(bad_input, a_prefix_gives_the_resolutions_that_it_holds) {
    picture original;
    byte_list file = make(&original, (gpuj2k_coding){.flags = GPUJ2K_HT, .order = GPUJ2K_RPCL});
    const gpuj2k_view half = {.struct_size = sizeof half, .reduce = 1};
    picture wanted = must_decode(NULL, &file, &half);
    file.count /= 2;
    picture got = must_decode(NULL, &file, &half);
    cr_assert(pictures_equal(&wanted, &got));
    picture_free(&wanted);
    picture_free(&got);
    picture_free(&original);
    list_free(&file);
}

Test(bad_input, a_damaged_block_fails_the_image_unless_that_is_accepted) {
    picture original, decoded;
    byte_list file = make(&original, (gpuj2k_coding){.flags = GPUJ2K_HT});
    file.items[file.count - 3] = 0xFF; /* the last block's Scup */
    cr_assert_eq(try_decode(NULL, &file, NULL, &decoded).status, GPUJ2K_E_CORRUPT);
    const gpuj2k_report report = try_decode(NULL, &file, &partial, &decoded);
    cr_assert(report.status == GPUJ2K_PARTIAL && report.warnings == GPUJ2K_W_DAMAGED);
    cr_assert_gt(picture_psnr(&original, &decoded), 30);
    picture_free(&decoded);
    picture_free(&original);
    list_free(&file);
}

Test(bad_input, broken_and_foreign_headers_are_named) {
    const struct {
        marker code;
        uint32_t offset;
        uint8_t value;
        gpuj2k_status status;
        const char *words;
    } edits[] = {{MARKER_SIZ, 1, 0x50, GPUJ2K_E_CORRUPT, "not a JPEG 2000"},
                 {MARKER_SIZ, 9, 0, GPUJ2K_E_CORRUPT, "no area"},
                 {MARKER_SIZ, 40, 32, GPUJ2K_E_UNSUPPORTED, "the limit is 32"},
                 {MARKER_SIZ, 41, 0, GPUJ2K_E_CORRUPT, "subsampling"},
                 {MARKER_COD, 1, 0x64, GPUJ2K_E_CORRUPT, "no COD"},
                 {MARKER_COD, 5, 9, GPUJ2K_E_CORRUPT, "progression"},
                 {MARKER_COD, 8, 2, GPUJ2K_E_UNSUPPORTED, "Part 2"},
                 {MARKER_COD, 9, 7, GPUJ2K_E_CORRUPT, ""},
                 {MARKER_COD, 10, 9, GPUJ2K_E_CORRUPT, "too large"},
                 {MARKER_COD, 13, 2, GPUJ2K_E_UNSUPPORTED, "Part 2"},
                 {MARKER_QCD, 5, 0, GPUJ2K_E_CORRUPT, "bit-planes"}};
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        picture original, decoded;
        byte_list file = make(&original, (gpuj2k_coding){0});
        file.items[find_marker(&file, edits[i].code) + edits[i].offset] = edits[i].value;
        const gpuj2k_report report = try_decode(NULL, &file, NULL, &decoded);
        cr_expect_eq(report.status, edits[i].status, "edit %zu: %s", i, report.message);
        cr_expect_not_null(strstr(report.message, edits[i].words), "%s", report.message);
        picture_free(&original);
        list_free(&file);
    }
}

static gpuj2k_report decode_overblown(uint32_t side, gpuj2k_coding coding,
                                      const gpuj2k_view *view) {
    coding.struct_size = sizeof coding;
    picture flat = picture_of(2, 2, 1, 8, false), decoded;
    picture_fill(&flat, NULL, TEXTURE_FLAT, 0);
    byte_list file = must_encode(NULL, &flat, &coding);
    const size_t fields[] = {6, 10, 22, 26};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        store_big_endian(file.items + find_marker(&file, MARKER_SIZ) + fields[i], side, 4);
    const gpuj2k_report report = try_decode(NULL, &file, view, &decoded);
    picture_free(&decoded);
    picture_free(&flat);
    list_free(&file);
    return report;
}

Test(bad_input, a_tiny_file_cannot_claim_vast_work, .timeout = PROMPT_SECONDS) {
    const gpuj2k_view corner = {.struct_size = sizeof corner, .width = 9, .height = 9};
    const gpuj2k_coding tiny_precincts = {
        .precinct_count = 1, .precinct_widths = {2}, .precinct_heights = {2}};
    cr_assert_eq(decode_overblown(30000, (gpuj2k_coding){0}, NULL).limit, GPUJ2K_LIMIT_SAMPLES);
    cr_assert_eq(decode_overblown(UINT32_MAX, (gpuj2k_coding){0}, &corner).limit,
                 GPUJ2K_LIMIT_WORK_ITEMS);
    cr_assert_eq(decode_overblown(4000, tiny_precincts, &corner).limit, GPUJ2K_LIMIT_WORK_ITEMS);
    cr_assert_eq(decode_overblown(30000, (gpuj2k_coding){0}, &corner).status, GPUJ2K_OK);
}

/* Read without PLT, the bytes after such a packet often pass for more empty ones. */
Test(bad_input, a_packet_that_wrongly_says_it_is_empty_is_not_blamed_on_plt) {
    picture original, decoded;
    byte_list file = make(&original, (gpuj2k_coding){.flags = GPUJ2K_PLT});
    const size_t data = find_marker(&file, MARKER_SOD) + 2;
    uint8_t *packet = file.items + data;
    for (size_t at = find_marker(&file, MARKER_PLT) + 5, length = 0; at < data - 2; at++) {
        length = length << 7 | (file.items[at] & 0x7F);
        if (file.items[at] & 0x80)
            continue;
        const uint8_t first = *packet;
        *packet = 0;
        const gpuj2k_report report = try_decode(NULL, &file, NULL, &decoded);
        cr_assert_eq(report.status, length > 1 ? GPUJ2K_E_CORRUPT : GPUJ2K_OK, "at %zu", at);
        picture_free(&decoded);
        *packet = first;
        packet += length;
        length = 0;
    }
    cr_assert_eq(packet, file.items + file.count - 2);
    picture_free(&original);
    list_free(&file);
}

/* Reading a packet changes its tag trees and pass counts, so one that failed cannot be read again.
 */
Test(bad_input, a_failed_packet_is_reported_again_but_not_read_again) {
    picture original;
    byte_list file =
        make(&original, (gpuj2k_coding){.flags = GPUJ2K_PLT, .block_style = GPUJ2K_BYPASS});
    uint8_t *header = file.items + find_marker(&file, MARKER_SOD) + 2;
    uint32_t failures = 0;
    for (uint32_t value = 0; value < 256; value++) {
        header[1] = (uint8_t)value;
        gpuj2k_image *image = must_open(&file);
        diagnosis first = {0}, second = {0};
        tile_reader *tile =
            tile_reader_create(image->stream, 0, (tile_budget){NULL, UINT64_MAX}, &first);
        const precinct_place place = partition_precinct(&tile->partition, 0, 0, 0, 0);
        const received_block *block = tile_read_precinct(tile, &place, 1, &first)->bands->blocks;
        const uint32_t passes = block->passes;
        tile_read_precinct(tile, &place, 1, &second);
        cr_assert(second.status == first.status && block->passes == passes);
        failures += failed(&first);
        tile_reader_destroy(tile);
        gpuj2k_close(image);
    }
    cr_assert_gt(failures, 100);
    picture_free(&original);
    list_free(&file);
}

Test(bad_input, a_bad_coding_segment_in_a_later_part_is_never_used) {
    picture original, decoded;
    byte_list file = make(&original, (gpuj2k_coding){.tile_parts = GPUJ2K_PARTS_BY_RESOLUTION});
    const char vast_blocks[] = "\xFF\x52\0\x0C\0\0\0\1\1\5\xC8\xC8\0\1";
    const size_t part = find_tile_part(&file, 5);
    add_to_length(&file, part + 6, sizeof vast_blocks - 1);
    replace_bytes(&file, part + SOT_BYTES, 0, vast_blocks, sizeof vast_blocks - 1);
    const gpuj2k_view half = {.struct_size = sizeof half, .reduce = 1};
    const gpuj2k_report report = try_decode(NULL, &file, &half, &decoded);
    cr_assert_eq(report.status, GPUJ2K_E_CORRUPT);
    cr_assert_not_null(strstr(report.message, "too large"), "%s", report.message);
    picture_free(&original);
    list_free(&file);
}
