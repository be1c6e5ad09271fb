/* Decodes all of a block's MEL and VLC into quad_words, which is serial work: the first step of the
 * vector and CUDA decoders. Each has its own way to fetch VLC bits, and declares these first:
 *
 *   vlc_reader                                a type
 *   uint32_t vlc_peek(vlc_reader *)           the next MAX_PAIR_BITS bits or more
 *   void vlc_skip(vlc_reader *, uint32_t)     takes some of them
 *
 * One for blocks of more than 31 planes also defines READS_EXTENSIONS. */
#ifndef ENTROPY_HT_PATTERNS_H
#define ENTROPY_HT_PATTERNS_H

#include "entropy/ht/extensions.h"

typedef struct {
    const decode_tables *tables;
    mel_reader mel;
    vlc_reader vlc;
    uint32_t left; /* the last pattern of this row */
} pattern_decoder;

/* Bit i of `above` says that a sample is significant above column i or i - 1 of the strip, for i up
 * to 16. The strip has the first eight of `quads`. Gives the significance of its bottom row. */
SHARED_INLINE uint32_t decode_strip(pattern_decoder *decoder, bool is_later_row, uint32_t above,
                                    uint32_t quads, quad_strip *words) {
    const uint32_t from_above = 5 << CONTEXT_SHIFT, from_bottom = 3 << PATTERN_BOTTOM_SHIFT;
    quad_strip strip = {{0}};
    uint32_t bottom = 0;
    above <<= CONTEXT_SHIFT;
    UNROLL
    for (uint32_t pair = 0; pair < STRIP_PAIRS; pair++, above >>= 4) {
        if (2 * pair >= quads)
            break;
        const uint32_t bits = vlc_peek(&decoder->vlc);
        const uint32_t first =
            decode_pattern(decoder->tables, is_later_row, &decoder->mel,
                           (above & from_above) | (decoder->left & PATTERN_CONTEXT), bits);
        const uint32_t second_bits = bits >> (first & PATTERN_LENGTH);
        uint32_t second = 0;
        if (!UNLIKELY(2 * pair + 1 == quads))
            second =
                decode_pattern(decoder->tables, is_later_row, &decoder->mel,
                               (above >> 2 & from_above) | (first & PATTERN_CONTEXT), second_bits);
        const bit_string both =
            decode_residuals(decoder->tables, is_later_row, &decoder->mel, first, second,
                             second_bits >> (second & PATTERN_LENGTH));
        vlc_skip(&decoder->vlc, ((first + second) & PATTERN_LENGTH) + both.count);
#ifdef READS_EXTENSIONS
        const bit_string whole =
            decode_extensions(is_later_row, both.bits, vlc_peek(&decoder->vlc));
        vlc_skip(&decoder->vlc, whole.count);
        strip.pairs[pair] = whole.bits;
#else
        strip.pairs[pair] = both.bits;
#endif
        bottom += ((first & from_bottom) + 4 * (second & from_bottom)) << 4 * pair;
        decoder->left = second;
    }
    *words = strip;
    return bottom >> PATTERN_BOTTOM_SHIFT;
}

/* `bottoms` holds what decode_strip gave for the row above, and then a zero. */
SHARED_INLINE void decode_pattern_row(pattern_decoder *decoder, bool is_later_row, uint32_t width,
                                      uint16_t *bottoms, quad_strip *words) {
    uint32_t before = 0, over = is_later_row ? bottoms[0] : 0;
    decoder->left = 0;
    for (uint32_t strip = 0; strip < strips_along(width); strip++) {
        const uint32_t after = is_later_row ? bottoms[strip + 1] : 0;
        const uint32_t above = over | after << STRIP_WIDTH;
        const uint32_t near = (above | above << 1 | before >> (STRIP_WIDTH - 1)) & 0x1FFFF;
        const uint32_t quads = quads_along(width) - 2 * STRIP_PAIRS * strip;
        before = over, over = after;
        mel_fill(&decoder->mel);
        if (quads < 2 * STRIP_PAIRS || near | (decoder->left & PATTERN_CONTEXT) ||
            decoder->mel.symbols & 0xFF) {
            bottoms[strip] =
                (uint16_t)decode_strip(decoder, is_later_row, near, quads, &words[strip]);
        } else { /* MEL alone says that all eight are empty */
            const quad_strip empty = {{0}};
            decoder->mel.symbols >>= 2 * STRIP_PAIRS;
            words[strip] = empty;
            bottoms[strip] = 0;
        }
    }
}

SHARED_INLINE void decode_patterns(pattern_decoder *decoder, uint32_t width, uint32_t height,
                                   quad_strip *words) {
    uint16_t bottoms[MAX_BLOCK_SIDE / STRIP_WIDTH + 1];
    bottoms[0] = bottoms[strips_along(width)] = 0;
    decode_pattern_row(decoder, false, width, bottoms, words);
    for (uint32_t row = 1; row < quads_along(height); row++)
        decode_pattern_row(decoder, true, width, bottoms, words + row * strips_along(width));
}

#endif
