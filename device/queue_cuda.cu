/* The CUDA queue: a stream and its memory, from creation through waiting to destruction. */
#include <chrono>
#include <initializer_list>
#include <stdlib.h>

#include "device/pinning_cuda.cuh"
#include "device/place_cuda.cuh"
#include "device/queue_cuda.cuh"
#include "device/queue_cuda_state.cuh"

cudaStream_t cuda_queue_stream(const queue *q) {
    return reinterpret_cast<const cuda_queue *>(q)->stream;
}

launch_order cuda_queue_brief_order(const queue *q) {
    return {cuda_queue_stream(q), &reinterpret_cast<const cuda_queue *>(q)->brief_priority};
}

bool cuda_queue_check(queue *q, cudaError_t result, const char *action) {
    if (result == cudaSuccess)
        return true;
    diagnosis why = {};
    cuda_check(&why, result, action);
    queue_fail(q, &why);
    return false;
}

static bool bind_thread(queue *q, diagnosis *why) {
    return cuda_choose_device(as_cuda(q)->place, why);
}

/* For tidying up, which must go on whatever has failed. */
static void try_to_bind_thread(queue *q) {
    diagnosis ignored = {};
    (void)bind_thread(q, &ignored);
}

bool cuda_queue_enter(queue *q) {
    __atomic_store_n(&as_cuda(q)->is_busy, true, __ATOMIC_RELAXED);
    if (queue_failed(q))
        return false;
    diagnosis why = {};
    if (bind_thread(q, &why))
        return true;
    queue_fail(q, &why);
    return false;
}

static void *acquire_device(size_t size) {
    void *slab = nullptr;
    if (cudaMalloc(&slab, size) == cudaSuccess)
        return slab;
    (void)cudaGetLastError();
    return nullptr;
}

static void release_device(void *slab, size_t /*size*/) { (void)cudaFree(slab); }

static const slab_supplier device_supplier = {acquire_device, release_device, "device", 256,
                                              8 << 20,        IS_EMULATED};

/* Waking from sleep takes about as long as a lone image's stages, so a lone queue polls first. */
static void poll_briefly(const cuda_queue *cuda) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(2);
    while (cudaEventQuery(cuda->idle) == cudaErrorNotReady &&
           std::chrono::steady_clock::now() < end) {
    }
    (void)cudaGetLastError();
}

/* Also waits on a failed queue, whose earlier work may still be using the caller's memory. The
 * event puts the thread to sleep, where waiting on the stream would keep a core spinning. */
static void wait(queue *q) {
    cuda_queue *cuda = as_cuda(q);
    if (!__atomic_exchange_n(&cuda->is_busy, false, __ATOMIC_RELAXED))
        return;
    try_to_bind_thread(q);
    if (!cuda_queue_check(q, cudaEventRecord(cuda->idle, cuda->stream), "waiting")) {
        (void)cudaStreamSynchronize(cuda->stream);
        return;
    }
    if (q->company == 1)
        poll_briefly(cuda);
    cuda_queue_check(q, cudaEventSynchronize(cuda->idle), "running kernels");
}

static void reset(queue *q, bool release) {
    if (release)
        try_to_bind_thread(q);
    cuda_reset_textures(as_cuda(q), release);
    as_cuda(q)->mirrors.count = as_cuda(q)->margins.count = 0;
    as_cuda(q)->open_mirror = 0;
}

static void destroy(queue *q) {
    cuda_queue *cuda = as_cuda(q);
    for (cudaEvent_t event : {cuda->idle, cuda->pixels_done, cuda->turn_over})
        if (event)
            (void)cudaEventDestroy(event);
    if (cuda->stream)
        (void)cudaStreamDestroy(cuda->stream);
    pthread_mutex_destroy(&cuda->staging_lock);
    list_free(&cuda->textures);
    list_free(&cuda->mirrors);
    list_free(&cuda->margins);
    free(cuda);
}

static void await_caller(queue *q, void *mark) {
    if (mark && cuda_queue_enter(q))
        cuda_queue_check(q,
                         cudaStreamWaitEvent(as_cuda(q)->stream, static_cast<cudaEvent_t>(mark), 0),
                         "waiting for the caller's stream");
}

static void mark_pixels_done(queue *q) {
    try_to_bind_thread(q);
    cuda_queue_check(q, cudaEventRecord(as_cuda(q)->pixels_done, as_cuda(q)->stream),
                     "marking the stream");
}

bool cuda_stream_follow(void *stream, queue *q, diagnosis *why) {
    const place_scope scope(as_cuda(q)->place);
    return cuda_check(why, scope.status(), "choosing the device") &&
           cuda_check(
               why,
               cudaStreamWaitEvent(static_cast<cudaStream_t>(stream), as_cuda(q)->pixels_done, 0),
               "ordering the caller's stream");
}

static const queue_ops cuda_ops = {
    cuda_stage,   cuda_reaches,      cuda_upload, cuda_download, cuda_download_results,
    cuda_clear,   cuda_clear_margin, wait,        reset,         destroy,
    await_caller, mark_pixels_done,  bind_thread};

static bool create_event(cudaEvent_t *event, uint32_t flags, diagnosis *why) {
    return cuda_check(why, cudaEventCreateWithFlags(event, cudaEventDisableTiming | flags),
                      "creating an event");
}

static bool create_handles(cuda_queue *cuda, int32_t priority, diagnosis *why) {
    int32_t multiprocessors = 0;
    const bool created =
        bind_thread(&cuda->base, why) &&
        cuda_check(why,
                   cudaStreamCreateWithPriority(&cuda->stream, cudaStreamNonBlocking, priority),
                   "creating a stream") &&
        create_event(&cuda->idle, cudaEventBlockingSync, why) &&
        create_event(&cuda->pixels_done, 0, why) && create_event(&cuda->turn_over, 0, why) &&
        cuda_check(why,
                   cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount,
                                          static_cast<int32_t>(cuda->place.device)),
                   "asking about the device");
    cuda->base.multiprocessors = static_cast<uint32_t>(multiprocessors);
    return created;
}

queue *cuda_queue_create(const queue_setup *setup, diagnosis *why) {
    auto *cuda = static_cast<cuda_queue *>(calloc(1, sizeof(cuda_queue)));
    if (!cuda) {
        (void)fail_memory(why);
        return nullptr;
    }
    queue *q = &cuda->base;
    queue_init(q, &cuda_ops, setup);
    pthread_mutex_init(&cuda->staging_lock, nullptr);
    q->backend = GPUJ2K_CUDA;
    q->working.supplier = q->lasting.supplier = &device_supplier;
    q->working.budget = q->lasting.budget = setup->device_budget;
    q->transfers.supplier = &pinned_supplier;
    cuda->place = {setup->device, setup->context};
    cuda->bus = setup->bus;
    cuda->brief_priority = setup->brief_priority;
    if (create_handles(cuda, setup->priority, why))
        return q;
    queue_destroy(q);
    return nullptr;
}
