/* The three coding passes (T.800 D.3) over one word. Each jumps from one coded sample to the next,
 * and returns the samples that it found to have a one in the plane. */
#ifndef ENTROPY_MQ_WORD_PASSES_H
#define ENTROPY_MQ_WORD_PASSES_H

#include "entropy/mq/decisions.h"
#include "entropy/mq/words.h"

#ifndef SPP_MODE
#define SPP_MODE 0
#endif
#ifndef CUP_MODE
#define CUP_MODE 1
#endif

typedef struct {
    word_maps maps;  /* with their borders filled in */
    uint32_t inside; /* the samples that the block has */
    uint32_t bits;   /* an encoder's plane */
} open_word;

typedef struct {     /* the next sample to code */
    uint32_t bit;    /* in a mask */
    uint32_t index;  /* of that bit */
    uint32_t shift;  /* from a map to the sample's window */
    uint32_t window; /* of significance */
    uint32_t context;
} sample_probe;

/* With nothing to do, the probe is of no use but harmless. */
SHARED_INLINE sample_probe probe_first(const mq_coder *coder, const open_word *word,
                                       uint32_t todo) {
    const uint32_t bit = todo & (0U - todo);
#ifdef __CUDA_ARCH__
    uint32_t index;
    asm("bfind.u32 %0, %1;" : "=r"(index) : "r"(bit));
#else
    const uint32_t index = lowest_bit(todo | (uint64_t)1 << 32);
#endif
    const uint32_t shift = index + index / STRIPE_ROWS * (MAP_COLUMN - STRIPE_ROWS);
    const uint32_t around = (uint32_t)(word->maps.significant >> shift);
    const sample_probe probe = {bit, index, shift, around,
                                coder->significance[significance_key(around)]};
    return probe;
}

/* What a mask's bit is multiplied by to give the map's. */
SHARED_INLINE uint32_t map_scale(const sample_probe *at) {
    return 1U << MAP_ORIGIN << (at->shift - at->index);
}

SHARED_INLINE void mark_significant(open_word *word, const sample_probe *at, bool is_one) {
    word->maps.significant += (uint64_t)(is_one ? at->bit : 0) * map_scale(at);
}

SHARED_INLINE uint32_t sign_rule_at(const mq_coder *coder, const open_word *word,
                                    const sample_probe *at) {
    return coder->tables->sign[sign_key(at->window, (uint32_t)(word->maps.negative >> at->shift))];
}

SHARED_INLINE void code_sign(mq_coder *coder, open_word *word, const sample_probe *at,
                             uint32_t rule, bool is_raw, bool wanted) {
    const bool flip = !is_raw && rule % 2;
    const bool sign = (uint32_t)(word->maps.negative >> at->shift) & WINDOW_SELF;
    const bool is_negative = code_bit(coder, is_raw, rule / 2, sign != flip, wanted) != flip;
    if (!coder->encodes)
        word->maps.negative += (uint64_t)(wanted & is_negative ? at->bit : 0) * map_scale(at);
}

/* A sample's neighbours that come after it in the word. */
SHARED_INLINE uint32_t later_neighbours(const sample_probe *at) {
    const uint32_t by_row = 0x183A3A32;
    return at->bit * (by_row >> at->index % STRIPE_ROWS * 8 & 0xFF);
}

