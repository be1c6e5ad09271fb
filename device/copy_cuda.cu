/* A warp for each range. Words are written whole, each joined from two aligned source words. */
#include "device/copy.h"
#include "device/queue_cuda.cuh"

constexpr uint32_t WARPS = 4, WORD = 4;

static __global__ void copy_kernel(const byte_copy *copies, uint32_t count) {
    const uint32_t index = blockIdx.x * WARPS + threadIdx.x / WARP_SIZE, lane = lane_index();
    if (index >= count)
        return;
    const byte_copy copy = copies[index];
    /* A spare word at either end goes by bytes, so that no word read reaches outside the range. */
    const uint32_t head = min_u32(
        2 * WORD - static_cast<uint32_t>(reinterpret_cast<uintptr_t>(copy.to) % WORD), copy.size);
    const uint32_t words = max_u32((copy.size - head) / WORD, 1) - 1;
    const uint32_t tail = head + words * WORD;
    if (lane < head)
        copy.to[lane] = copy.from[lane];
    if (tail + lane < copy.size)
        copy.to[tail + lane] = copy.from[tail + lane];
    const auto skew = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(copy.from + head) % WORD);
    const auto *__restrict__ from = reinterpret_cast<const uint32_t *>(copy.from + head - skew);
    auto *__restrict__ to = reinterpret_cast<uint32_t *>(copy.to + head);
#pragma unroll 4
    for (uint32_t i = lane; i < words; i += WARP_SIZE)
        to[i] = __funnelshift_r(from[i], from[i + 1], 8 * skew);
}

void copy_bytes_cuda(queue *q, const byte_copy *copies, size_t count) {
    if (!count)
        return;
    const byte_copy *list = publish_list(q, copies, count);
    LAUNCH(q, copy_kernel, static_cast<uint32_t>((count + WARPS - 1) / WARPS), WARPS * WARP_SIZE, 0,
           list, static_cast<uint32_t>(count));
}
