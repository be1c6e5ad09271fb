/* Wide elements in the block coders. They are never quantised. */
#ifndef QUANT_WIDE_H
#define QUANT_WIDE_H

#include "quant/quantise.h"

SHARED_INLINE uint64_t wide_magnitude(int64_t coefficient) {
    return coefficient < 0 ? 0U - (uint64_t)coefficient : (uint64_t)coefficient;
}

SHARED_INLINE uint32_t wide_bit_length(uint64_t value) {
    return value >> 32 ? 32 + bit_length((uint32_t)(value >> 32)) : bit_length((uint32_t)value);
}

SHARED_INLINE int64_t wide_coefficient(const encode_block *block, uint32_t x, uint32_t y) {
    return ((const int64_t *)block->source)[(size_t)y * block->pitch + x];
}

/* Whether a Part 1 block's first plane is high enough for these magnitudes, ORed together. */
SHARED_INLINE bool wide_magnitudes_fit(const block_shape *shape, uint64_t magnitudes) {
    return magnitudes >> shape->first_plane <= 1;
}

/* 32 planes of a magnitude, the highest in bit 31, after skipping so many from the block's first.
 */
SHARED_INLINE uint32_t aligned_planes(const block_shape *shape, uint64_t magnitude,
                                      uint32_t skipped) {
    return (uint32_t)(magnitude << (63 - shape->first_plane) << skipped >> 32);
}

/* Rows and columns count from the corner of the crop. */
SHARED_INLINE int64_t *wide_target_row(const decode_block *block, uint32_t row) {
    return (int64_t *)block->target + (size_t)row * block->pitch;
}

static inline void store_wide_zeros(const decode_block *block) {
    for (uint32_t row = 0; row < block->crop_height; row++)
        memset(wide_target_row(block, row), 0, block->crop_width * sizeof(int64_t));
}

/* The block must have a pass. */
SHARED_INLINE uint32_t last_plane_of(const block_shape *shape) {
    return shape->first_plane - planes_below_first(shape->passes - 1U);
}

/* What reconstruct_integer gives, for a magnitude of any length. */
SHARED_INLINE int64_t reconstruct_wide(const decode_block *block, uint64_t magnitude,
                                       bool negative) {
    if (!magnitude)
        return 0;
    const uint32_t plane = last_plane_of(&block->shape);
    const bool is_coarse =
        kind_of_pass(block->shape.passes - 1U) == PASS_SIGNIFICANCE && magnitude >> plane > 1;
    const uint64_t midpoint = magnitude + ((uint64_t)1 << plane << is_coarse >> 1);
    const int64_t value =
        (int64_t)(magnitude >> block->roi_shift ? midpoint >> block->roi_shift : midpoint);
    return negative ? -value : value;
}

/* Likewise store_coefficient. */
SHARED_INLINE void store_wide_coefficient(const decode_block *block, uint32_t x, uint32_t y,
                                          uint64_t magnitude, bool negative) {
    const uint32_t column = x - block->crop_x, row = y - block->crop_y;
    if (column < block->crop_width && row < block->crop_height)
        wide_target_row(block, row)[column] = reconstruct_wide(block, magnitude, negative);
}

#endif
