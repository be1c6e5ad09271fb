/* Codes a cleanup pass with a quad to a slot, into three streams without stuffing. */
#ifndef ENTROPY_HT_CPU_CLEANUP_SLOTS_H
#define ENTROPY_HT_CPU_CLEANUP_SLOTS_H

#include "entropy/ht/cpu/raw_bits.h"
#include "entropy/ht/cpu/source_slots.h"
#include "entropy/ht/groups.h"
#include "entropy/ht/pairs.h"

typedef struct {
    raw_writer magsgn, vlc;
    raw_writer mel; /* its symbols */
} cleanup_writers;

typedef struct {
    slots odd[4]; /* twice the magnitude less one, whose length is the exponent; or 0 */
    slots is_significant[4];
    slots significant; /* rho */
    slots context;
} quad_slots;

typedef struct {
    slots codes, residuals, bound;
} code_slots;

SHARED_INLINE quad_slots quads_down_to(const source_slots *source, uint32_t bit) {
    quad_slots quads = {0};
    UNROLL
    for (uint32_t j = 0; j < 4; j++) {
        const slots magnitude = source->magnitudes[j] >> bit;
        quads.is_significant[j] = mask_if_above(magnitude, (slots){0});
        quads.odd[j] = 2 * magnitude + quads.is_significant[j];
        quads.significant |= quads.is_significant[j] & 1U << j;
    }
    return quads;
}

SHARED_INLINE slots contexts_of(bool is_later_row, slots left, slots above_left,
                                slots above_right) {
    if (!is_later_row)
        return left >> 1 | (left & 1);
    return (~(slots)(above_left == 0) & 1) | (mask_if_above(left, in_each_slot(3)) & 2) |
           (~(slots)(above_right == 0) & 4);
}

/* Only the low half of each slot is the entry. */
SHARED_INLINE slots look_up_patterns(const uint16_t *patterns, slots indices) {
#ifdef __AVX2__
    return (slots)_mm256_i32gather_epi32((const int *)patterns, (__m256i)indices, 2);
#else
    return (slots){patterns[indices[0]], patterns[indices[1]], patterns[indices[2]],
                   patterns[indices[3]]};
#endif
}

SHARED_INLINE code_slots choose_codes(const encode_tables *tables, bool is_later_row,
                                      const quad_slots *quads, slots above) {
    const slots prediction = predicted_exponents(quads->significant, above);
    const slots all = quads->odd[0] | quads->odd[1] | quads->odd[2] | quads->odd[3];
    const slots bound = slot_max(prediction, slot_log2(all) - ~(slots)(all >> 1 == 0));
    slots peaks = {0};
    UNROLL
    for (uint32_t j = 0; j < 4; j++)
        peaks |= quads->odd[j] >> (bound - 1) << j;
    const slots indices = quads->context * code_index(false, 1, 0, 0) |
                          quads->significant * code_index(false, 0, 1, 0) |
                          (peaks & mask_if_above(bound, prediction));
    const uint16_t *patterns = &tables->patterns[code_index(is_later_row, 0, 0, 0)];
    return (code_slots){look_up_patterns(patterns, indices) & 0xFFFF, bound - prediction, bound};
}

/* Appends `strings` vectors of bit strings, slot by slot. */
SHARED_INLINE void append_slots(raw_writer *writer, const slots *bits, const slots *counts,
                                uint32_t strings) {
    for (uint32_t i = 0; i < SLOTS; i++)
        for (uint32_t string = 0; string < strings; string++)
            append_bits(writer, bits[string][i], counts[string][i]);
}

SHARED_INLINE void append_pairs(raw_writer *writer, pair_slots bits, pair_slots counts) {
    uint64_t strings[2][SLOTS / 2];
    memcpy(strings[0], &bits, sizeof bits);
    memcpy(strings[1], &counts, sizeof counts);
    __asm__("" : "+m"(strings)); /* loads cost less than taking the slots out of registers */
    UNROLL
    for (uint32_t i = 0; i < SLOTS / 2; i++)
        append_bits(writer, strings[0][i], strings[1][i]);
}

/* The shallower the quads, the more of their samples are joined before they are appended. */
SHARED_INLINE void write_magsgn(raw_writer *writer, const source_slots *source,
                                const quad_slots *quads, const code_slots *coded) {
    const slots widest = (in_each_slot(2) << (coded->bound - 1)) - 1;
    slots bits[4], counts[4];
    UNROLL
    for (uint32_t j = 0; j < 4; j++) {
        const slots is_known = coded->codes >> j & 1;
        counts[j] = (coded->bound & quads->is_significant[j]) - is_known;
        bits[j] = (quads->odd[j] - 1 + (source->signs[j] >> 31)) & widest >> is_known &
                  quads->is_significant[j];
    }
    if (UNLIKELY(any_slot(mask_if_above(coded->bound, in_each_slot(16))))) {
        append_slots(writer, (slots[]){bits[0], bits[1], bits[2], bits[3]},
                     (slots[]){counts[0], counts[1], counts[2], counts[3]}, 4);
        return;
    }
    const slots left = bits[0] | bits[1] << counts[0], left_count = counts[0] + counts[1];
    const slots right = bits[2] | bits[3] << counts[2], right_count = counts[2] + counts[3];
    if (UNLIKELY(any_slot(coded->bound >> 3))) {
        append_slots(writer, (slots[]){left, right}, (slots[]){left_count, right_count}, 2);
        return;
    }
    const pair_slots both = (pair_slots)(left | right << left_count);
    const pair_slots lengths = (pair_slots)(left_count + right_count), first = lengths & UINT32_MAX;
    append_pairs(writer, (both & UINT32_MAX) | both >> 32 << first, first + (lengths >> 32));
}

