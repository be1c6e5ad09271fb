/* slice_planes for wide elements: a warp to a block, and a lane to a word, whose planes it
 * transposes 32 at a time. */
#ifndef ENTROPY_MQ_CUDA_ENCODE_SLICES_WIDE_CUH
#define ENTROPY_MQ_CUDA_ENCODE_SLICES_WIDE_CUH

#include "entropy/mq/cuda/encode_slices.cuh"
#include "quant/wide.h"

/* Returns the magnitudes, ORed together. */
DEVICE_INLINE uint64_t slice_wide_word(const encode_block &block, const block_memory &memory,
                                       uint32_t word, uint32_t skipped) {
    const block_shape &shape = block.shape;
    const uint32_t across = words_across(&shape), words = words_of(&shape);
    const uint32_t left = word % across * WORD_COLUMNS, top = word / across * STRIPE_ROWS;
    uint32_t aligned[WORD_SAMPLES], signs = 0;
    uint64_t all = 0;
    UNROLL
    for (uint32_t i = 0; i < WORD_SAMPLES; i++) {
        const uint32_t x = left + i / STRIPE_ROWS, y = top + i % STRIPE_ROWS;
        const int64_t value =
            x < shape.width && y < shape.height ? wide_coefficient(&block, x, y) : 0;
        aligned[i] = aligned_planes(&shape, wide_magnitude(value), skipped);
        signs |= uint32_t{value < 0} << i;
        all |= wide_magnitude(value);
    }
    memory.signs[word] = signs;
    transpose_bits(aligned);
    UNROLL
    for (uint32_t plane = 0; plane < WORD_SAMPLES; plane++)
        if (skipped + plane < sliced_planes(&block))
            memory.planes[(skipped + plane) * words + word] = aligned[WORD_SAMPLES - 1 - plane];
    return all;
}

static __global__ void __launch_bounds__(SLICE_THREADS)
    slice_wide_planes(encode_schedule schedule, uint32_t count) {
    const uint32_t seat = uniform_warp_in_grid();
    if (seat >= count)
        return;
    const encode_block block = schedule.blocks[schedule.seats[seat].block];
    const block_memory memory = memory_of(schedule, seat, block);
    uint64_t all = 0;
    for (uint32_t word = lane_index(); word < words_of(&block.shape); word += WARP_SIZE)
        for (uint32_t skipped = 0; skipped < sliced_planes(&block); skipped += WORD_SAMPLES)
            all |= slice_wide_word(block, memory, word, skipped);
    const bool all_fit = __all_sync(ALL_LANES, wide_magnitudes_fit(&block.shape, all));
    if (lane_index() == 0)
        memory.progress->magnitudes_fit = all_fit;
}

#endif
