/* The three coding passes (T.800 D.3) over one word. Each jumps from one coded sample to the next,
 * and returns the samples that it found to have a one in the plane. */
#ifndef ENTROPY_MQ_WORD_PASSES_H
#define ENTROPY_MQ_WORD_PASSES_H

#include "entropy/mq/decisions.h"
#include "entropy/mq/words.h"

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
    const uint32_t index = index_of_lowest(todo), shift = shift_of_index(index);
    const uint32_t around = (uint32_t)(word->maps.significant >> shift);
    const sample_probe probe = {todo & (0U - todo), index, shift, around,
                                load_table_byte(coder->significance + significance_key(around))};
    return probe;
}

SHARED_INLINE uint64_t map_bit(const sample_probe *at, bool exists) {
    return (uint64_t)(exists ? (uint32_t)WINDOW_SELF : 0U) << at->shift;
}

typedef struct {
    uint32_t flip;
    open_context context;
} sign_context;

SHARED_INLINE sign_context fetch_sign_context(const mq_coder *coder, const open_word *word,
                                              const sample_probe *at) {
    const uint32_t key = sign_key(at->window, (uint32_t)(word->maps.negative >> at->shift));
    const uint32_t entry = load_table_byte(coder->tables + offsetof(mq_tables, sign) + key);
    const sign_context sign = {entry, fetch_context(coder, entry & INT8_MAX)};
    return sign;
}

/* `sample` is its bit in a map, or 0 if no sign is wanted. */
SHARED_INLINE void code_sign(mq_coder *coder, open_word *word, const sign_context *sign,
                             uint64_t sample, bool is_raw, bool wanted) {
    const bool known = word->maps.negative & sample;
    const bool is_negative = is_raw
                                 ? code_raw_bit(coder, known, wanted)
                                 : code_decision(coder, &sign->context, sign->flip, known, wanted);
    if (!coder->encodes)
        word->maps.negative = add_bits_if(is_negative, word->maps.negative, sample);
}

/* A sample's neighbours that come after it in the word. */
SHARED_INLINE uint32_t later_neighbours(const sample_probe *at) {
    const uint32_t by_row = 0x183A3A32;
    return at->bit * byte_of(by_row, at->index);
}

/* Ones are common here and hard to foretell, so every sample goes through the steps of a sign. The
 * next sample's context is looked up meanwhile. */
SHARED_INLINE uint32_t propagate_word(mq_coder *coder, open_word *word, bool is_raw,
                                      uint32_t *visited) {
    const uint32_t insignificant = word->inside & ~mask_of_map(word->maps.significant);
    uint32_t todo = insignificant & mask_beside(word->maps.significant), ones = 0;
    *visited = 0;
    sample_probe at = probe_first(coder, word, todo);
    while (todo) {
        const sign_context sign = fetch_sign_context(coder, word, &at);
        const bool is_one = code_bit(coder, is_raw, at.context, word->bits & at.bit, true);
        const uint64_t sample = map_bit(&at, is_one);
        *visited += at.bit;
        ones = add_if(is_one, ones, at.bit);
        todo = (todo - at.bit) | (add_if(is_one, 0, later_neighbours(&at)) & insignificant);
        word->maps.significant = add_bits_if(true, word->maps.significant, sample);
        at = probe_first(coder, word, todo);
        code_sign(coder, word, &sign, sample, is_raw, is_one);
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
            ones = add_if(code_bit(coder, is_raw, context, word->bits & bit, turn == 0 || todo),
                          ones, bit);
            todo -= bit;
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
    settle(coder);
    const uint32_t row = code_uniform_bits(coder, first_one, 2);
    at->bit <<= row;
    at->index += row;
    at->shift += row;
}

/* Ones are rare here, so the next sample's context is looked up as if there were none. */
SHARED_INLINE uint32_t clean_word(mq_coder *coder, open_word *word, uint32_t visited) {
    uint32_t todo = word->inside & ~mask_of_map(word->maps.significant) & ~visited;
    uint32_t runs = run_columns(word, todo), ones = 0;
    sample_probe at = probe_first(coder, word, todo);
    while (todo) {
        const bool is_run = runs & at.bit;
        const uint32_t covered = is_run ? at.bit * 15 : at.bit;
        todo -= covered;
        sample_probe next = probe_first(coder, word, todo);
        if (code_bit(coder, false, is_run ? (uint32_t)CONTEXT_RUN : at.context,
                     word->bits & covered, true)) {
            if (is_run) {
                code_run_length(coder, word, &at);
                todo |= covered & (0U - 2 * at.bit);
            }
            const sign_context sign = fetch_sign_context(coder, word, &at);
            ones += at.bit;
            runs &= ~(at.bit * 0x1E); /* the next column has a neighbour now */
            word->maps.significant = add_bits_if(true, word->maps.significant, map_bit(&at, true));
            next = probe_first(coder, word, todo);
            code_sign(coder, word, &sign, map_bit(&at, true), false, true);
        }
        at = next;
        settle(coder);
    }
    return ones;
}

#endif
