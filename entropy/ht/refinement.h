/* Decodes SigProp and MagRef from the quad_words alone, before any magnitude is known. The result
 * is a word for each group, with as many in a row as there are pairs in a row of strips. Its low
 * half has the bits of the plane below the cleanup's, and its high half SigProp's signs. */
#ifndef ENTROPY_HT_REFINEMENT_H
#define ENTROPY_HT_REFINEMENT_H

#include "entropy/ht/bit_reader.h"
#include "entropy/ht/groups.h"

typedef struct {
    const uint32_t *pairs; /* of quad_words */
    uint32_t *groups;
    uint32_t pitch, quad_rows;
    bool is_causal;
} refinement_layout;

typedef struct {
    uint32_t significant; /* after the cleanup */
    uint32_t spread;      /* vertically, with what is known of the stripes above and below */
} group_column;

/* As the upper half of a group. */
SHARED_INLINE uint32_t pair_significance(const refinement_layout *layout, uint32_t x,
                                         uint32_t quad_row) {
    if (quad_row >= layout->quad_rows)
        return 0;
    const uint32_t pair = layout->pairs[quad_row * layout->pitch + x];
    const uint32_t apart = (pair | pair >> 4) & 0x000F000F, both = (apart | apart >> 8) & 0x0F0F;
    return (both | both << 2) & 0x3333;
}

SHARED_INLINE group_column group_column_at(const refinement_layout *layout, uint32_t x,
                                           uint32_t y) {
    group_column column = {0, 0};
    if (x >= layout->pitch)
        return column;
    column.significant =
        pair_significance(layout, x, 2 * y) | pair_significance(layout, x, 2 * y + 1) << 2;
    const uint32_t above = y ? pair_significance(layout, x, 2 * y - 1) << 2 |
                                   layout->groups[(y - 1) * layout->pitch + x]
                             : 0;
    const uint32_t below = layout->is_causal ? 0 : pair_significance(layout, x, 2 * y + 2);
    column.spread = spread_vertically(above, column.significant, below);
    return column;
}

/* Gives the members that get a one, and adds to *members those that the ones make. */
SHARED_INLINE uint32_t decode_members(uint32_t bits, uint32_t insignificant, uint32_t *members) {
    uint32_t ones = 0;
#ifdef HAS_BIT_SCATTER
    /* Goes from a one to the next, as the zeros between them change nothing. */
    for (uint32_t waiting = *members, one; (one = scatter_bits(bits & (0U - bits), waiting));) {
        const uint32_t passed = one ^ (one - 1);
        bits >>= count_ones(waiting & passed);
        ones |= one;
        *members |= spread_onward(one) & insignificant;
        waiting = *members & ~passed;
    }
#else
    /* Takes the same steps whatever the bits, so the threads of a warp stay together. */
    UNROLL
    for (uint32_t i = 0; i < GROUP_SAMPLES; i++) {
        const uint32_t is_member = *members >> i & 1, one = bits & is_member;
        bits >>= is_member;
        ones += one << i;
        *members |= one * spread_onward(1U << i) & insignificant;
    }
#endif
    return ones;
}

SHARED_INLINE uint32_t decode_sigprop_group(bit_reader *reader, uint32_t members,
                                            uint32_t insignificant) {
    members &= insignificant;
    if (!members)
        return 0;
    const uint32_t bits = peek_bits(reader), ones = decode_members(bits, insignificant, &members);
    skip_bits(reader, count_ones(members) + count_ones(ones));
    return ones | scatter_bits(bits >> count_ones(members), ones) << GROUP_SAMPLES;
}

SHARED_INLINE void decode_refinement_groups(const decode_block *block, const quad_strip *words,
                                            uint32_t *groups) {
    const block_shape shape = block->shape;
    const refinement_layout layout = {(const uint32_t *)words, groups,
                                      STRIP_PAIRS * strips_along(shape.width),
                                      quads_along(shape.height), is_causal(&shape)};
    bit_reader sigprop = refinement_bits_of(block, false), magref = refinement_bits_of(block, true);
    for (uint32_t y = 0; y < groups_along(shape.height); y++) {
        group_column here = group_column_at(&layout, 0, y);
        for (uint32_t x = 0, left = 0; x < layout.pitch; x++) {
            const group_column right = group_column_at(&layout, x + 1, y);
            const uint32_t inside = GROUP_SIDE * x < shape.width ? group_inside(&shape, x, y) : 0;
            uint32_t word =
                decode_sigprop_group(&sigprop, spread_sideways(left, here.spread, right.spread),
                                     inside & ~here.significant);
            left = here.spread | spread_vertically(0, word & WHOLE_GROUP, 0);
            if (shape.passes > 2)
                word |= scatter_bits(take_bits(&magref, count_ones(here.significant)),
                                     here.significant);
            groups[y * layout.pitch + x] = word;
            here = right;
        }
    }
}

#endif
