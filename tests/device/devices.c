/* A codec on a GPU other than the caller's. Each test has a process of its own, in which no device
 * has started. */
#include <criterion/criterion.h>

#include "tests/simt/controls.h"
#include "tests/support/picture.h"
#include "tests/support/queues.h"

enum { FIRST = 0, SECOND = 1 };

static void require_two_devices(void) {
    if (gpuj2k_device_count(NULL) <= SECOND)
        cr_skip_test("there is no second GPU");
}

static gpuj2k_codec *codec_on(uint32_t device) {
    const gpuj2k_config config = {sizeof config, GPUJ2K_CUDA, .device = device, .threads = 3};
    gpuj2k_codec *codec;
    cr_assert_eq(gpuj2k_codec_create(&config, &codec, NULL), GPUJ2K_OK);
    return codec;
}

static queue *queue_on(uint32_t device) {
    diagnosis why = {0};
    queue *q = cuda_queue_create(&(queue_setup){.device = device}, &why);
    cr_assert_not_null(q, "%s", why.message);
    return q;
}

typedef struct { /* a grey picture, and its decoding into one device's memory */
    picture original, target;
    byte_list file;
    queue *owner;
    gpuj2k_codec *codec;
    gpuj2k_report report;
} delivery;

static delivery delivery_between(uint32_t codec_device, uint32_t memory_device) {
    delivery run = {.original = smooth_picture(30, 20, 1, 8),
                    .owner = queue_on(memory_device),
                    .codec = codec_on(codec_device),
                    .report = GPUJ2K_INIT(gpuj2k_report)};
    run.file = must_encode(NULL, &run.original, NULL);
    run.target = run.original;
    run.target.planes[0].data = queue_take_cleared(run.owner, run.target.planes[0].size);
    cr_assert(queue_wait(run.owner));
    return run;
}

static gpuj2k_status deliver(delivery *run) {
    gpuj2k_pixels pixels = picture_pixels(&run->target);
    pixels.memory = GPUJ2K_DEVICE;
    return gpuj2k_decode(run->codec, run->file.items, run->file.count, NULL, &pixels, &run->report);
}

static void delivery_free(delivery *run) {
    gpuj2k_codec_destroy(run->codec);
    queue_destroy(run->owner);
    picture_free(&run->original);
    list_free(&run->file);
}

Test(devices, memory_that_the_gpu_cannot_reach_is_refused, .init = require_two_devices) {
    delivery run = delivery_between(SECOND, FIRST);
    cr_assert_eq(deliver(&run), GPUJ2K_E_ARGUMENT);
    cr_assert_str_eq(run.report.message, "the pixel buffer is on GPU 0, which GPU 1 cannot reach");
    picture decoded = must_decode(run.codec, &run.file, NULL);
    cr_assert(pictures_equal(&run.original, &decoded));
    picture_free(&decoded);
    delivery_free(&run);
}

/* Only the emulation tells what the runtime was asked. */
#ifdef GPUJ2K_SIMT

Test(devices, device_pixels_leave_the_current_device_as_it_was) {
    delivery run = delivery_between(SECOND, SECOND);
    queue *chooser = queue_on(FIRST);
    cr_assert_eq(simt_current_device(), FIRST);
    cr_assert_eq(deliver(&run), GPUJ2K_OK, "%s", run.report.message);
    cr_assert_eq(simt_current_device(), FIRST);
    const gpuj2k_plane *wanted = &run.original.planes[0];
    const void *got = queue_fetch(run.owner, run.target.planes[0].data, wanted->size);
    cr_assert(queue_wait(run.owner));
    cr_assert_arr_eq(got, wanted->data, wanted->size);
    queue_destroy(chooser);
    delivery_free(&run);
}

Test(devices, host_pixels_start_no_gpu_but_the_codecs) {
    gpuj2k_codec *codec = codec_on(SECOND);
    picture image = smooth_picture(30, 20, 3, 8), lost;
    const gpuj2k_coding tiled = {sizeof tiled, .tile_width = 8, .tile_height = 8};
    byte_list file = must_encode(codec, &image, &tiled);
    byte_list fast = must_transcode(codec, &file, GPUJ2K_HT, NULL);
    picture decoded = must_decode(codec, &fast, NULL);
    cr_assert(pictures_equal(&image, &decoded));
    file.count /= 2;
    cr_assert_eq(try_decode(codec, &file, NULL, &lost).status, GPUJ2K_E_TRUNCATED);
    gpuj2k_codec_destroy(codec);
    cr_assert(simt_device_has_started(SECOND) && !simt_device_has_started(FIRST));
    cr_assert_eq(simt_current_device(), FIRST);
    picture_free(&image);
    picture_free(&decoded);
    list_free(&file);
    list_free(&fast);
}

static void *release_memory(void *q) {
    queue_reset(q, true);
    return NULL;
}

/* As a worker of the CPU does when it runs short of memory. */
Test(devices, freeing_another_workers_memory_starts_no_other_gpu) {
    queue *q = queue_on(SECOND);
    cr_assert(queue_take(q, 1) && queue_take_transfer(q, 1));
    pthread_t other;
    cr_assert(thread_start(&other, release_memory, q) && pthread_join(other, NULL) == 0);
    cr_assert(!simt_live_allocations() && !simt_device_has_started(FIRST));
    queue_destroy(q);
}

Test(devices, memory_that_a_queue_holds_is_taken_without_the_runtime) {
    queue *q = queue_on(SECOND);
    cr_assert(queue_take(q, 1) && queue_take_transfer(q, 1) && queue_take_host(q, 1));
    const uint64_t choices = simt_device_choices();
    cr_assert(queue_take(q, 1) && queue_take_transfer(q, 1) && queue_take_host(q, 1));
    cr_assert_eq(simt_device_choices(), choices);
    queue_destroy(q);
}

#endif