SHARED_INLINE uint32_t propagate_word(mq_coder *coder, open_word *word, bool is_raw,
                                      uint32_t *visited) {
    const uint32_t insignificant = word->inside & ~mask_of_map(word->maps.significant);
    uint32_t todo = insignificant & mask_beside(word->maps.significant), ones = 0;
    *visited = 0;
    sample_probe at = probe_first(coder, word, todo);
    while (todo) {
#if SPP_MODE == 0
        const uint32_t rule = sign_rule_at(coder, word, &at);
        const bool is_one = code_bit(coder, is_raw, at.context, word->bits & at.bit, true);
        *visited |= at.bit;
        ones |= is_one ? at.bit : 0;
        todo = (todo ^ at.bit) | (is_one ? later_neighbours(&at) & insignificant : 0);
        mark_significant(word, &at, is_one);
        const sample_probe next = probe_first(coder, word, todo);
        code_sign(coder, word, &at, rule, is_raw, is_one);
        at = next;
#elif SPP_MODE == 1
        *visited |= at.bit;
        todo ^= at.bit;
        if (code_bit(coder, is_raw, at.context, word->bits & at.bit, true)) {
            ones |= at.bit;
            todo |= later_neighbours(&at) & insignificant;
            mark_significant(word, &at, true);
            code_sign(coder, word, &at, sign_rule_at(coder, word, &at), is_raw, true);
        }
        at = probe_first(coder, word, todo);
#else
        *visited |= at.bit;
        todo ^= at.bit;
        sample_probe next = probe_first(coder, word, todo);
        if (code_bit(coder, is_raw, at.context, word->bits & at.bit, true)) {
            ones |= at.bit;
            todo |= later_neighbours(&at) & insignificant;
            mark_significant(word, &at, true);
            next = probe_first(coder, word, todo);
            code_sign(coder, word, &at, sign_rule_at(coder, word, &at), is_raw, true);
        }
        at = next;
#endif
        settle(coder);
    }
    return ones;
}

SHARED_INLINE uint32_t refine_word(mq_coder *coder, const open_word *word, bool is_raw,
                                   uint32_t todo, uint32_t refined) {
    const uint32_t beside = mask_beside(word->maps.significant);
    uint32_t ones = 0;
    while (todo) {
        UNROLL
        for (uint32_t turn = 0; turn < 2; turn++) {
            const uint32_t bit = todo & (0U - todo);
            const uint32_t context = refined & bit  ? CONTEXT_REFINE_AGAIN
                                     : beside & bit ? CONTEXT_REFINE_BESIDE
                                                    : CONTEXT_REFINE_ALONE;
            ones |= code_bit(coder, is_raw, context, word->bits & bit, turn == 0 || todo) ? bit : 0;
            todo ^= bit;
        }
        settle(coder);
    }
    return ones;
}

/* The top samples of the columns that are coded as runs. */
SHARED_INLINE uint32_t run_columns(const open_word *word, uint32_t todo) {
    const uint32_t quiet = todo & ~mask_beside(word->maps.significant), pairs = quiet & quiet >> 1;
    return pairs & pairs >> 2 & MASK_TOP_ROW;
}

/* Moves the probe from the top of a run's column to the sample that breaks the run. */
SHARED_INLINE void code_run_length(mq_coder *coder, const open_word *word, sample_probe *at) {
    const uint32_t first_one = coder->encodes ? lowest_bit(word->bits >> at->index) : 0;
    const uint32_t row = code_uniform_bits(coder, first_one, 2);
    settle(coder);
    at->bit <<= row;
    at->index += row;
    at->shift += row;
}

SHARED_INLINE uint32_t clean_word(mq_coder *coder, open_word *word, uint32_t visited) {
    uint32_t todo = word->inside & ~mask_of_map(word->maps.significant) & ~visited;
    uint32_t runs = run_columns(word, todo), ones = 0;
    sample_probe at = probe_first(coder, word, todo);
    while (todo) {
        const bool is_run = runs & at.bit;
        const uint32_t covered = is_run ? at.bit * 15 : at.bit;
        todo ^= covered;
#if CUP_MODE == 2
        sample_probe next = probe_first(coder, word, todo);
#endif
        if (code_decision(coder, is_run ? (uint32_t)CONTEXT_RUN : at.context, word->bits & covered,
                          true)) {
            if (is_run) {
                code_run_length(coder, word, &at);
                todo |= covered & (0U - 2 * at.bit);
            }
            ones |= at.bit;
            runs &= ~(at.bit * 0x1E); /* the next column has a neighbour now */
            mark_significant(word, &at, true);
#if CUP_MODE == 2
            next = probe_first(coder, word, todo);
#endif
            code_sign(coder, word, &at, sign_rule_at(coder, word, &at), false, true);
        }
#if CUP_MODE == 2
        at = next;
#else
        at = probe_first(coder, word, todo);
#endif
        settle(coder);
    }
    return ones;
}

#endif
