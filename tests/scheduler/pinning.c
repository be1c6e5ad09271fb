#include <criterion/criterion.h>

#include "tests/support/picture.h"
#include "tests/support/queues.h"

enum { PAGE = 4096, WIDTH = 40, HEIGHT = 30, BYTES = 2 * PAGE };

Test(pinning, needs_a_codec_that_has_started_cuda) {
    gpuj2k_codec *codec = test_codec(GPUJ2K_CPU);
    void *pages = aligned_alloc(PAGE, BYTES);
    cr_assert_eq(gpuj2k_codec_pin(codec, pages, BYTES), GPUJ2K_E_DEVICE);
    cr_assert_eq(gpuj2k_codec_pin(NULL, pages, BYTES), GPUJ2K_E_ARGUMENT);
    cr_assert_eq(gpuj2k_codec_unpin(codec, NULL), GPUJ2K_E_ARGUMENT);
    free(pages);
    gpuj2k_codec_destroy(codec);
}

Test(pinning, lets_transfers_reach_the_memory, .init = require_cuda) {
    gpuj2k_codec *codec = test_codec(GPUJ2K_CUDA);
    queue *q = test_cuda_queue();
    picture original = smooth_picture(WIDTH, HEIGHT, 1, 8), target = original;
    byte_list file = must_encode(NULL, &original, NULL);
    void *pages = target.planes[0].data = aligned_alloc(PAGE, BYTES);
    gpuj2k_pixels pixels = picture_pixels(&target);

    cr_assert_eq(gpuj2k_codec_pin(codec, pages, BYTES), GPUJ2K_OK);
    cr_assert(q->ops->reaches(q, pages, BYTES));
    cr_assert_eq(gpuj2k_decode(codec, file.items, file.count, NULL, &pixels, NULL), GPUJ2K_OK);
    cr_assert_arr_eq(pages, original.planes[0].data, original.planes[0].size);
    cr_assert_eq(gpuj2k_codec_unpin(codec, pages), GPUJ2K_OK);
    cr_assert_not(q->ops->reaches(q, pages, BYTES));
    cr_assert_neq(gpuj2k_codec_unpin(codec, pages), GPUJ2K_OK);

    free(pages);
    list_free(&file);
    picture_free(&original);
    test_queue_destroy(q);
    gpuj2k_codec_destroy(codec);
}
