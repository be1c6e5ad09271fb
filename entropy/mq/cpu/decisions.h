/* The CPU's fast MQ coder. A decision is made with masks, since its branches could not be foretold.
 * One function serves both directions: `encodes` is a constant in each file that includes this. */
#ifndef ENTROPY_MQ_CPU_DECISIONS_H
#define ENTROPY_MQ_CPU_DECISIONS_H

#include "entropy/mq/tables.h"
#include "entropy/mq/writer.h"

enum { INTERVAL_SHIFT = 48 };

#define WHOLE_INTERVAL ((uint64_t)HALF_INTERVAL << INTERVAL_SHIFT)

typedef struct {       /* what every decision uses, and a pass keeps in registers */
    uint64_t interval; /* A, at the top */
    uint64_t code;     /* a decoder's C, with Chigh at the top; an encoder's as its writer has it */
    uint32_t shifts;   /* the bits of the one that are empty, or of the other that await draining */
} coder_registers;

typedef struct {
    coder_registers registers;
    uint32_t contexts[CONTEXT_COUNT];
    uint32_t successors[2 * STATE_COUNT][2]; /* a copy, to be reached from the same pointer */
    const uint32_t *next, *last; /* in the unstuffed segment, whose last word repeats for ever */
    digit_writer writer;
} cpu_coder;

static inline void begin_segment(cpu_coder *coder, const uint32_t *words, uint32_t last) {
    coder->registers = (coder_registers){WHOLE_INTERVAL, (uint64_t)words[0] << 31, 31};
    coder->next = words + 1;
    coder->last = words + last;
}

SHARED_INLINE void drain_registers(cpu_coder *coder, coder_registers *live) {
    coder->writer.low = live->code;
    coder->writer.shifts = live->shifts;
    drain_digits(&coder->writer);
    live->code = coder->writer.low;
    live->shifts = coder->writer.shifts;
}

SHARED_INLINE void shift_code(cpu_coder *coder, coder_registers *live, bool encodes,
                              uint32_t shifts) {
    live->code <<= shifts;
    live->shifts += shifts;
    if (!UNLIKELY(live->shifts >= 32))
        return;
    if (encodes) {
        drain_registers(coder, live);
        return;
    }
    live->shifts -= 32;
    live->code |= (uint64_t)*coder->next << live->shifts;
    coder->next += coder->next < coder->last;
}

/* The decision is passed in and returned as all ones or all zeros. */
SHARED_INLINE int64_t decide(cpu_coder *coder, coder_registers *live, bool encodes, size_t context,
                             int64_t decision) {
    const int64_t state = (int32_t)coder->contexts[context];
    const uint64_t estimate = (uint64_t)state << INTERVAL_SHIFT, upper = live->interval - estimate;
    const int64_t link = state >> 16, more_probable = state >> 63;
    const int64_t exchanged = -(int64_t)(upper < estimate);
    const int64_t lower =
        encodes ? decision ^ more_probable ^ exchanged : -(int64_t)(live->code < estimate);
    const int64_t less_probable = encodes ? decision ^ more_probable : lower ^ exchanged;
    const uint64_t passed = estimate & ~(uint64_t)lower;
    const uint64_t part = upper ^ ((upper ^ estimate) & (uint64_t)lower);
    const uint32_t shifts = (uint32_t)__builtin_clzll(part);
    const uint8_t *middle = (const uint8_t *)coder->successors + sizeof coder->successors / 2;
    uint32_t adapted;
    memcpy(&adapted, middle + (link - 4 * less_probable), sizeof adapted);
    coder->contexts[context] = (int64_t)part < 0 ? (uint32_t)state : adapted;
    live->interval = part << shifts;
    live->code = encodes ? live->code + (passed >> INTERVAL_SHIFT) : live->code - passed;
    shift_code(coder, live, encodes, shifts);
    return encodes ? decision : more_probable ^ less_probable;
}

SHARED_INLINE int64_t pass_raw_bit(cpu_coder *coder, coder_registers *live, bool encodes,
                                   int64_t bit) {
    if (encodes)
        live->code |= (uint64_t)bit & 1 << 14;
    else
        bit = (int64_t)(live->code << 1) >> 63;
    shift_code(coder, live, encodes, 1);
    return bit;
}

/* Codes so many zeros in one step, if they are more probable and none of them would renormalise. */
SHARED_INLINE bool skip_zeros(const cpu_coder *coder, coder_registers *live, bool encodes,
                              size_t context, uint32_t count) {
    const uint32_t state = coder->contexts[context], total = (state & 0xFFFF) * count;
    if ((int32_t)state < 0 || (live->interval >> INTERVAL_SHIFT) < HALF_INTERVAL + total ||
        (!encodes && live->code >> INTERVAL_SHIFT < total))
        return false;
    live->interval -= (uint64_t)total << INTERVAL_SHIFT;
    live->code = encodes ? live->code + total : live->code - ((uint64_t)total << INTERVAL_SHIFT);
    return true;
}

#endif
