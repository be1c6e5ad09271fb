/* The CPU's fast coding passes (T.800 D.3), which jump from one coded sample of a word to the next.
 * The file that includes this defines ENCODES as true or false first.
 *
 * Sets of samples are held as spans: maps without their first MAP_ORIGIN bits. So a sample's index
 * in a span is the shift that turns a map into its window. */
#ifndef ENTROPY_MQ_CPU_PASSES_H
#define ENTROPY_MQ_CPU_PASSES_H

#include "entropy/mq/cpu/decisions.h"
#include "entropy/mq/distortion.h"
#include "entropy/mq/segments.h"

typedef struct {
    word_maps maps; /* with the rows above and below, but not the columns beside */
    uint64_t visited, refined;
} cpu_word;

_Static_assert(MAX_MAGNITUDE_PLANES + FRACTION_BITS <= MAX_WIDE_PLANES, "a fraction has room");

typedef struct {
    cpu_coder coder;
    block_shape shape;
    const mq_tables *tables;
    bool wants_tally;
    pass_tally tally;
    uint32_t word_count;
    uint32_t *plane; /* the one being coded */
    cpu_word grid[MOST_GRID_WORDS];
    uint32_t signs[MOST_WORDS];
    uint32_t planes[MAX_WIDE_PLANES * MOST_WORDS];
} cpu_block;

typedef struct { /* a word while it is coded */
    word_maps maps;
    uint64_t ones;        /* that this pass has found */
    uint64_t bits, signs; /* an encoder's */
} live_word;

/* BMI2 does each in one instruction. Only with AVX-512 is that always quick: AMD's processors
 * before Zen 3, which stop at AVX2, take it bit by bit. */
#ifdef __AVX512F__
#include <immintrin.h>

static inline uint64_t span_of_mask(uint32_t mask) {
    return _pdep_u64(mask, MAP_INSIDE >> MAP_ORIGIN);
}
static inline uint32_t mask_of_span(uint64_t span) {
    return (uint32_t)_pext_u64(span, MAP_INSIDE >> MAP_ORIGIN);
}
#else
static inline uint64_t span_of_mask(uint32_t mask) { return map_of_mask(mask) >> MAP_ORIGIN; }
static inline uint32_t mask_of_span(uint64_t span) { return mask_of_map(span << MAP_ORIGIN); }
#endif

static inline int64_t bit_at(uint64_t span, uint32_t at) { return -(int64_t)(span >> at & 1); }

SHARED_INLINE void become_significant(cpu_block *block, coder_registers *live, live_word *word,
                                      uint32_t at, bool is_raw) {
    const int64_t entry = (int64_t)block->tables->sign[sign_key(
        (uint32_t)(word->maps.significant >> at), (uint32_t)(word->maps.negative >> at))];
    const int64_t flip = entry >> 63, sign = bit_at(word->signs, at);
    const int64_t negative =
        is_raw ? pass_raw_bit(&block->coder, live, ENCODES, sign)
               : decide(&block->coder, live, ENCODES, entry & INT8_MAX, sign ^ flip) ^ flip;
    const uint64_t sample = (uint64_t)WINDOW_SELF << at;
    word->maps.significant |= sample;
    word->maps.negative |= sample & (uint64_t)negative;
}

SHARED_INLINE bool code_significance(cpu_block *block, coder_registers *live, const live_word *word,
                                     const uint8_t *contexts, uint32_t at, bool is_raw) {
    if (is_raw)
        return pass_raw_bit(&block->coder, live, ENCODES, bit_at(word->bits, at));
    const size_t context = contexts[significance_key((uint32_t)(word->maps.significant >> at))];
    return decide(&block->coder, live, ENCODES, context, bit_at(word->bits, at));
}

/* Returns the samples that it visits. */
SHARED_INLINE uint64_t propagate(cpu_block *block, coder_registers *live, live_word *word,
                                 uint64_t todo, uint64_t insignificant, bool is_raw) {
    enum { LATER_NEIGHBOURS = 1 << 1 | 7 << (MAP_COLUMN - 1) };
    const uint8_t *contexts = block->tables->significance[block->shape.orientation];
    uint64_t visited = todo;
    while (todo) {
        const uint32_t at = lowest_bit(todo);
        todo &= todo - 1;
        if (!code_significance(block, live, word, contexts, at, is_raw))
            continue;
        todo |= (uint64_t)LATER_NEIGHBOURS << at & insignificant;
        visited |= todo;
        become_significant(block, live, word, at, is_raw);
    }
    return visited;
}

