/* The MQ coder of the fast paths, with no branch in a decision. As in the reference, one function
 * serves both directions: `encodes` is a constant wherever this is inlined. */
#ifndef ENTROPY_MQ_DECISIONS_H
#define ENTROPY_MQ_DECISIONS_H

#include "entropy/mq/tables.h"
#include "entropy/mq/writer.h"

typedef struct {
    const uint32_t *words; /* the unstuffed segment; its last word repeats for ever */
    uint32_t at, last;
    uint32_t next; /* words[at], loaded well before it is needed */
    uint32_t room; /* the low bits of `code` that are empty */
    uint64_t code; /* C, with Chigh at the top */
} word_reader;

typedef struct {
    bool encodes;
    uint32_t context_stride;
    uint32_t *contexts;
    const mq_tables *tables;
    const uint8_t *significance; /* the block's row of the tables */
    uint32_t interval;           /* A, in the top half */
    word_reader reader;
    digit_writer writer;
} mq_coder;

#define FULL_INTERVAL ((uint32_t)HALF_INTERVAL << 16)

SHARED_INLINE mq_coder coder_for(const block_shape *shape, bool encodes, const mq_tables *tables,
                                 uint32_t *contexts, uint32_t context_stride) {
    const mq_coder coder = {encodes,
                            context_stride,
                            contexts,
                            tables,
                            tables->significance[shape->orientation],
                            FULL_INTERVAL,
                            {NULL, 0, 0, 0, 0, 0},
                            {NULL, 0, 0, 0, 0, 0}};
    return coder;
}

SHARED_INLINE void reset_contexts(mq_coder *coder) {
    for (uint32_t context = 0; context < CONTEXT_COUNT; context++)
        coder->contexts[context * coder->context_stride] = coder->tables->initial[context];
}

SHARED_INLINE void begin_reading(mq_coder *coder, const uint32_t *words, uint32_t last) {
    const word_reader reader = {words, 1, last, words[1], 31, (uint64_t)words[0] << 31};
    coder->reader = reader;
    coder->interval = FULL_INTERVAL;
}

/* Moves bits in or out. Two decisions may follow before the next call. */
SHARED_INLINE void settle(mq_coder *coder) {
    word_reader *reader = &coder->reader;
    if (coder->encodes) {
        drain_digits(&coder->writer);
    } else if (reader->room >= 32) {
        reader->room -= 32;
        reader->code |= (uint64_t)reader->next << reader->room;
        reader->at = min_u32(reader->at + 1, reader->last);
        reader->next = reader->words[reader->at];
    }
}

typedef struct {
    bool is_less_probable, shifted;
} split_outcome;

/* Narrows the interval to one of its parts, and renormalises. An estimate of 0 does nothing. */
SHARED_INLINE split_outcome split_interval(mq_coder *coder, uint32_t estimate,
                                           bool is_less_probable) {
    const uint32_t upper = coder->interval - estimate;
    const bool is_exchanged = upper < estimate;
    const bool is_lower = coder->encodes ? is_less_probable != is_exchanged
                                         : (uint32_t)(coder->reader.code >> 32) < estimate;
    const uint32_t part = is_lower ? estimate : upper, passed = is_lower ? 0 : estimate;
    const uint32_t shifts = leading_zeros(part);
    coder->interval = part << shifts;
    if (coder->encodes) {
        coder->writer.low += passed >> 16;
        shift_out(&coder->writer, shifts);
    } else {
        coder->reader.code = (coder->reader.code - ((uint64_t)passed << 32)) << shifts;
        coder->reader.room += shifts;
    }
    const split_outcome outcome = {coder->encodes ? is_less_probable : is_lower != is_exchanged,
                                   part < FULL_INTERVAL};
    return outcome;
}

/* Codes a decision if it is `wanted`; if not, the result means nothing. */
SHARED_INLINE bool code_decision(mq_coder *coder, uint32_t context, bool decision, bool wanted) {
    uint32_t *slot = coder->contexts + context * coder->context_stride;
    const uint32_t state = *slot;
    const state_successors next =
        *(const state_successors *)(const void *)((const uint8_t *)coder->tables->successors +
                                                  (state & STATE_OFFSET));
    const bool more_probable = state & 1;
    const split_outcome outcome = split_interval(coder, wanted ? state & STATE_ESTIMATE : 0,
                                                 wanted & (decision != more_probable));
    const uint32_t adapted = outcome.is_less_probable ? next.after_less : next.after_more;
    *slot = outcome.shifted ? adapted : state;
    return coder->encodes ? decision : more_probable != outcome.is_less_probable;
}

SHARED_INLINE bool code_raw_bit(mq_coder *coder, bool bit, bool wanted) {
    if (coder->encodes) {
        if (wanted)
            write_raw_bit(&coder->writer, bit);
        return bit;
    }
    const bool read = coder->reader.code >> 62 & 1;
    coder->reader.code <<= wanted;
    coder->reader.room += wanted;
    return read;
}

SHARED_INLINE bool code_bit(mq_coder *coder, bool is_raw, uint32_t context, bool bit, bool wanted) {
    return is_raw ? code_raw_bit(coder, bit, wanted) : code_decision(coder, context, bit, wanted);
}

/* The uniform context never adapts, and each of its decisions shifts at most twice. So up to four
 * of them count as one towards `settle`. */
SHARED_INLINE uint32_t code_uniform_bits(mq_coder *coder, uint32_t value, uint32_t bits) {
    uint32_t coded = 0;
    UNROLL
    for (uint32_t i = 1; i <= bits; i++)
        coded = 2 * coded +
                split_interval(coder, (uint32_t)UNIFORM_ESTIMATE << 16, value >> (bits - i) & 1)
                    .is_less_probable;
    return coded;
}

#endif
