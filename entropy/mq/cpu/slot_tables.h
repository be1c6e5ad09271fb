/* The look-up tables of the decoder with a block to each slot. Each fits one register or two. */
#ifndef ENTROPY_MQ_CPU_SLOT_TABLES_H
#define ENTROPY_MQ_CPU_SLOT_TABLES_H

#include "entropy/mq/contexts.h"

enum {
    MQ_SLOTS = 32,
    SLOT_TABLE_SIZE = 2 * MQ_SLOTS,
    SLOT_MORE_PROBABLE = 0x80,
    SLOT_HIGH_BYTE = 8,
    SLOT_FLIPS_SIGN = 0x80,
    SIGNIFICANCE_PAIRS = 5,
    SIGN_PAIRS = 3
};

/* A sample's significant neighbours add up to a key. "Along" is the way in which its band is
 * low-pass. For a sign, each counts as +1 or -1, from the middle of the table. */
enum { KEY_ALONG = 15, KEY_ACROSS = 5, KEY_DIAGONAL = 1 };
enum { SIGN_KEY_HORIZONTAL = 5, SIGN_KEY_VERTICAL = 1, SIGN_KEY_MIDDLE = 12 };

/* A bit for the context's pair, and the shift to its byte there. */
SHARED_INLINE uint32_t slot_choice(uint32_t context) {
    const uint32_t pair = 1U << context / 2;
    return (pair < SLOT_HIGH_BYTE ? pair : 2 * pair) | context % 2 * SLOT_HIGH_BYTE;
}

typedef struct __attribute__((aligned(64))) {
    uint16_t estimates[SLOT_TABLE_SIZE]; /* Qe, by state */
    /* What a state is XORed with: the low byte after the more probable symbol, else the high. */
    uint16_t changes[SLOT_TABLE_SIZE];
    uint16_t significance[SLOT_TABLE_SIZE]; /* choices by key; the high byte is for HH */
    uint16_t sign[MQ_SLOTS];
} slot_tables;

static inline void fill_slot_tables(slot_tables *tables) {
    for (uint32_t row = 0; row < STATE_COUNT; row++) {
        const probability_state *state = &mq_states[row];
        const uint32_t after_less = state->after_less | (state->swaps ? SLOT_MORE_PROBABLE : 0U);
        tables->estimates[row] = state->estimate;
        tables->changes[row] = (uint16_t)((row ^ after_less) << 8 | (row ^ state->after_more));
    }
    for (uint32_t key = 0; key < 3 * KEY_ALONG; key++) {
        const uint32_t along = key / KEY_ALONG, across = key % KEY_ALONG / KEY_ACROSS;
        const uint32_t diagonal = key % KEY_ACROSS;
        tables->significance[key] =
            (uint16_t)(slot_choice(significance_context(BAND_HH, along, across, diagonal)) << 8 |
                       slot_choice(significance_context(BAND_LL, along, across, diagonal)));
    }
    for (int32_t horizontal = -2; horizontal <= 2; horizontal++)
        for (int32_t vertical = -2; vertical <= 2; vertical++) {
            const uint32_t rule = sign_rule(horizontal, vertical);
            tables->sign[SIGN_KEY_MIDDLE + SIGN_KEY_HORIZONTAL * horizontal + vertical] =
                (uint16_t)(slot_choice(rule / 2 - CONTEXT_SIGN) | rule % 2 * SLOT_FLIPS_SIGN);
        }
}

#endif
