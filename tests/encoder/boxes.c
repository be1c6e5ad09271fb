/* What the boxes say of colours and channels, and that the brand is one that can say it. */
#include <criterion/criterion.h>

#include "container/bytes.h"
#include "tests/encoder/every_backend.h"

/* Asserts that the file's nth box of a type has these contents, or is absent if they are NULL. */
static void expect_contents(const byte_list *file, const char type[4], uint32_t nth,
                            const void *contents, size_t size) {
    gpuj2k_image *image = must_open(file);
    gpuj2k_metadata metadata = GPUJ2K_INIT(gpuj2k_metadata);
    cr_assert_eq(gpuj2k_get_metadata(image, &metadata), GPUJ2K_OK);
    const gpuj2k_box *found = NULL;
    for (uint32_t i = 0, seen = 0; i < metadata.box_count; i++)
        if (!memcmp(metadata.boxes[i].type, type, 4) && seen++ == nth)
            found = &metadata.boxes[i];
    cr_expect(contents ? found && found->size == size && !memcmp(found->data, contents, size)
                       : !found,
              "box %u of type %.4s", nth, type);
    gpuj2k_close(image);
}

#define EXPECT_BOX(file, type, nth, text) expect_contents(file, type, nth, text, sizeof(text) - 1)
#define EXPECT_NO_BOX(file, type, nth) expect_contents(file, type, nth, NULL, 0)
#define JP2 "jp2 \0\0\0\0jp2 "
#define JPH "jph \0\0\0\0jph "
#define JPX "jpx \0\0\0\0jpx "

/* A letter for each 8-bit component: 'a' for alpha, 'p' for premultiplied alpha, or any other. */
static outcome encode_channels(const char *roles, gpuj2k_colour_space space, uint32_t flags,
                               gpuj2k_metadata metadata) {
    picture image = smooth_picture(12, 9, (uint32_t)strlen(roles), 8);
    image.colour_space = space;
    for (uint32_t c = 0; c < image.count; c++)
        image.planes[c].alpha = roles[c] == 'a'   ? GPUJ2K_ALPHA_STRAIGHT
                                : roles[c] == 'p' ? GPUJ2K_ALPHA_PREMULTIPLIED
                                                  : 0;
    const gpuj2k_pixels pixels = picture_pixels(&image);
    const outcome result = encode_everywhere(&pixels, (gpuj2k_coding){.flags = flags}, metadata);
    picture_free(&image);
    return result;
}

/* Also checks that transcoding, either way, gives the file that encoding does. */
static byte_list boxed(const char *roles, gpuj2k_colour_space space, uint32_t flags,
                       gpuj2k_metadata metadata) {
    flags |= GPUJ2K_BOXED;
    const byte_list file = file_of(encode_channels(roles, space, flags, metadata));
    byte_list other = file_of(encode_channels(roles, space, flags ^ GPUJ2K_HT, metadata));
    byte_list transcoded = file_of(transcode_everywhere(&other, flags, NULL));
    cr_expect(files_equal(&file, &transcoded), "%s in colour space %d", roles, space);
    list_free(&other);
    list_free(&transcoded);
    return file;
}

static const gpuj2k_metadata none = {0};

Test(boxes, bands_beyond_the_colours_are_declared_as_no_colour_and_no_alpha) {
    byte_list plain = boxed("RGB", GPUJ2K_COLOUR_SRGB, 0, none);
    EXPECT_NO_BOX(&plain, "cdef", 0);
    byte_list infrared = boxed("RGBN", GPUJ2K_COLOUR_SRGB, 0, none);
    EXPECT_BOX(&infrared, "cdef", 0,
               "\0\4"
               "\0\0\0\0\0\1"
               "\0\1\0\0\0\2"
               "\0\2\0\0\0\3"
               "\0\3\xFF\xFF\xFF\xFF");
    byte_list bands = boxed("123", GPUJ2K_COLOUR_GREY, 0, none);
    EXPECT_BOX(&bands, "colr", 0, "\1\0\0\0\0\0\x11");
    EXPECT_BOX(&bands, "cdef", 0,
               "\0\3"
               "\0\0\0\0\0\1"
               "\0\1\xFF\xFF\xFF\xFF"
               "\0\2\xFF\xFF\xFF\xFF");
    list_free(&plain);
    list_free(&infrared);
    list_free(&bands);
}

