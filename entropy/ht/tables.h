/* Look-up tables for the cleanup pass's two variable-length codes (T.814 7.3.5 and 7.3.6). A stage
 * expands them from the standard's list on each call, which takes a few microseconds. */
#ifndef ENTROPY_HT_TABLES_H
#define ENTROPY_HT_TABLES_H

#include "entropy/ht/quads.h"

BEGIN_C_DECLARATIONS

/* A decoded pattern. Its fields lie where the next look-ups want them. */
enum {
    PATTERN_LENGTH = 0x1F,       /* of the codeword */
    PATTERN_HAS_RESIDUAL = 0x40, /* u_off */
    CONTEXT_SHIFT = 7,
    PATTERN_CONTEXT = 7 << CONTEXT_SHIFT, /* this quad's share of the next one's context */
    PATTERN_BOTTOM_SHIFT = 10,            /* two bits: the significance of its bottom row */
    PATTERN_STATES_SHIFT = 16             /* the low byte of its quad_word */
};

/* The rows of `residuals`. The first four are the two u_off bits of a pair. */
enum { BOTH_RESIDUALS = 3, FIRST_ROW_SMALL_RESIDUALS, FIRST_ROW_LARGE_RESIDUALS, RESIDUAL_MODES };

/* A pair's decoded prefixes. Bytes 1 and 3 are the two bases, where a pair of quad_words has u. */
enum {
    RESIDUAL_LENGTH = 0xFF, /* of prefixes and suffixes together */
    RESIDUAL_PREFIXES_SHIFT = 16,
    RESIDUAL_FIRST_SUFFIX_SHIFT = 21
};

typedef struct {
    uint32_t patterns[2][8 << CONTEXT_SHIFT]; /* by later row; context and the next 7 bits */
    uint32_t residuals[RESIDUAL_MODES << 6];  /* by mode and the next 6 bits */
} decode_tables;

/* A pattern to encode: e_k in the low four bits, the length in the next, then the codeword. */
enum { CODE_LENGTH_SHIFT = 4, CODE_WORD_SHIFT = 8, CODE_INDICES = 1 << 12 };
enum { SUFFIXED_RESIDUALS = 37 }; /* larger ones differ only in their extension */

typedef struct {
    uint16_t patterns[CODE_INDICES + 2]; /* by code_index; a 32-bit gather may read the padding */
    uint32_t
        residuals[SUFFIXED_RESIDUALS]; /* by u; bytes: prefix, its length, suffix, its length */
} encode_tables;

/* `peaks` marks the samples whose exponent is the quad's bound, and is 0 if u is. */
SHARED_INLINE uint32_t code_index(bool is_later_row, uint32_t context, uint32_t significant,
                                  uint32_t peaks) {
    return (uint32_t)is_later_row << 11 | context << 8 | significant << 4 | peaks;
}

void ht_expand_decode_tables(decode_tables *tables);
void ht_expand_encode_tables(encode_tables *tables);

END_C_DECLARATIONS
#endif
