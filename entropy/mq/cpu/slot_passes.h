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
    __m512i significance[SIGNIFICANCE_PAIRS], sign[SIGN_PAIRS];
    __m512i refinement[3], run; /* one context to a register */
} slot_coders;

typedef struct {
    slot_tables tables;
    slot_coders coders;
    slot_codewords words;
    __m512i horizontal_key, vertical_key, table_shift; /* from each slot's orientation */
    uint32_t width, height;                            /* the height is whole stripes */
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

SHARED_INLINE __m512i add_in(__m512i sum, slot_set slots, __m512i term) {
    return _mm512_mask_add_epi16(sum, slots, sum, term);
}

SHARED_INLINE slot_set decide_significance(slot_walk *walk, const slot_sample *at, slot_set below,
                                           slot_set slots) {
    slot_blocks *blocks = walk->blocks;
    if (walk->is_raw)
        return take_raw_bits(&blocks->words, &walk->coders.registers, slots);
    const slot_sample *up = at - walk->pitch, *down = at + walk->pitch;
    const __m512i diagonal = every_slot(KEY_DIAGONAL);
    __m512i key = _mm512_maskz_mov_epi16(up[-1].significant, diagonal);
    key = add_in(key, up[1].significant, diagonal);
    key = add_in(key, down[-1].significant & below, diagonal);
    key = add_in(key, down[1].significant & below, diagonal);
    key = add_in(key, at[-1].significant, blocks->horizontal_key);
    key = add_in(key, at[1].significant, blocks->horizontal_key);
    key = add_in(key, down->significant & below, blocks->vertical_key);
    key = add_in(key, up->significant, blocks->vertical_key); /* last, as it was decided last */
    const __m512i choice =
        _mm512_srlv_epi16(look_up(blocks->tables.significance, key), blocks->table_shift);
    return decide_among(&blocks->tables, &blocks->words, &walk->coders.registers, slots,
                        walk->coders.significance, SIGNIFICANCE_PAIRS, choice);
}

SHARED_INLINE __m512i add_sign(__m512i key, const slot_sample *neighbour, slot_set seen,
                               int32_t weight) {
    return add_in(add_in(key, neighbour->significant & seen, every_slot(weight)),
                  neighbour->negative & seen, every_slot(-2 * weight));
}

SHARED_INLINE slot_set decide_sign(slot_walk *walk, const slot_sample *at, slot_set below,
                                   slot_set slots) {
    slot_blocks *blocks = walk->blocks;
    if (walk->is_raw)
        return take_raw_bits(&blocks->words, &walk->coders.registers, slots);
    __m512i key = every_slot(SIGN_KEY_MIDDLE);
    key = add_sign(key, at - 1, UINT32_MAX, SIGN_KEY_HORIZONTAL);
    key = add_sign(key, at + 1, UINT32_MAX, SIGN_KEY_HORIZONTAL);
    key = add_sign(key, at + walk->pitch, below, SIGN_KEY_VERTICAL);
    key = add_sign(key, at - walk->pitch, UINT32_MAX, SIGN_KEY_VERTICAL);
    const __m512i choice = _mm512_permutexvar_epi16(key, _mm512_load_si512(blocks->tables.sign));
    return decide_among(&blocks->tables, &blocks->words, &walk->coders.registers, slots,
                        walk->coders.sign, SIGN_PAIRS, choice) ^
           _mm512_mask_test_epi16_mask(slots, choice, every_slot(SLOT_FLIPS_SIGN));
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
    __m512i *contexts = walk->coders.refinement, change;
    __m512i state = _mm512_mask_mov_epi16(_mm512_mask_mov_epi16(contexts[0], beside, contexts[1]),
                                          again, contexts[2]);
    const slot_set ones =
        decide_by(&blocks->tables, &blocks->words, &walk->coders.registers, slots, state, &change);
    state = _mm512_xor_si512(state, change);
    contexts[0] = _mm512_mask_mov_epi16(state, beside | again, contexts[0]);
    contexts[1] = _mm512_mask_mov_epi16(contexts[1], beside & ~again, state);
    contexts[2] = _mm512_mask_mov_epi16(contexts[2], again, state);
    return ones;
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
        broken =
            decide_by(&blocks->tables, &blocks->words, live, in_run, walk->coders.run, &change);
        walk->coders.run = _mm512_xor_si512(walk->coders.run, change);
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
