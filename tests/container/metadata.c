/* What goes into a file's boxes and comments comes back, through transcoding too. */
#include <criterion/criterion.h>

#include "tests/support/picture.h"

static const char profile[140] = "\0\0\0\x8Cstand-inmntrRGB XYZ             acsp";
static const double per_metre_at_300_dpi = 300 / 0.0254;

static byte_list encode_with_metadata(void) {
    picture image = smooth_picture(20, 10, 3, 8);
    const gpuj2k_box boxes[] = {
        {.struct_size = sizeof boxes[0], .type = "xml ", .data = "<a/>", .size = 4},
        {.struct_size = sizeof boxes[0], .type = "asoc", .data = "\0\0\0\x09lbl x", .size = 9}};
    const gpuj2k_metadata metadata = {.struct_size = sizeof metadata,
                                      .box_count = 2,
                                      .boxes = boxes,
                                      .icc_profile = profile,
                                      .icc_size = sizeof profile,
                                      .capture_x = per_metre_at_300_dpi,
                                      .capture_y = 0.5,
                                      .display_x = 7e9,
                                      .display_y = 2835};
    const gpuj2k_coding coding = {
        .struct_size = sizeof coding, .flags = GPUJ2K_BOXED, .comment = "hello"};
    const gpuj2k_pixels pixels = picture_pixels(&image);
    byte_list file = {0};
    const gpuj2k_sink sink = list_sink(&file);
    const gpuj2k_encode_job job = {sizeof job, 0, &pixels, &coding, &metadata, &sink};
    cr_assert_eq(gpuj2k_encode(NULL, &job, NULL), GPUJ2K_OK);
    picture_free(&image);
    return file;
}

static void expect_metadata(const byte_list *file, const char brand[4]) {
    gpuj2k_image *image = must_open(file);
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    gpuj2k_metadata metadata = GPUJ2K_INIT(gpuj2k_metadata);
    gpuj2k_comment comment = GPUJ2K_INIT(gpuj2k_comment);
    cr_assert(!gpuj2k_get_info(image, &info) && !gpuj2k_get_metadata(image, &metadata) &&
              !gpuj2k_get_comment(image, 0, &comment));
    cr_assert_arr_eq(info.brand, brand, 4);
    cr_assert(info.comment_count == 1 && comment.is_text && comment.size == 5 && !info.warnings);
    cr_assert_eq(metadata.icc_size, sizeof profile);
    cr_assert_arr_eq(metadata.icc_profile, profile, sizeof profile);
    cr_assert_float_eq(metadata.capture_x, per_metre_at_300_dpi, 1e-9);
    cr_assert(metadata.capture_y == 0.5 && metadata.display_x == 7e9 && metadata.display_y == 2835);
    const char types[] = "jP  ftypjp2hihdrcolrres rescresdxml asoclbl jp2c";
    cr_assert_eq(metadata.box_count, sizeof types / 4);
    for (size_t i = 0; i < metadata.box_count; i++)
        cr_assert_arr_eq(metadata.boxes[i].type, types + 4 * i, 4);
    cr_assert(metadata.boxes[10].depth == 1 && metadata.boxes[10].size == 1);
    gpuj2k_close(image);
}

Test(metadata, survives_encoding_and_transcoding) {
    byte_list file = encode_with_metadata();
    expect_metadata(&file, "jp2 ");
    uint32_t warnings;
    byte_list ht = must_transcode(NULL, &file, GPUJ2K_HT | GPUJ2K_BOXED, &warnings);
    expect_metadata(&ht, "jph ");
    byte_list back = must_transcode(NULL, &ht, GPUJ2K_BOXED, &warnings);
    cr_assert(files_equal(&file, &back) && !warnings);
    byte_list bare = must_transcode(NULL, &ht, 0, &warnings);
    cr_assert_eq(warnings, GPUJ2K_W_METADATA_DROPPED);
    list_free(&file);
    list_free(&ht);
    list_free(&back);
    list_free(&bare);
}

Test(metadata, the_coding_is_reported_as_it_was_given) {
    picture original = smooth_picture(50, 40, 3, 8);
    const gpuj2k_coding given = {.struct_size = sizeof given,
                                 .flags = GPUJ2K_SOP | GPUJ2K_PLT | GPUJ2K_TLM,
                                 .wavelet = GPUJ2K_WAVELET_97,
                                 .resolutions = 2,
                                 .guard_bits = 3,
                                 .block_width = 16,
                                 .block_height = 8,
                                 .block_style = GPUJ2K_RESET,
                                 .x_origin = 5,
                                 .y_origin = 4,
                                 .tile_width = 30,
                                 .tile_height = 31,
                                 .tile_x_origin = 2,
                                 .tile_y_origin = 1,
                                 .order = GPUJ2K_PCRL,
                                 .layers = 3,
                                 .precinct_count = 2,
                                 .precinct_widths = {64, 32},
                                 .precinct_heights = {16, 128}};
    byte_list file = must_encode(NULL, &original, &given);
    gpuj2k_image *image = must_open(&file);
    gpuj2k_coding found = GPUJ2K_INIT(gpuj2k_coding);
    cr_assert_eq(gpuj2k_get_coding(image, &found), GPUJ2K_OK);
    cr_assert_arr_eq(&found, &given, offsetof(gpuj2k_coding, target_bytes));
    gpuj2k_close(image);
    picture_free(&original);
    list_free(&file);
}
