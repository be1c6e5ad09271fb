/* The look-up tables of the decoder with a block to each slot. None is over two registers. */
#ifndef ENTROPY_MQ_CPU_SLOT_TABLES_H
#define ENTROPY_MQ_CPU_SLOT_TABLES_H

#include "entropy/mq/contexts.h"

enum {
    MQ_SLOTS = 32,
    SLOT_TABLE_SIZE = 2 * MQ_SLOTS,
    SLOT_MORE_PROBABLE = 0x80,
    SLOT_FLIPS_SIGN = 0x40,
    SHUFFLE_BYTES = 16, /* that one byte of a shuffle can choose from */
    SIGNIFICANCE_PAIRS = 5,
    SIGN_PAIRS = 3,
    REFINEMENT_PAIRS = 2
};

/* Table D.1 by two keys. The major one gives a least and a most context, and the minor one counts
 * up from the least. The major key weighs the significant neighbours at a sample's sides, where
 * "along" is the way in which its band is low-pass, and the minor one counts those at its corners.
 * In HH they change places, and the major keys follow those of the other bands. */
enum { KEY_ALONG = 3, KEY_ACROSS = 1, FIRST_HH_KEY = 9, MOST_CORNERS = 4 };

/* For a sign, each way counts as +1, 0 or -1, from the middle of the table. */
enum { SIGN_KEY_HORIZONTAL = 3, SIGN_KEY_VERTICAL = 1, SIGN_KEY_MIDDLE = 5 };

/* Zero stands for an idle slot, as a state, a sign's key and a choice among contexts. */
SHARED_INLINE uint32_t slot_state(uint32_t row) { return row + 1; }
SHARED_INLINE uint8_t slot_choice(uint32_t context) { return (uint8_t)(context + 2); }

typedef struct __attribute__((aligned(64))) {
    uint16_t estimates[SLOT_TABLE_SIZE]; /* Qe, by state */
    /* What a state is XORed with: the low byte after the more probable symbol, else the high. */
    uint16_t changes[SLOT_TABLE_SIZE];
    uint8_t least[SHUFFLE_BYTES], most[SHUFFLE_BYTES], sign[SHUFFLE_BYTES]; /* choices, by key */
    uint8_t takes_pair[SIGNIFICANCE_PAIRS][SHUFFLE_BYTES]; /* all ones at its first choice */
} slot_tables;

/* The tables must be zeros before. */
static inline void fill_slot_tables(slot_tables *tables) {
    for (uint32_t row = 0; row < STATE_COUNT; row++) {
        const probability_state *state = &mq_states[row];
        const uint32_t own = slot_state(row), after_more = slot_state(state->after_more);
        const uint32_t after_less =
            slot_state(state->after_less) | (state->swaps ? SLOT_MORE_PROBABLE : 0U);
        tables->estimates[own] = state->estimate;
        tables->changes[own] = (uint16_t)((own ^ after_less) << 8 | (own ^ after_more));
    }
    for (uint32_t key = 0; key < FIRST_HH_KEY; key++) {
        const uint32_t along = key / KEY_ALONG, across = key % KEY_ALONG;
        tables->least[key] = slot_choice(significance_context(BAND_LL, along, across, 0));
        tables->most[key] = slot_choice(significance_context(BAND_LL, along, across, MOST_CORNERS));
    }
    for (uint32_t corners = 0; corners <= MOST_CORNERS; corners++) {
        const uint32_t key = FIRST_HH_KEY + corners;
        tables->least[key] = slot_choice(significance_context(BAND_HH, 0, 0, corners));
        tables->most[key] = slot_choice(significance_context(BAND_HH, 2, 2, corners));
    }
    for (int32_t horizontal = -1; horizontal <= 1; horizontal++)
        for (int32_t vertical = -1; vertical <= 1; vertical++) {
            const uint32_t rule = sign_rule(horizontal, vertical);
            tables->sign[SIGN_KEY_MIDDLE + SIGN_KEY_HORIZONTAL * horizontal + vertical] =
                (uint8_t)(slot_choice(rule / 2 - CONTEXT_SIGN) | rule % 2 * SLOT_FLIPS_SIGN);
        }
    for (uint32_t pair = 0; pair < SIGNIFICANCE_PAIRS; pair++)
        tables->takes_pair[pair][slot_choice(2 * pair)] = UINT8_MAX;
}

#endif
