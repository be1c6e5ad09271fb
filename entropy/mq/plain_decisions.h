/* The reference MQ coder (T.800 annex C) and its bypass (D.6), one decision at a time. */
#ifndef ENTROPY_MQ_PLAIN_DECISIONS_H
#define ENTROPY_MQ_PLAIN_DECISIONS_H

#include "entropy/mq/states.h"
#include "entropy/mq/writer.h"

typedef struct {
    const uint8_t *bytes;
    uint32_t at, end;   /* BP, and the end of the segment */
    uint32_t interval;  /* A */
    uint32_t code;      /* C */
    uint32_t countdown; /* CT */
} plain_reader;

typedef struct {
    bool encodes, is_raw;
    uint8_t state[CONTEXT_COUNT], more_probable[CONTEXT_COUNT];
    byte_writer writer;
    plain_reader reader;
} plain_coder;

void plain_reset_contexts(plain_coder *coder);
void plain_begin_reading(plain_coder *coder, const uint8_t *bytes, uint32_t start, uint32_t end);
/* An encoder writes `decision` and returns it. A decoder ignores it, and returns what it reads. */
uint32_t plain_code(plain_coder *coder, uint32_t context, uint32_t decision);

#endif
