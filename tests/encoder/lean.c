/* HT images under a cap that are large enough to be coded lean (encoder/rate/pass_budget.h). */
#include <criterion/criterion.h>

#include "encoder/pipeline.h"
#include "tests/support/picture.h"
#include "tests/support/queues.h"

enum { WIDTH = 3000, HEIGHT = 2000, CAP = WIDTH * HEIGHT / 16 };

static const gpuj2k_coding CAPPED = {
    .struct_size = sizeof CAPPED, .flags = GPUJ2K_HT, .target_bytes = CAP};

static double psnr_under_cap(const picture *image, const gpuj2k_coding *coding) {
    byte_list file = must_encode(NULL, image, coding);
    cr_assert(file.count <= CAP && file.count >= CAP - CAP / 100, "%zu bytes", file.count);
    picture decoded = must_decode(NULL, &file, NULL);
    const double psnr = picture_psnr(image, &decoded);
    picture_free(&decoded);
    list_free(&file);
    return psnr;
}

/* A cap on components, however roomy, has every block coded with two sets. */
static void expect_quality_of_two_sets(picture *image, gpuj2k_coding coding) {
    const double psnr = psnr_under_cap(image, &coding);
    coding.component_bytes = 2 * coding.target_bytes;
    cr_expect_float_eq(psnr, psnr_under_cap(image, &coding), 0.1);
    picture_free(image);
}

Test(lean, fills_the_cap_nearly_as_well_as_two_sets) {
    picture image = smooth_picture(WIDTH, HEIGHT, 1, 8);
    expect_quality_of_two_sets(&image, CAPPED);
}

/* The aim takes no account of the headers, so here it is too high. */
Test(lean, a_missed_aim_is_corrected) {
    static char comment[CAP / 10];
    gpuj2k_coding coding = CAPPED;
    coding.comment = memset(comment, 'a', sizeof comment - 1);
    picture image = smooth_picture(WIDTH, HEIGHT, 1, 8);
    expect_quality_of_two_sets(&image, coding);
}

Test(lean, strips_change_no_byte) {
    picture image = smooth_picture(WIDTH, HEIGHT, 1, 8);
    const gpuj2k_pixels pixels = picture_pixels(&image);
    byte_list whole = must_encode(NULL, &image, &CAPPED), got = {0};
    const gpuj2k_sink sink = list_sink(&got);
    const gpuj2k_encode_job job = {
        .struct_size = sizeof job, .from = &pixels, .coding = &CAPPED, .to = &sink};
    queue *q = test_cpu_queue(GPUJ2K_CPU_BEST, 2);
    cr_assert_eq(run_in_strips(q, &encode_pipeline, &job, 1 << 20, UINT64_MAX).status, GPUJ2K_OK);
    cr_assert(files_equal(&whole, &got));
    test_queue_destroy(q);
    list_free(&whole);
    list_free(&got);
    picture_free(&image);
}
