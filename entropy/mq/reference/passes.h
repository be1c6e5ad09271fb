/* The reference block coder (T.800 annex D). One set of passes serves both directions: an encoder
 * starts with the magnitudes and signs in place, and a decoder fills them in. It alone takes
 * magnitudes of more than 31 bits, so kernels include it too. */
#ifndef ENTROPY_MQ_REFERENCE_PASSES_H
#define ENTROPY_MQ_REFERENCE_PASSES_H

#include "entropy/mq/contexts.h"
#include "entropy/mq/distortion.h"
#include "entropy/mq/reference/decisions.h"
#include "entropy/mq/segments.h"

enum { STRIPE = 4, MOST_BORDERED_SAMPLES = (1024 + 2) * (4 + 2) };

typedef struct {
    bool is_negative : 1, is_significant : 1, was_refined : 1;
    bool was_visited : 1; /* by this plane's significance pass */
} mq_sample;

typedef struct { /* what the passes look at all the time */
    plain_context contexts[CONTEXT_COUNT];
    mq_sample samples[MOST_BORDERED_SAMPLES]; /* with a border that is never significant */
} mq_block_state;

typedef struct {
    block_shape shape;
    uint32_t plane;
    pass_tally tally;
    plain_coder coder;
    mq_sample *samples;
    uint64_t *magnitudes; /* one for each of those, over FRACTION_BITS of fraction */
} plain_mq_block;

typedef struct {
    uint32_t context;
    uint32_t sign_rule;
} neighbourhood;

SHARED_INLINE uint32_t bordered_samples(const block_shape *shape) {
    return (shape->width + 2U) * (shape->height + 2U);
}

/* The caller zeroes that many samples and magnitudes. */
SHARED_INLINE plain_mq_block mq_block_in(mq_block_state *state, uint64_t *magnitudes,
                                         const block_shape *shape,
                                         const probability_state *states) {
    const plain_mq_block block = {
        *shape,
        0,
        {0, 0, 0},
        {states, false, false, state->contexts, 0, {NULL, 0, 0, 0, 0, 0}, {NULL, 0, 0, 0}},
        state->samples,
        magnitudes};
    return block;
}

SHARED_INLINE mq_sample *sample_at(plain_mq_block *block, uint32_t x, uint32_t y) {
    return &block->samples[(y + 1) * (block->shape.width + 2U) + x + 1];
}

SHARED_INLINE uint64_t *magnitude_of(const plain_mq_block *block, const mq_sample *at) {
    return &block->magnitudes[at - block->samples];
}

SHARED_INLINE int32_t sign_of(const mq_sample *at) {
    return at->is_significant ? 1 - 2 * at->is_negative : 0;
}

SHARED_INLINE neighbourhood look_around(plain_mq_block *block, uint32_t x, uint32_t y) {
    const int32_t pitch = block->shape.width + 2;
    const bool hides_below = (block->shape.style & GPUJ2K_CAUSAL) && y % STRIPE == STRIPE - 1;
    const mq_sample *here = sample_at(block, x, y), *above = here - pitch;
    const mq_sample *below = hides_below ? &block->samples[1] /* in the border */ : here + pitch;
    const uint32_t diagonal = (uint32_t)(above[-1].is_significant + above[1].is_significant +
                                         below[-1].is_significant + below[1].is_significant);
    const neighbourhood around = {
        significance_context(block->shape.orientation,
                             (uint32_t)(here[-1].is_significant + here[1].is_significant),
                             (uint32_t)(above->is_significant + below->is_significant), diagonal),
        sign_rule(sign_of(here - 1) + sign_of(here + 1), sign_of(above) + sign_of(below))};
    return around;
}

SHARED_INLINE uint32_t bit_of(const plain_mq_block *block, const mq_sample *at) {
    return *magnitude_of(block, at) >> (block->plane + FRACTION_BITS) & 1;
}

SHARED_INLINE void record_bit(plain_mq_block *block, mq_sample *at, uint32_t bit) {
    const uint64_t fine = *magnitude_of(block, at);
    *magnitude_of(block, at) = fine | (uint64_t)bit << (block->plane + FRACTION_BITS);
    block->tally.count++;
    block->tally.ones += bit;
    block->tally.below += (uint32_t)((bit ? fine : ~fine) >> block->plane) % (1 << FRACTION_BITS);
}

SHARED_INLINE void become_significant(plain_mq_block *block, uint32_t x, uint32_t y) {
    mq_sample *at = sample_at(block, x, y);
    const uint32_t rule = look_around(block, x, y).sign_rule;
    const uint32_t flip = block->coder.is_raw ? 0 : rule % 2;
    at->is_negative = plain_code(&block->coder, rule / 2, at->is_negative ^ flip) ^ flip;
    at->is_significant = true;
    record_bit(block, at, 1);
}

/* D.3.1 */
SHARED_INLINE void propagate_column(plain_mq_block *block, uint32_t x, uint32_t top,
                                    uint32_t bottom) {
    for (uint32_t y = top; y < bottom; y++) {
        mq_sample *at = sample_at(block, x, y);
        const uint32_t context = at->is_significant ? 0 : look_around(block, x, y).context;
        at->was_visited = context != 0;
        if (context && plain_code(&block->coder, context, bit_of(block, at)))
            become_significant(block, x, y);
    }
}