SHARED_INLINE slots partners_of(slots value) {
    return __builtin_shufflevector(value, value, PARTNER_SLOTS);
}

/* encode_pair for a later row. Each slot shifts its codeword, prefix and suffix into place. */
SHARED_INLINE void write_vlc(raw_writer *writer, const code_slots *coded) {
    const slots digit = 4 * slot_min(coded->residuals, in_each_slot(5)); /* of these tables: */
    const slots prefix = in_each_slot(0x044210) >> digit & 7;
    const slots suffix = coded->residuals - (in_each_slot(0x533210) >> digit & 7);
    const slots lengths = (coded->codes >> CODE_LENGTH_SHIFT & 7) |
                          (in_each_slot(0x333210 << 8) >> digit & 7 << 8) |
                          (in_each_slot(0x511000) >> digit & 7) << 16;
    const slots others = partners_of(lengths), both = lengths + others;
    const slots ends = both + (both << 8) + (both << 16);
    const slots starts = (ends << 8) + (others & mask_of_bit((slots){SLOT_NUMBERS}, 0));
    const slots bits = coded->codes >> CODE_WORD_SHIFT << (starts & 31) |
                       prefix << (starts >> 8 & 31) | suffix << (starts >> 16 & 31);
    append_pairs(writer, (pair_slots)(bits | partners_of(bits)) >> 32, (pair_slots)ends >> 48 & 31);
}

/* The first row has rules of its own for residuals, and goes a pair at a time. */
SHARED_INLINE void write_first_row(const encode_tables *tables, raw_writer *vlc, raw_writer *mel,
                                   code_slots coded, uint32_t has_symbol, uint32_t symbols) {
    for (uint32_t i = 0; i < SLOTS; i += 2, has_symbol >>= 2, symbols >>= 2) {
        const uint32_t codes[2] = {coded.codes[i], coded.codes[i + 1]};
        const uint32_t residuals[2] = {coded.residuals[i], coded.residuals[i + 1]};
        append_bits(mel, gather_bits(symbols, has_symbol & 3), count_ones(has_symbol & 3));
        if (residuals[0] && residuals[1])
            append_bits(mel, are_large_residuals(residuals[0], residuals[1]), 1);
        const bit_string pair = encode_pair(tables, false, codes, residuals);
        append_bits(vlc, pair.bits, pair.count);
    }
}

/* Gives the bits that any magnitude has. A quad that does not exist is like an empty one in
 * context 0, but for its MEL symbol. */
SHARED_INLINE slots code_quad_row(const block_source *source, const encode_tables *tables,
                                  bool is_later_row, uint32_t y, uint32_t bit,
                                  bottom_row bottoms[2], cleanup_writers *writers) {
    const uint32_t across = quads_along(source->width);
    slots magnitude_bits = {0}, earlier = {0};
    for (uint32_t x = 0; x < across; x += SLOTS) {
        const source_slots samples = load_quads(source, x, y);
        magnitude_bits |= all_magnitude_bits(&samples);
        quad_slots quads = quads_down_to(&samples, bit);
        const slots above_left = above_edge(&bottoms[y % 2], x);
        const slots above_right = above_edge(&bottoms[y % 2], x + 1);
        store_bottoms(&bottoms[1 - y % 2], x, quads.odd[1], quads.odd[3]);
        const slots left = __builtin_shufflevector(earlier, quads.significant, SLOTS_BEFORE);
        const slots exists = mask_if_above(in_each_slot(across - x), (slots){SLOT_NUMBERS});
        earlier = quads.significant;
        quads.context = contexts_of(is_later_row, left, above_left, above_right) & exists;
        const uint32_t has_symbol = bits_of_mask((slots)(quads.context == 0) & exists);
        const uint32_t symbols = bits_of_mask(mask_if_above(quads.significant, (slots){0}));
        if (is_later_row) {
            append_bits(&writers->mel, gather_bits(symbols, has_symbol), count_ones(has_symbol));
            if (!any_slot(quads.context | quads.significant))
                continue;
        }
        const code_slots coded =
            choose_codes(tables, is_later_row, &quads, above_left | above_right);
        write_magsgn(&writers->magsgn, &samples, &quads, &coded);
        if (is_later_row)
            write_vlc(&writers->vlc, &coded);
        else
            write_first_row(tables, &writers->vlc, &writers->mel, coded, has_symbol, symbols);
    }
    return magnitude_bits;
}

#endif
