#include "entropy/mq/plain_decisions.h"

typedef struct {
    uint16_t estimate; /* Qe */
    uint8_t after_more, after_less, swaps;
} probability_state;

#define AS_STRUCT(estimate, more, less, swaps) {estimate, more, less, swaps},
static const probability_state states[STATE_COUNT] = {MQ_STATES(AS_STRUCT)};

void plain_reset_contexts(plain_coder *coder) {
    for (uint32_t context = 0; context < CONTEXT_COUNT; context++) {
        coder->state[context] = (uint8_t)initial_state(context);
        coder->more_probable[context] = 0;
    }
}

static void adapt(plain_coder *coder, uint32_t context, bool was_less_probable) {
    const probability_state *state = &states[coder->state[context]];
    coder->state[context] = was_less_probable ? state->after_less : state->after_more;
    if (was_less_probable)
        coder->more_probable[context] ^= state->swaps;
}

/* The lower part of the interval, of size Qe, stands for the less probable symbol unless it is
 * the larger part (C.2.4). */
static void encode(plain_coder *coder, uint32_t context, uint32_t decision) {
    byte_writer *writer = &coder->writer;
    const uint32_t lower = states[coder->state[context]].estimate, upper = writer->interval - lower;
    const bool is_less_probable = decision != coder->more_probable[context];
    if (is_less_probable != (upper < lower)) {
        writer->interval = lower;
    } else {
        writer->interval = upper;
        writer->low += lower;
    }
    if (writer->interval < HALF_INTERVAL)
        adapt(coder, context, is_less_probable);
    for (; writer->interval < HALF_INTERVAL; writer->interval <<= 1)
        shift_out(writer, 1);
}

static uint32_t byte_at(const plain_reader *reader, uint32_t at) {
    return at < reader->end ? reader->bytes[at] : 0xFF;
}

/* BYTEIN (figure C.19): the next byte, at the top of 8 bits. After a marker come only ones. */
static uint32_t read_byte(plain_reader *reader) {
    const bool is_stuffed = byte_at(reader, reader->at) == 0xFF;
    reader->countdown = 8;
    if (is_stuffed && byte_at(reader, reader->at + 1) > 0x8F)
        return 0xFF;
    reader->countdown -= is_stuffed;
    return byte_at(reader, ++reader->at) << is_stuffed;
}

static void shift_in(plain_reader *reader) {
    if (reader->countdown == 0)
        reader->code += read_byte(reader) << 8;
    reader->code <<= 1;
    reader->countdown--;
}

void plain_begin_reading(plain_coder *coder, const uint8_t *bytes, uint32_t start, uint32_t end) {
    plain_reader *reader = &coder->reader;
    *reader = (plain_reader){bytes, start, end, HALF_INTERVAL, 0, 8};
    reader->code = byte_at(reader, start) << 8;
    for (uint32_t shift = 0; !coder->is_raw && shift < 15; shift++)
        shift_in(reader);
}

static uint32_t decode(plain_coder *coder, uint32_t context) {
    plain_reader *reader = &coder->reader;
    const uint32_t lower = states[coder->state[context]].estimate, upper = reader->interval - lower;
    const bool is_lower = reader->code >> 16 < lower;
    const bool is_less_probable = is_lower != (upper < lower);
    const uint32_t decision = coder->more_probable[context] ^ is_less_probable;
    reader->interval = is_lower ? lower : upper;
    if (!is_lower)
        reader->code -= lower << 16;
    if (reader->interval < HALF_INTERVAL)
        adapt(coder, context, is_less_probable);
    for (; reader->interval < HALF_INTERVAL; reader->interval <<= 1)
        shift_in(reader);
    return decision;
}

uint32_t plain_code(plain_coder *coder, uint32_t context, uint32_t decision) {
    if (coder->encodes) {
        if (coder->is_raw)
            write_raw_bit(&coder->writer, decision);
        else
            encode(coder, context, decision);
        return decision;
    }
    if (!coder->is_raw)
        return decode(coder, context);
    shift_in(&coder->reader);
    return coder->reader.code >> 16 & 1;
}
