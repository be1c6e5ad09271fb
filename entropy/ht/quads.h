/* The cleanup pass's 2x2 quads (T.814 7.2) and the limits that follow from a block's size.
 * Samples 0 to 3 of a quad are its top left, bottom left, top right and bottom right. */
#ifndef ENTROPY_HT_QUADS_H
#define ENTROPY_HT_QUADS_H

#include "model/work.h"

enum {
    MAX_QUADS = 1230, /* of a block of 5 x 819 */
    MAX_EXPONENT = MAX_MAGNITUDE_PLANES + 1,
    MAX_SUFFIX_BYTES = 4079, /* Scup: MEL and VLC together */
    MAX_PAIR_BITS = 30,      /* of VLC: two codewords, prefixes and suffixes */
    MAX_MAGSGN_BYTES = MAX_BLOCK_AREA * MAX_EXPONENT / 7 + 1,
    SCUP_BITS = 12,
    MAX_MEL_SYMBOLS = MAX_QUADS + MAX_BLOCK_SIDE / 4, /* pairs of the first row may add one */
    MAX_MEL_BYTES = 320 /* a symbol a quad, at 1.5 bits each on average at worst */
};

/* All that MEL and VLC say of a quad. The high byte is the residual u. Bit 4 + j says that the top
 * MagSgn bit of sample j is known, and bit j that it is significant but not known to have a one. */
typedef uint16_t quad_word;

SHARED_INLINE uint32_t quad_significant(uint32_t word) { return (word | word >> 4) & 15; }
SHARED_INLINE uint32_t quad_known(uint32_t word) { return word >> 4 & 15; }
SHARED_INLINE uint32_t quad_known_ones(uint32_t word) { return word >> 4 & ~word & 15; }
SHARED_INLINE uint32_t quad_residual(uint32_t word) { return word >> 8; }

SHARED_INLINE uint32_t quads_along(uint32_t samples) { return (samples + 1) / 2; }

/* Decoders keep rows of quad_words in whole strips of eight, which are four pairs. */
enum { STRIP_PAIRS = 4, STRIP_WIDTH = 4 * STRIP_PAIRS };

typedef struct __attribute__((aligned(16), may_alias)) {
    uint32_t pairs[STRIP_PAIRS]; /* the first quad in the low half */
} quad_strip;

SHARED_INLINE uint32_t pairs_along(uint32_t samples) { return (samples + 3) / 4; }
SHARED_INLINE uint32_t strips_along(uint32_t samples) { return (samples + 15) / STRIP_WIDTH; }

/* The count must be below 32. */
SHARED_INLINE uint32_t low_bits(uint32_t value, uint32_t count) {
    return value & ((1U << count) - 1);
}

/* What a quad with this significance adds to the context of the one on its right. */
SHARED_INLINE uint32_t context_from_left(bool is_later_row, uint32_t significant) {
    if (is_later_row)
        return significant > 3 ? 2 : 0;
    return significant >> 1 | (significant & 1);
}

/* Kappa, given the largest exponent of the four samples above a quad. */
SHARED_INLINE uint32_t predicted_exponent(uint32_t significant, uint32_t largest_above) {
    return significant & (significant - 1) ? max_u32(largest_above, 2) - 1 : 1;
}

SHARED_INLINE uint32_t exponent_of(uint32_t magnitude) {
    return magnitude ? bit_length(2 * magnitude - 1) : 0;
}

/* The planes from the cleanup's upwards, S + 1. Its magnitudes are below 2 to this power. */
SHARED_INLINE uint32_t cleanup_planes(const block_shape *shape) {
    return (uint32_t)shape->magnitude_planes - shape->first_plane;
}

/* Scup, or 0 if it is out of range. */
SHARED_INLINE uint32_t suffix_length(const decode_block *block) {
    const uint8_t *end = block->data + block->cleanup_length;
    const uint32_t length = (uint32_t)end[-1] << 4 | (end[-2] & 15U);
    return length >= 2 && length <= min_u32(block->cleanup_length, MAX_SUFFIX_BYTES) ? length : 0;
}

SHARED_INLINE bool is_causal(const block_shape *shape) { return shape->style & GPUJ2K_CAUSAL; }

#endif
