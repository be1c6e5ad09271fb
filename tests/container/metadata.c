/* What goes into a file's boxes and comments comes back, through transcoding too. */
#include <criterion/criterion.h>

#include "tests/support/edits.h"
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

static gpuj2k_coding coding_of(const byte_list *file) {
    gpuj2k_image *image = must_open(file);
    gpuj2k_coding found = GPUJ2K_INIT(gpuj2k_coding);
    cr_assert_eq(gpuj2k_get_coding(image, &found), GPUJ2K_OK);
    gpuj2k_close(image);
    return found;
}

Test(metadata, the_reported_coding_gives_the_same_file_again) {
    picture original = smooth_picture(50, 40, 3, 8);
    for (uint32_t i = 0; i < 5 * 4 * 2; i++) {
        const gpuj2k_coding given = {.struct_size = sizeof given,
                                     .flags = i % 3 * GPUJ2K_PLT,
                                     .resolutions = 3,
                                     .tile_width = 33,
                                     .order = i % 5,
                                     .tile_parts = i / 5 % 4,
                                     .layers = i < 20 ? 1 : 3};
        byte_list file = must_encode(NULL, &original, &given);
        const gpuj2k_coding found = coding_of(&file);
        byte_list again = must_encode(NULL, &original, &found);
        cr_assert(files_equal(&file, &again), "case %u reports %u", i, found.tile_parts);
        list_free(&file);
        list_free(&again);
    }
    picture_free(&original);
}

static byte_list plain_boxed_file(uint32_t components, const char brand[4]) {
    picture original = smooth_picture(9, 7, components, 8);
    const gpuj2k_coding coding = {.struct_size = sizeof coding, .flags = GPUJ2K_BOXED};
    byte_list file = must_encode(NULL, &original, &coding);
    memcpy(file.items + find_box(&file, "ftyp") + 8, brand, 4);
    uint8_t *definitions = memmem(file.items, file.count, "cdef", 4);
    if (definitions)
        definitions[0] = 'x'; /* a box that means nothing */
    picture_free(&original);
    return file;
}

#define CONTENTS(text) text, sizeof(text) - 1

