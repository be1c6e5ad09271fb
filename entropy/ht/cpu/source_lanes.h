/* Loads a block's coefficients as fixed-point magnitudes and signs, with a quad to a lane. */
#ifndef ENTROPY_HT_CPU_SOURCE_LANES_H
#define ENTROPY_HT_CPU_SOURCE_LANES_H

#include "entropy/ht/cpu/vectors.h"
#include "entropy/ht/sets.h"

typedef struct {
    lanes magnitudes[4];
    lanes signs[4]; /* in the top bit */
} source_lanes;

typedef struct { /* an encode_block's fields, where stores to bytes cannot be taken to change them
                  */
    const uint8_t *first;
    size_t pitch;
    uint32_t width, height, element;
    float inverse_step;
} block_source;

SHARED_INLINE block_source source_of(const encode_block *block, const fixed_point *format) {
    return (block_source){block->source,       block->pitch,         block->shape.width,
                          block->shape.height, block->shape.element, format->inverse_step};
}

/* load_index, for elements that have been widened to 32 bits. */
SHARED_INLINE lanes magnitudes_of(const block_source *source, lanes elements) {
    if (source->element == ELEMENT_FLOAT) {
        const float_lanes scaled = (float_lanes)(elements & ~SIGN_BIT) * source->inverse_step;
        /* Positive floats are ordered as their bits are, and NaNs of either sign come last. */
        const lanes limited = lane_min((lanes)scaled, in_each_lane(float_bits(LARGEST_INDEX)));
        return (lanes) __builtin_convertvector((float_lanes)limited, signed_lanes);
    }
    const lanes magnitudes = negate_where(mask_of_bit(elements, 31), elements);
    return source->element == ELEMENT_INT16 ? magnitudes : magnitudes - (magnitudes >> 31);
}

/* Fills in samples j and j + 2 of the quads. */
SHARED_INLINE void load_sample_row(const block_source *source, uint32_t x, uint32_t y, uint32_t j,
                                   source_lanes *quads) {
    const size_t size = element_size(source->element);
    uint8_t padded[2 * sizeof(lanes)];
    const uint8_t *row = padded;
    if (UNLIKELY(y >= source->height || x + 2 * LANES > source->width)) {
        memset(padded, 0, sizeof padded);
        if (y < source->height)
            memcpy(padded, source->first + (y * source->pitch + x) * size,
                   (source->width - x) * size);
    } else {
        row = source->first + (y * source->pitch + x) * size;
        prefetch_next_block(row, source->width * size);
    }
    const lanes first = load_lanes(row);
    if (source->element == ELEMENT_INT16) {
        quads->signs[j] = (lanes)((signed_lanes)(first << 16) >> 16);
        quads->signs[j + 2] = (lanes)((signed_lanes)first >> 16);
    } else {
        const lanes second = load_lanes(row + sizeof first);
        quads->signs[j] = __builtin_shufflevector(first, second, EVEN_LANES);
        quads->signs[j + 2] = __builtin_shufflevector(first, second, ODD_LANES);
    }
    quads->magnitudes[j] = magnitudes_of(source, quads->signs[j]);
    quads->magnitudes[j + 2] = magnitudes_of(source, quads->signs[j + 2]);
}

/* From quad (x, y), whose column the block has. Samples outside the block are zeros. */
SHARED_INLINE source_lanes load_quads(const block_source *source, uint32_t x, uint32_t y) {
    source_lanes quads;
    load_sample_row(source, 2 * x, 2 * y, 0, &quads);
    load_sample_row(source, 2 * x, 2 * y + 1, 1, &quads);
    return quads;
}

SHARED_INLINE lanes all_magnitude_bits(const source_lanes *quads) {
    return quads->magnitudes[0] | quads->magnitudes[1] | quads->magnitudes[2] |
           quads->magnitudes[3];
}

#endif
