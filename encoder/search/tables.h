/* What the search takes from the block coders' own tables. */
#ifndef ENCODER_SEARCH_TABLES_H
#define ENCODER_SEARCH_TABLES_H

#include "entropy/ht/tables.h"

BEGIN_C_DECLARATIONS

/* A sample's neighbours, as bits of a byte. Bit 7 - k lies opposite bit k. */
enum {
    ABOVE_LEFT = 1 << 0,
    ABOVE = 1 << 1,
    ABOVE_RIGHT = 1 << 2,
    LEFT = 1 << 3,
    RIGHT = 1 << 4,
    BELOW_LEFT = 1 << 5,
    BELOW = 1 << 6,
    BELOW_RIGHT = 1 << 7,
    NEIGHBOURS = 8
};

typedef struct {
    uint8_t contexts[4][1 << NEIGHBOURS]; /* MQ, by orientation and significant neighbours */
    /* HT, by code_index: a codeword's length, less the MagSgn bits that it implies. */
    int8_t pattern_bits[CODE_INDICES];
    uint8_t residual_bits[8]; /* HT, by u */
    uint8_t zeros[MAX_BLOCK_SIDE * sizeof(float)]
        __attribute__((aligned(16))); /* a row of any element */
} search_tables;

void search_fill_tables(search_tables *tables);

END_C_DECLARATIONS
#endif
