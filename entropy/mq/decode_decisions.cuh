/* The MQ decoder of one lane (T.800 C.3), with no branch in a decision. */
#ifndef ENTROPY_MQ_DECODE_DECISIONS_CUH
#define ENTROPY_MQ_DECODE_DECISIONS_CUH

#include "entropy/mq/lane_contexts.cuh"

struct lane_decoder {
    lane_contexts contexts;
    shared_address significance; /* the block's row of that table */
    uint32_t interval;           /* A */
    uint32_t code;               /* Chigh, and the 16 bits after it */
    uint32_t shifts;             /* since the code was last filled */
    const uint32_t *words;       /* the unstuffed segment; its last word repeats for ever */
    uint32_t at, last;
    uint32_t current, next; /* words[at - 1] and words[at] */
    uint32_t used;          /* bits of the current word */
};

DEVICE_INLINE void begin_segment(lane_decoder &decoder, uint32_t last) {
    decoder.at = 1;
    decoder.last = last;
    decoder.current = decoder.words[0];
    decoder.next = decoder.words[1];
    decoder.used = 31;
    decoder.interval = FULL_INTERVAL;
    decoder.code = decoder.current >> 1;
    decoder.shifts = 0;
}

/* Two decisions may follow before the next call. */
DEVICE_INLINE void fill_code(lane_decoder &decoder) {
    const uint32_t coming = __funnelshift_l(decoder.next, decoder.current, decoder.used);
    decoder.code += __funnelshift_l(coming, 0, decoder.shifts);
    decoder.used += decoder.shifts;
    decoder.shifts = 0;
    const bool advances = decoder.used >= 32;
    decoder.used %= 32;
    decoder.at = min_u32(add_if(advances, decoder.at, 1), decoder.last);
    decoder.current = advances ? decoder.next : decoder.current;
    decoder.next = reload_if(advances, decoder.next, decoder.words + decoder.at);
}

/* Narrows the interval to the part that holds the code. True for the less probable symbol. */
DEVICE_INLINE bool narrow(lane_decoder &decoder, uint32_t estimate) {
    const uint32_t upper = decoder.interval - estimate;
    const bool is_lower = decoder.code < estimate;
    decoder.interval = is_lower ? estimate : upper;
    decoder.code -= is_lower ? 0 : estimate;
    return is_lower != (upper < estimate);
}

DEVICE_INLINE void renormalise(lane_decoder &decoder) {
    const uint32_t shifts = leading_zeros(decoder.interval);
    decoder.interval <<= shifts;
    decoder.code <<= shifts;
    decoder.shifts += shifts;
}

/* Unless the decision is `wanted`, this does nothing and the result means nothing. The top bit of
 * `flip` inverts it. */
DEVICE_INLINE bool decode_decision(lane_decoder &decoder, const open_context &context,
                                   uint32_t flip, bool wanted) {
    const uint32_t estimate = wanted ? context.state << 16 : 0, likely = context.state ^ flip;
#ifdef __CUDA_ARCH__ /* the same steps, with the comparisons chained as predicates */
    uint32_t decision;
    asm volatile("{.reg .pred lower, less, shifted, one; .reg .u32 next;\n"
                 "sub.u32 %1, %1, %3;\n"
                 "setp.lt.u32 lower, %2, %3;\n"
                 "setp.lt.xor.u32 less, %1, %3, lower;\n"
                 "setp.lt.xor.s32 one, %4, 0, less;\n"
                 "@lower mov.u32 %1, %3;\n"
                 "@!lower sub.u32 %2, %2, %3;\n"
                 "setp.ge.s32 shifted, %1, 0;\n"
                 "selp.u32 next, %7, %6, less;\n"
                 "@shifted st.shared.u32 [%5], next;\n"
                 "selp.u32 %0, 1, 0, one;}"
                 : "=r"(decision), "+r"(decoder.interval), "+r"(decoder.code)
                 : "r"(estimate), "r"(likely), "r"(context.slot), "r"(context.successors.x),
                   "r"(context.successors.y));
#else
    const bool is_less_probable = narrow(decoder, estimate);
    const uint32_t decision = likely >> 31 ^ is_less_probable;
    if (decoder.interval < FULL_INTERVAL)
        adapt(context, is_less_probable);
#endif
    renormalise(decoder);
    return decision;
}

DEVICE_INLINE bool read_raw_bit(lane_decoder &decoder, bool wanted) {
    const bool bit = decoder.code >> 30 & 1;
    decoder.code <<= wanted;
    decoder.shifts += wanted;
    return bit;
}

DEVICE_INLINE bool decode_bit(lane_decoder &decoder, bool is_raw, uint32_t context, bool wanted) {
    return is_raw ? read_raw_bit(decoder, wanted)
                  : decode_decision(decoder, fetch_context(decoder.contexts, context), 0, wanted);
}

/* The uniform context never adapts, and shifts at most twice. So up to four of its decisions count
 * as one towards fill_code. */
DEVICE_INLINE uint32_t decode_uniformly(lane_decoder &decoder, uint32_t bits) {
    uint32_t value = 0;
    UNROLL
    for (uint32_t i = 0; i < bits; i++) {
        value = 2 * value + narrow(decoder, uint32_t{UNIFORM_ESTIMATE} << 16);
        renormalise(decoder);
    }
    return value;
}

#endif
