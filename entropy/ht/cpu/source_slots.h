/* Loads a block's coefficients as fixed-point magnitudes and signs, with a quad to a slot. */
#ifndef ENTROPY_HT_CPU_SOURCE_SLOTS_H
#define ENTROPY_HT_CPU_SOURCE_SLOTS_H

#include "entropy/ht/cpu/vectors.h"
#include "entropy/ht/sets.h"

typedef struct {
    slots magnitudes[4];
    slots signs[4]; /* in the top bit */
} source_slots;

typedef struct { /* an encode_block's fields, where stores to bytes cannot be taken to change them
                  */
    const uint8_t *first;
    size_t pitch;
    uint32_t width, height, element;
    float inverse_step;
    dead_zone zone;
} block_source;

SHARED_INLINE block_source source_of(const encode_block *block, const fixed_point *format) {
    return (block_source){block->source,       block->pitch,         block->shape.width,
                          block->shape.height, block->shape.element, format->inverse_step,
                          format->zone};
}

/* For the bits of floats that are not negative. */
SHARED_INLINE slots around_dead_zone(const dead_zone *zone, slots scaled) {
    const slots late = (slots)((float_slots)scaled - zone->lateness);
    return choose(mask_if_above(in_each_slot(float_bits(zone->threshold)), scaled),
                  slot_min(scaled, in_each_slot(float_bits(zone->most_below))),
                  slot_max(late, in_each_slot(float_bits(zone->least_above))));
}

/* load_fixed, for elements that have been widened to 32 bits. */
SHARED_INLINE slots magnitudes_of(const block_source *source, slots elements) {
    if (source->element == ELEMENT_FLOAT) {
        const float_slots scaled = (float_slots)(elements & ~SIGN_BIT) * source->inverse_step;
        /* Positive floats are ordered as their bits are, and NaNs of either sign come last. */
        const slots limited = slot_min((slots)scaled, in_each_slot(float_bits(LARGEST_INDEX)));
        const slots moved =
            source->zone.threshold > 0.0F ? around_dead_zone(&source->zone, limited) : limited;
        return (slots) __builtin_convertvector((float_slots)moved, signed_slots);
    }
    const slots magnitudes = negate_where(mask_of_bit(elements, 31), elements);
    return source->element == ELEMENT_INT16 ? magnitudes : magnitudes - (magnitudes >> 31);
}

/* Fills in samples j and j + 2 of the quads. */
SHARED_INLINE void load_sample_row(const block_source *source, uint32_t x, uint32_t y, uint32_t j,
                                   source_slots *quads) {
    const size_t size = element_size(source->element);
    uint8_t padded[2 * sizeof(slots)];
    const uint8_t *row = padded;
    if (UNLIKELY(y >= source->height || x + 2 * SLOTS > source->width)) {
        memset(padded, 0, sizeof padded);
        if (y < source->height)
            memcpy(padded, source->first + (y * source->pitch + x) * size,
                   (source->width - x) * size);
    } else {
        row = source->first + (y * source->pitch + x) * size;
        prefetch_next_block(row, source->width * size);
    }
    const slots first = load_slots(row);
    if (source->element == ELEMENT_INT16) {
        quads->signs[j] = (slots)((signed_slots)(first << 16) >> 16);
        quads->signs[j + 2] = (slots)((signed_slots)first >> 16);
    } else {
        const slots second = load_slots(row + sizeof first);
        quads->signs[j] = __builtin_shufflevector(first, second, EVEN_SLOTS);
        quads->signs[j + 2] = __builtin_shufflevector(first, second, ODD_SLOTS);
    }
    quads->magnitudes[j] = magnitudes_of(source, quads->signs[j]);
    quads->magnitudes[j + 2] = magnitudes_of(source, quads->signs[j + 2]);
}

/* From quad (x, y), whose column the block has. Samples outside the block are zeros. */
SHARED_INLINE source_slots load_quads(const block_source *source, uint32_t x, uint32_t y) {
    source_slots quads;
    load_sample_row(source, 2 * x, 2 * y, 0, &quads);
    load_sample_row(source, 2 * x, 2 * y + 1, 1, &quads);
    return quads;
}

SHARED_INLINE slots all_magnitude_bits(const source_slots *quads) {
    return quads->magnitudes[0] | quads->magnitudes[1] | quads->magnitudes[2] |
           quads->magnitudes[3];
}

#endif
