/* A transcoded file has the same bytes alone, beside others in a chunk, and in strips. */
#include <criterion/criterion.h>

#include "tests/support/picture.h"
#include "tests/support/queues.h"
#include "transcoder/pipeline.h"

enum { MOST_CASES = 60 };

typedef struct {
    byte_list source, wanted, got;
    gpuj2k_report alone;
    gpuj2k_image *image;
    gpuj2k_sink sink;
    gpuj2k_transcode_job job;
} transcoding_case;

/* Every fourth source is cut short, and every fourth has a damaged block or packet header. */
static void make_case(transcoding_case *made, uint64_t seed) {
    generator source = {seed};
    gpuj2k_coding coding;
    picture original = random_picture(&source, 60, &coding);
    *made = (transcoding_case){must_encode(NULL, &original, &coding),
                               .alone = GPUJ2K_INIT(gpuj2k_report)};
    picture_free(&original);
    if (seed % 4 == 1)
        made->source.count -= 3;
    if (seed % 4 == 3)
        made->source.items[made->source.count - 3] ^= 0x7F;
    made->image = must_open(&made->source);
    made->sink = list_sink(&made->wanted);
    made->job = (gpuj2k_transcode_job){sizeof made->job, (uint32_t)(seed % 3 ? GPUJ2K_HT : 0),
                                       made->image, .to = &made->sink};
    made->job.flags |= (seed % 5 < 2 ? GPUJ2K_KEEP_LAYERS : 0U) | (seed % 5 ? 0U : GPUJ2K_HT_SETS);
    gpuj2k_transcode(NULL, &made->job, &made->alone);
    made->sink = list_sink(&made->got);
}

static void settle_case(transcoding_case *done, int32_t status) {
    cr_assert_eq(status, done->alone.status, "%s", done->alone.message);
    cr_assert(status ? !done->got.count : files_equal(&done->wanted, &done->got));
    gpuj2k_close(done->image);
    list_free(&done->source);
    list_free(&done->wanted);
    list_free(&done->got);
}

static void check_batch(gpuj2k_backend backend, size_t count) {
    gpuj2k_codec *codec = test_codec(backend);
    transcoding_case cases[MOST_CASES];
    gpuj2k_transcode_job jobs[MOST_CASES];
    size_t failures = 0;
    for (size_t i = 0; i < count; i++) {
        make_case(&cases[i], i);
        jobs[i] = cases[i].job;
        failures += cases[i].alone.status != GPUJ2K_OK;
    }
    cr_assert(failures && failures <= count / 2);
    gpuj2k_batch *batch;
    cr_assert_eq(gpuj2k_submit_transcode(codec, jobs, count, &batch, NULL), GPUJ2K_OK);
    for (size_t i = 0; i < count; i++)
        settle_case(&cases[i], gpuj2k_job_wait(batch, i, -1, NULL));
    gpuj2k_batch_destroy(batch);
    gpuj2k_codec_destroy(codec);
}

Test(transcoding, a_bad_file_fails_alone) { check_batch(GPUJ2K_CPU, MOST_CASES); }
Test(transcoding, a_bad_file_fails_alone_on_cuda) { check_batch(GPUJ2K_CUDA, 12); }

static void check_strips(queue *q, uint64_t count) {
    for (uint64_t seed = 0; seed < count; seed++) {
        transcoding_case one;
        make_case(&one, seed);
        const uint64_t samples = 1 + 37 * seed;
        settle_case(&one,
                    run_in_strips(q, &transcode_pipeline, &one.job, samples, UINT64_MAX).status);
    }
    test_queue_destroy(q);
}

Test(transcoding, strips_change_no_byte) { check_strips(test_cpu_queue(GPUJ2K_CPU_BEST, 2), 60); }
Test(transcoding, strips_change_no_byte_on_cuda) { check_strips(test_cuda_queue(), 6); }

/* The file is larger than the host budget, so it cannot have been retained. */
static void check_second_sweep(queue *q, uint32_t side) {
    const uint32_t ht = GPUJ2K_HT, layers = GPUJ2K_KEEP_LAYERS;
    const uint32_t flags[] = {0, layers, ht, ht | layers, ht | layers | GPUJ2K_HT_SETS};
    const gpuj2k_coding coding = {sizeof coding, .layers = 3, .tile_width = side / 2};
    picture noise = picture_of(side, side, 1, 16, false);
    picture_fill(&noise, &coding, TEXTURE_NOISE, 1);
    byte_list source = must_encode(NULL, &noise, &coding);
    gpuj2k_image *image = must_open(&source);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        uint32_t warnings;
        byte_list wanted = must_transcode(NULL, &source, flags[i], &warnings), got = {0};
        const gpuj2k_sink sink = list_sink(&got);
        const gpuj2k_transcode_job job = {sizeof job, flags[i], image, .to = &sink};
        const diagnosis why = run_in_strips(q, &transcode_pipeline, &job, 20000, source.count);
        cr_expect(!failed(&why) && files_equal(&wanted, &got), "%u: %s", flags[i], why.message);
        list_free(&wanted);
        list_free(&got);
    }
    gpuj2k_close(image);
    list_free(&source);
    picture_free(&noise);
    test_queue_destroy(q);
}

Test(transcoding, a_file_over_the_budget_takes_a_second_sweep) {
    check_second_sweep(test_cpu_queue(GPUJ2K_CPU_BEST, 2), 512);
}
