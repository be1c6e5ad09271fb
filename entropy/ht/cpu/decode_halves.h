/* The vector decoder for a shallow block whose rows are whole strips.
 *
 * All values fit 16 bits, so a slot holds a row of its quad, with the left sample in the low half,
 * and every step serves two samples. The serial step takes a strip of the next row between two
 * vectors of this one, so that the processor has other work while it waits for a look-up. */
#ifndef ENTROPY_HT_CPU_DECODE_HALVES_H
#define ENTROPY_HT_CPU_DECODE_HALVES_H

#include "entropy/ht/cpu/magsgn_slots.h"
#include "entropy/ht/patterns.h"

enum { STRIP_QUADS = 2 * STRIP_PAIRS };

typedef uint16_t half_slots __attribute__((vector_size(sizeof(slots))));
typedef int16_t signed_halves __attribute__((vector_size(sizeof(slots))));
typedef quad_word strip_words __attribute__((vector_size(sizeof(quad_strip)), may_alias));

/* ---- MEL and VLC, after the first row ---- */

/* What the row above adds to each quad's context. */
SHARED_INLINE strip_words contexts_from_above(const strip_words *above, bool is_first,
                                              bool is_last) {
    const strip_words none = {0}, before = is_first ? none : above[-1],
                      after = is_last ? none : above[1];
    const strip_words left = __builtin_shufflevector(before, *above, 7, 8, 9, 10, 11, 12, 13, 14);
    const strip_words right = __builtin_shufflevector(*above, after, 1, 2, 3, 4, 5, 6, 7, 8);
    const strip_words at_left = left >> 2 | *above, at_right = *above >> 2 | right;
    return ((at_left | at_left >> 4) & 2) << (CONTEXT_SHIFT - 1) | ((at_right | at_right >> 4) & 2)
                                                                       << (CONTEXT_SHIFT + 1);
}

/* Each look-up waits for the one before, so the time goes by how few steps lie between the two.
 * This keeps the compiler from moving the parts of an address that are known early into those. */
SHARED_INLINE const uint32_t *settled(const uint32_t *address) {
    __asm__("" : "+r"(address));
    return address;
}

SHARED_INLINE uint32_t decode_later_pattern(pattern_decoder *decoder,
                                            const cpu_decode_tables *tables, uint32_t above) {
    const uint32_t left = decoder->left & PATTERN_CONTEXT;
    const uint32_t *by_left =
        settled(tables->later_patterns + above + ((decoder->mel.symbols & 1) << MEL_SYMBOL_SHIFT));
    const uint32_t pattern = settled(by_left + left)[decoder->vlc.bits & 0x7F];
    decoder->mel.symbols >>= !(above | left);
    decoder->vlc.bits >>= pattern & 63;
    return decoder->left = pattern;
}

/* It takes at most 22 of the bits at hand, or else fetches more. */
SHARED_INLINE uint32_t decode_later_pair(pattern_decoder *decoder, const cpu_decode_tables *tables,
                                         const quad_word above[2]) {
    vlc_reader *vlc = &decoder->vlc;
    const uint32_t first = decode_later_pattern(decoder, tables, above[0]);
    const uint32_t second = decode_later_pattern(decoder, tables, above[1]);
    const uint32_t *by_second =
        settled(tables->short_residuals + (size_t)8 * (first & PATTERN_HAS_RESIDUAL));
    uint32_t entry =
        settled(by_second + (size_t)4 * (second & PATTERN_HAS_RESIDUAL))[vlc->bits & 0xFF];
    vlc->bit_count -= (first + second) & 63;
    if (UNLIKELY(entry & RESIDUALS_ARE_LONG)) {
        const bit_string both =
            decode_residuals(&tables->common, true, NULL, first & PATTERN_HAS_RESIDUAL,
                             second & PATTERN_HAS_RESIDUAL, vlc_peek(vlc));
        entry = both.bits | both.count;
    }
    vlc_skip(vlc, entry & 63);
    return (entry & 0xFF00FF00) | (first >> PATTERN_STATES_SHIFT & 0xFF) | (second & 0xFF0000);
}

