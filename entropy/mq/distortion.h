/* What each pass takes off a block's squared error. A sample is judged by the three bits below the
 * plane being coded, and its saving is linear in them, so that counting bits gives a pass's sum. */
#ifndef ENTROPY_MQ_DISTORTION_H
#define ENTROPY_MQ_DISTORTION_H

#include "entropy/mq/words.h"
#include "entropy/slopes.h"
#include "model/passes.h"
#include "quant/quantise.h"

enum { FRACTION_BITS = 3 };

typedef struct {
    uint32_t index;   /* as load_index gives it */
    uint32_t aligned; /* the first plane in bit 31, then the other planes, then the fraction */
} source_sample;

/* `element` is the block's, apart so that it can be a constant. */
SHARED_INLINE source_sample load_sample(const encode_block *block, size_t at, uint32_t element) {
    const uint32_t index = load_index(block->source, at, element, block->inverse_step);
    const uint32_t fraction = element == ELEMENT_FLOAT
                                  ? quantise_magnitude(((const float *)block->source)[at],
                                                       block->inverse_step * (1 << FRACTION_BITS))
                                  : 0;
    const uint32_t planes = block->shape.first_plane + 1U;
    const source_sample sample = {index, index << (32 - planes) |
                                             fraction << (32 - FRACTION_BITS) >> planes};
    return sample;
}

/* Whether the first plane is high enough for these indices, ORed together. */
SHARED_INLINE bool indices_fit(const block_shape *shape, uint32_t indices) {
    return (indices & INT32_MAX) >> shape->first_plane <= 1;
}

/* The planes that an encoder needs: those it codes, and those it judges them by. */
SHARED_INLINE uint32_t sliced_planes(const encode_block *block) {
    return coded_planes(&block->shape) + (block->weight != 0 ? FRACTION_BITS : 0);
}

typedef struct {    /* the samples that a pass refines or finds significant */
    uint32_t count; /* how many there are */
    uint32_t ones;  /* how many have a one in the plane */
    uint32_t below; /* the sum of their next three bits, which are inverted under a zero */
} pass_tally;

/* `plane` points to the word's mask in the plane being coded; those below follow at `stride`. */
SHARED_INLINE void tally_word(pass_tally *tally, uint32_t counted, uint32_t ones,
                              const uint32_t *plane, uint32_t stride) {
    uint32_t below = 0;
    UNROLL
    for (uint32_t depth = 1; depth <= FRACTION_BITS; depth++)
        below = 2 * below + count_ones(counted & ~(ones ^ plane[depth * stride]));
    tally->count += count_ones(counted);
    tally->ones += count_ones(ones);
    tally->below += below;
}

/* In squared indices. With the plane's weight as the unit and f as the part of a sample below it,
 * becoming significant saves 3f + 3/4, a refining one f - 1/4, and a refining zero 3/4 - f. */
SHARED_INLINE float error_saved(const block_shape *shape, uint32_t pass, pass_tally tally) {
    const uint32_t plane = shape->first_plane - planes_below_first(pass);
    const bool refines = kind_of_pass(pass) == PASS_REFINEMENT;
    const bool is_integer = shape->element != ELEMENT_FLOAT;
    const int32_t count = (int32_t)tally.count, ones = (int32_t)tally.ones, zeros = count - ones;
    if (is_integer && plane == 0) /* decoded exactly, with no midpoint */
        return (float)(refines ? zeros : count);
    /* Any bits below those three are taken to add a sixteenth. */
    const int32_t rest = !is_integer || plane > FRACTION_BITS, below = 2 * (int32_t)tally.below;
    const int32_t sixteenths = refines ? below + (rest - 4) * ones - (rest + 2) * zeros
                                       : 3 * below + (3 * rest + 12) * count;
    const float unit = float_from_bits(float_bits(0.25F) + (plane << 23)); /* 2^plane / 4 */
    return (float)sixteenths * unit * unit;
}

/* Where a block's samples are all alike, as in the LL band of a dark image, they may all lie near a
 * plane's midpoint. The error then rises again in the next plane, and what three bits misjudge of
 * that can outweigh all later savings, so that the hull would end there. Three bits cannot show an
 * error of less than about a twelfth of such a rise, so that much is taken to be left. */
SHARED_INLINE void mark_hull_of_estimates(coding_point *points, double *saved, uint32_t count,
                                          float weight) {
    const double least_share = 1.0 / 12;
    double most_left = 0;
    for (int32_t pass = (int32_t)count - 2; pass >= 0; pass--) {
        const double left = saved[count - 1] - saved[pass], least_left = least_share * most_left;
        if (most_left > 0 && left < least_left)
            saved[pass] = saved[count - 1] - least_left;
        most_left = left > most_left ? left : most_left;
    }
    mark_convex_hull(points, saved, count, weight);
}

#endif
