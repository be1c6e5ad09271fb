/* The VLC bits of a pair of quads: two codewords, then the U-VLC of both (T.814 7.3.4). */
#ifndef ENTROPY_HT_PAIRS_H
#define ENTROPY_HT_PAIRS_H

#include "entropy/ht/mel.h"
#include "entropy/ht/tables.h"

typedef struct {
    uint32_t bits, count; /* bit 0 goes first */
} bit_string;

SHARED_INLINE bit_string bits_then(bit_string first, uint32_t bits, uint32_t count) {
    const bit_string both = {first.bits | bits << first.count, first.count + count};
    return both;
}

/* The MEL symbol that a pair in the first row has if neither residual is 0. */
SHARED_INLINE bool are_large_residuals(uint32_t first, uint32_t second) {
    return min_u32(first, second) > 2;
}

/* Takes the two quads' entries of encode_tables.patterns, and their residuals. */
SHARED_INLINE bit_string encode_pair(const encode_tables *tables, bool is_later_row,
                                     const uint32_t codes[2], const uint32_t residuals[2]) {
    const uint32_t bias = !is_later_row && are_large_residuals(residuals[0], residuals[1]) ? 2 : 0;
    const uint32_t first = tables->residuals[residuals[0] - bias];
    uint32_t second = tables->residuals[residuals[1] - bias];
    if (!is_later_row && !bias && residuals[0] > 2 && residuals[1])
        second = (residuals[1] - 1) | 1 << 8;
    bit_string pair = {codes[0] >> CODE_WORD_SHIFT, codes[0] >> CODE_LENGTH_SHIFT & 7};
    pair = bits_then(pair, codes[1] >> CODE_WORD_SHIFT, codes[1] >> CODE_LENGTH_SHIFT & 7);
    pair = bits_then(pair, first & 0xFF, first >> 8 & 0xFF);
    pair = bits_then(pair, second & 0xFF, second >> 8 & 0xFF);
    pair = bits_then(pair, first >> 16 & 0xFF, first >> 24);
    return bits_then(pair, second >> 16 & 0xFF, second >> 24);
}

/* The pattern of a quad, from its context (shifted) and the next bits. 0 is an empty quad. */
SHARED_INLINE uint32_t decode_pattern(const decode_tables *tables, bool is_later_row,
                                      mel_reader *mel, uint32_t context, uint32_t bits) {
    const uint32_t pattern = tables->patterns[is_later_row][context | (bits & 0x7F)];
    const uint32_t is_coded = (uint32_t)(context != 0) | mel_read(mel, context == 0);
    return pattern & (0U - is_coded);
}

/* Reads the residuals that follow two patterns. Gives both quad_words, and the bits taken. */
SHARED_INLINE bit_string decode_residuals(const decode_tables *tables, bool is_later_row,
                                          mel_reader *mel, uint32_t first, uint32_t second,
                                          uint32_t bits) {
    uint32_t row = (first & PATTERN_HAS_RESIDUAL) + 2 * (second & PATTERN_HAS_RESIDUAL);
    if (!is_later_row && row == BOTH_RESIDUALS << 6)
        row = mel_read(mel, true) ? FIRST_ROW_LARGE_RESIDUALS << 6 : FIRST_ROW_SMALL_RESIDUALS << 6;
    const uint32_t entry = tables->residuals[row | (bits & 63)];
    const uint32_t length = entry & RESIDUAL_LENGTH;
    const uint32_t suffixes = low_bits(bits, length) >> (entry >> RESIDUAL_PREFIXES_SHIFT & 31);
    const uint32_t split = entry >> RESIDUAL_FIRST_SUFFIX_SHIFT & 7;
    const uint32_t states = first >> PATTERN_STATES_SHIFT | (second & 0xFF0000);
    const bit_string words = {((entry & 0xFF00FF00) | states) + (low_bits(suffixes, split) << 8) +
                                  (suffixes >> split << 24),
                              length};
    return words;
}

#endif
