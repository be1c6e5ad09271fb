/* The reference MQ coder (T.800 annex C) and its bypass (D.6), one decision at a time. */
#ifndef ENTROPY_MQ_REFERENCE_DECISIONS_H
#define ENTROPY_MQ_REFERENCE_DECISIONS_H

#include "entropy/mq/states.h"
#include "entropy/mq/writer.h"

typedef struct {
    const uint32_t *words; /* the unstuffed segment; its last word repeats for ever */
    uint32_t last_word, bits_read;
    uint32_t code; /* Chigh */
} plain_reader;

typedef struct {
    bool encodes, is_raw;
    uint8_t state[CONTEXT_COUNT], more_probable[CONTEXT_COUNT];
    uint32_t interval; /* A */
    digit_writer writer;
    plain_reader reader;
} plain_coder;

void plain_reset_contexts(plain_coder *coder);
void plain_begin_reading(plain_coder *coder, const uint32_t *words, uint32_t last_word);
/* An encoder writes `decision` and returns it. A decoder ignores it, and returns what it reads. */
uint32_t plain_code(plain_coder *coder, uint32_t context, uint32_t decision);

#endif
