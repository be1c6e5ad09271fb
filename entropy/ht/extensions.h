/* The U-VLC's extension (T.814 7.3.6), which only magnitudes of more than 31 bits need. From a
 * residual of 33 on, the suffix holds its last two bits. The extensions of a pair follow its
 * suffixes, and hold the rest. */
#ifndef ENTROPY_HT_EXTENSIONS_H
#define ENTROPY_HT_EXTENSIONS_H

#include "entropy/ht/pairs.h"

enum { FIRST_EXTENDED_RESIDUAL = 33, EXTENSION_UNIT = 4, EXTENSION_BITS = 4 };

/* The least residual of this pair that has one. */
SHARED_INLINE uint32_t extended_from(bool is_later_row, uint32_t first, uint32_t second) {
    return FIRST_EXTENDED_RESIDUAL + (!is_later_row && are_large_residuals(first, second) ? 2 : 0);
}

/* Completes both quad_words of decode_residuals from the next bits. Gives them, and the bits taken.
 */
SHARED_INLINE bit_string decode_extensions(bool is_later_row, uint32_t words, uint32_t bits) {
    const uint32_t residuals[2] = {quad_residual(words & 0xFFFF), quad_residual(words >> 16)};
    const uint32_t extended = extended_from(is_later_row, residuals[0], residuals[1]);
    bit_string whole = {words, 0};
    UNROLL
    for (uint32_t i = 0; i < 2; i++) {
        const uint32_t count = residuals[i] >= extended ? EXTENSION_BITS : 0;
        whole.bits += EXTENSION_UNIT * low_bits(bits >> whole.count, count) << (16 * i + 8);
        whole.count += count;
    }
    return whole;
}

typedef struct {
    uint64_t bits;
    uint32_t count;
} long_bit_string;

/* encode_pair, for any residuals. */
SHARED_INLINE long_bit_string encode_extended_pair(const encode_tables *tables, bool is_later_row,
                                                   const uint32_t codes[2],
                                                   const uint32_t residuals[2]) {
    const uint32_t extended = extended_from(is_later_row, residuals[0], residuals[1]);
    uint32_t shortened[2];
    bit_string extensions = {0, 0};
    UNROLL
    for (uint32_t i = 0; i < 2; i++) {
        const uint32_t units = (max_u32(residuals[i], extended) - extended) / EXTENSION_UNIT;
        shortened[i] = residuals[i] - EXTENSION_UNIT * units;
        extensions = bits_then(extensions, units, residuals[i] >= extended ? EXTENSION_BITS : 0);
    }
    const bit_string pair = encode_pair(tables, is_later_row, codes, shortened);
    const long_bit_string whole = {pair.bits | (uint64_t)extensions.bits << pair.count,
                                   pair.count + extensions.count};
    return whole;
}

#endif
