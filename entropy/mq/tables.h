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
    uint8_t significance[4][256]; /* by orientation and significance_key: the context */
    int16_t sign[512]; /* by sign_key: the context in the low byte; negative if the sign flips */
} mq_tables;

/* A window is a map, shifted so that a sample's upper left neighbour is bit 0. */
enum {
    WINDOW_SELF = 1 << 7,
    WINDOW_HORIZONTAL = 0x2002,
    WINDOW_VERTICAL = 0x0140,
    WINDOW_DIAGONAL = 0x5005,
    WINDOW_CROSS = WINDOW_HORIZONTAL | WINDOW_VERTICAL,
    WINDOW_NEIGHBOURS = WINDOW_CROSS | WINDOW_DIAGONAL
};

/* A key is twice a window's low byte plus its high byte, which leaves each neighbour a bit of its
 * own. That is one product on a CPU, and one dot product of bytes on a GPU. */
enum { KEY_WEIGHTS = 0x0102 };

SHARED_INLINE uint32_t key_of(uint32_t around) { return around * (1 << 24 | 1 << 15) >> 23; }

SHARED_INLINE uint32_t significance_key(uint32_t significant) {
    return key_of(significant & WINDOW_NEIGHBOURS);
}

SHARED_INLINE uint32_t sign_window(uint32_t significant, uint32_t negative) {
    return (significant & WINDOW_CROSS) + 2 * (negative & WINDOW_CROSS);
}

SHARED_INLINE uint32_t sign_key(uint32_t significant, uint32_t negative) {
    return key_of(sign_window(significant, negative));
}

void mq_fill_tables(mq_tables *tables);

END_C_DECLARATIONS
#endif
