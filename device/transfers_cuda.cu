/* Bytes across the bus: pinned staging that is uploaded in few pieces, and direct transfers. */
#include "device/queue_cuda.cuh"
#include "device/queue_cuda_state.cuh"

/* Staged bytes are packed into pairs of a pinned and a device buffer. A margin before and after
 * each piece lets kernels read whole words around it. */
enum : size_t { MIRROR_BYTES = 1 << 20, STAGE_ALIGNMENT = 64 };
enum : size_t { LARGE_TRANSFER_BYTES = 1 << 20 };

static mirror *mirror_with_room(cuda_queue *cuda, size_t needed) {
    if (cuda->open_mirror) {
        mirror *open = &cuda->mirrors.items[cuda->open_mirror - 1];
        if (open->size - open->used >= needed)
            return open;
    }
    const size_t size = max_u64(needed + QUEUE_MARGIN, MIRROR_BYTES);
    auto *host = static_cast<uint8_t *>(queue_take_transfer(&cuda->base, size));
    auto *device = static_cast<uint8_t *>(queue_take(&cuda->base, size));
    if (!host || !device)
        return nullptr;
    if (!list_push(&cuda->mirrors, mirror{host, device, size, QUEUE_MARGIN, 0})) {
        cuda_queue_check(&cuda->base, cudaErrorMemoryAllocation, "staging");
        return nullptr;
    }
    if (size == MIRROR_BYTES)
        cuda->open_mirror = cuda->mirrors.count;
    return &cuda->mirrors.items[cuda->mirrors.count - 1];
}

void *cuda_stage(queue *q, uint64_t size, void **visible_at) {
    cuda_queue *cuda = as_cuda(q);
    const size_t needed = round_up(size, STAGE_ALIGNMENT) + QUEUE_MARGIN;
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
    bool works = cuda_queue_enter(q);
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

static cudaPointerAttributes attributes_of(const void *address) {
    cudaPointerAttributes attributes = {};
    if (cudaPointerGetAttributes(&attributes, address) == cudaSuccess)
        return attributes;
    (void)cudaGetLastError();
    return {};
}

static bool is_pinned(const void *address) {
    return attributes_of(address).type == cudaMemoryTypeHost;
}

bool cuda_reaches(queue *q, const void *host, size_t size) {
    return size && cuda_queue_enter(q) && is_pinned(host) &&
           is_pinned(static_cast<const uint8_t *>(host) + size - 1);
}

/* A turn would make other queues' uploads wait for the kernels that come before this one. */
const void *cuda_publish_list(queue *q, const void *items, size_t size) {
    if (size < DIRECT_UPLOAD_BYTES || !cuda_reaches(q, items, size))
        return queue_publish(q, items, size);
    void *list = queue_take(q, size);
    if (list)
        cuda_queue_check(
            q, cudaMemcpyAsync(list, items, size, cudaMemcpyHostToDevice, as_cuda(q)->stream),
            "uploading");
    return list;
}

static cudaError_t copy_rows(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                             const transfer *rows, cudaMemcpyKind kind, cudaStream_t stream) {
    if (rows->rows <= 1 || to_pitch == from_pitch)
        return cudaMemcpyAsync(to, from, rows->row_bytes * rows->rows, kind, stream);
    return cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, rows->row_bytes, rows->rows, kind,
                             stream);
}

static cudaError_t upload_rows(const cuda_queue *cuda, const transfer *rows) {
    return copy_rows(rows->backend, rows->row_bytes, rows->host, rows->host_pitch, rows,
                     cudaMemcpyHostToDevice, cuda->stream);
}

static cudaError_t upload_in_turn(cuda_queue *cuda, const transfer *rows) {
    if (!cuda->bus || rows->row_bytes * rows->rows < LARGE_TRANSFER_BYTES)
        return upload_rows(cuda, rows);
    cudaEvent_t own = cuda->turn_over;
    pthread_mutex_lock(&cuda->bus->lock);
    auto *last = static_cast<cudaEvent_t>(cuda->bus->last_turn);
    cudaError_t result =
        last && last != own ? cudaStreamWaitEvent(cuda->stream, last, 0) : cudaSuccess;
    result = result ? result : upload_rows(cuda, rows);
    result = result ? result : cudaEventRecord(own, cuda->stream);
    cuda->bus->last_turn = own;
    pthread_mutex_unlock(&cuda->bus->lock);
    return result;
}

void cuda_upload(queue *q, const transfer *rows) {
    if (cuda_queue_enter(q))
        cuda_queue_check(q, upload_in_turn(as_cuda(q), rows), "uploading");
}

void cuda_download(queue *q, const transfer *rows) {
    if (cuda_queue_prepare(q))
        cuda_queue_check(q,
                         copy_rows(rows->host, rows->host_pitch, rows->backend, rows->row_bytes,
                                   rows, cudaMemcpyDeviceToHost, as_cuda(q)->stream),
                         "downloading");
}

static __global__ void store_on_host(uint32_t *to, const uint32_t *from, uint32_t words) {
    const uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < words)
        to[index] = from[index];
}

/* On the copy engine, even a small download waits for the file that is on the bus, and the engine
 * then rests for about 5 us. A kernel's stores go beside that file. A lone queue has no other's
 * file to pass. */
void cuda_download_results(queue *q, const transfer *row) {
    constexpr uint32_t THREADS = 256;
    const bool could_pass =
        q->company > 1 && row->row_bytes && row->row_bytes < LARGE_TRANSFER_BYTES;
    void *to = could_pass && cuda_queue_enter(q) ? attributes_of(row->host).devicePointer : nullptr;
    if (!to)
        return cuda_download(q, row);
    const auto words = static_cast<uint32_t>(row->row_bytes / sizeof(uint32_t));
    LAUNCH(q, store_on_host, ceil_divide(words, THREADS), THREADS, 0, static_cast<uint32_t *>(to),
           reinterpret_cast<const uint32_t *>(row->backend), words);
}

void cuda_clear(queue *q, void *backend, size_t size) {
    if (cuda_queue_enter(q))
        cuda_queue_check(q, cudaMemsetAsync(backend, 0, size, as_cuda(q)->stream), "clearing");
}

/* Clearing takes a kernel, which could hold up the uploads behind it. So it waits for a launch. */
void cuda_clear_margin(queue *q, void *backend) {
    cuda_queue *cuda = as_cuda(q);
    pthread_mutex_lock(&cuda->staging_lock);
    const bool is_listed = list_push(&cuda->margins, backend);
    pthread_mutex_unlock(&cuda->staging_lock);
    if (!is_listed)
        queue_fail_memory(q);
}
