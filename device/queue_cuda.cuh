/* How CUDA stages put kernels on a queue. */
#ifndef DEVICE_QUEUE_CUDA_CUH
#define DEVICE_QUEUE_CUDA_CUH

#include "device/checks_cuda.cuh"
#include "device/cuda.h"
#include "device/simt.cuh"

/* Uploads all that was staged since the last launch. False if the queue has failed. */
bool cuda_queue_prepare(queue *q);
/* queue_publish for a work list, which needs no margins and does not wait for a turn on the bus. */
const void *cuda_publish_list(queue *q, const void *items, size_t size);
cudaStream_t cuda_queue_stream(const queue *q);
/* A texture over rows of unsigned 8- or 16-bit samples, which lasts as long as the queue's memory.
 * Fetches blend bilinearly, clamp at the edges, and give fractions of the type's largest value. */
cudaTextureObject_t cuda_queue_texture(queue *q, void *rows, size_t pitch, uint2 size,
                                       uint32_t sample_bytes);
/* Records a failed call as the queue's fault. */
bool cuda_queue_check(queue *q, cudaError_t result, const char *action);

/* Does nothing on a failed queue, so the arguments may come from allocations that gave NULL. */
#define LAUNCH(q, kernel, grid, threads, shared_bytes, ...)                                        \
    do {                                                                                           \
        if (cuda_queue_prepare(q)) {                                                               \
            LAUNCH_ON_STREAM(cuda_queue_stream(q), kernel, grid, threads, shared_bytes,            \
                             __VA_ARGS__);                                                         \
            cuda_queue_check(q, cudaGetLastError(), "launching " #kernel);                         \
        }                                                                                          \
    } while (0)

/* A list for a kernel: the host fills `host`, which is NULL on failure, and kernels read `device`.
 */
template <typename Item> struct staged_list {
    Item *host;
    const Item *device;
};

template <typename Item> static staged_list<Item> stage_list(queue *q, size_t count) {
    void *device = nullptr;
    void *host = queue_stage(q, count * sizeof(Item), &device);
    return {static_cast<Item *>(host), static_cast<const Item *>(device)};
}

template <typename Item>
static const Item *publish_list(queue *q, const Item *items, size_t count) {
    return static_cast<const Item *>(cuda_publish_list(q, items, count * sizeof(Item)));
}

#endif
