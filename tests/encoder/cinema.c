/* The cinema profiles are claimed only by files that meet them. */
#include <criterion/criterion.h>

#include "encoder/cinema.h"
#include "tests/encoder/every_backend.h"
#include "tests/support/edits.h"

enum { RSIZ_OFFSET = 4 };

static gpuj2k_coding cinema_coding(gpuj2k_profile profile, uint64_t cap) {
    return (gpuj2k_coding){.struct_size = sizeof(gpuj2k_coding),
                           .flags = GPUJ2K_TLM,
                           .resolutions = 3,
                           .block_width = 32,
                           .block_height = 32,
                           .order = GPUJ2K_CPRL,
                           .tile_parts = GPUJ2K_PARTS_BY_COMPONENT,
                           .profile = profile,
                           .precinct_count = 3,
                           .precinct_widths = {256, 256, 128},
                           .precinct_heights = {256, 256, 128},
                           .target_bytes = cap};
}

static outcome encode(const picture *image, gpuj2k_coding coding) {
    const gpuj2k_pixels pixels = picture_pixels(image);
    return encode_everywhere(&pixels, coding, (gpuj2k_metadata){0});
}

static uint32_t rsiz_of(const byte_list *file) {
    return (uint32_t)load_big_endian(file->items + find_marker(file, MARKER_SIZ) + RSIZ_OFFSET, 2);
}

Test(cinema, all_frames_have_one_quantiser) {
    byte_list files[3];
    const texture kinds[] = {TEXTURE_SMOOTH, TEXTURE_NOISE, TEXTURE_FLAT};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        picture image = picture_of(96, 64, 3, 12, false);
        picture_fill(&image, NULL, kinds[i], i);
        files[i] = file_of(encode(&image, cinema_coding(GPUJ2K_PROFILE_CINEMA_2K, 4000)));
        cr_expect_arr_eq(files[i].items, files[0].items, find_marker(&files[0], MARKER_TLM));
        picture_free(&image);
    }
    cr_expect_eq(files[0].items[find_marker(&files[0], MARKER_QCD) + 4] >> 5, 1, "guard bits");
    for (size_t i = 0; i < COUNT_OF(files); i++)
        list_free(&files[i]);
}

Test(cinema, each_broken_rule_is_named) {
    picture image = smooth_picture(64, 48, 3, 12);
    gpuj2k_coding coding;
    const struct {
        uint32_t *field, value;
        const char *words;
    } breaks[] = {{&coding.flags, GPUJ2K_TLM | GPUJ2K_HT, "HTJ2K"},
                  {&coding.flags, GPUJ2K_TLM | GPUJ2K_SOP, "SOP"},
                  {&coding.flags, GPUJ2K_TLM | GPUJ2K_EPH, "EPH"},
                  {&coding.flags, GPUJ2K_TLM | GPUJ2K_NO_COLOUR_TRANSFORM, "colour transform"},
                  {&coding.flags, 0, "TLM"},
                  {&coding.wavelet, GPUJ2K_WAVELET_53, "9/7"},
                  {&coding.resolutions, 7, "at most 5 wavelet levels"},
                  {&coding.block_width, 64, "32x32"},
                  {&coding.block_style, GPUJ2K_BYPASS, "block style"},
                  {&coding.precinct_count, 0, "precincts"},
                  {&coding.precinct_count, 2, "precincts"},
                  {&coding.order, GPUJ2K_RPCL, "CPRL"},
                  {&coding.layers, 2, "one layer"},
                  {&coding.tile_parts, GPUJ2K_PARTS_NONE, "tile-parts"},
                  {&coding.tile_width, 32, "one tile"},
                  {&coding.x_origin, 2, "origin"},
                  {&coding.x_origin, 2000, "2048x1080"}};
    for (size_t i = 0; i < COUNT_OF(breaks); i++) {
        coding = cinema_coding(GPUJ2K_PROFILE_CINEMA_2K, 0);
        *breaks[i].field = breaks[i].value;
        expect_refused(encode(&image, coding), GPUJ2K_E_ARGUMENT, breaks[i].words);
    }
    picture_free(&image);
}

/* On the CPU alone, for its size. */
Test(cinema, the_caps_hold_unasked_and_transcoding_does_not_break_them) {
    picture image = picture_of(640, 512, 3, 12, false);
    picture_fill(&image, NULL, TEXTURE_NOISE, 1);
    for (uint64_t cap = 0; cap <= 1 << 30; cap += 1 << 30) {
        const gpuj2k_coding coding = cinema_coding(GPUJ2K_PROFILE_CINEMA_2K, cap);
        byte_list file = must_encode(NULL, &image, &coding);
        cr_expect(file.count <= CINEMA_FRAME_BYTES && file.count > CINEMA_FRAME_BYTES * 0.99, "%zu",
                  file.count);
        static const uint8_t text[2000];
        const gpuj2k_comment comment = {sizeof comment, false, text, sizeof text};
        const gpuj2k_metadata longer = {
            .struct_size = sizeof longer, .comments = &comment, .comment_count = 1};
        byte_list refused = {0};
        const gpuj2k_sink sink = list_sink(&refused);
        gpuj2k_image *opened = must_open(&file);
        outcome result = {.report = GPUJ2K_INIT(gpuj2k_report)};
        gpuj2k_transcode(NULL,
                         &(gpuj2k_transcode_job){sizeof(gpuj2k_transcode_job), 0, opened, &sink,
                                                 .metadata = &longer},
                         &result.report);
        result.file = refused;
        expect_refused(result, GPUJ2K_E_UNSUPPORTED, "the cap of the 2K cinema profile is 1302083");
        gpuj2k_close(opened);
        list_free(&file);
    }
    picture_free(&image);
}

