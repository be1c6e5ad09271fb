/* What every encoder does around the coding passes: HT sets, their points, and distortion. */
#ifndef ENTROPY_HT_SETS_H
#define ENTROPY_HT_SETS_H

#include "entropy/ht/quads.h"
#include "entropy/slopes.h"
#include "quant/quantise.h"

enum {
    SET_PASSES = 3,
    MAX_FRACTION_BITS = 4,
    /* Magnitudes count towards distortion as if they ended this far above the first plane. Their
     * slope is steep either way, and more would drown the later points' gains in a float. */
    COUNTED_PLANES = 6,
    HIGHEST_SUMMED_PLANE = 19, /* with COUNTED_PLANES, keeps a block's sum of squares in 63 bits */
    MAX_VLC_BYTES = MAX_QUADS * MAX_PAIR_BITS / 2 / 7 + 4,
    MAX_REFINEMENT_BYTES = 2 * MAX_BLOCK_AREA / 7 + 4,
    MAX_SET_BYTES = MAX_MAGSGN_BYTES + MAX_SUFFIX_BYTES + MAX_REFINEMENT_BYTES
};

static const uint32_t SIGN_BIT = 0x80000000U;

/* The standard says where each index is rebuilt, and leaves it to the encoder where it begins. With
 * a dead zone, an index of 1 begins at that threshold. Larger indices begin a little late, since
 * each costs more bits than the one below it. This is how late, in steps, as tuned together with
 * the dead zones of encoder/rate/pass_budget.c. */
#define LATE_START 0.08F

typedef struct { /* fixed-point magnitudes, before they are rounded down */
    float threshold, lateness;
    float least_above, most_below;
} dead_zone;

typedef struct {            /* how a block's coefficients become fixed-point magnitudes */
    uint32_t fraction_bits; /* below plane 0, for the sake of distortion alone */
    float inverse_step;
    uint32_t dropped_bits; /* before squaring */
    uint32_t ceiling;      /* after dropping them */
    dead_zone zone;
} fixed_point;

SHARED_INLINE dead_zone dead_zone_of(const encode_block *block, uint32_t fraction_bits) {
    const uint32_t plane = block->shape.first_plane - (block->shape.passes - 1U) / SET_PASSES;
    const float step = block->dead_zone > 0.0F ? (float)(1U << (plane + fraction_bits)) : 0.0F;
    const dead_zone zone = {block->dead_zone * step, LATE_START * step, step,
                            float_from_bits(max_u32(float_bits(step), 1) - 1)};
    return zone;
}

SHARED_INLINE fixed_point fixed_point_of(const encode_block *block) {
    const uint32_t spare = 30 - min_u32(block->shape.magnitude_planes, 30);
    const bool has_fraction = block->shape.element == ELEMENT_FLOAT && block->weight > 0.0F;
    const uint32_t fraction = has_fraction ? min_u32(spare, MAX_FRACTION_BITS) : 0;
    const uint32_t first = block->shape.first_plane + fraction;
    const uint32_t summed = min_u32(first, HIGHEST_SUMMED_PLANE);
    const fixed_point format = {fraction, block->inverse_step * (float)(1U << fraction),
                                first - summed, 1U << (summed + COUNTED_PLANES),
                                dead_zone_of(block, fraction)};
    return format;
}

SHARED_INLINE uint32_t fixed_magnitude(const fixed_point *format, float coefficient) {
    const dead_zone *zone = &format->zone;
    const float scaled = __builtin_fabsf(coefficient) * format->inverse_step;
    const float limited = scaled < LARGEST_INDEX ? scaled : LARGEST_INDEX;
    return (uint32_t)(int32_t)(limited < zone->threshold
                                   ? __builtin_fminf(limited, zone->most_below)
                                   : __builtin_fmaxf(limited - zone->lateness, zone->least_above));
}

/* load_index, in fixed point. */
SHARED_INLINE uint32_t load_fixed(const void *source, size_t at, uint32_t element,
                                  const fixed_point *format) {
    if (element != ELEMENT_FLOAT)
        return load_index(source, at, element, 1);
    const float coefficient = ((const float *)source)[at];
    return (float_bits(coefficient) & SIGN_BIT) | fixed_magnitude(format, coefficient);
}

/* Whether magnitudes with these bits among them are too large for the block. */
SHARED_INLINE bool overflows(const encode_block *block, const fixed_point *format, uint32_t bits) {
    return (bits & ~SIGN_BIT) >> format->fraction_bits >> block->shape.magnitude_planes;
}

/* The squared error that goes when a magnitude is known down to `bit`, having a one by then. */
SHARED_INLINE uint64_t error_removed(const fixed_point *format, uint32_t magnitude, uint32_t bit) {
    const uint32_t value = magnitude >> format->dropped_bits;
    const uint32_t unknown = max_u32(bit, format->dropped_bits) - format->dropped_bits;
    const uint32_t counted = min_u32(value, format->ceiling);
    const int32_t error = (int32_t)low_bits(value, unknown) - (int32_t)(1U << unknown >> 1);
    return (uint64_t)counted * counted - (uint64_t)((int64_t)error * error);
}

typedef struct {                  /* an HT set that has been coded; all zeros if it is empty */
    uint32_t length[SET_PASSES];  /* up to the end of each pass */
    uint64_t removed[SET_PASSES]; /* sums of error_removed, likewise */
} coded_set;

SHARED_INLINE uint32_t passes_of_set(const block_shape *shape, uint32_t set) {
    return min_u32(shape->passes - SET_PASSES * set, SET_PASSES);
}

SHARED_INLINE uint32_t set_count(const block_shape *shape) {
    return ceil_divide(shape->passes, SET_PASSES);
}

/* The bit of the fixed-point magnitudes at which a set's cleanup ends. */
SHARED_INLINE uint32_t cleanup_bit(const block_shape *shape, const fixed_point *format,
                                   uint32_t set) {
    return shape->first_plane - set + format->fraction_bits;
}

/* `saved` has an entry for each of the block's points. */
SHARED_INLINE void record_set(const encode_block *block, const fixed_point *format, uint32_t set,
                              const coded_set *coded, double *saved) {
    const float unit =
        (float)(1U << 2 * format->dropped_bits) / (float)(1U << 2 * format->fraction_bits);
    UNROLL
    for (uint32_t pass = 0; pass < SET_PASSES; pass++) {
        if (pass < passes_of_set(&block->shape, set)) {
            const coding_point point = {(uint16_t)coded->length[pass], 0};
            block->points[SET_PASSES * set + pass] = point;
            saved[SET_PASSES * set + pass] = (double)(int64_t)coded->removed[pass] * unit;
        }
    }
}

SHARED_INLINE void record_slopes(const encode_block *block, const double *saved) {
    if (block->weight > 0.0F)
        mark_convex_hull(block->points, saved, block->shape.passes, block->weight);
}

SHARED_INLINE void record_overflow(const encode_block *block) {
    for (uint32_t pass = 0; pass < block->shape.passes; pass++) {
        const coding_point point = {(uint16_t)(pass ? 0 : LENGTH_OVERFLOW), 0};
        block->points[pass] = point;
    }
}

/* Writes Scup over the last 12 bits of a cleanup segment. */
SHARED_INLINE void write_suffix_length(uint8_t *end, uint32_t length) {
    end[-1] = (uint8_t)(length >> 4);
    end[-2] = (uint8_t)((end[-2] & 0xF0U) | (length & 15));
}

#endif