Test(boxes, alpha_may_come_first_and_only_one_is_the_opacity) {
    byte_list first = boxed("pY", 0, 0, none);
    EXPECT_BOX(&first, "cdef", 0,
               "\0\2"
               "\0\0\0\2\0\0"
               "\0\1\0\0\0\1");
    expect_refused(transcode_everywhere(&first, 0, NULL), GPUJ2K_E_ARGUMENT, "order of channels");
    outcome two = encode_channels("Yaa", 0, GPUJ2K_BOXED, none);
    cr_expect_eq(two.report.warnings, GPUJ2K_W_METADATA_DROPPED);
    EXPECT_BOX(&two.file, "cdef", 0,
               "\0\3"
               "\0\0\0\0\0\1"
               "\0\1\0\1\0\0"
               "\0\2\xFF\xFF\xFF\xFF");
    list_free(&first);
    list_free(&two.file);
}

static uint8_t *contents_of(const byte_list *file, const char type[4]) {
    for (size_t at = 0; at + 4 <= file->count; at++)
        if (!memcmp(file->items + at, type, 4))
            return file->items + at + 4;
    abort();
}

Test(boxes, definitions_are_made_to_suit_the_new_brand) {
    byte_list file = boxed("YaN", GPUJ2K_COLOUR_GREY, 0, none);
    uint8_t *second = contents_of(&file, "cdef") + 8, *third = second + 6;
    store_big_endian(second + 4, 1, 2); /* the opacity of one colour */
    byte_list ht = file_of(transcode_everywhere(&file, GPUJ2K_BOXED | GPUJ2K_HT, NULL));
    EXPECT_BOX(&ht, "cdef", 0,
               "\0\3"
               "\0\0\0\0\0\1"
               "\0\1\0\1\0\0"
               "\0\2\xFF\xFF\xFF\xFF");
    store_big_endian(third + 2, 1, 2);
    expect_refused(transcode_everywhere(&file, GPUJ2K_BOXED | GPUJ2K_HT, NULL),
                   GPUJ2K_E_UNSUPPORTED, "one opacity");

    store_big_endian(contents_of(&ht, "cdef") + 16, 3, 2); /* defined by an application */
    memcpy(contents_of(&ht, "colr") - 4, (char[]){'f', 'r', 'e', 'e'}, 4);
    outcome back = transcode_everywhere(&ht, GPUJ2K_BOXED, NULL);
    EXPECT_BOX(&back.file, "cdef", 0,
               "\0\3"
               "\0\0\0\0\0\1"
               "\0\1\0\1\0\0"
               "\0\2\xFF\xFF\xFF\xFF");
    EXPECT_BOX(&back.file, "colr", 0, "\1\0\0\0\0\0\x11");
    EXPECT_BOX(&back.file, "ihdr", 0, "\0\0\0\x09\0\0\0\x0C\0\3\7\7\1\0");
    list_free(&file);
    list_free(&ht);
    list_free(&back.file);
}

Test(boxes, spaces_that_jp2_lacks_make_a_jpx_file) {
    byte_list cmyk = boxed("CMYKa", GPUJ2K_COLOUR_CMYK, 0, none);
    EXPECT_BOX(&cmyk, "ftyp", 0, JPX);
    EXPECT_BOX(&cmyk, "rreq", 0,
               "\1\x80\x40\0\3"
               "\0\5\xC0"
               "\0\x09\xC0"
               "\0\x37\xC0"
               "\0\0");
    EXPECT_BOX(&cmyk, "colr", 0, "\1\0\1\0\0\0\x0C");
    byte_list video = boxed("YCC", GPUJ2K_COLOUR_REC709, GPUJ2K_HT, none);
    EXPECT_BOX(&video, "ftyp", 0, JPX);
    EXPECT_BOX(&video, "rreq", 0,
               "\1\x80\x40\0\1"
               "\0\x49\xC0"
               "\0\0");
    EXPECT_BOX(&video, "colr", 0, "\1\0\1\0\0\0\x16");

    gpuj2k_metadata other = {.enumerated_colour_space = 14,
                             .colour_parameters = "seven fields of four bytes..",
                             .colour_parameter_bytes = 28};
    byte_list lab = boxed("LAB", GPUJ2K_COLOUR_OTHER, 0, other);
    EXPECT_BOX(&lab, "rreq", 0,
               "\1\x80\x40\0\2"
               "\0\5\xC0"
               "\0\x39\xC0"
               "\0\0");
    EXPECT_BOX(&lab, "colr", 0,
               "\1\0\1\0\0\0\x0E"
               "seven fields of four bytes..");
    other.colour_parameter_bytes = 27;
    expect_refused(encode_channels("LAB", GPUJ2K_COLOUR_OTHER, GPUJ2K_BOXED, other),
                   GPUJ2K_E_ARGUMENT, "28 bytes");
    expect_refused(encode_channels("CMYa", GPUJ2K_COLOUR_CMYK, GPUJ2K_BOXED, none),
                   GPUJ2K_E_ARGUMENT, "4 colours");
    list_free(&cmyk);
    list_free(&video);
    list_free(&lab);
}

