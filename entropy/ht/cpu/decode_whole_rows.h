/* MagSgn with AVX-512, for a shallow block of up to 64 columns whose quad_words are known.
 *
 * All values fit 16 bits, so one vector has a slot for every quad of a row, and a row's bottom
 * samples stay in a register for the next. There are four vectors, one for each sample of a quad.
 */
#ifndef ENTROPY_HT_CPU_DECODE_WHOLE_ROWS_H
#define ENTROPY_HT_CPU_DECODE_WHOLE_ROWS_H

#include "entropy/ht/cpu/magsgn_slots.h"

enum {
    ROW_QUADS = 32,
    ROW_FILLER_BYTES = 4 * ROW_QUADS * sizeof(uint16_t) + 8 /* all that one row can read */
};

typedef uint16_t row_slots __attribute__((vector_size(ROW_QUADS * sizeof(uint16_t))));
typedef uint64_t row_fours __attribute__((vector_size(sizeof(row_slots))));

static const row_slots QUAD_NUMBERS = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                       11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                       22, 23, 24, 25, 26, 27, 28, 29, 30, 31};

SHARED_INLINE row_slots in_every_quad(uint16_t value) { return (row_slots){0} + value; }

SHARED_INLINE __mmask32 quads_with_any(row_slots value, row_slots bits) {
    return _mm512_test_epi16_mask((__m512i)value, (__m512i)bits);
}

SHARED_INLINE row_slots in_quads(__mmask32 quads, row_slots chosen, row_slots otherwise) {
    return (row_slots)_mm512_mask_mov_epi16((__m512i)otherwise, quads, (__m512i)chosen);
}

SHARED_INLINE row_slots larger_in_row(row_slots a, row_slots b) {
    return (row_slots)_mm512_max_epu16((__m512i)a, (__m512i)b);
}

SHARED_INLINE bool is_any_above(row_slots value, uint32_t limit) {
    return _mm512_cmpgt_epu16_mask((__m512i)value, (__m512i)in_every_quad((uint16_t)limit));
}

/* These two give 0 for a count of 16. */
SHARED_INLINE row_slots row_shifted_up(row_slots value, row_slots count) {
    return (row_slots)_mm512_sllv_epi16((__m512i)value, (__m512i)count);
}

SHARED_INLINE row_slots row_shifted_down(row_slots value, row_slots count) {
    return (row_slots)_mm512_srlv_epi16((__m512i)value, (__m512i)count);
}

/* floor(log2 value), but at least 1. Zeros are counted only in slots of 32 bits. */
SHARED_INLINE row_slots log2_in_row(row_slots value) {
    const __m512i pairs = (__m512i)(value | 2);
    return 15 - (row_slots)(_mm512_lzcnt_epi32(_mm512_slli_epi32(pairs, 16)) |
                            _mm512_slli_epi32(_mm512_lzcnt_epi32(pairs), 16));
}

/* First within each four slots, and then over the totals of the fours. */
SHARED_INLINE row_slots running_sums_in_row(row_slots value) {
    row_fours sums = (row_fours)value;
    sums += sums << 16;
    sums += sums << 32;
    const __m512i last_of_four = _mm512_set4_epi32(0x0F0E0F0E, 0x0F0E0F0E, 0x07060706, 0x07060706);
    const row_fours none = {0}, own = (row_fours)_mm512_shuffle_epi8((__m512i)sums, last_of_four);
    row_fours all = own + __builtin_shufflevector(none, own, 7, 8, 9, 10, 11, 12, 13, 14);
    all += __builtin_shufflevector(none, all, 6, 7, 8, 9, 10, 11, 12, 13);
    all += __builtin_shufflevector(none, all, 4, 5, 6, 7, 8, 9, 10, 11);
    return (row_slots)(all + (sums - own));
}

/* Each slot gets one of the 64 halves at `raw`, or if `is_deep`, of the 128. */
SHARED_INLINE row_slots halves_at(const uint8_t *raw, bool is_deep, row_slots indices) {
    row_slots halves[2];
    UNROLL
    for (uint32_t i = 0; i <= is_deep; i++, raw += 2 * sizeof(row_slots))
        halves[i] = (row_slots)_mm512_permutex2var_epi16(
            _mm512_loadu_si512(raw), (__m512i)indices, _mm512_loadu_si512(raw + sizeof(row_slots)));
    return is_deep ? in_quads(quads_with_any(indices, in_every_quad(64)), halves[1], halves[0])
                   : halves[0];
}

SHARED_INLINE row_slots bits_in_row(const uint8_t *raw, bool is_deep, row_slots positions) {
    const row_slots indices = positions / 16, shift = positions % 16;
    return row_shifted_down(halves_at(raw, is_deep, indices), shift) |
           row_shifted_up(halves_at(raw + sizeof(uint16_t), is_deep, indices), 16 - shift);
}

/* As read_magsgn. Two samples of up to 8 bits share a fetch. */
SHARED_INLINE void read_row_of_magsgn(magsgn_decoder *decoder, row_slots bound,
                                      const row_slots counts[4], row_slots bits[4]) {
    const row_slots left = counts[0] + counts[1], total = left + counts[2] + counts[3];
    const row_slots ends = running_sums_in_row(total);
    const row_slots starts = ends - total + (uint16_t)(decoder->position % 8);
    const uint8_t *raw = decoder->raw + decoder->position / 8;
    decoder->position = min_u32(decoder->position + ends[ROW_QUADS - 1], decoder->end);
    const bool is_deep = is_any_above(bound, 8);
    UNROLL
    for (uint32_t j = 0; j < 4; j += 2) {
        const row_slots first = j ? starts + left : starts;
        if (is_deep) {
            bits[j] = bits_in_row(raw, true, first);
            bits[j + 1] = bits_in_row(raw, true, first + counts[j]);
        } else {
            bits[j] = bits_in_row(raw, false, first);
            bits[j + 1] = row_shifted_down(bits[j], counts[j]);
        }
    }
}

