/* The codec as a guest on the GPU. */
#include "tests/scheduler/guest.h"

#include <criterion/criterion.h>

#include "gpuj2k/metrics.h"
#include "scheduler/codec.h"
#include "tests/support/deadlines.h"
#include "tests/support/picture.h"
#include "tests/support/queues.h"

#ifdef GPUJ2K_HAS_KERNELS

TestSuite(guest, .init = require_cuda, .timeout = DEADLOCK_SECONDS);

typedef struct { /* a grey picture, and its decoding into device memory */
    picture original, target;
    byte_list file;
    gpuj2k_image *image;
    gpuj2k_pixels pixels;
    queue *owner;
    gpuj2k_report report;
} visit;

static void visit_start(visit *run) {
    *run = (visit){.original = smooth_picture(30, 20, 1, 8),
                   .owner = test_cuda_queue(),
                   .report = GPUJ2K_INIT(gpuj2k_report)};
    run->file = must_encode(NULL, &run->original, NULL);
    run->image = must_open(&run->file);
    run->target = run->original;
    run->target.planes[0].data = queue_take_cleared(run->owner, run->target.planes[0].size);
    cr_assert(queue_wait(run->owner));
    run->pixels = picture_pixels(&run->target);
    run->pixels.memory = GPUJ2K_DEVICE;
}

static gpuj2k_status decode_on(visit *run, gpuj2k_codec *codec, void *stream) {
    return gpuj2k_decode_image(codec, run->image, NULL, &run->pixels, stream, &run->report);
}

static void expect_samples(const visit *run) {
    int32_t samples[30 * 20];
    cr_assert(host_downloads(samples, run->target.planes[0].data, sizeof samples));
    cr_assert_arr_eq(samples, run->original.planes[0].data, sizeof samples);
}

static void visit_end(visit *run) {
    gpuj2k_close(run->image);
    test_queue_destroy(run->owner);
    picture_free(&run->original);
    list_free(&run->file);
}

/* Everything that allocates, waits or frees: a codec's whole life. */
static void *use_a_codec(void *argument) {
    visit *run = argument;
    gpuj2k_codec *codec = test_codec(GPUJ2K_CUDA);
    cr_expect_eq(decode_on(run, codec, test_queue_stream(run->owner)), GPUJ2K_OK, "%s",
                 run->report.message);
    gpuj2k_codec_trim(codec);
    byte_list again = {0};
    cr_expect_eq(try_encode(codec, &run->original, NULL, &again).status, GPUJ2K_OK);
    cr_expect(files_equal(&again, &run->file));
    list_free(&again);
    gpuj2k_codec_destroy(codec);
    return NULL;
}

Test(guest, it_works_beside_another_threads_graph_capture) {
    visit run;
    visit_start(&run);
    queue *model = test_cuda_queue();
    pthread_t other;
    cr_assert(host_begins_capture(test_queue_stream(model)));
    cr_assert(thread_start(&other, use_a_codec, &run) && pthread_join(other, NULL) == 0);
    cr_assert(host_ends_capture(test_queue_stream(model)));
    expect_samples(&run);
    test_queue_destroy(model);
    visit_end(&run);
}

Test(guest, a_capturing_stream_is_refused_and_its_capture_goes_on) {
    visit run;
    visit_start(&run);
    gpuj2k_codec *codec = test_codec(GPUJ2K_CUDA);
    void *stream = test_queue_stream(run.owner);
    cr_assert(host_begins_capture(stream));
    cr_assert_eq(decode_on(&run, codec, stream), GPUJ2K_E_ARGUMENT);
    cr_assert_not_null(strstr(run.report.message, "capturing a graph"));
    cr_assert(host_ends_capture(stream));
    gpuj2k_codec_destroy(codec);
    visit_end(&run);
}

Test(guest, the_callers_pending_error_stays_the_callers) {
    visit run;
    visit_start(&run);
    void *stream = test_queue_stream(run.owner);
    const gpuj2k_integral_options options = {sizeof options, .stream = stream};
    int64_t *table = queue_take(run.owner, sizeof(int64_t) * 31 * 21);
    host_leaves_an_error();
    use_a_codec(&run);
    cr_assert_eq(gpuj2k_integral(&run.pixels, table, &options, NULL), GPUJ2K_OK);
    cr_assert(host_takes_its_error());
    expect_samples(&run);
    visit_end(&run);
}

Test(guest, it_works_in_the_context_of_its_creator) {
    visit run;
    visit_start(&run);
    void *context = host_creates_context();
    if (context) {
        run.target.planes[0].data = host_allocates(run.target.planes[0].size);
        gpuj2k_codec *codec = test_codec(GPUJ2K_AUTO);
        cr_assert_eq(decode_on(&run, codec, NULL), GPUJ2K_OK, "%s", run.report.message);
        cr_assert_eq(codec->workers.setup.context, context);
        gpuj2k_codec_destroy(codec);
        cr_assert_eq(host_context(), context);
        expect_samples(&run);
    }
    visit_end(&run);
    if (!context)
        cr_skip_test("contexts need a real driver");
}

Test(guest, its_streams_have_the_priority_asked_for) {
    const gpuj2k_config config = {sizeof config, GPUJ2K_CUDA, .stream_priority = -1};
    gpuj2k_codec *codec;
    cr_assert_eq(gpuj2k_codec_create(&config, &codec, NULL), GPUJ2K_OK);
    for (uint32_t i = 0; i < CUDA_WORKERS; i++)
        cr_assert_eq(stream_priority(test_queue_stream(codec->workers.cuda.members[i].q)),
                     i < CUDA_BULK_WORKERS ? -1 : -2);
    gpuj2k_codec_destroy(codec);
}

#endif