Test(metadata, the_best_colour_specification_that_is_understood_decides) {
    static const struct { /* each follows one that says sRGB, with this approximation */
        char brand[5], approximation;
        char colr[3 + 128];
        size_t size;
        uint32_t space, enumerated, parameter_bytes, profile_bytes;
    } cases[] = {{"jpx ", 3, CONTENTS("\1\1\1\0\0\0\x0C"), GPUJ2K_COLOUR_CMYK, 12, 0, 0},
                 {"jpx ", 3, CONTENTS("\1\0\1\0\0\0\26"), GPUJ2K_COLOUR_REC709, 22, 0, 0},
                 {"jpx ", 3, CONTENTS("\1\xFF\1\0\0\0\x0C"), GPUJ2K_COLOUR_SRGB, 16, 0, 0},
                 {"jp2 ", 0, CONTENTS("\1\1\1\0\0\0\x0C"), GPUJ2K_COLOUR_SRGB, 16, 0, 0},
                 {"jpx ", 2, CONTENTS("\1\1\1\0\0\0\x15"), GPUJ2K_COLOUR_SRGB, 16, 0, 0},
                 {"jpx ", 4, CONTENTS("\1\1\1\0\0\0\x15"), GPUJ2K_COLOUR_OTHER, 21, 0, 0},
                 {"jpx ", 4, CONTENTS("\4\1\1a vendor's own one"), GPUJ2K_COLOUR_SRGB, 16, 0, 0},
                 {"jpx ", 1, CONTENTS("\1\1\1\0\0\0\x0Erange"), GPUJ2K_COLOUR_OTHER, 14, 5, 0},
                 {"jpx ", 1, "\3\1\1a stand-in      CMYK", 131, GPUJ2K_COLOUR_ICC, 0, 0, 128},
                 {"jp2 ", 0, "\3\0\0a stand-in      CMYK", 131, GPUJ2K_COLOUR_SRGB, 16, 0, 0},
                 {"jp2 ", 0, "\2\0\0a stand-in      RGB ", 131, GPUJ2K_COLOUR_SRGB, 16, 0, 128},
                 {"jph ", 0, CONTENTS("\5\1\0\0\1\0\1\0\1\0"), GPUJ2K_COLOUR_REC709, 22, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        byte_list file = plain_boxed_file(4, cases[i].brand);
        file.items[find_box(&file, "colr") + 10] = (uint8_t)cases[i].approximation;
        add_header_box(&file, "colr", cases[i].colr, cases[i].size);
        gpuj2k_image *image = must_open(&file);
        gpuj2k_metadata found = GPUJ2K_INIT(gpuj2k_metadata);
        gpuj2k_pixels shape = GPUJ2K_INIT(gpuj2k_pixels);
        cr_assert(!gpuj2k_get_metadata(image, &found) &&
                  !gpuj2k_get_shape(image, NULL, &shape, NULL));
        cr_expect(shape.colour_space == cases[i].space &&
                      found.enumerated_colour_space == cases[i].enumerated &&
                      found.colour_parameter_bytes == cases[i].parameter_bytes &&
                      found.icc_size == cases[i].profile_bytes,
                  "case %zu", i);
        if (found.colour_parameter_bytes)
            cr_assert_arr_eq(found.colour_parameters, "range", 5);
        gpuj2k_close(image);
        list_free(&file);
    }
}

static const char two_columns[] = "\0\3\2\7\x83"
                                  "\1\x0F"
                                  "\2\7"
                                  "\3\x08";

Test(metadata, a_palette_comes_in_the_order_of_its_channels_beside_an_alpha) {
    byte_list file = plain_boxed_file(2, "jp2 ");
    add_header_box(&file, "pclr", CONTENTS(two_columns));
    add_header_box(&file, "cmap",
                   CONTENTS("\0\1\0\0"
                            "\0\0\1\1"
                            "\0\0\1\0"));
    add_header_box(&file, "cdef",
                   CONTENTS("\0\1"
                            "\0\0\0\1\0\0"));
    gpuj2k_image *image = must_open(&file);
    gpuj2k_metadata found = GPUJ2K_INIT(gpuj2k_metadata);
    cr_assert(!gpuj2k_get_metadata(image, &found) && found.palette);
    const gpuj2k_palette *palette = found.palette;
    cr_assert(palette->entries == 3 && palette->columns == 2);
    cr_assert(palette->channels[0].bits == 4 &&
              palette->channels[0].flags == GPUJ2K_CHANNEL_SIGNED &&
              palette->channels[1].bits == 8 && !palette->channels[1].flags);
    const int32_t values[] = {-1, 7, -8, 1, 2, 3};
    cr_assert_arr_eq(palette->values, values, sizeof values);
    const gpuj2k_view raw = {.struct_size = sizeof raw, .flags = GPUJ2K_RAW_COMPONENTS};
    picture planes = picture_for_view(image, &raw);
    cr_assert(planes.count == 2 && !planes.colour_space && !planes.planes[0].alpha &&
              planes.planes[1].alpha == GPUJ2K_ALPHA_STRAIGHT);
    picture_free(&planes);
    gpuj2k_close(image);
    list_free(&file);
}

Test(metadata, a_palette_that_is_mapped_otherwise_is_not_described) {
    static const char *const mappings[] = {"\0\0\1\0\0\1\1\1", "\0\0\0\0\0\0\1\0",
                                           "\0\0\1\0\0\0\1\1", "\0\1\0\0\0\0\1\0"};
    for (size_t i = 0; i < COUNT_OF(mappings); i++) {
        byte_list file = plain_boxed_file(2, "jp2 ");
        add_header_box(&file, "pclr", CONTENTS(two_columns));
        add_header_box(&file, "cmap", mappings[i], 8);
        gpuj2k_image *image = must_open(&file);
        gpuj2k_metadata found = GPUJ2K_INIT(gpuj2k_metadata);
        cr_expect(!gpuj2k_get_metadata(image, &found) && !found.palette, "mapping %zu", i);
        gpuj2k_close(image);
        list_free(&file);
    }
}

Test(metadata, the_boxes_of_a_second_file_do_not_describe_the_first) {
    byte_list file = plain_boxed_file(1, "jp2 "), second = plain_boxed_file(1, "jp2 ");
    picture alone = must_decode(NULL, &file, NULL);
    add_header_box(&second, "pclr", CONTENTS(two_columns));
    replace_bytes(&file, file.count, 0, second.items, second.count);
    picture first = must_decode(NULL, &file, NULL);
    cr_assert(pictures_equal(&alone, &first));
    picture_free(&alone);
    picture_free(&first);
    list_free(&file);
    list_free(&second);
}
