/* What the serial kernels share: each lane codes a block, with its contexts in shared memory. */
#ifndef ENTROPY_MQ_LANES_CUH
#define ENTROPY_MQ_LANES_CUH

#include "core/queue_cuda.cuh"
#include "entropy/mq/block_passes.h"
#include "entropy/mq/schedule.h"

#ifndef CODER_GROUPS
#define CODER_GROUPS 5
#endif

/* A group of the serial kernels has a warp for each scheduler. In the parallel kernels a warp takes
 * a block, and a group's blocks share their cache sectors. */
constexpr uint32_t CODER_WARPS = 4, CODER_THREADS = CODER_WARPS * WARP_SIZE;
constexpr uint32_t MOVER_WARPS = 8, MOVER_THREADS = MOVER_WARPS * WARP_SIZE;

DEVICE_INLINE uint32_t warp_in_grid() {
    return (blockIdx.x * blockDim.x + threadIdx.x) / WARP_SIZE;
}

/* All threads of the group take part. */
DEVICE_INLINE void share_tables(mq_tables *shared, const mq_tables *tables) {
    for (uint32_t i = threadIdx.x; i < sizeof *tables / sizeof(uint4); i += CODER_THREADS)
        reinterpret_cast<uint4 *>(shared)[i] = reinterpret_cast<const uint4 *>(tables)[i];
    __syncthreads();
}

/* A warp beyond the schedule's has no lanes. */
DEVICE_INLINE warp_plan plan_of_warp(const block_schedule &schedule) {
    return warp_in_grid() < schedule.warp_count ? schedule.warps[warp_in_grid()] : warp_plan{};
}

DEVICE_INLINE word_store store_of_seat(const block_schedule &schedule, uint32_t seat) {
    const warp_plan plan = schedule.warps[schedule.seats[seat].warp];
    return store_of_lane(schedule.memory, &plan, seat - plan.first);
}

#endif
