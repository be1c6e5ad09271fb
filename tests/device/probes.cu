#include "tests/device/probes.h"

#include "device/queue_cuda.cuh"

static __global__ void exchange_words(exchange how, uint32_t *words, uint32_t *results) {
    const uint32_t own = blockIdx.x * PROBE_THREADS + threadIdx.x;
    words[own] = own;
    if (how.order == ORDER_BY_SHUFFLE)
        (void)__shfl_sync(ALL_LANES, own, 0);
    else if (how.order == ORDER_BY_WARP_BARRIER)
        __syncwarp();
    else
        __syncthreads();
    results[own] = words[own ^ how.distance];
}

void probe_exchange(queue *q, exchange how, uint32_t *words, uint32_t *results) {
    LAUNCH(q, exchange_words, how.blocks, PROBE_THREADS, 0, how, words, results);
}
