/* The Part 1 block decoder (Tier-1) on CUDA: a serial kernel from bytes to planes, which gives a
 * block to a lane or to a whole warp, and a parallel one from planes to coefficients. */
#include "entropy/mq/cuda/decode_gather_wide.cuh"
#include "entropy/mq/cuda/decode_passes.cuh"
#include "entropy/stages.h"

/* A group has a warp for each scheduler. */
constexpr uint32_t CODER_WARPS = 4, CODER_THREADS = CODER_WARPS * WARP_SIZE;

static __global__ void __launch_bounds__(CODER_THREADS, WARPS_AT_ONCE / CODER_WARPS)
    decode_planes(const decode_block *blocks, decode_schedule schedule,
                  const mq_tables *published) {
    __shared__ mq_tables tables;
    __shared__ lane_storage storage[CODER_WARPS];
    __shared__ sample_tables samples;
    fill_sample_tables(samples);
    share_tables(&tables, published, sizeof tables);
    const uint32_t warp = uniform_warp_in_grid(), lane = lane_index();
    if (warp >= schedule.warp_count)
        return;
    warp_plan plan = schedule.warps[warp];
    plan.memory = in_global_memory(plan.memory);
    if (plan.is_whole) {
        const decode_block *block = &blocks[schedule.seats[plan.first].block];
        decode_passes(make_warp_decoder(tables, block), block, plan, 0);
    } else if (lane < plan.lanes) {
        const decode_block *block = &blocks[schedule.seats[plan.first + lane].block];
        decode_passes(make_lane_decoder(tables, samples, block, &storage[warp % CODER_WARPS]),
                      block, plan, lane);
    }
}

static void decode_blocks(queue *q, const decode_block *blocks, size_t count, spare_list spare,
                          decltype(&gather_planes) gather) {
    if (!count)
        return;
    /* Emulated shuffles are slow, so there only tests that claim a larger device get whole warps.
     */
    const bool has_whole_warps = !IS_EMULATED || q->multiprocessors > 1;
    const decode_block *list = publish_list(q, blocks, count);
    const decode_schedule schedule = mq_schedule_decoding(q, blocks, count, spare, has_whole_warps);
    const mq_tables *tables = publish_tables(q);
    if (schedule.warp_count)
        LAUNCH_LONG(q, decode_planes, ceil_divide(schedule.warp_count, CODER_WARPS), CODER_THREADS,
                    0, list, schedule, tables);
    LAUNCH(q, gather, ceil_divide(schedule.block_count, GATHER_WARPS), GATHER_THREADS, 0, list,
           schedule);
}

void mq_decode_in_spare_cuda(queue *q, const decode_block *blocks, size_t count, spare_list spare) {
    decode_blocks(q, blocks, count, spare, gather_planes);
}

void mq_decode_wide_cuda(queue *q, const decode_block *blocks, size_t count) {
    decode_blocks(q, blocks, count, {}, gather_wide_planes);
}

void mq_decode_cuda(queue *q, const decode_block *blocks, size_t count) {
    mq_decode_in_spare_cuda(q, blocks, count, {});
}
