/* The fast coders' look-up tables. A kernel keeps them in shared memory. */
#ifndef ENTROPY_MQ_TABLES_H
#define ENTROPY_MQ_TABLES_H

#include "entropy/mq/states.h"

BEGIN_C_DECLARATIONS

/* A context holds its state packed. The low half is Qe. The high half is the signed byte offset of
 * its successors from the middle of their table: negative if the more probable symbol is 1. */
typedef struct __attribute__((aligned(16))) {
    uint32_t successors[2 * STATE_COUNT][2]; /* after the more and the less probable symbol */
    uint32_t initial[CONTEXT_COUNT];
    uint8_t significance[4][512]; /* by orientation and significance_key: the context */
    int8_t sign[256];             /* by sign_key: the context, less 128 if the sign is flipped */
} mq_tables;

/* A window is a map, shifted so that a sample's upper left neighbour is bit 0. One product moves
 * the bits that matter from its three columns to the top of a word. */
enum { GATHER_COLUMNS = 1 << 29 | 1 << 20 | 1 << 11 };
enum { WINDOW_SQUARE = 0x71C7, WINDOW_SELF = 1 << 7 };
enum { WINDOW_HORIZONTAL = 0x2002, WINDOW_VERTICAL = 0x0140, WINDOW_DIAGONAL = 0x5005 };

SHARED_INLINE uint32_t significance_key(uint32_t significant) {
    return (significant & WINDOW_SQUARE) * GATHER_COLUMNS >> 23;
}

SHARED_INLINE uint32_t sign_key(uint32_t significant, uint32_t negative) {
    const uint32_t cross = WINDOW_HORIZONTAL | WINDOW_VERTICAL;
    return ((significant & cross) + 2 * (negative & cross)) * GATHER_COLUMNS >> 24;
}

void mq_fill_tables(mq_tables *tables);

END_C_DECLARATIONS
#endif