SHARED_INLINE void decode_later_strip(pattern_decoder *decoder, const cpu_decode_tables *tables,
                                      strip_words contexts, quad_strip *words) {
    union {
        strip_words all;
        uint64_t fours[2];
        quad_word each[STRIP_QUADS];
    } above = {contexts};
    __asm__("" : "+m"(above)); /* loads cost less than taking the slots out of a register */
    mel_fill(&decoder->mel);
    if (!(above.fours[0] | above.fours[1] | (decoder->left & PATTERN_CONTEXT) |
          (decoder->mel.symbols & 0xFF))) {
        decoder->mel.symbols >>= STRIP_QUADS; /* MEL alone says that all are empty */
        *words = (quad_strip){{0}};
        return;
    }
    UNROLL
    for (uint32_t pair = 0; pair < STRIP_PAIRS; pair++) {
        if (pair % 2 == 0)
            (void)vlc_peek(&decoder->vlc);
        words->pairs[pair] = decode_later_pair(decoder, tables, &above.each[2 * pair]);
    }
}

/* ---- MagSgn ---- */

SHARED_INLINE half_slots in_both_halves(slots value) { return (half_slots)(value | value << 16); }

SHARED_INLINE half_slots low_halves(slots left, slots right) {
#ifdef __AVX2__
    return (half_slots)_mm256_blend_epi16((__m256i)left, (__m256i)(right << 16), 0xAA);
#else
    return (half_slots)((left & 0xFFFF) | right << 16);
#endif
}

/* A mask in each half, from that bit of the word for the left sample, and two on for the right. */
SHARED_INLINE half_slots masks_of_row(half_slots words, uint32_t bit) {
    const half_slots bits = (half_slots)in_each_slot(0x00040001U << bit);
    return (half_slots)((words & bits) == bits);
}

SHARED_INLINE half_slots larger_halves(half_slots a, half_slots b) {
#ifdef __AVX2__
    return (half_slots)_mm256_max_epu16((__m256i)a, (__m256i)b);
#else
    return b + ((a - b) & (half_slots)(a > b));
#endif
}

/* slot_log2 for a value that a float holds exactly. */
SHARED_INLINE slots log2_of_half(slots value) {
    return ((slots) __builtin_convertvector((signed_slots)(value | 2), float_slots) >> 23) - 127;
}

typedef struct {
    half_slots significant[2], values[2]; /* as in quad_slots, by row */
} quad_halves;

/* Keeps the largest value in each half. After damage the values are void, but every shift and
 * address stays in range. */
SHARED_INLINE quad_halves decode_halves(magsgn_decoder *decoder, slots words, slots above) {
    const slots significant = (words | words >> 4) & 15;
    const slots counted = above & ~(slots)((significant & (significant - 1)) == 0);
    const slots wanted = log2_of_half(counted) + (words >> 8);
    const slots bound = slot_min(wanted, decoder->bound_limit);
    const half_slots both_words = in_both_halves(words),
                     top = in_both_halves(in_each_slot(1) << (bound - 1));
    decoder->largest_bound = slot_max(decoder->largest_bound, wanted);
    quad_halves quads;
    half_slots known[2], others[2];
    slots counts[4], bits[4];
    UNROLL
    for (uint32_t row = 0; row < 2; row++) {
        others[row] = masks_of_row(both_words, row);
        known[row] = masks_of_row(both_words, 4 + row);
        quads.significant[row] = known[row] | others[row];
        const slots both = (slots)((in_both_halves(bound) & quads.significant[row]) + known[row]);
        counts[row] = both & 0xFFFF;
        counts[row + 2] = both >> 16;
    }
    read_magsgn(decoder, bound, counts, bits);
    UNROLL
    for (uint32_t row = 0; row < 2; row++) {
        const half_slots known_top = top & known[row];
        const half_slots kept = (top + (top - 1) - known_top) & quads.significant[row];
        quads.values[row] =
            (low_halves(bits[row], bits[row + 2]) & kept) | (known_top & ~others[row]);
        decoder->largest_value =
            (slots)larger_halves((half_slots)decoder->largest_value, quads.values[row]);
    }
    return quads;
}

