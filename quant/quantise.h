/* The dead-zone quantiser and its inverse (T.800 E.1 and H.1), which the block coders fuse. */
#ifndef QUANT_QUANTISE_H
#define QUANT_QUANTISE_H

#include "model/work.h"

/* The largest float below 2^31, which is also what a NaN becomes. */
#define LARGEST_INDEX 2147483520.0F

/* The magnitude of the quantiser index. A caller that wants fraction bits scales inverse_step by
 * a power of two, which is exact. */
SHARED_INLINE uint32_t quantise_magnitude(float coefficient, float inverse_step) {
    const float scaled = __builtin_fabsf(coefficient) * inverse_step;
    return (uint32_t)(int32_t)(scaled < LARGEST_INDEX ? scaled : LARGEST_INDEX);
}

SHARED_INLINE uint32_t integer_magnitude(int32_t coefficient) {
    return coefficient < 0 ? 0U - (uint32_t)coefficient : (uint32_t)coefficient;
}

/* Element `at` of a block's source as a quantiser index: the sign in bit 31, over the magnitude. */
SHARED_INLINE uint32_t load_index(const void *source, size_t at, uint32_t element,
                                  float inverse_step) {
    if (element == ELEMENT_FLOAT) {
        const float value = ((const float *)source)[at];
        return (float_bits(value) & 0x80000000U) | quantise_magnitude(value, inverse_step);
    }
    const int32_t value =
        element == ELEMENT_INT16 ? ((const int16_t *)source)[at] : ((const int32_t *)source)[at];
    return ((uint32_t)value & 0x80000000U) | min_u32(integer_magnitude(value), INT32_MAX);
}

/* Element `at` without its sign. Floats give their bits, which rise with their magnitude. */
SHARED_INLINE uint32_t load_magnitude(const void *source, size_t at, uint32_t element) {
    if (element == ELEMENT_FLOAT)
        return float_bits(((const float *)source)[at]) & INT32_MAX;
    return load_index(source, at, element, 1) & INT32_MAX;
}

/* The bit length of such a magnitude's quantiser index. */
SHARED_INLINE uint32_t index_length(uint32_t magnitude, uint32_t element, float inverse_step) {
    return bit_length(element == ELEMENT_FLOAT
                          ? quantise_magnitude(float_from_bits(magnitude), inverse_step)
                          : magnitude);
}

typedef struct {          /* what turns one block's decoded magnitudes into coefficients */
    uint32_t last_plane;  /* of the last pass */
    uint32_t coarse_from; /* magnitudes from here up were last coded one plane higher */
    uint32_t roi_shift;   /* 0 for none */
    uint32_t midpoint;    /* 1 to reconstruct at the middle of the interval, 0 for bare indices */
    float half_step;
} reconstruction;

/* The block must have a pass. */
SHARED_INLINE reconstruction reconstruction_of(const decode_block *block) {
    const uint32_t last = block->shape.passes - 1U;
    const uint32_t plane = block->shape.first_plane - planes_below_first(last);
    /* A significance pass leaves the samples that were significant already for the next pass. */
    const reconstruction rule = {
        plane, kind_of_pass(last) == PASS_SIGNIFICANCE ? 2U << plane : UINT32_MAX,
        block->as_indices ? 0U : block->roi_shift, !block->as_indices, 0.5F * block->step};
    return rule;
}

/* Twice the middle of the interval that a magnitude below 2^31 stands for, or 0 for 0. */
SHARED_INLINE uint32_t doubled_midpoint(const reconstruction *rule, uint32_t magnitude) {
    const uint32_t half = rule->midpoint << rule->last_plane << (magnitude >= rule->coarse_from);
    if (UNLIKELY(rule->roi_shift) && magnitude >> rule->roi_shift)
        return (magnitude >> rule->roi_shift << 1) + max_u32(half >> rule->roi_shift, 1);
    return magnitude ? 2 * magnitude + half : 0;
}

SHARED_INLINE int32_t reconstruct_integer(const reconstruction *rule, uint32_t magnitude,
                                          bool negative) {
    const int32_t value = (int32_t)(doubled_midpoint(rule, magnitude) >> 1);
    return negative ? -value : value;
}

/* Only a non-zero magnitude may be negative. */
SHARED_INLINE float reconstruct_float(const reconstruction *rule, uint32_t magnitude,
                                      bool negative) {
    const float value = (float)doubled_midpoint(rule, magnitude) * rule->half_step;
    return negative ? -value : value;
}

/* Stores the coefficient for sample (x, y) of a block, if the block's crop holds it. */
SHARED_INLINE void store_coefficient(const decode_block *block, const reconstruction *rule,
                                     uint32_t x, uint32_t y, uint32_t magnitude, bool negative) {
    const uint32_t column = x - block->crop_x, row = y - block->crop_y;
    if (column >= block->crop_width || row >= block->crop_height)
        return;
    const size_t at = (size_t)row * block->pitch + column;
    if (block->shape.element == ELEMENT_FLOAT)
        ((float *)block->target)[at] = reconstruct_float(rule, magnitude, negative);
    else if (block->shape.element == ELEMENT_INT32)
        ((int32_t *)block->target)[at] = reconstruct_integer(rule, magnitude, negative);
    else
        ((int16_t *)block->target)[at] = (int16_t)reconstruct_integer(rule, magnitude, negative);
}

#endif
