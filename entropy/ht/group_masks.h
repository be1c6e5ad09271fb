/* What the vector and CUDA encoders know of a block's groups, and the bits that each group sends in
 * SigProp and MagRef. */
#ifndef ENTROPY_HT_GROUP_MASKS_H
#define ENTROPY_HT_GROUP_MASKS_H

#include "entropy/ht/groups.h"
#include "entropy/ht/pairs.h"
#include "entropy/ht/sets.h"

enum { MAX_FRAMED_GROUPS = 832 }; /* a block of 819 x 5 has the most */

typedef struct {
    /* In a frame of zeros, whose one column serves both edges. */
    uint16_t significant[MAX_FRAMED_GROUPS];
    uint16_t found[MAX_FRAMED_GROUPS]; /* the ones that SigProp has coded */
    /* In raster order: the plane below the cleanup's, and the signs. */
    uint16_t ones[MAX_GROUPS], negative[MAX_GROUPS];
} group_masks;

SHARED_INLINE uint32_t framed_pitch(const block_shape *shape) {
    return groups_along(shape->width) + 1;
}

SHARED_INLINE uint32_t framed_groups(const block_shape *shape) {
    return framed_pitch(shape) * (groups_along(shape->height) + 2) + 1;
}

SHARED_INLINE uint32_t framed_place(const block_shape *shape, uint32_t x, uint32_t y) {
    return (y + 1) * framed_pitch(shape) + x + 1;
}

/* The samples of a group that have a significant neighbour. Bits above the group's are void. */
SHARED_INLINE uint32_t near_significant(const group_masks *masks, const block_shape *shape,
                                        uint32_t place) {
    const uint16_t *left = &masks->significant[place - 1];
    const uint16_t *above = left - framed_pitch(shape), *below = left + framed_pitch(shape);
    const uint32_t seen_below = is_causal(shape) ? 0 : WHOLE_GROUP;
    return spread_sideways(spread_vertically(above[0], left[0], below[0] & seen_below),
                           spread_vertically(above[1], left[1], below[1] & seen_below),
                           spread_vertically(above[2], left[2], below[2] & seen_below));
}

/* Likewise, those with a neighbour that SigProp has found in an earlier group. */
SHARED_INLINE uint32_t near_found(const group_masks *masks, const block_shape *shape,
                                  uint32_t place) {
    const uint16_t *left = &masks->found[place - 1], *above = left - framed_pitch(shape);
    return spread_sideways(spread_vertically(above[0], left[0], 0),
                           spread_vertically(above[1], 0, 0), spread_vertically(above[2], 0, 0));
}

/* SigProp's members, given the samples that other passes and groups make members, those that could
 * be members, and the bits of the plane. */
SHARED_INLINE uint32_t propagate_members(uint32_t members, uint32_t insignificant, uint32_t ones) {
    members &= insignificant;
    for (uint32_t added = members; added & ones; members |= added)
        added = spread_onward(added & ones) & insignificant & ~members;
    return members;
}

SHARED_INLINE bit_string sigprop_bits(uint32_t members, uint32_t ones, uint32_t negative) {
    const bit_string plane = {gather_bits(ones, members), count_ones(members)};
    return bits_then(plane, gather_bits(negative, members & ones), count_ones(members & ones));
}

/* The sum of error_removed for the samples of group (x, y) that SigProp has found in `bit`. */
SHARED_INLINE uint64_t error_removed_by_found(const encode_block *block, const fixed_point *format,
                                              uint32_t x, uint32_t y, uint32_t found,
                                              uint32_t bit) {
    uint64_t sum = 0;
    for (; found; found &= found - 1) {
        const uint32_t i = 31 - leading_zeros(found & (0U - found));
        const size_t row = GROUP_SIDE * y + i % GROUP_SIDE,
                     column = GROUP_SIDE * x + i / GROUP_SIDE;
        const uint32_t index =
            load_fixed(block->source, row * block->pitch + column, block->shape.element, format);
        sum += error_removed(format, index & ~SIGN_BIT, bit);
    }
    return sum;
}

#endif
