/* The CUDA queue: a stream, device memory, and pinned staging that is uploaded in few pieces. */
#include <chrono>
#include <initializer_list>
#include <stdlib.h>

#include "core/cuda.h"
#include "core/list.h"
#include "core/queue_cuda.cuh"

/* Staged bytes are packed into pairs of a pinned and a device buffer. A margin before and after
 * each piece lets kernels read whole words around it. */
enum : size_t { MIRROR_BYTES = 1 << 20, STAGE_ALIGNMENT = 64, STAGE_MARGIN = 64 };
enum : size_t { TURN_BYTES = 1 << 20 }; /* the least that waits for a turn on the bus */

struct mirror {
    uint8_t *host, *device;
    size_t size, used, uploaded;
};

struct cuda_queue {
    queue base;
    uint32_t device;
    cudaStream_t stream;
    cudaEvent_t idle, pixels_done, turn_over[2];
    bus_turns *bus;
    bool is_busy;
    pthread_mutex_t staging_lock;
    LIST_OF(cudaTextureObject_t) textures;
    LIST_OF(mirror) mirrors;
    LIST_OF(void *) margins; /* still to be cleared */
    size_t open_mirror;      /* the one that small pieces go into, plus one */
};

static cuda_queue *as_cuda(queue *q) { return reinterpret_cast<cuda_queue *>(q); }

cudaStream_t cuda_queue_stream(const queue *q) {
    return reinterpret_cast<const cuda_queue *>(q)->stream;
}

bool cuda_queue_check(queue *q, cudaError_t result, const char *action) {
    if (result == cudaSuccess)
        return true;
    diagnosis why = {};
    cuda_check(&why, result, action);
    queue_fail(q, &why);
    return false;
}

/* Only the library's own threads come here, so the device need not be restored. */
static bool enter(queue *q) {
    __atomic_store_n(&as_cuda(q)->is_busy, true, __ATOMIC_RELAXED);
    return !queue_failed(q) &&
           cuda_queue_check(q, cudaSetDevice(static_cast<int32_t>(as_cuda(q)->device)),
                            "choosing the device");
}

static void *acquire_device(size_t size) {
    void *slab = nullptr;
    if (cudaMalloc(&slab, size) == cudaSuccess)
        return slab;
    (void)cudaGetLastError();
    return nullptr;
}

static void *acquire_pinned(size_t size) {
    void *slab = nullptr;
    if (cudaHostAlloc(&slab, size, cudaHostAllocPortable) == cudaSuccess)
        return slab;
    (void)cudaGetLastError();
    return nullptr;
}

static void release_device(void *slab, size_t /*size*/) { (void)cudaFree(slab); }
static void release_pinned(void *slab, size_t /*size*/) { (void)cudaFreeHost(slab); }

static const slab_supplier device_supplier = {acquire_device, release_device, "device", 256,
                                              8 << 20,        IS_EMULATED};
static const slab_supplier pinned_supplier = {
    acquire_pinned, release_pinned, "pinned host", 256, 2 << 20, true};

static mirror *mirror_with_room(cuda_queue *cuda, size_t needed) {
    if (cuda->open_mirror) {
        mirror *open = &cuda->mirrors.items[cuda->open_mirror - 1];
        if (open->size - open->used >= needed)
            return open;
    }
    const size_t size = max_u64(needed + STAGE_MARGIN, MIRROR_BYTES);
    auto *host = static_cast<uint8_t *>(queue_take_transfer(&cuda->base, size));
    auto *device = static_cast<uint8_t *>(queue_take(&cuda->base, size));
    if (!host || !device)
        return nullptr;
    if (!list_push(&cuda->mirrors, mirror{host, device, size, STAGE_MARGIN, 0})) {
        cuda_queue_check(&cuda->base, cudaErrorMemoryAllocation, "staging");
        return nullptr;
    }
    if (size == MIRROR_BYTES)
        cuda->open_mirror = cuda->mirrors.count;
    return &cuda->mirrors.items[cuda->mirrors.count - 1];
}

static void *stage(queue *q, uint64_t size, void **visible_at) {
    cuda_queue *cuda = as_cuda(q);
    const size_t needed = round_up(size, STAGE_ALIGNMENT) + STAGE_MARGIN;
    uint8_t *host = nullptr;
    pthread_mutex_lock(&cuda->staging_lock);
    if (mirror *pair = queue_failed(q) ? nullptr : mirror_with_room(cuda, needed)) {
        host = pair->host + pair->used;
        *visible_at = pair->device + pair->used;
        pair->used += needed;
    }
    pthread_mutex_unlock(&cuda->staging_lock);
    return host;
}

