/* The coding passes (T.800 D.3) for a block in each slot.
 *
 * All that is known of a sample is sets of slots: those in whose block it is significant, negative,
 * and so on. So which slots have to decide at a sample is a little logic on integers, and a sample
 * that no slot wants costs almost nothing. The samples lie row by row, within an empty border. */
#ifndef ENTROPY_MQ_CPU_SLOT_PASSES_H
#define ENTROPY_MQ_CPU_SLOT_PASSES_H

#include "entropy/mq/cpu/slot_decisions.h"
#include "entropy/mq/words.h"

typedef struct {
    slot_set significant, negative;
    slot_set visited; /* by this plane's significance pass */
    slot_set refined; /* at least once */
} slot_sample;

typedef struct {
    slot_registers registers;
    __m512i significance[SIGNIFICANCE_PAIRS], sign[SIGN_PAIRS], refinement[REFINEMENT_PAIRS];
    __m512i run; /* in both bytes */
} slot_coders;

typedef struct {
    slot_tables tables;
    slot_coders coders;
    slot_codewords words;
    __m512i horizontal_key, vertical_key, first_corner_key, is_hh; /* from each slot's band */
    uint32_t width, height;                                        /* the height is whole stripes */
    slot_set sees_below; /* past the end of a stripe: all slots, or none in the causal style */
    const slot_set *columns, *rows; /* the slots whose blocks have each */
    slot_sample *samples;           /* the first, with a pitch of width + 2 */
    slot_set *plane;                /* this plane's bits, with the samples' pitch */
} slot_blocks;

typedef struct { /* a pass at one sample */
    slot_blocks *blocks;
    slot_coders coders;
    ptrdiff_t pitch;
    bool is_raw;
} slot_walk;

SHARED_INLINE slot_set seen_below(const slot_walk *walk, uint32_t row) {
    return row == STRIPE_ROWS - 1 ? walk->blocks->sees_below : UINT32_MAX;
}

SHARED_INLINE slot_set three_across(const slot_sample *middle) {
    return middle[-1].significant | middle->significant | middle[1].significant;
}

SHARED_INLINE slot_set with_neighbours(const slot_walk *walk, const slot_sample *at,
                                       slot_set below) {
    return three_across(at - walk->pitch) | at[-1].significant | at[1].significant |
           (three_across(at + walk->pitch) & below);
}

SHARED_INLINE __m512i only_in(slot_set slots, __m512i values) {
    return values & _mm512_movm_epi16(slots);
}

SHARED_INLINE __m512i add_in(__m512i sum, slot_set slots, __m512i term) {
    return _mm512_mask_add_epi16(sum, slots, sum, term);
}

SHARED_INLINE __m512i significance_choice(const slot_walk *walk, const slot_sample *at,
                                          slot_set below) {
    const slot_blocks *blocks = walk->blocks;
    const slot_sample *up = at - walk->pitch, *down = at + walk->pitch;
    const __m512i one = every_byte(1);
    __m512i corners = add_in(blocks->first_corner_key, up[-1].significant, one);
    corners = add_in(corners, up[1].significant, one);
    corners = add_in(corners, down[-1].significant & below, one);
    corners = add_in(corners, down[1].significant & below, one);
    __m512i sides = _mm512_maskz_mov_epi16(at[-1].significant, blocks->horizontal_key);
    sides = add_in(sides, at[1].significant, blocks->horizontal_key);
    sides = add_in(sides, down->significant & below, blocks->vertical_key);
    sides = add_in(sides, up->significant, blocks->vertical_key); /* last, as it was decided last */
    const __m512i major = choose(blocks->is_hh, corners, sides);
    const __m512i minor = choose(blocks->is_hh, sides, corners);
    return _mm512_min_epu8(_mm512_add_epi8(look_up_bytes(blocks->tables.least, major), minor),
                           look_up_bytes(blocks->tables.most, major));
}

SHARED_INLINE slot_set decide_significance(slot_walk *walk, const slot_sample *at, slot_set below,
                                           slot_set slots) {
    slot_blocks *blocks = walk->blocks;
    if (walk->is_raw)
        return take_raw_bits(&blocks->words, &walk->coders.registers, slots);
    const __m512i choice = only_in(slots, significance_choice(walk, at, below));
    return _mm512_movepi16_mask(decide_among(&blocks->tables, &blocks->words,
                                             &walk->coders.registers, walk->coders.significance,
                                             SIGNIFICANCE_PAIRS, choice));
}

/* Adds 1, 0 or -1 times the weight: how two opposite neighbours lean (table D.2). */
SHARED_INLINE __m512i add_signs(__m512i key, const slot_sample *first, const slot_sample *second,
                                slot_set sees_second, int32_t weight) {
    const slot_set negative = first->negative | (second->negative & sees_second);
    const slot_set positive = (first->significant ^ first->negative) |
                              ((second->significant ^ second->negative) & sees_second);
    const __m512i term = every_byte(weight);
    key = add_in(key, positive, term);
    return _mm512_mask_sub_epi16(key, negative, key, term);
}