SHARED_INLINE slots elements_of_row(const quad_halves *quads, uint32_t row, uint16_t unit) {
    const half_slots values = quads->values[row],
                     negative = (half_slots)((signed_halves)(values << 15) >> 15);
    const half_slots magnitudes =
        (values >> 1) * unit + (quads->significant[row] & (uint16_t)(3 * unit / 2));
    return (slots)((magnitudes ^ negative) - negative);
}

/* `above` and `below` are the values of the bottom samples of the row before, and of this one. */
SHARED_INLINE void decode_vector_of_halves(magsgn_decoder *decoder, const quad_word *from,
                                           const uint16_t *above, uint16_t *below, uint16_t unit,
                                           int16_t *upper, int16_t *lower) {
    const slots words = load_short_slots(from);
    slots bottom = {0}, elements[2] = {{0}};
    if (any_slot(words)) {
        const slots edges = load_slots(above - 1) | load_slots(above + 1);
        const quad_halves quads = decode_halves(decoder, words, (edges | edges << 16) >> 16);
        bottom = (slots)quads.values[1];
        elements[0] = elements_of_row(&quads, 0, unit);
        elements[1] = elements_of_row(&quads, 1, unit);
    }
    store_slots(below, bottom);
    store_slots(lower, elements[1]);
    store_slots(upper, elements[0]);
}

/* Also leaves the block's words. False if a bound or a value is too large. */
static __attribute__((noinline)) bool decode_shallow_block(const decode_block *block,
                                                           const cpu_decode_tables *tables,
                                                           const pattern_decoder *fresh_patterns,
                                                           quad_strip *words) {
    pattern_decoder patterns = *fresh_patterns; /* a copy, which can stay in registers */
    uint8_t raw[MAX_MAGSGN_BYTES + RAW_MARGIN + FILLER_BYTES];
    magsgn_decoder magsgn = begin_magsgn(block, raw, FILLER_BYTES);
    const uint32_t width = block->shape.width, height = block->shape.height,
                   strips = width / STRIP_WIDTH;
    const uint16_t unit = (uint16_t)(1U << block->shape.first_plane);
    uint16_t first_bottoms[MAX_BLOCK_SIDE / STRIP_WIDTH + 1],
        bottoms[2][MAX_BLOCK_SIDE + 2 * STRIP_WIDTH];
    decode_pattern_row(&patterns, false, width, first_bottoms, words);
    for (uint32_t i = 0; i < 2; i++)
        memset(bottoms[i], 0, (width + 2 * STRIP_WIDTH) * sizeof **bottoms);
    for (uint32_t y = 0; y < height; y += 2) {
        const uint16_t *above = bottoms[y / 2 % 2] + STRIP_WIDTH;
        uint16_t *below = bottoms[1 - y / 2 % 2] + STRIP_WIDTH;
        /* A last row of padding goes where the upper row then replaces it. */
        int16_t *upper = (int16_t *)block->target + (size_t)y * block->pitch;
        int16_t *lower = y + 1 < height ? upper + block->pitch : upper;
        patterns.left = 0;
        for (size_t x = 0; x < width; x += STRIP_WIDTH, words++) {
            if (y + 2 < height)
                decode_later_strip(&patterns, tables,
                                   contexts_from_above((const strip_words *)words, x == 0,
                                                       x + STRIP_WIDTH == width),
                                   words + strips);
            for (size_t quad = 0, at = x; quad < STRIP_QUADS; quad += SLOTS, at += 2 * SLOTS)
                decode_vector_of_halves(&magsgn, (const quad_word *)words + quad, above + at,
                                        below + at, unit, upper + at, lower + at);
            prefetch_next_block(upper + x, width * sizeof *upper);
            prefetch_next_block(lower + x, width * sizeof *lower);
        }
    }
    magsgn.largest_value = slot_max(magsgn.largest_value & 0xFFFF, magsgn.largest_value >> 16);
    return is_sound(&magsgn, cleanup_planes(&block->shape));
}

#endif
