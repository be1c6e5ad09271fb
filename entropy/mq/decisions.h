/* The MQ coder of the fast paths, with no branch in a decision. As in the reference, one function
 * serves both directions: `encodes` is a constant wherever this is inlined. */
#ifndef ENTROPY_MQ_DECISIONS_H
#define ENTROPY_MQ_DECISIONS_H

#include "entropy/mq/near.h"
#include "entropy/mq/tables.h"
#include "entropy/mq/writer.h"

typedef struct {
    const uint32_t *words; /* the unstuffed segment; its last word repeats for ever */
    uint32_t at, last;
    uint32_t current, next; /* words[at - 1] and words[at] */
    uint32_t used;          /* bits of the current word */
    uint32_t code;          /* Chigh, and the 16 bits after it */
    uint32_t shifts;        /* since the code was last filled */
} word_reader;

typedef struct {
    bool encodes;
    uint32_t context_stride; /* in bytes */
    near_address contexts, tables;
    near_address significance; /* the block's row of that table */
    uint32_t interval;         /* A, in the top half */
    word_reader reader;
    digit_writer writer;
} mq_coder;

#define FULL_INTERVAL ((uint32_t)HALF_INTERVAL << 16)

SHARED_INLINE mq_coder coder_for(const block_shape *shape, bool encodes, const mq_tables *tables,
                                 uint32_t *contexts, uint32_t context_stride) {
    const mq_coder coder = {encodes,
                            context_stride * (uint32_t)sizeof *contexts,
                            near_address_of(contexts),
                            near_address_of(tables),
                            near_address_of(tables->significance[shape->orientation]),
                            FULL_INTERVAL,
                            {NULL, 0, 0, 0, 0, 0, 0, 0},
                            {NULL, 0, 0, 0, 0, 0}};
    return coder;
}

SHARED_INLINE near_address slot_of(const mq_coder *coder, uint32_t context) {
    return coder->contexts + context * coder->context_stride;
}

SHARED_INLINE void reset_contexts(mq_coder *coder) {
    const near_address initial = coder->tables + offsetof(mq_tables, initial);
    for (uint32_t context = 0; context < CONTEXT_COUNT; context++)
        store_near(slot_of(coder, context), load_near(initial + sizeof(uint32_t) * context));
}

SHARED_INLINE void begin_reading(mq_coder *coder, const uint32_t *words, uint32_t last) {
    const word_reader reader = {words, 1, last, words[0], words[1], 31, words[0] >> 1, 0};
    coder->reader = reader;
    coder->interval = FULL_INTERVAL;
}

/* Moves bits in or out. Two decisions may follow before the next call. */
SHARED_INLINE void settle(mq_coder *coder) {
    word_reader *reader = &coder->reader;
    if (coder->encodes) {
        drain_digits(&coder->writer);
        return;
    }
    reader->code +=
        shifted_in(0, shifted_in(reader->current, reader->next, reader->used), reader->shifts);
    reader->used += reader->shifts;
    reader->shifts = 0;
    const bool advances = reader->used >= 32;
    reader->used %= 32;
    reader->at = min_u32(add_if(advances, reader->at, 1), reader->last);
    reader->current = advances ? reader->next : reader->current;
    reader->next = reload_if(advances, reader->next, reader->words + reader->at);
}

typedef struct {
    uint32_t passed; /* how much of the interval lies below the part taken, in the top half */
    uint32_t shifts;
    bool is_less_probable;
} interval_step;

/* Narrows the interval to one of its parts, and renormalises it. An estimate of 0 does nothing. */
SHARED_INLINE interval_step split_interval(mq_coder *coder, uint32_t estimate,
                                           bool is_less_probable) {
    const uint32_t upper = coder->interval - estimate;
    const bool is_exchanged = upper < estimate;
    const bool is_lower =
        coder->encodes ? is_less_probable != is_exchanged : coder->reader.code < estimate;
    const uint32_t part = is_lower ? estimate : upper;
    const interval_step step = {is_lower ? 0 : estimate, leading_zeros(part),
                                coder->encodes ? is_less_probable : is_lower != is_exchanged};
    coder->interval = part << step.shifts;
    return step;
}

SHARED_INLINE void take_step(mq_coder *coder, const interval_step *step) {
    if (coder->encodes) {
        coder->writer.low += step->passed >> 16;
        shift_out(&coder->writer, step->shifts);
    } else {
        coder->reader.code = (coder->reader.code - step->passed) << step->shifts;
        coder->reader.shifts += step->shifts;
    }
}

typedef struct {
    near_address slot;
    uint32_t state, successors[2];
} open_context;