Test(cinema, transcoding_keeps_the_profile_or_notes_it_for_the_way_back) {
    picture image = smooth_picture(96, 64, 3, 12);
    for (uint32_t profile = GPUJ2K_PROFILE_CINEMA_2K; profile <= GPUJ2K_PROFILE_CINEMA_4K;
         profile++) {
        byte_list file = file_of(encode(&image, cinema_coding(profile, 4000)));
        byte_list same = file_of(transcode_everywhere(&file, 0, NULL));
        cr_expect(files_equal(&file, &same));
        byte_list ht = file_of(transcode_everywhere(&file, GPUJ2K_HT, NULL));
        cr_expect_eq(rsiz_of(&ht), CAPABILITY_HT);
        byte_list back = file_of(transcode_everywhere(&ht, 0, NULL));
        cr_expect_arr_eq(back.items, file.items, find_marker(&file, MARKER_TLM) + 6);
        picture before = must_decode(NULL, &file, NULL), after = must_decode(NULL, &back, NULL);
        cr_expect(pictures_equal(&before, &after));
        picture_free(&before);
        picture_free(&after);
        list_free(&file);
        list_free(&same);
        list_free(&ht);
        list_free(&back);
    }
    picture_free(&image);
}

Test(cinema, the_callers_lower_caps_hold_on_noise) {
    picture image = picture_of(300, 200, 3, 12, false);
    picture_fill(&image, NULL, TEXTURE_NOISE, 3);
    gpuj2k_coding coding = cinema_coding(GPUJ2K_PROFILE_CINEMA_4K, 60000);
    coding.component_bytes = 20500;
    byte_list file = must_encode(NULL, &image, &coding);
    cr_assert(file.count <= 60000 && file.count > 59400, "%zu", file.count);
    size_t component_bytes[CINEMA_COMPONENTS] = {0};
    for (uint32_t part = 0; part < 6; part++)
        component_bytes[part % CINEMA_COMPONENTS] +=
            find_tile_part(&file, part + 1) - find_tile_part(&file, part);
    cr_assert_eq(find_tile_part(&file, 6) + 2, file.count);
    for (size_t c = 0; c < CINEMA_COMPONENTS; c++)
        cr_assert_leq(component_bytes[c], 20500);
    picture decoded = must_decode(NULL, &file, NULL);
    cr_assert_gt(picture_psnr(&image, &decoded), 15);
    picture_free(&image);
    picture_free(&decoded);
    list_free(&file);
}

Test(cinema, the_coding_that_a_frame_reports_encodes_another) {
    picture image = smooth_picture(96, 64, 3, 12);
    byte_list file = file_of(encode(&image, cinema_coding(GPUJ2K_PROFILE_CINEMA_4K, 0)));
    gpuj2k_image *opened = must_open(&file);
    gpuj2k_coding found = GPUJ2K_INIT(gpuj2k_coding);
    cr_assert_eq(gpuj2k_get_coding(opened, &found), GPUJ2K_OK);
    byte_list again = file_of(encode(&image, found));
    cr_expect(files_equal(&file, &again));
    gpuj2k_close(opened);
    list_free(&file);
    list_free(&again);
    picture_free(&image);
}

Test(cinema, transcoding_drops_a_false_claim) {
    picture image = smooth_picture(96, 64, 3, 12);
    gpuj2k_coding coding = cinema_coding(GPUJ2K_PROFILE_NONE, 4000);
    coding.block_width = 64;
    byte_list file = file_of(encode(&image, coding));
    store_big_endian(file.items + find_marker(&file, MARKER_SIZ) + RSIZ_OFFSET,
                     GPUJ2K_PROFILE_CINEMA_2K, 2);
    outcome transcoded = transcode_everywhere(&file, 0, NULL);
    cr_assert_eq(transcoded.report.status, GPUJ2K_OK, "%s", transcoded.report.message);
    cr_expect_eq(rsiz_of(&transcoded.file), 0);
    /* Nothing else says X'Y'Z'. */
    cr_expect_eq(transcoded.report.warnings, GPUJ2K_W_METADATA_DROPPED);
    picture_free(&image);
    list_free(&file);
    list_free(&transcoded.file);
}

Test(cinema, a_boxed_frame_is_labelled_with_a_profile_of_xyz) {
    picture image = smooth_picture(64, 48, 3, 12);
    gpuj2k_coding coding = cinema_coding(GPUJ2K_PROFILE_CINEMA_2K, 0);
    byte_list bare = file_of(encode(&image, coding));
    coding.flags |= GPUJ2K_BOXED;
    byte_list file = file_of(encode(&image, coding));
    byte_list wrapped = file_of(transcode_everywhere(&bare, GPUJ2K_BOXED, NULL));
    cr_expect(files_equal(&file, &wrapped));
    gpuj2k_image *opened = must_open(&file);
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    gpuj2k_metadata metadata = GPUJ2K_INIT(gpuj2k_metadata);
    cr_assert(!gpuj2k_get_info(opened, &info) && !gpuj2k_get_metadata(opened, &metadata));
    cr_expect(!memcmp(info.brand, "jp2 ", 4) && !info.enumerated_colour_space &&
              metadata.icc_profile);
    gpuj2k_close(opened);
    picture_free(&image);
    list_free(&bare);
    list_free(&file);
    list_free(&wrapped);
}