SHARED_INLINE void refine(cpu_block *block, coder_registers *live, live_word *word, uint64_t todo,
                          uint64_t refined, bool is_raw) {
    const uint64_t beside = map_beside(word->maps.significant) >> MAP_ORIGIN | refined;
    for (; todo; todo &= todo - 1) {
        const uint32_t at = lowest_bit(todo);
        const size_t context = CONTEXT_REFINE_ALONE + (beside >> at & 1) + (refined >> at & 1);
        const int64_t known = bit_at(word->bits, at);
        const int64_t bit = is_raw ? pass_raw_bit(&block->coder, live, ENCODES, known)
                                   : decide(&block->coder, live, ENCODES, context, known);
        word->ones |= todo & (0 - todo) & (uint64_t)bit;
    }
}

static inline uint32_t code_uniformly(cpu_block *block, coder_registers *live, uint32_t value,
                                      uint32_t bits) {
    uint32_t coded = 0;
    while (bits--)
        coded = 2 * coded - (uint32_t)decide(&block->coder, live, ENCODES, CONTEXT_UNIFORM,
                                             bit_at(value, bits));
    return coded;
}

SHARED_INLINE void clean(cpu_block *block, coder_registers *live, live_word *word, uint64_t todo) {
    const uint8_t *contexts = block->tables->significance[block->shape.orientation];
    const uint64_t quiet = todo & ~(map_beside(word->maps.significant) >> MAP_ORIGIN),
                   pairs = quiet & quiet >> 1;
    uint64_t runs = pairs & pairs >> 2 & MAP_TOP_ROW >> MAP_ORIGIN;
    if (quiet == MAP_INSIDE >> MAP_ORIGIN && !word->bits &&
        skip_zeros(&block->coder, live, ENCODES, CONTEXT_RUN, WORD_COLUMNS))
        return;
    while (todo) {
        uint32_t at = lowest_bit(todo);
        if (runs >> at & 1) {
            const uint32_t column = (uint32_t)(word->bits >> at) & 15;
            if (!decide(&block->coder, live, ENCODES, CONTEXT_RUN, -(int64_t)(column != 0))) {
                todo ^= (uint64_t)15 << at;
                continue;
            }
            coder_registers spilled = *live;
            at += code_uniformly(block, &spilled, lowest_bit(column | 8), 2);
            *live = spilled;
            todo &= ~(uint64_t)1 << at;
        } else {
            todo &= todo - 1;
            if (!code_significance(block, live, word, contexts, at, false))
                continue;
        }
        runs &= ~((uint64_t)0x7E << at); /* the next column has a neighbour now */
        become_significant(block, live, word, at, false);
    }
}

/* Gives the words above and below their rows of this one. */
SHARED_INLINE void keep_maps(cpu_word *cell, size_t pitch, word_maps maps, bool is_causal) {
    const uint64_t top = is_causal ? 0 : MAP_TOP_ROW, bottom = MAP_TOP_ROW << (STRIPE_ROWS - 1);
    cpu_word *above = cell - pitch, *below = cell + pitch;
    cell->maps.significant |= maps.significant & MAP_INSIDE;
    cell->maps.negative |= maps.negative & MAP_INSIDE;
    above->maps.significant |= (maps.significant & top) << STRIPE_ROWS;
    above->maps.negative |= (maps.negative & top) << STRIPE_ROWS;
    below->maps.significant |= (maps.significant & bottom) >> STRIPE_ROWS;
    below->maps.negative |= (maps.negative & bottom) >> STRIPE_ROWS;
}