SHARED_INLINE open_context fetch_context(const mq_coder *coder, uint32_t context) {
    const near_address slot = slot_of(coder, context);
    open_context fetched = {slot, load_near(slot), {0, 0}};
    const near_address middle = coder->tables + (near_address)sizeof(uint32_t[STATE_COUNT][2]);
    load_table_pair(middle + (near_address)((int32_t)fetched.state >> 16), fetched.successors);
    return fetched;
}

SHARED_INLINE void adapt_context(const open_context *context, const interval_step *step) {
    const uint32_t next = step->is_less_probable ? context->successors[1] : context->successors[0];
    store_near(context->slot, step->shifts ? next : context->state);
}

#ifdef __CUDA_ARCH__
SHARED_INLINE bool decode_on_device(mq_coder *coder, const open_context *context, uint32_t estimate,
                                    uint32_t likely) {
    uint32_t decision;
    asm volatile("{.reg .pred lower, less, shifted, one; .reg .u32 shifts, next;\n"
                 "sub.u32 %1, %1, %4;\n"
                 "setp.lt.u32 lower, %2, %4;\n"
                 "setp.lt.xor.u32 less, %1, %4, lower;\n"
                 "setp.lt.xor.s32 one, %5, 0, less;\n"
                 "@lower mov.u32 %1, %4;\n"
                 "@!lower sub.u32 %2, %2, %4;\n"
                 "setp.ge.s32 shifted, %1, 0;\n"
                 "bfind.shiftamt.u32 shifts, %1;\n"
                 "shl.b32 %1, %1, shifts;\n"
                 "shl.b32 %2, %2, shifts;\n"
                 "add.u32 %3, %3, shifts;\n"
                 "selp.u32 next, %8, %7, less;\n"
                 "@shifted st.shared.u32 [%6], next;\n"
                 "selp.u32 %0, 1, 0, one;}"
                 : "=r"(decision), "+r"(coder->interval), "+r"(coder->reader.code),
                   "+r"(coder->reader.shifts)
                 : "r"(estimate), "r"(likely), "r"(context->slot), "r"(context->successors[0]),
                   "r"(context->successors[1]));
    return decision;
}
#endif

/* Codes a decision if it is `wanted`; if not, the result means nothing. If the top bit of `flip` is
 * set, it is the opposite that is coded. */
SHARED_INLINE bool code_decision(mq_coder *coder, const open_context *context, uint32_t flip,
                                 bool decision, bool wanted) {
    const uint32_t estimate = wanted ? context->state << 16 : 0, likely = context->state ^ flip;
#ifdef __CUDA_ARCH__
    if (!coder->encodes)
        return decode_on_device(coder, context, estimate, likely);
#endif
    const bool more_probable = (int32_t)likely < 0;
    const interval_step step =
        split_interval(coder, estimate, wanted & (decision != more_probable));
    take_step(coder, &step);
    adapt_context(context, &step);
    return coder->encodes ? decision : more_probable != step.is_less_probable;
}

SHARED_INLINE bool code_raw_bit(mq_coder *coder, bool bit, bool wanted) {
    if (coder->encodes) {
        if (wanted)
            write_raw_bit(&coder->writer, bit);
        return bit;
    }
    const bool read = coder->reader.code >> 30 & 1;
    coder->reader.code <<= wanted;
    coder->reader.shifts += wanted;
    return read;
}

SHARED_INLINE bool code_bit(mq_coder *coder, bool is_raw, uint32_t context, bool bit, bool wanted) {
    const open_context fetched = fetch_context(coder, context);
    return is_raw ? code_raw_bit(coder, bit, wanted)
                  : code_decision(coder, &fetched, 0, bit, wanted);
}

/* The uniform context never adapts, and each of its decisions shifts at most twice. So up to four
 * of them count as one towards `settle`. */
SHARED_INLINE uint32_t code_uniform_bits(mq_coder *coder, uint32_t value, uint32_t bits) {
    uint32_t coded = 0;
    UNROLL
    for (uint32_t i = 1; i <= bits; i++) {
        const interval_step step =
            split_interval(coder, (uint32_t)UNIFORM_ESTIMATE << 16, value >> (bits - i) & 1);
        take_step(coder, &step);
        coded = 2 * coded + step.is_less_probable;
    }
    return coded;
}

/* What the block's style adds to a pass. False for a wrong segmentation symbol. */
SHARED_INLINE bool code_pass_end(mq_coder *coder, uint32_t style, uint32_t pass) {
    if (style & GPUJ2K_RESET)
        reset_contexts(coder);
    if (kind_of_pass(pass) != PASS_CLEANUP || !(style & GPUJ2K_SEGMENT_SYMBOLS))
        return true;
    const uint32_t symbol = code_uniform_bits(coder, SEGMENTATION_SYMBOL, 4);
    settle(coder);
    return symbol == SEGMENTATION_SYMBOL;
}

#endif
