/* Wide elements in the plain block coders, whose magnitudes have 64 bits whatever the element. */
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

/* Rows and columns count from the corner of the crop. */
SHARED_INLINE int64_t *wide_target_row(const decode_block *block, uint32_t row) {
    return (int64_t *)block->target + (size_t)row * block->pitch;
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

#endif