/* D.3.3 */
SHARED_INLINE void refine_column(plain_mq_block *block, uint32_t x, uint32_t top, uint32_t bottom) {
    for (uint32_t y = top; y < bottom; y++) {
        mq_sample *at = sample_at(block, x, y);
        if (!at->is_significant || at->was_visited)
            continue;
        const uint32_t context = at->was_refined                    ? CONTEXT_REFINE_AGAIN
                                 : look_around(block, x, y).context ? CONTEXT_REFINE_BESIDE
                                                                    : CONTEXT_REFINE_ALONE;
        record_bit(block, at, plain_code(&block->coder, context, bit_of(block, at)));
        at->was_refined = true;
    }
}

SHARED_INLINE bool is_left_for_cleanup(const mq_sample *at) {
    return !at->is_significant && !at->was_visited;
}

SHARED_INLINE bool starts_run(plain_mq_block *block, uint32_t x, uint32_t top, uint32_t bottom) {
    for (uint32_t y = top; y < bottom; y++)
        if (!is_left_for_cleanup(sample_at(block, x, y)) || look_around(block, x, y).context)
            return false;
    return bottom - top == STRIPE;
}

SHARED_INLINE uint32_t code_uniform_bits(plain_mq_block *block, uint32_t value, uint32_t bits) {
    uint32_t coded = 0;
    while (bits--)
        coded |= plain_code(&block->coder, CONTEXT_UNIFORM, value >> bits & 1) << bits;
    return coded;
}

/* D.3.4 */
SHARED_INLINE void clean_column(plain_mq_block *block, uint32_t x, uint32_t top, uint32_t bottom) {
    uint32_t y = top;
    if (starts_run(block, x, top, bottom)) {
        while (y < bottom && !bit_of(block, sample_at(block, x, y)))
            y++;
        if (!plain_code(&block->coder, CONTEXT_RUN, y < bottom))
            return;
        y = top + code_uniform_bits(block, y - top, 2);
        become_significant(block, x, y++);
    }
    for (; y < bottom; y++) {
        const mq_sample *at = sample_at(block, x, y);
        if (is_left_for_cleanup(at) &&
            plain_code(&block->coder, look_around(block, x, y).context, bit_of(block, at)))
            become_significant(block, x, y);
    }
}

/* False if the pass ends in a wrong segmentation symbol. */
SHARED_INLINE bool code_pass(plain_mq_block *block, uint32_t pass) {
    const block_shape *shape = &block->shape;
    const uint32_t kind = kind_of_pass(pass);
    block->plane = shape->first_plane - planes_below_first(pass);
    block->tally.count = block->tally.ones = block->tally.below = 0;
    if (pass == 0 || (shape->style & GPUJ2K_RESET))
        plain_reset_contexts(&block->coder);
    for (uint32_t top = 0; top < shape->height; top += STRIPE)
        for (uint32_t x = 0; x < shape->width; x++) {
            const uint32_t bottom = min_u32(top + STRIPE, shape->height);
            if (kind == PASS_SIGNIFICANCE)
                propagate_column(block, x, top, bottom);
            else if (kind == PASS_REFINEMENT)
                refine_column(block, x, top, bottom);
            else
                clean_column(block, x, top, bottom);
        }
    return !pass_has_symbol(shape->style, pass) ||
           code_uniform_bits(block, SEGMENTATION_SYMBOL, SEGMENTATION_BITS) == SEGMENTATION_SYMBOL;
}

/* `words` has room for the unstuffed_words of the job's length. False if the block is damaged. */
SHARED_INLINE bool read_mq_passes(plain_mq_block *block, const decode_block *job, uint32_t *words) {
    segment_cursor segment = {0, 0};
    for (uint32_t pass = 0; pass < job->shape.passes; pass++) {
        block->coder.is_raw = pass_is_raw(job->shape.style, pass);
        if (pass_begins_segment(job->shape.style, pass))
            plain_begin_reading(&block->coder, words,
                                unstuff(next_segment(&segment, job, block->coder.is_raw), words));
        if (!code_pass(block, pass) && symbol_must_hold(&job->shape, pass))
            return false;
    }
    return true;
}

/* Fills the job's output and its points' lengths. `saved`, unless it is NULL, gets the error that
 * each point removes. False if the block has overflowed, as it has if its magnitudes do not fit. */
SHARED_INLINE bool write_mq_passes(plain_mq_block *block, const encode_block *job,
                                   bool magnitudes_fit, double *saved) {
    pass_mark marks[MAX_WIDE_PASSES];
    block->coder.encodes = true;
    block->coder.writer = writer_for(job);
    for (uint32_t pass = 0; pass < job->shape.passes; pass++) {
        block->coder.is_raw = pass_is_raw(job->shape.style, pass);
        if (pass_begins_segment(job->shape.style, pass))
            block->coder.interval = HALF_INTERVAL;
        (void)code_pass(block, pass);
        marks[pass] = end_pass(&block->coder.writer, block->coder.interval, &job->shape, pass);
        if (saved)
            saved[pass] =
                (pass ? saved[pass - 1] : 0) + error_saved(&job->shape, pass, block->tally);
    }
    return stuff_block(job, &block->coder.writer, marks, magnitudes_fit);
}

#endif
