/* What the lane's and the warp's decoder share of a decision: the MQ decoder's registers (T.800
 * C.3), the codeword that feeds them, and the look-up of contexts. The code is held with 48 bits
 * beyond Chigh, so a decision only shifts it and counts how far. The caller fills it again before
 * those bits run out, outside the loops that decide. */
#ifndef ENTROPY_MQ_CUDA_DECODE_REGISTERS_CUH
#define ENTROPY_MQ_CUDA_DECODE_REGISTERS_CUH

#include "entropy/mq/cuda/lane_contexts.cuh"

/* The most that a decision shifts, and the two in the uniform context that give a run's length. */
constexpr uint32_t SPARE_BITS = 48, DECISION_SHIFTS = 15, RUN_LENGTH_SHIFTS = 2 * 2;

/* A lane counts its shifts and its turns in one word, so that one mask tests both. It fills the
 * code after 16 turns, which keeps a warp's lanes together, or when the count of shifts reaches 32.
 * That count starts high enough for a turn to have the bits for a run, its length and its sign. */
constexpr uint32_t SPENT_NOTHING = 31 - (SPARE_BITS - DECISION_SHIFTS - RUN_LENGTH_SHIFTS);
constexpr uint32_t SPENT_TURN = 128, SPENT_TOO_MUCH = 32 | 64 | 16 * SPENT_TURN;

struct code_registers {
    uint32_t interval;     /* A */
    uint32_t code, ahead;  /* Chigh with the 16 bits after it, and the 32 after those */
    uint32_t spent;        /* since the code was last filled */
    const uint32_t *words; /* the unstuffed segment; its last word repeats for ever */
    uint32_t at, last;
    uint32_t current, next; /* words[at - 1] and words[at] */
    uint32_t used;          /* bits of the current word */
};

/* Returns the codeword's next 32 bits, and moves on by `count`, which is at most that. */
DEVICE_INLINE uint32_t take_bits(code_registers &coder, uint32_t count) {
    const uint32_t bits = __funnelshift_l(coder.next, coder.current, coder.used);
    const uint32_t used = coder.used + count;
    const bool advances = used >= 32;
    coder.used = used % 32;
    coder.at = min_u32(coder.at + used / 32, coder.last);
    coder.current = advances ? coder.next : coder.current;
    coder.next = reload_if(advances, coder.next, coder.words + coder.at);
    return bits;
}

/* There have been fewer than 64 shifts, and seldom as many as 32. */
DEVICE_INLINE void fill_code(code_registers &coder) {
    for (uint32_t shifts = (coder.spent - SPENT_NOTHING) % SPENT_TURN;; shifts -= 32) {
        const uint32_t bits = take_bits(coder, min_u32(shifts, 32));
        if (shifts < 32) {
            coder.ahead += __funnelshift_l(bits, 0, shifts);
            break;
        }
        coder.code += __funnelshift_l(bits, 0, shifts);
        coder.ahead = bits << shifts % 32;
    }
    coder.spent = SPENT_NOTHING;
}

/* The codeword starts one bit below the top of Chigh (C.3.5). */
DEVICE_INLINE void begin_segment(code_registers &coder, const uint32_t *words, uint32_t last) {
    coder = {FULL_INTERVAL, 0, 0, SPENT_NOTHING + 63, words, 1, last, words[0], words[1], 0};
    fill_code(coder);
}

DEVICE_INLINE void shift_code(code_registers &coder, uint32_t shifts) {
    coder.code = __funnelshift_l(coder.ahead, coder.code, shifts);
    coder.ahead <<= shifts;
    coder.spent += shifts;
}

DEVICE_INLINE void renormalise(code_registers &coder, uint32_t shifts) {
    coder.interval <<= shifts;
    shift_code(coder, shifts);
}

/* Narrows the interval to the part that holds the code. True for the less probable symbol. */
DEVICE_INLINE bool narrow(code_registers &coder, uint32_t estimate) {
    const uint32_t upper = coder.interval - estimate;
    const bool is_lower = coder.code < estimate;
    coder.interval = is_lower ? estimate : upper;
    coder.code = min_u32(coder.code, coder.code - estimate); /* which wraps in the lower part */
    return is_lower != (upper < estimate);
}

struct decision {
    bool is_one;
    uint32_t successor; /* of the context's state, if the interval has lost its top bit */
};

