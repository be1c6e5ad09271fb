/* The reference MQ coder (T.800 annex C) and its bypass (D.6), one decision at a time. */
#ifndef ENTROPY_MQ_REFERENCE_DECISIONS_H
#define ENTROPY_MQ_REFERENCE_DECISIONS_H

#include "entropy/mq/states.h"
#include "entropy/mq/writer.h"

typedef struct {
    const uint32_t *words; /* the unstuffed segment; its last word repeats for ever */
    uint32_t last_word, bits_read;
    uint32_t code; /* Chigh */
} plain_reader;

typedef struct {
    uint8_t state, more_probable;
} plain_context;

typedef struct {
    const probability_state *states; /* mq_states, or a copy on the device */
    bool encodes, is_raw;
    plain_context *contexts; /* CONTEXT_COUNT of them */
    uint32_t interval;       /* A */
    digit_writer writer;
    plain_reader reader;
} plain_coder;

SHARED_INLINE void plain_reset_contexts(plain_coder *coder) {
    for (uint32_t context = 0; context < CONTEXT_COUNT; context++) {
        coder->contexts[context].state = (uint8_t)initial_state(context);
        coder->contexts[context].more_probable = 0;
    }
}

SHARED_INLINE void adapt(plain_coder *coder, uint32_t context, bool was_less_probable) {
    const probability_state *state = &coder->states[coder->contexts[context].state];
    coder->contexts[context].state = was_less_probable ? state->after_less : state->after_more;
    if (was_less_probable)
        coder->contexts[context].more_probable ^= state->swaps;
}

SHARED_INLINE uint32_t read_bit(plain_reader *reader) {
    const uint32_t at = reader->bits_read++;
    return reader->words[min_u32(at / 32, reader->last_word)] >> (31 - at % 32) & 1;
}

SHARED_INLINE void shift_in(plain_reader *reader) {
    reader->code = reader->code << 1 | read_bit(reader);
}

SHARED_INLINE void plain_begin_reading(plain_coder *coder, const uint32_t *words,
                                       uint32_t last_word) {
    const plain_reader reader = {words, last_word, 0, 0};
    coder->reader = reader;
    for (coder->interval = 1; !coder->is_raw && coder->interval < HALF_INTERVAL;
         coder->interval <<= 1)
        shift_in(&coder->reader);
}

/* The lower part of the interval, of size Qe, stands for the less probable symbol unless it is
 * the larger part (C.2.4 and C.3.2). */
SHARED_INLINE uint32_t code_arithmetically(plain_coder *coder, uint32_t context,
                                           uint32_t decision) {
    const uint32_t lower = coder->states[coder->contexts[context].state].estimate,
                   upper = coder->interval - lower;
    const uint32_t lower_symbol = coder->contexts[context].more_probable ^ (upper >= lower);
    const bool is_lower = coder->encodes ? decision == lower_symbol : coder->reader.code < lower;
    const uint32_t symbol = lower_symbol ^ !is_lower;
    coder->interval = is_lower ? lower : upper;
    if (!is_lower && coder->encodes)
        coder->writer.low += lower;
    else if (!is_lower)
        coder->reader.code -= lower;
    if (coder->interval < HALF_INTERVAL)
        adapt(coder, context, symbol != coder->contexts[context].more_probable);
    for (; coder->interval < HALF_INTERVAL; coder->interval <<= 1)
        if (coder->encodes)
            shift_out(&coder->writer, 1);
        else
            shift_in(&coder->reader);
    return symbol;
}

/* An encoder writes `decision` and returns it. A decoder ignores it, and returns what it reads. */
SHARED_INLINE uint32_t plain_code(plain_coder *coder, uint32_t context, uint32_t decision) {
    if (!coder->is_raw)
        decision = code_arithmetically(coder, context, decision);
    else if (coder->encodes)
        write_raw_bit(&coder->writer, decision);
    else
        decision = read_bit(&coder->reader);
    drain_digits(&coder->writer);
    return decision;
}

#endif
