#include "entropy/mq/reference/decisions.h"

void plain_reset_contexts(plain_coder *coder) {
    for (uint32_t context = 0; context < CONTEXT_COUNT; context++) {
        coder->state[context] = (uint8_t)initial_state(context);
        coder->more_probable[context] = 0;
    }
}

static void adapt(plain_coder *coder, uint32_t context, bool was_less_probable) {
    const probability_state *state = &mq_states[coder->state[context]];
    coder->state[context] = was_less_probable ? state->after_less : state->after_more;
    if (was_less_probable)
        coder->more_probable[context] ^= state->swaps;
}

static uint32_t read_bit(plain_reader *reader) {
    const uint32_t at = reader->bits_read++;
    return reader->words[min_u32(at / 32, reader->last_word)] >> (31 - at % 32) & 1;
}

static void shift_in(plain_reader *reader) { reader->code = reader->code << 1 | read_bit(reader); }

void plain_begin_reading(plain_coder *coder, const uint32_t *words, uint32_t last_word) {
    coder->reader = (plain_reader){.words = words, .last_word = last_word};
    for (coder->interval = 1; !coder->is_raw && coder->interval < HALF_INTERVAL;
         coder->interval <<= 1)
        shift_in(&coder->reader);
}

/* The lower part of the interval, of size Qe, stands for the less probable symbol unless it is
 * the larger part (C.2.4 and C.3.2). */
static uint32_t code_arithmetically(plain_coder *coder, uint32_t context, uint32_t decision) {
    const uint32_t lower = mq_states[coder->state[context]].estimate,
                   upper = coder->interval - lower;
    const uint32_t lower_symbol = coder->more_probable[context] ^ (upper >= lower);
    const bool is_lower = coder->encodes ? decision == lower_symbol : coder->reader.code < lower;
    const uint32_t symbol = lower_symbol ^ !is_lower;
    coder->interval = is_lower ? lower : upper;
    if (!is_lower && coder->encodes)
        coder->writer.low += lower;
    else if (!is_lower)
        coder->reader.code -= lower;
    if (coder->interval < HALF_INTERVAL)
        adapt(coder, context, symbol != coder->more_probable[context]);
    for (; coder->interval < HALF_INTERVAL; coder->interval <<= 1)
        if (coder->encodes)
            shift_out(&coder->writer, 1);
        else
            shift_in(&coder->reader);
    return symbol;
}

uint32_t plain_code(plain_coder *coder, uint32_t context, uint32_t decision) {
    if (!coder->is_raw)
        decision = code_arithmetically(coder, context, decision);
    else if (coder->encodes)
        write_raw_bit(&coder->writer, decision);
    else
        decision = read_bit(&coder->reader);
    drain_digits(&coder->writer);
    return decision;
}
