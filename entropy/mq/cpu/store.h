/* The last step of the CPU's fast decoders: rows of decoded samples become coefficients. */
#ifndef ENTROPY_MQ_CPU_STORE_H
#define ENTROPY_MQ_CPU_STORE_H

#include "quant/quantise.h"

SHARED_INLINE void store_row(const decode_block *block, reconstruction rule,
                             const uint32_t *restrict samples, uint32_t y) {
    const size_t start = (size_t)(y - block->crop_y) * block->pitch, count = block->crop_width;
    const uint32_t plane = rule.last_plane;
    if (block->shape.element == ELEMENT_FLOAT) {
        float *row = (float *)block->target + start;
        for (size_t x = 0; x < count; x++)
            row[x] = float_from_bits(
                float_bits(reconstruct_float(&rule, (samples[x] & INT32_MAX) << plane, false)) ^
                (samples[x] & ~(uint32_t)INT32_MAX));
    } else if (block->shape.element == ELEMENT_INT32) {
        int32_t *row = (int32_t *)block->target + start;
        for (size_t x = 0; x < count; x++)
            row[x] =
                reconstruct_integer(&rule, (samples[x] & INT32_MAX) << plane, samples[x] >> 31);
    } else {
        int16_t *row = (int16_t *)block->target + start;
        for (size_t x = 0; x < count; x++)
            row[x] = (int16_t)reconstruct_integer(&rule, (samples[x] & INT32_MAX) << plane,
                                                  samples[x] >> 31);
    }
}

/* Each sample is its sign over the planes that were coded. They start at the crop, in row `y`. */
SHARED_INLINE void store_samples(const decode_block *block, const uint32_t *samples, uint32_t y) {
    const reconstruction rule = reconstruction_of(block);
    if (UNLIKELY(rule.roi_shift))
        store_row(block, rule, samples, y);
    else /* a constant here lets the loops be vectorised */
        store_row(
            block,
            (reconstruction){rule.last_plane, rule.coarse_from, 0, rule.midpoint, rule.half_step},
            samples, y);
}

static inline void store_zeros(const decode_block *block) {
    const size_t size = element_size(block->shape.element);
    for (size_t y = 0; y < block->crop_height; y++)
        memset((uint8_t *)block->target + y * block->pitch * size, 0, block->crop_width * size);
}

#endif
