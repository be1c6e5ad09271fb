/* gather_planes for wide elements: a warp to a block, with a lane for each column. A column's
 * samples keep their last four bytes, so a fifth is loaded apart. */
#ifndef ENTROPY_MQ_CUDA_DECODE_GATHER_WIDE_CUH
#define ENTROPY_MQ_CUDA_DECODE_GATHER_WIDE_CUH

#include "entropy/mq/cuda/decode_gather.cuh"
#include "quant/wide.h"

DEVICE_INLINE void gather_wide_stripes(const decode_block &block, const word_store &store,
                                       uint32_t x, uint32_t stripe) {
    const uint32_t planes = coded_planes(&block.shape);
    const uint32_t last = planes ? last_plane_of(&block.shape) : 0;
    const column_samples low =
        planes ? load_column(store, block.shape, x, stripe) : column_samples{};
    column_samples high = {};
    UNROLL
    for (uint32_t i = 0; i < STRIPES_AT_ONCE; i++)
        high.places[i] = low.places[i];
    if (planes > 32)
        load_byte(high, store, planes, sizeof(uint32_t));
    UNROLL
    for (uint32_t y = 0; y < STRIPES_AT_ONCE * STRIPE_ROWS; y++) {
        const uint32_t i = y / STRIPE_ROWS, row = y % STRIPE_ROWS;
        const uint64_t magnitude = uint64_t{high.magnitudes[i][row]} << 32 | low.magnitudes[i][row];
        store_wide_coefficient(&block, x, stripe * STRIPE_ROWS + y, magnitude << last,
                               low.signs[i] >> row & 1);
    }
}

static __global__ void __launch_bounds__(GATHER_THREADS)
    gather_wide_planes(const decode_block *blocks, decode_schedule schedule) {
    const uint32_t seat = uniform_warp_in_grid();
    if (seat >= schedule.block_count)
        return;
    const decode_block block = blocks[schedule.seats[seat].block];
    const word_store store = store_of_seat(schedule, seat);
    const uint32_t right = block.crop_x + block.crop_width,
                   bottom = block.crop_y + block.crop_height;
    for (uint32_t left = block.crop_x / WORD_COLUMNS * WORD_COLUMNS; left < right;
         left += WARP_SIZE)
        for (uint32_t stripe = block.crop_y / STRIPE_ROWS; stripe * STRIPE_ROWS < bottom;
             stripe += STRIPES_AT_ONCE)
            gather_wide_stripes(block, store, left + lane_index(), stripe);
}

#endif