/* `kind` is the class, the space and the connection space. Each tag holds its own name. */
static byte_list profile_with(const char kind[12], const char *tags) {
    const size_t count = strlen(tags) / 4, start = 132 + 12 * count;
    field_writer out = {0};
    put_bytes(&out, (uint8_t[128]){0}, 128);
    put_u32(&out, count);
    for (size_t i = 0; i < count; i++) {
        put_bytes(&out, tags + 4 * i, 4);
        put_u32(&out, start + 4 * i);
        put_u32(&out, 4);
    }
    put_bytes(&out, tags, 4 * count);
    patch_field(&out, 0, out.bytes.count, 4);
    cr_assert(!out.failed);
    memcpy(out.bytes.items + 12, kind, 12);
    memcpy(out.bytes.items + 36, (char[]){'a', 'c', 's', 'p'}, 4);
    return out.bytes;
}

static void expect_profile(const byte_list *file, uint32_t nth, const char fields[3],
                           const char kind[12], const char *tags) {
    byte_list profile = profile_with(kind, tags), contents = {0};
    cr_assert(list_append(&contents, fields, 3) &&
              list_append(&contents, profile.items, profile.count));
    expect_contents(file, "colr", nth, contents.items, contents.count);
    list_free(&profile);
    list_free(&contents);
}

static byte_list boxed_with_profile(const char *roles, uint32_t flags, const char kind[12],
                                    const char *tags) {
    byte_list profile = profile_with(kind, tags);
    const byte_list file =
        boxed(roles, GPUJ2K_COLOUR_ICC, flags,
              (gpuj2k_metadata){.icc_profile = profile.items, .icc_size = profile.count});
    list_free(&profile);
    return file;
}

#define MATRIX "rXYZgXYZbXYZrTRCgTRCbTRC"

Test(boxes, only_a_restricted_profile_goes_into_jp2) {
    byte_list files[] = {boxed_with_profile("RGB", 0, "mntrRGB XYZ ", MATRIX),
                         boxed_with_profile("RGB", 0, "scnrRGB Lab ", "A2B0"),
                         boxed_with_profile("CMYK", 0, "prtrCMYKLab ", "A2B0"),
                         boxed_with_profile("CMYK", GPUJ2K_HT, "prtrCMYKLab ", "A2B0")};
    EXPECT_BOX(&files[0], "ftyp", 0, JP2);
    expect_profile(&files[0], 0, "\2\0\0", "mntrRGB XYZ ", MATRIX);
    EXPECT_BOX(&files[1], "ftyp", 0, JPX);
    EXPECT_BOX(&files[1], "rreq", 0,
               "\1\x80\x40\0\2"
               "\0\5\xC0"
               "\0\x2C\xC0"
               "\0\0");
    expect_profile(&files[1], 0, "\3\0\1", "scnrRGB Lab ", "A2B0");
    EXPECT_NO_BOX(&files[1], "colr", 1);
    EXPECT_BOX(&files[2], "ftyp", 0, JPX);
    EXPECT_BOX(&files[2], "colr", 1, "\1\0\4\0\0\0\x0C");
    EXPECT_NO_BOX(&files[2], "cdef", 0);
    EXPECT_BOX(&files[3], "ftyp", 0, JPH);
    expect_profile(&files[3], 0, "\3\0\0", "prtrCMYKLab ", "A2B0");
    EXPECT_NO_BOX(&files[3], "colr", 1);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        list_free(&files[i]);
}

