#include "entropy/mq/tables.h"

#include "entropy/mq/contexts.h"

const probability_state mq_states[STATE_COUNT] = {
    {0x5601, 1, 1, 1},   {0x3401, 2, 6, 0},   {0x1801, 3, 9, 0},   {0x0AC1, 4, 12, 0},
    {0x0521, 5, 29, 0},  {0x0221, 38, 33, 0}, {0x5601, 7, 6, 1},   {0x5401, 8, 14, 0},
    {0x4801, 9, 14, 0},  {0x3801, 10, 14, 0}, {0x3001, 11, 17, 0}, {0x2401, 12, 18, 0},
    {0x1C01, 13, 20, 0}, {0x1601, 29, 21, 0}, {0x5601, 15, 14, 1}, {0x5401, 16, 14, 0},
    {0x5101, 17, 15, 0}, {0x4801, 18, 16, 0}, {0x3801, 19, 17, 0}, {0x3401, 20, 18, 0},
    {0x3001, 21, 19, 0}, {0x2801, 22, 19, 0}, {0x2401, 23, 20, 0}, {0x2201, 24, 21, 0},
    {0x1C01, 25, 22, 0}, {0x1801, 26, 23, 0}, {0x1601, 27, 24, 0}, {0x1401, 28, 25, 0},
    {0x1201, 29, 26, 0}, {0x1101, 30, 27, 0}, {0x0AC1, 31, 28, 0}, {0x09C1, 32, 29, 0},
    {0x08A1, 33, 30, 0}, {0x0521, 34, 31, 0}, {0x0441, 35, 32, 0}, {0x02A1, 36, 33, 0},
    {0x0221, 37, 34, 0}, {0x0141, 38, 35, 0}, {0x0111, 39, 36, 0}, {0x0085, 40, 37, 0},
    {0x0049, 41, 38, 0}, {0x0025, 42, 39, 0}, {0x0015, 43, 40, 0}, {0x0009, 44, 41, 0},
    {0x0005, 45, 42, 0}, {0x0001, 45, 43, 0}, {0x5601, 46, 46, 0}};

static uint32_t packed_state(uint32_t state, uint32_t more_probable) {
    const uint32_t offset = (state - more_probable * STATE_COUNT) * (uint32_t)sizeof(uint32_t[2]);
    return offset << 16 | mq_states[state].estimate;
}

/* Counts through the subsets of `all`, from 0 and back to it. */
static uint32_t next_subset(uint32_t subset, uint32_t all) { return (subset - all) & all; }

static void fill_significance(mq_tables *tables, uint32_t around) {
    const uint32_t horizontal = count_ones(around & WINDOW_HORIZONTAL);
    const uint32_t vertical = count_ones(around & WINDOW_VERTICAL);
    const uint32_t diagonal = count_ones(around & WINDOW_DIAGONAL);
    for (uint32_t band = BAND_LL; band <= BAND_HH; band++)
        tables->significance[band][significance_key(around)] =
            (uint8_t)significance_context(band, horizontal, vertical, diagonal);
}

static int32_t sum_of_signs(uint32_t significant, uint32_t negative) {
    return (int32_t)count_ones(significant) - 2 * (int32_t)count_ones(significant & negative);
}

static void fill_signs(mq_tables *tables, uint32_t around) {
    uint32_t negative = 0;
    do {
        const int32_t rule = (int32_t)sign_rule(sum_of_signs(around & WINDOW_HORIZONTAL, negative),
                                                sum_of_signs(around & WINDOW_VERTICAL, negative));
        tables->sign[sign_key(around, negative)] = (int16_t)(rule / 2 + rule % 2 * INT16_MIN);
        negative = next_subset(negative, WINDOW_CROSS);
    } while (negative);
}

void mq_fill_tables(mq_tables *tables) {
    memset(tables, 0, sizeof *tables);
    for (uint32_t i = 0; i < 2 * STATE_COUNT; i++) {
        const probability_state *state = &mq_states[i % STATE_COUNT];
        const uint32_t more_probable = i < STATE_COUNT;
        tables->successors[i][0] = packed_state(state->after_more, more_probable);
        tables->successors[i][1] = packed_state(state->after_less, more_probable ^ state->swaps);
    }
    for (uint32_t context = 0; context < CONTEXT_COUNT; context++)
        tables->initial[context] = packed_state(initial_state(context), 0);
    uint32_t around = 0;
    do {
        fill_significance(tables, around);
        if (!(around & WINDOW_DIAGONAL))
            fill_signs(tables, around);
        around = next_subset(around, WINDOW_NEIGHBOURS);
    } while (around);
}
