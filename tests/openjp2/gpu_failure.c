/* With the emulated GPU: a long job moves to it by itself, and goes on when it fails. */
#include <criterion/criterion.h>
#include <string.h>

#include "tests/openjp2/client.h"
#include "tests/simt/controls.h"
#include "tests/support/picture.h"

enum { SIDE = 16, COMMENTS = 100, COMMENT_BYTES = 60000, MOST_CALLS = 5000 };

static void note_back_end(const char *message, void *is_on_gpu) {
    *(bool *)is_on_gpu = strstr(message, "on the GPU") != NULL;
}

/* The scheduler judges a job by its bytes, so comments make a tiny image seem a long one. */
static byte_list encode_padded(const picture *image) {
    static const uint8_t filling[COMMENT_BYTES];
    gpuj2k_comment comments[COMMENTS];
    for (size_t i = 0; i < COMMENTS; i++)
        comments[i] = (gpuj2k_comment){sizeof *comments, false, filling, sizeof filling};
    byte_list file = {0};
    const gpuj2k_metadata metadata = {sizeof metadata, .comments = comments,
                                      .comment_count = COMMENTS};
    const gpuj2k_pixels pixels = picture_pixels(image);
    const gpuj2k_sink sink = list_sink(&file);
    const gpuj2k_encode_job job = {sizeof job, .from = &pixels, .metadata = &metadata, .to = &sink};
    cr_assert_eq(gpuj2k_encode(NULL, &job, NULL), GPUJ2K_OK);
    return file;
}

static bool decodes_on_gpu(const byte_list *bytes, const picture *expected) {
    bool is_on_gpu = false;
    memory_file file = {.data = bytes->items, .size = bytes->count};
    opj_stream_t *stream = memory_stream(&file, STREAM_ONCE, true);
    opj_codec_t *codec = opj_create_decompress(OPJ_CODEC_J2K);
    opj_image_t *image = NULL;
    opj_set_info_handler(codec, note_back_end, &is_on_gpu);
    opj_codec_set_threads(codec, 1);
    cr_assert(opj_read_header(stream, codec, &image) && opj_decode(codec, stream, image));
    cr_assert_arr_eq(image->comps->data, expected->planes->data, sizeof(int32_t) * SIDE * SIDE);
    opj_image_destroy(image);
    opj_destroy_codec(codec);
    opj_stream_destroy(stream);
    return is_on_gpu;
}

static bool always(void) { return true; }

Test(stand_in, moves_to_the_gpu_and_back_when_that_fails) {
    picture image = smooth_picture(SIDE, SIDE, 1, 8);
    byte_list file = encode_padded(&image);
    cr_assert_not(simt_device_has_started(0));
    uint32_t calls = 0;
    while (!decodes_on_gpu(&file, &image))
        cr_assert_lt(++calls, MOST_CALLS);
    simt_call_fails = always;
    for (calls = 0; calls < 3; calls++)
        cr_expect_not(decodes_on_gpu(&file, &image));
    simt_call_fails = NULL;
    picture_free(&image);
    list_free(&file);
}
