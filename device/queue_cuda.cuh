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
launch_order cuda_queue_brief_order(const queue *q);
/* A texture over rows of unsigned 8- or 16-bit samples from queue_take, which lasts as they do.
 * Fetches blend bilinearly, clamp at the edges, and give fractions of the type's largest value. */
cudaTextureObject_t cuda_queue_texture(queue *q, void *rows, size_t pitch, uint2 size,
                                       uint32_t sample_bytes);
/* Records a failed call as the queue's fault. */
bool cuda_queue_check(queue *q, cudaError_t result, const char *action);

/* The kernel may be a parenthesised template name or a pointer. Nothing is launched on a failed
 * queue, so the arguments may come from allocations that gave NULL. */
#define LAUNCH_IN_ORDER(q, order, kernel, ...)                                                     \
    do {                                                                                           \
        if (cuda_queue_prepare(q))                                                                 \
            cuda_queue_check(q, launch_kernel(order, kernel, __VA_ARGS__), "launching " #kernel);  \
    } while (0)

/* Each takes the kernel, its thread blocks, threads and shared bytes, and then its arguments. A
 * block coder's main kernel can fill the device for milliseconds. The brief kernels of other chunks
 * go ahead of it, or their workers would all wait together, and then all parse together. */
#define LAUNCH(q, ...) LAUNCH_IN_ORDER(q, cuda_queue_brief_order(q), __VA_ARGS__)
#define LAUNCH_LONG(q, ...) LAUNCH_IN_ORDER(q, {cuda_queue_stream(q)}, __VA_ARGS__)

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
