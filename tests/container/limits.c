/* The limits on boxes and comments, from both sides. */
#include <criterion/criterion.h>

#include "tests/support/edits.h"
#include "tests/support/picture.h"

static byte_list small_file(gpuj2k_coding coding) {
    coding.struct_size = sizeof coding;
    picture image = smooth_picture(20, 10, 1, 8);
    const byte_list file = must_encode(NULL, &image, &coding);
    picture_free(&image);
    return file;
}

static gpuj2k_report try_open(const byte_list *file, uint64_t metadata_bytes) {
    const gpuj2k_config config = {
        .struct_size = sizeof config, .backend = GPUJ2K_CPU, .max_metadata_bytes = metadata_bytes};
    const gpuj2k_source source = {
        .struct_size = sizeof source, .data = file->items, .size = file->count};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_codec *codec;
    gpuj2k_image *image;
    cr_assert_eq(gpuj2k_codec_create(&config, &codec, NULL), GPUJ2K_OK);
    if (gpuj2k_open(codec, &source, &image, &report) == GPUJ2K_OK)
        gpuj2k_close(image);
    gpuj2k_codec_destroy(codec);
    return report;
}

static byte_list file_with_nested_boxes(uint32_t depth) {
    byte_list file = small_file((gpuj2k_coding){.flags = GPUJ2K_BOXED});
    const size_t at = find_box(&file, "jp2c");
    replace_bytes(&file, at, 0, "\0\0\0\x09lbl x", 9);
    for (uint32_t level = 0; level < depth; level++) {
        replace_bytes(&file, at, 0, "\0\0\0\0asoc", 8);
        add_to_length(&file, at, 9 + 8 * ((int64_t)level + 1));
    }
    return file;
}

Test(limits, boxes_nest_32_deep_and_no_deeper) {
    uint32_t warnings;
    byte_list deepest = file_with_nested_boxes(32), too_deep = file_with_nested_boxes(33);
    byte_list ht = must_transcode(NULL, &deepest, GPUJ2K_HT | GPUJ2K_BOXED, &warnings);
    byte_list back = must_transcode(NULL, &ht, GPUJ2K_BOXED, &warnings);
    cr_assert(files_equal(&deepest, &back) && !warnings);
    const gpuj2k_report report = try_open(&too_deep, 0);
    cr_assert_eq(report.status, GPUJ2K_E_UNSUPPORTED);
    cr_assert_not_null(strstr(report.message, "more than 32 deep"), "%s", report.message);
    list_free(&deepest);
    list_free(&too_deep);
    list_free(&ht);
    list_free(&back);
}

Test(limits, comments_count_as_metadata) {
    char comment[5001] = {0};
    memset(comment, 'a', sizeof comment - 1);
    byte_list file = small_file((gpuj2k_coding){.comment = comment});
    const gpuj2k_report report = try_open(&file, 4999);
    cr_assert(report.status == GPUJ2K_E_LIMIT && report.limit == GPUJ2K_LIMIT_METADATA_BYTES);
    cr_assert_eq(try_open(&file, 6000).status, GPUJ2K_OK);
    list_free(&file);
}