/* The top bit of `likely` is the more probable result. The caller adapts and renormalises. */
DEVICE_INLINE decision decide(code_registers &coder, uint32_t estimate, uint32_t likely,
                              uint2 successors) {
#ifdef __CUDA_ARCH__ /* the same steps, with the comparisons chained as predicates */
    uint32_t is_one, successor;
    asm("{.reg .pred lower, less, one; .reg .u32 rest;\n"
        "sub.u32 %2, %2, %4;\n"
        "setp.lt.u32 lower, %3, %4;\n"
        "setp.lt.xor.u32 less, %2, %4, lower;\n"
        "setp.lt.xor.s32 one, %5, 0, less;\n"
        "@lower mov.u32 %2, %4;\n"
        "sub.u32 rest, %3, %4;\n"
        "min.u32 %3, %3, rest;\n"
        "selp.u32 %1, %7, %6, less;\n"
        "selp.u32 %0, 1, 0, one;}"
        : "=r"(is_one), "=r"(successor), "+r"(coder.interval), "+r"(coder.code)
        : "r"(estimate), "r"(likely), "r"(successors.x), "r"(successors.y));
    return {is_one != 0, successor};
#else
    const bool is_less_probable = narrow(coder, estimate);
    return {likely >> 31 != is_less_probable, is_less_probable ? successors.y : successors.x};
#endif
}

/* The same for a context in shared memory. Two stores take fewer steps of the logic pipe than a
 * choice between the successors. The caller renormalises. */
DEVICE_INLINE bool decide_and_adapt(code_registers &coder, uint32_t estimate, uint32_t likely,
                                    const open_context &context) {
#ifdef __CUDA_ARCH__
    uint32_t is_one;
    asm volatile("{.reg .pred lower, less, one, more;\n"
                 "sub.u32 %1, %1, %3;\n"
                 "setp.lt.u32 lower, %2, %3;\n"
                 "setp.lt.xor.u32 less, %1, %3, lower;\n"
                 "setp.lt.xor.s32 one, %4, 0, less;\n"
                 "@lower mov.u32 %1, %3;\n"
                 "@!lower sub.u32 %2, %2, %3;\n"
                 "setp.ge.and.s32 more, %1, 0, !less;\n"
                 "@more st.shared.u32 [%7], %5;\n"
                 "@less st.shared.u32 [%7], %6;\n"
                 "selp.u32 %0, 1, 0, one;}"
                 : "=r"(is_one), "+r"(coder.interval), "+r"(coder.code)
                 : "r"(estimate), "r"(likely), "r"(context.successors.x), "r"(context.successors.y),
                   "r"(context.slot));
    return is_one;
#else
    const decision made = decide(coder, estimate, likely, context.successors);
    if (coder.interval < FULL_INTERVAL)
        store_shared(context.slot, made.successor);
    return made.is_one;
#endif
}

DEVICE_INLINE bool read_raw_bit(code_registers &coder, bool wanted) {
    const bool bit = coder.code >> 30 & 1;
    shift_code(coder, wanted);
    return bit;
}

/* The uniform context never adapts. */
DEVICE_INLINE uint32_t decode_uniformly(code_registers &coder, uint32_t bits) {
    uint32_t value = 0;
    UNROLL
    for (uint32_t i = 0; i < bits; i++) {
        value = 2 * value + narrow(coder, uint32_t{UNIFORM_ESTIMATE} << 16);
        renormalise(coder, leading_zeros(coder.interval));
    }
    return value;
}

/* From a map to the window of the sample that has this index in a mask. */
DEVICE_INLINE uint32_t shift_to_window(uint32_t sample) {
    return multiply_add(sample / STRIPE_ROWS, MAP_COLUMN - STRIPE_ROWS, sample);
}

struct context_tables {
    shared_address significance, sign;           /* the block's row of the one, and the other */
    uint32_t significance_weights, sign_weights; /* from a window to the offset of its entry */
};

DEVICE_INLINE context_tables tables_for(const mq_tables &tables, const decode_block *block) {
    return {address_of(tables.significance[block->shape.orientation]), address_of(tables.sign),
            in_register(KEY_WEIGHTS), in_register(KEY_WEIGHTS * sizeof *tables.sign)};
}

DEVICE_INLINE uint32_t look_up_context(const context_tables &tables, uint32_t significant) {
    return load_table_byte(add_weighted_bytes(tables.significance, significant & WINDOW_NEIGHBOURS,
                                              tables.significance_weights));
}

DEVICE_INLINE uint32_t look_up_sign(const context_tables &tables, uint32_t significant,
                                    uint32_t negative) {
    return load_table_half(
        add_weighted_bytes(tables.sign, sign_window(significant, negative), tables.sign_weights));
}

/* Table D.4, for the sample with this bit. */
DEVICE_INLINE uint32_t refinement_context(uint32_t bit, uint32_t refined, uint32_t beside) {
    return refined & bit  ? CONTEXT_REFINE_AGAIN
           : beside & bit ? CONTEXT_REFINE_BESIDE
                          : CONTEXT_REFINE_ALONE;
}

#endif