typedef struct {
    magsgn_decoder magsgn;
    row_slots bound_limit, largest_bound, largest_value;
    row_slots above; /* the bits of the four samples above each quad */
    uint16_t unit;
} row_decoder;

/* After damage the elements are void, but every shift and address stays in range. */
SHARED_INLINE void decode_whole_row(row_decoder *decoder, row_slots words, row_slots elements[4]) {
    const row_slots significant = (words | words >> 4) & 15, none = {0};
    const row_slots wanted =
        log2_in_row(in_quads(quads_with_any(significant, significant - 1), decoder->above, none)) +
        (words >> 8);
    const row_slots bound =
        (row_slots)_mm512_min_epu16((__m512i)wanted, (__m512i)decoder->bound_limit);
    const row_slots top = row_shifted_up(in_every_quad(1), bound - 1);
    decoder->largest_bound = larger_in_row(decoder->largest_bound, wanted);
    __mmask32 is_significant[4], is_known[4];
    row_slots counts[4], values[4];
    UNROLL
    for (uint32_t j = 0; j < 4; j++) {
        is_significant[j] = quads_with_any(significant, in_every_quad(1 << j));
        is_known[j] = quads_with_any(words, in_every_quad(16 << j));
        counts[j] = in_quads(is_known[j], bound - 1, in_quads(is_significant[j], bound, none));
    }
    read_row_of_magsgn(&decoder->magsgn, bound, counts, values);
    UNROLL
    for (uint32_t j = 0; j < 4; j++) {
        const __mmask32 has_top_one = is_known[j] & ~quads_with_any(words, in_every_quad(1 << j));
        values[j] &= ~row_shifted_up(in_every_quad(UINT16_MAX), counts[j]);
        values[j] = in_quads(has_top_one, values[j] + top, values[j]);
        decoder->largest_value = larger_in_row(decoder->largest_value, values[j]);
        const row_slots magnitudes =
            in_quads(is_significant[j],
                     (values[j] >> 1) * decoder->unit + (uint16_t)(3 * decoder->unit / 2), none);
        elements[j] =
            in_quads(quads_with_any(values[j], in_every_quad(1)), -magnitudes, magnitudes);
    }
    decoder->above = values[1] | values[3] |
                     (row_slots)_mm512_maskz_permutexvar_epi16(
                         UINT32_MAX << 1, (__m512i)(QUAD_NUMBERS - 1), (__m512i)values[3]) |
                     (row_slots)_mm512_maskz_permutexvar_epi16(
                         UINT32_MAX >> 1, (__m512i)(QUAD_NUMBERS + 1), (__m512i)values[1]);
}

/* A bit of `columns` for each sample that the row has. */
SHARED_INLINE void store_whole_row(int16_t *row, uint64_t columns, row_slots even, row_slots odd) {
    const row_fours low = (row_fours)_mm512_unpacklo_epi16((__m512i)even, (__m512i)odd),
                    high = (row_fours)_mm512_unpackhi_epi16((__m512i)even, (__m512i)odd);
    _mm512_mask_storeu_epi16(row, (__mmask32)columns,
                             (__m512i)__builtin_shufflevector(low, high, 0, 1, 8, 9, 2, 3, 10, 11));
    if (columns >> ROW_QUADS)
        _mm512_mask_storeu_epi16(
            row + ROW_QUADS, (__mmask32)(columns >> ROW_QUADS),
            (__m512i)__builtin_shufflevector(low, high, 4, 5, 12, 13, 6, 7, 14, 15));
    prefetch_next_block(row, 2 * sizeof(row_slots));
    prefetch_next_block(row, 3 * sizeof(row_slots));
}

/* False if a bound or a value is too large. */
static bool decode_whole_rows(const decode_block *block, const quad_strip *words) {
    uint8_t raw[MAX_MAGSGN_BYTES + RAW_MARGIN + ROW_FILLER_BYTES];
    const uint32_t height = block->shape.height, strips = strips_along(block->shape.width),
                   planes = cleanup_planes(&block->shape), pitch = block->pitch;
    const uint64_t columns = UINT64_MAX >> (2 * ROW_QUADS - block->shape.width);
    const __mmask16 pairs = (__mmask16)((1U << STRIP_PAIRS * strips) - 1);
    row_decoder decoder = {.magsgn = begin_magsgn(block, raw, ROW_FILLER_BYTES),
                           .bound_limit = in_every_quad((uint16_t)(planes + 1)),
                           .unit = (uint16_t)(1U << block->shape.first_plane)};
    for (uint32_t y = 0; y < height; y += 2, words += strips) {
        const row_slots row = (row_slots)_mm512_maskz_loadu_epi32(pairs, words);
        row_slots elements[4] = {{0}};
        if (quads_with_any(row, row))
            decode_whole_row(&decoder, row, elements);
        else
            decoder.above = row;
        int16_t *upper = (int16_t *)block->target + (size_t)y * pitch;
        store_whole_row(upper, columns, elements[0], elements[2]);
        if (y + 1 < height)
            store_whole_row(upper + pitch, columns, elements[1], elements[3]);
    }
    return !is_any_above(decoder.largest_bound, planes + 1) &&
           !is_any_above(decoder.largest_value / 2 + 1, (1U << planes) - 1);
}

#endif
