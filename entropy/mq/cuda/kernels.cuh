/* What the Part 1 decoder's and encoder's kernels share. */
#ifndef ENTROPY_MQ_CUDA_KERNELS_CUH
#define ENTROPY_MQ_CUDA_KERNELS_CUH

#include "device/queue_cuda.cuh"
#include "entropy/mq/tables.h"

DEVICE_INLINE uint32_t warp_in_grid() {
    return (blockIdx.x * blockDim.x + threadIdx.x) / WARP_SIZE;
}

/* The same, through a shuffle that shows the compiler that all lanes agree on it. Branches that
 * depend on it then need no checks for divergence. */
DEVICE_INLINE uint32_t uniform_warp_in_grid() { return __shfl_sync(ALL_LANES, warp_in_grid(), 0); }

static inline const mq_tables *publish_tables(queue *q) {
    const staged_list<mq_tables> tables = stage_list<mq_tables>(q, 1);
    if (tables.host)
        mq_fill_tables(tables.host);
    return tables.device;
}

/* Copies the first bytes of the tables. All threads of the group take part. */
DEVICE_INLINE void share_tables(mq_tables *shared, const mq_tables *published, uint32_t bytes) {
    for (uint32_t i = threadIdx.x; i * sizeof(uint4) < bytes; i += blockDim.x)
        reinterpret_cast<uint4 *>(shared)[i] = reinterpret_cast<const uint4 *>(published)[i];
    __syncthreads();
}

#endif