Test(boxes, jp2_readers_get_the_curves_of_a_profile_that_has_more) {
    byte_list tables = boxed_with_profile("RGB", 0, "mntrRGB XYZ ", "descA2B0" MATRIX);
    EXPECT_BOX(&tables, "ftyp", 0, JPX "jp2 ");
    EXPECT_BOX(&tables, "rreq", 0,
               "\1\x80\x60\0\2"
               "\0\5\xE0"
               "\0\x2C\xC0"
               "\0\0");
    expect_profile(&tables, 0, "\3\1\1", "mntrRGB XYZ ", "descA2B0" MATRIX);
    expect_profile(&tables, 1, "\2\0\3", "mntrRGB XYZ ", "desc" MATRIX);
    byte_list print = boxed_with_profile("K", 0, "prtrGRAYXYZ ", "kTRC");
    expect_profile(&print, 1, "\2\0\3", "scnrGRAYXYZ ", "kTRC");
    list_free(&tables);
    list_free(&print);
}

Test(boxes, the_best_colour_of_a_jpx_file_comes_first_where_there_are_no_ranks) {
    byte_list file = boxed_with_profile("RGB", 0, "mntrRGB XYZ ", "A2B0" MATRIX);
    contents_of(&file, "colr")[1] = (uint8_t)-1; /* the precedence of the profile with tables */
    byte_list ht = file_of(transcode_everywhere(&file, GPUJ2K_BOXED | GPUJ2K_HT, NULL));
    expect_profile(&ht, 0, "\2\0\0", "mntrRGB XYZ ", MATRIX);
    expect_profile(&ht, 1, "\3\0\0", "mntrRGB XYZ ", "A2B0" MATRIX);
    list_free(&file);
    list_free(&ht);
}

static const gpuj2k_channel columns[] = {{sizeof columns[0], 8, 0, 0},
                                         {sizeof columns[0], 12, 0, GPUJ2K_CHANNEL_SIGNED},
                                         {sizeof columns[0], 3, 0, 0},
                                         {sizeof columns[0], 8, GPUJ2K_ALPHA_STRAIGHT, 0}};
static const int32_t entries[4][3] = {{0, 255, 7}, {-2048, 2047, -1}, {7, 0, 3}, {0, 128, 255}};

static outcome encode_indexed(picture *image, uint32_t column_count, const int32_t *values,
                              gpuj2k_coding coding) {
    const gpuj2k_palette palette = {sizeof palette, 3, column_count, 0, columns, values};
    for (size_t i = 0; i < (size_t)image->width * image->height; i++)
        ((uint32_t *)image->planes[0].data)[i] %= 3;
    const gpuj2k_pixels pixels = picture_pixels(image);
    return encode_everywhere(&pixels, coding, (gpuj2k_metadata){.palette = &palette});
}

static void expect_table_applied(const picture *image, const byte_list *file,
                                 uint32_t column_count) {
    picture decoded = must_decode(NULL, file, NULL);
    cr_assert(decoded.count == 4 && decoded.planes[3].alpha == GPUJ2K_ALPHA_STRAIGHT);
    uint32_t wrong = 0;
    for (uint32_t c = 0; c < column_count; c++)
        for (uint32_t y = 0; y < image->height; y++)
            for (uint32_t x = 0; x < image->width; x++)
                wrong +=
                    picture_sample(&decoded, c, x, y) != entries[c][picture_sample(image, 0, x, y)];
    cr_expect_eq(wrong, 0);
    picture_free(&decoded);
}

Test(boxes, a_palette_holds_in_lossy_files_with_its_alpha_in_a_column_or_a_component) {
    for (uint32_t count = 1; count <= 2; count++)
        for (uint32_t flags = GPUJ2K_BOXED; flags <= (GPUJ2K_BOXED | GPUJ2K_HT); flags++) {
            picture image = smooth_picture(40, 30, count, 8);
            image.planes[1].alpha = GPUJ2K_ALPHA_STRAIGHT;
            const gpuj2k_coding coding = {.flags = flags, .target_bytes = 1100};
            byte_list file = file_of(encode_indexed(&image, 5 - count, entries[0], coding));
            expect_table_applied(&image, &file, 5 - count);
            if (count == 2)
                EXPECT_BOX(&file, "cmap", 0,
                           "\0\0\1\0"
                           "\0\0\1\1"
                           "\0\0\1\2"
                           "\0\1\0\0");
            byte_list swapped = file_of(
                transcode_everywhere(&file, flags ^ GPUJ2K_HT, &GPUJ2K_INIT(gpuj2k_metadata)));
            expect_table_applied(&image, &swapped, 5 - count);
            expect_refused(transcode_everywhere(&file, 0, &GPUJ2K_INIT(gpuj2k_metadata)),
                           GPUJ2K_E_ARGUMENT, "palette");
            picture_free(&image);
            list_free(&file);
            list_free(&swapped);
        }
}