bool cuda_queue_prepare(queue *q) {
    cuda_queue *cuda = as_cuda(q);
    bool works = enter(q);
    for (size_t i = 0; works && i < cuda->mirrors.count; i++) {
        mirror *pair = &cuda->mirrors.items[i];
        if (pair->uploaded == pair->used)
            continue;
        works = cuda_queue_check(
            q,
            cudaMemcpyAsync(pair->device + pair->uploaded, pair->host + pair->uploaded,
                            pair->used - pair->uploaded, cudaMemcpyHostToDevice, cuda->stream),
            "uploading");
        pair->uploaded = pair->used;
    }
    while (works && cuda->margins.count)
        works = cuda_queue_check(q,
                                 cudaMemsetAsync(cuda->margins.items[--cuda->margins.count], 0,
                                                 QUEUE_MARGIN, cuda->stream),
                                 "clearing");
    return works;
}

static bool is_pinned(const void *address) {
    cudaPointerAttributes attributes = {};
    if (cudaPointerGetAttributes(&attributes, address) == cudaSuccess)
        return attributes.type == cudaMemoryTypeHost;
    (void)cudaGetLastError();
    return false;
}

static bool reaches(queue *q, const void *host, size_t size) {
    return size && enter(q) && is_pinned(host) &&
           is_pinned(static_cast<const uint8_t *>(host) + size - 1);
}

static cudaError_t copy_rows(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                             const transfer *rows, cudaMemcpyKind kind, cudaStream_t stream) {
    if (rows->rows <= 1 || to_pitch == from_pitch)
        return cudaMemcpyAsync(to, from, rows->row_bytes * rows->rows, kind, stream);
    return cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, rows->row_bytes, rows->rows, kind,
                             stream);
}

static cudaError_t copy_rows(const cuda_queue *cuda, const transfer *rows, bool is_upload) {
    return is_upload ? copy_rows(rows->backend, rows->row_bytes, rows->host, rows->host_pitch, rows,
                                 cudaMemcpyHostToDevice, cuda->stream)
                     : copy_rows(rows->host, rows->host_pitch, rows->backend, rows->row_bytes, rows,
                                 cudaMemcpyDeviceToHost, cuda->stream);
}

static cudaError_t copy_in_turn(cuda_queue *cuda, const transfer *rows, bool is_upload) {
    if (!cuda->bus || rows->row_bytes * rows->rows < TURN_BYTES)
        return copy_rows(cuda, rows, is_upload);
    cudaEvent_t own = cuda->turn_over[is_upload];
    pthread_mutex_lock(&cuda->bus->lock);
    auto *last = static_cast<cudaEvent_t>(cuda->bus->last_turn[is_upload]);
    cudaError_t result =
        last && last != own ? cudaStreamWaitEvent(cuda->stream, last, 0) : cudaSuccess;
    result = result ? result : copy_rows(cuda, rows, is_upload);
    result = result ? result : cudaEventRecord(own, cuda->stream);
    cuda->bus->last_turn[is_upload] = own;
    pthread_mutex_unlock(&cuda->bus->lock);
    return result;
}

static void upload(queue *q, const transfer *rows) {
    if (enter(q))
        cuda_queue_check(q, copy_in_turn(as_cuda(q), rows, true), "uploading");
}

static void download(queue *q, const transfer *rows) {
    if (cuda_queue_prepare(q))
        cuda_queue_check(q, copy_in_turn(as_cuda(q), rows, false), "downloading");
}

static void clear(queue *q, void *backend, size_t size) {
    if (enter(q))
        cuda_queue_check(q, cudaMemsetAsync(backend, 0, size, as_cuda(q)->stream), "clearing");
}

/* Clearing takes a kernel, which could hold up the uploads behind it. So it waits for a launch. */
static void clear_margin(queue *q, void *backend) {
    cuda_queue *cuda = as_cuda(q);
    pthread_mutex_lock(&cuda->staging_lock);
    const bool is_listed = list_push(&cuda->margins, backend);
    pthread_mutex_unlock(&cuda->staging_lock);
    if (!is_listed)
        queue_fail_memory(q);
}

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
    const device_scope scope(cuda->device);
    if (!cuda_queue_check(q, cudaEventRecord(cuda->idle, cuda->stream), "waiting")) {
        (void)cudaStreamSynchronize(cuda->stream);
        return;
    }
    if (q->company == 1)
        poll_briefly(cuda);
    cuda_queue_check(q, cudaEventSynchronize(cuda->idle), "running kernels");
}