SHARED_INLINE void code_word(cpu_block *block, coder_registers *live, cpu_word *cell,
                             uint32_t index, uint64_t inside, uint32_t kind, bool is_raw) {
    live_word word = {.maps.significant =
                          with_columns_around(cell[-1].maps.significant, cell->maps.significant,
                                              cell[1].maps.significant)};
    const uint64_t old = word.maps.significant >> MAP_ORIGIN & inside;
    const uint64_t todo = kind == PASS_SIGNIFICANCE
                              ? map_beside(word.maps.significant) >> MAP_ORIGIN & inside & ~old
                          : kind == PASS_REFINEMENT ? old & ~cell->visited
                                                    : inside & ~old & ~cell->visited;
    if (kind == PASS_SIGNIFICANCE)
        cell->visited = 0;
    if (!todo)
        return;
    word.maps.negative =
        with_columns_around(cell[-1].maps.negative, cell->maps.negative, cell[1].maps.negative);
    word.bits = ENCODES ? span_of_mask(block->plane[index]) : 0;
    word.signs = ENCODES ? span_of_mask(block->signs[index]) : 0;
    if (kind == PASS_SIGNIFICANCE) {
        cell->visited = propagate(block, live, &word, todo, inside & ~old, is_raw);
    } else if (kind == PASS_REFINEMENT) {
        refine(block, live, &word, todo, cell->refined, is_raw);
        cell->refined = todo;
    } else {
        clean(block, live, &word, todo);
    }
    if (kind != PASS_REFINEMENT) {
        word.ones = word.maps.significant >> MAP_ORIGIN & inside & ~old;
        if (!word.ones)
            return;
        keep_maps(cell, words_across(&block->shape) + 1, word.maps,
                  block->shape.style & GPUJ2K_CAUSAL);
    }
    if (!ENCODES) {
        block->plane[index] |= mask_of_span(word.ones);
    } else if (block->wants_tally) {
        const uint32_t counted = mask_of_span(kind == PASS_REFINEMENT ? todo : word.ones);
        tally_word(&block->tally, counted, counted & block->plane[index], &block->plane[index],
                   block->word_count);
    }
}

SHARED_INLINE void code_words(cpu_block *block, uint32_t kind, bool is_raw) {
    const uint32_t across = words_across(&block->shape), width = block->shape.width;
    coder_registers live = block->coder.registers;
    cpu_word *cell = block->grid + across + 2;
    for (uint32_t top = 0, index = 0; top < block->shape.height; top += STRIPE_ROWS, cell++) {
        const uint32_t rows = block->shape.height - top;
        const uint64_t whole = span_of_mask(mask_inside(WORD_COLUMNS, rows));
        const uint64_t last = span_of_mask(mask_inside(width - (across - 1) * WORD_COLUMNS, rows));
        for (uint32_t left = across; left; left--)
            code_word(block, &live, cell++, index++, left == 1 ? last : whole, kind, is_raw);
    }
    block->coder.registers = live;
}

/* A function for each pass, so that each has all the registers to itself. */
static void significance_pass(cpu_block *block) { code_words(block, PASS_SIGNIFICANCE, false); }
static void refinement_pass(cpu_block *block) { code_words(block, PASS_REFINEMENT, false); }
static void cleanup_pass(cpu_block *block) { code_words(block, PASS_CLEANUP, false); }
static void raw_significance_pass(cpu_block *block) { code_words(block, PASS_SIGNIFICANCE, true); }
static void raw_refinement_pass(cpu_block *block) { code_words(block, PASS_REFINEMENT, true); }

static void begin_block(cpu_block *block, const block_shape *shape, const mq_tables *tables) {
    block->shape = *shape;
    block->tables = tables;
    block->word_count = words_of(shape);
    memset(block->grid, 0, grid_words_of(shape) * sizeof *block->grid);
    memcpy(block->coder.successors, tables->successors, sizeof tables->successors);
}

/* False if the pass ends in a wrong segmentation symbol. */
static bool code_pass(cpu_block *block, uint32_t pass) {
    static void (*const passes[2][3])(cpu_block *) = {
        {significance_pass, refinement_pass, cleanup_pass},
        {raw_significance_pass, raw_refinement_pass, NULL}};
    const uint32_t style = block->shape.style;
    block->plane = block->planes + planes_below_first(pass) * block->word_count;
    if (pass == 0 || (style & GPUJ2K_RESET))
        memcpy(block->coder.contexts, block->tables->initial, sizeof block->coder.contexts);
    passes[pass_is_raw(style, pass)][kind_of_pass(pass)](block);
    return !pass_has_symbol(style, pass) ||
           code_uniformly(block, &block->coder.registers, SEGMENTATION_SYMBOL, SEGMENTATION_BITS) ==
               SEGMENTATION_SYMBOL;
}

#endif