Test(boxes, a_palette_that_cannot_be_written_is_refused) {
    picture image = smooth_picture(8, 8, 1, 8);
    const gpuj2k_coding coding = {.flags = GPUJ2K_BOXED};
    const gpuj2k_status wrong = GPUJ2K_E_ARGUMENT;
    expect_refused(encode_indexed(&image, 3, entries[0], (gpuj2k_coding){0}), wrong,
                   "bare codestream");
    expect_refused(encode_indexed(&image, 0, entries[0], coding), wrong, "1 to 255 columns");
    expect_refused(encode_indexed(&image, 1, entries[1], coding), wrong, "entry 0 of the palette");
    image.planes[0].sample_type = GPUJ2K_S32;
    expect_refused(encode_indexed(&image, 3, entries[0], coding), wrong, "signed");
    picture_free(&image);
}

static void expect_comments(const byte_list *file, const gpuj2k_comment *expected, uint32_t count) {
    gpuj2k_image *image = must_open(file);
    gpuj2k_comment found = GPUJ2K_INIT(gpuj2k_comment);
    for (uint32_t i = 0; i < count; i++)
        cr_expect(!gpuj2k_get_comment(image, i, &found) && found.is_text == expected[i].is_text &&
                  found.size == expected[i].size &&
                  !memcmp(found.data, expected[i].data, found.size));
    cr_expect_neq(gpuj2k_get_comment(image, count, &found), GPUJ2K_OK);
    gpuj2k_close(image);
}

static const gpuj2k_comment comments[] = {{sizeof comments[0], true, "first", 5},
                                          {sizeof comments[0], false, "\0\xFF", 2},
                                          {sizeof comments[0], true, "", 0},
                                          {sizeof comments[0], true, "", 65532}};

Test(boxes, comments_need_none) {
    picture image = smooth_picture(8, 8, 1, 8);
    const gpuj2k_pixels pixels = picture_pixels(&image);
    gpuj2k_metadata metadata = {.comments = comments + 1, .comment_count = 2};
    byte_list file =
        file_of(encode_everywhere(&pixels, (gpuj2k_coding){.comment = "first"}, metadata));
    expect_comments(&file, comments, 2);
    metadata.comment_count = 3;
    expect_refused(encode_everywhere(&pixels, (gpuj2k_coding){0}, metadata), GPUJ2K_E_ARGUMENT,
                   "at most 65531 bytes");
    picture_free(&image);
    list_free(&file);
}

Test(boxes, transcoding_replaces_the_metadata_and_keeps_the_meaning) {
    const gpuj2k_box further[] = {
        {.struct_size = sizeof further[0], .type = "xml ", .data = "<a/>", .size = 4},
        {.struct_size = sizeof further[0], .type = "jp2i", .data = "<b/>", .size = 4}};
    const gpuj2k_metadata old = {.box_count = 1,
                                 .boxes = further,
                                 .capture_x = 1,
                                 .capture_y = 2,
                                 .comments = comments,
                                 .comment_count = 2};
    const gpuj2k_metadata new = {.struct_size = sizeof new,
                                 .box_count = 1,
                                 .boxes = further + 1,
                                 .display_x = 3,
                                 .display_y = 4,
                                 .comments = comments + 1,
                                 .comment_count = 1};
    const gpuj2k_colour_space spaces[] = {GPUJ2K_COLOUR_CMYK, GPUJ2K_COLOUR_SYCC,
                                          GPUJ2K_COLOUR_UNKNOWN};
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        const char *roles = spaces[i] ? "1234a" : "RGB";
        byte_list source = spaces[i] ? boxed(roles, spaces[i], 0, old)
                                     : file_of(encode_channels(roles, 0, 0, none));
        byte_list expected = boxed(roles, spaces[i], 0, new);
        byte_list replaced = file_of(transcode_everywhere(&source, GPUJ2K_BOXED, &new));
        cr_expect(files_equal(&replaced, &expected));
        cr_expect_eq(contents_of(&replaced, "ihdr")[13], 1, "the flag for intellectual property");
        byte_list bare = file_of(transcode_everywhere(&source, GPUJ2K_HT, &new));
        expect_comments(&bare, comments + 1, 1);
        list_free(&source);
        list_free(&expected);
        list_free(&replaced);
        list_free(&bare);
    }
}