cudaTextureObject_t cuda_queue_texture(queue *q, void *rows, size_t pitch, uint2 size,
                                       uint32_t sample_bytes) {
    cudaResourceDesc samples = {};
    samples.resType = cudaResourceTypePitch2D;
    const auto bits = static_cast<int32_t>(8 * sample_bytes);
    samples.res.pitch2D = {
        rows, {bits, 0, 0, 0, cudaChannelFormatKindUnsigned}, size.x, size.y, pitch};
    cudaTextureDesc fetching = {};
    fetching.addressMode[0] = fetching.addressMode[1] = cudaAddressModeClamp;
    fetching.filterMode = cudaFilterModeLinear;
    fetching.readMode = cudaReadModeNormalizedFloat;
    cudaTextureObject_t texture = 0;
    if (enter(q) &&
        cuda_queue_check(q, cudaCreateTextureObject(&texture, &samples, &fetching, nullptr),
                         "creating a texture") &&
        !list_push(&as_cuda(q)->textures, texture)) {
        (void)cudaDestroyTextureObject(texture);
        queue_fail_memory(q);
        return 0;
    }
    return texture;
}

static void reset(queue *q, bool /*release*/) {
    for (auto &textures = as_cuda(q)->textures; textures.count;) {
        const device_scope scope(as_cuda(q)->device);
        (void)cudaDestroyTextureObject(textures.items[--textures.count]);
    }
    as_cuda(q)->mirrors.count = as_cuda(q)->margins.count = 0;
    as_cuda(q)->open_mirror = 0;
}

static void destroy(queue *q) {
    cuda_queue *cuda = as_cuda(q);
    for (cudaEvent_t event :
         {cuda->idle, cuda->pixels_done, cuda->turn_over[0], cuda->turn_over[1]})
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
    if (mark && enter(q))
        cuda_queue_check(q,
                         cudaStreamWaitEvent(as_cuda(q)->stream, static_cast<cudaEvent_t>(mark), 0),
                         "waiting for the caller's stream");
}

static void mark_pixels_done(queue *q) {
    const device_scope scope(as_cuda(q)->device);
    cuda_queue_check(q, cudaEventRecord(as_cuda(q)->pixels_done, as_cuda(q)->stream),
                     "marking the stream");
}

bool cuda_stream_follow(void *stream, queue *q, diagnosis *why) {
    const device_scope scope(as_cuda(q)->device);
    return cuda_check(
        why, cudaStreamWaitEvent(static_cast<cudaStream_t>(stream), as_cuda(q)->pixels_done, 0),
        "ordering the caller's stream");
}

static void bind_thread(queue *q) { (void)cudaSetDevice(static_cast<int32_t>(as_cuda(q)->device)); }

static const queue_ops cuda_ops = {
    stage, reaches, upload,       download,         clear,      clear_margin, wait,
    reset, destroy, await_caller, mark_pixels_done, bind_thread};

static bool create_event(cudaEvent_t *event, uint32_t flags, diagnosis *why) {
    return cuda_check(why, cudaEventCreateWithFlags(event, cudaEventDisableTiming | flags),
                      "creating an event");
}

static bool create_handles(cuda_queue *cuda, diagnosis *why) {
    const device_scope scope(cuda->device);
    int32_t multiprocessors = 0;
    const bool created =
        cuda_check(why, scope.status(), "choosing the device") &&
        cuda_check(why, cudaStreamCreateWithFlags(&cuda->stream, cudaStreamNonBlocking),
                   "creating a stream") &&
        create_event(&cuda->idle, cudaEventBlockingSync, why) &&
        create_event(&cuda->pixels_done, 0, why) && create_event(&cuda->turn_over[0], 0, why) &&
        create_event(&cuda->turn_over[1], 0, why) &&
        cuda_check(why,
                   cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount,
                                          static_cast<int32_t>(cuda->device)),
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
    cuda->device = setup->device;
    cuda->bus = setup->bus;
    if (create_handles(cuda, why))
        return q;
    queue_destroy(q);
    return nullptr;
}