SHARED_INLINE slot_set decide_sign(slot_walk *walk, const slot_sample *at, slot_set below,
                                   slot_set slots) {
    slot_blocks *blocks = walk->blocks;
    if (walk->is_raw)
        return take_raw_bits(&blocks->words, &walk->coders.registers, slots);
    __m512i key = every_byte(SIGN_KEY_MIDDLE);
    key = add_signs(key, at - 1, at + 1, UINT32_MAX, SIGN_KEY_HORIZONTAL);
    key = add_signs(key, at - walk->pitch, at + walk->pitch, below, SIGN_KEY_VERTICAL);
    const __m512i choice = look_up_bytes(blocks->tables.sign, only_in(slots, key));
    const __m512i flips = _mm512_add_epi16(choice, choice); /* in the top bit */
    return _mm512_movepi16_mask(flips ^ decide_among(&blocks->tables, &blocks->words,
                                                     &walk->coders.registers, walk->coders.sign,
                                                     SIGN_PAIRS, choice));
}

/* `asked` decide whether the sample becomes significant, and `known` know that it does. */
SHARED_INLINE void find_ones(slot_walk *walk, slot_sample *at, slot_set below, slot_set asked,
                             slot_set known) {
    const slot_set ones = known | (asked ? decide_significance(walk, at, below, asked) : 0);
    if (!ones)
        return;
    at->significant |= ones;
    walk->blocks->plane[at - walk->blocks->samples] |= ones;
    at->negative |= decide_sign(walk, at, below, ones);
}

SHARED_INLINE void propagate_column(slot_walk *walk, slot_sample *at, const slot_set *rows,
                                    slot_set slots) {
    UNROLL
    for (uint32_t row = 0; row < STRIPE_ROWS; row++, at += walk->pitch) {
        const slot_set below = seen_below(walk, row);
        at->visited = slots & rows[row] & ~at->significant & with_neighbours(walk, at, below);
        find_ones(walk, at, below, at->visited, 0);
    }
}

SHARED_INLINE slot_set decide_refinement(slot_walk *walk, slot_set slots, slot_set beside,
                                         slot_set again) {
    slot_blocks *blocks = walk->blocks;
    if (walk->is_raw)
        return take_raw_bits(&blocks->words, &walk->coders.registers, slots);
    const __m512i next = every_byte(1);
    __m512i choice = _mm512_maskz_mov_epi16(slots, every_byte(slot_choice(0)));
    choice = add_in(add_in(choice, slots & (beside | again), next), slots & again, next);
    return _mm512_movepi16_mask(decide_among(&blocks->tables, &blocks->words,
                                             &walk->coders.registers, walk->coders.refinement,
                                             REFINEMENT_PAIRS, choice));
}

SHARED_INLINE void refine_column(slot_walk *walk, slot_sample *at, slot_set slots) {
    UNROLL
    for (uint32_t row = 0; row < STRIPE_ROWS; row++, at += walk->pitch) {
        const slot_set asked = slots & at->significant & ~at->visited;
        if (!asked)
            continue;
        walk->blocks->plane[at - walk->blocks->samples] |= decide_refinement(
            walk, asked, with_neighbours(walk, at, seen_below(walk, row)), at->refined);
        at->refined |= asked;
    }
}

SHARED_INLINE void clean_column(slot_walk *walk, slot_sample *at, const slot_set *rows,
                                slot_set slots) {
    slot_blocks *blocks = walk->blocks;
    slot_registers *live = &walk->coders.registers;
    slot_set busy = three_across(at + STRIPE_ROWS * walk->pitch) & blocks->sees_below;
    UNROLL
    for (ptrdiff_t row = -1; row < STRIPE_ROWS; row++)
        busy |= three_across(at + row * walk->pitch);
    const slot_set in_run = slots & rows[STRIPE_ROWS - 1] & ~busy;
    slot_set broken = 0, high = 0, low = 0; /* the runs with a one, and its row's two bits */
    if (in_run) {
        __m512i change;
        broken = _mm512_movepi16_mask(decide_by(&blocks->tables, &blocks->words, live,
                                                only_in(in_run, walk->coders.run), &change));
        walk->coders.run ^= change;
    }
    if (broken) {
        high = decide_uniformly(&blocks->words, live, broken);
        low = decide_uniformly(&blocks->words, live, broken);
    }
    slots &= ~in_run;
    if (!(slots | broken))
        return;
    UNROLL
    for (uint32_t row = 0; row < STRIPE_ROWS; row++, at += walk->pitch) {
        const slot_set first = broken & (row & 2 ? high : ~high) & (row & 1 ? low : ~low);
        find_ones(walk, at, seen_below(walk, row),
                  slots & rows[row] & ~(at->significant | at->visited), first);
        slots |= first;
    }
}

SHARED_INLINE void walk_pass(slot_blocks *blocks, slot_set slots, pass_kind kind, bool is_raw) {
    slot_walk walk = {blocks, blocks->coders, blocks->width + 2, is_raw};
    for (uint32_t top = 0; top < blocks->height; top += STRIPE_ROWS) {
        slot_sample *at = blocks->samples + top * walk.pitch;
        for (uint32_t x = 0; x < blocks->width; x++, at++) {
            if (kind == PASS_SIGNIFICANCE)
                propagate_column(&walk, at, &blocks->rows[top], slots & blocks->columns[x]);
            else if (kind == PASS_REFINEMENT)
                refine_column(&walk, at, slots);
            else
                clean_column(&walk, at, &blocks->rows[top], slots & blocks->columns[x]);
        }
    }
    blocks->coders = walk.coders;
}

#endif
