/* Codes a cleanup pass with a quad to a lane, into three streams without stuffing. */
#ifndef ENTROPY_HT_CPU_CLEANUP_LANES_H
#define ENTROPY_HT_CPU_CLEANUP_LANES_H

#include "entropy/ht/cpu/raw_bits.h"
#include "entropy/ht/cpu/source_lanes.h"
#include "entropy/ht/groups.h"
#include "entropy/ht/pairs.h"

typedef struct {
    raw_writer magsgn, vlc;
    raw_writer mel; /* its symbols */
} cleanup_writers;

typedef struct {
    lanes odd[4]; /* twice the magnitude less one, whose length is the exponent; or 0 */
    lanes is_significant[4];
    lanes significant; /* rho */
    lanes context;
} quad_lanes;

typedef struct {
    lanes codes, residuals, bound;
} code_lanes;

SHARED_INLINE quad_lanes quads_down_to(const source_lanes *source, uint32_t bit) {
    quad_lanes quads = {0};
    UNROLL
    for (uint32_t j = 0; j < 4; j++) {
        const lanes magnitude = source->magnitudes[j] >> bit;
        quads.is_significant[j] = mask_if_above(magnitude, (lanes){0});
        quads.odd[j] = 2 * magnitude + quads.is_significant[j];
        quads.significant |= quads.is_significant[j] & 1U << j;
    }
    return quads;
}

SHARED_INLINE lanes contexts_of(bool is_later_row, lanes left, lanes above_left,
                                lanes above_right) {
    if (!is_later_row)
        return left >> 1 | (left & 1);
    return (~(lanes)(above_left == 0) & 1) | (mask_if_above(left, in_each_lane(3)) & 2) |
           (~(lanes)(above_right == 0) & 4);
}

/* Only the low half of each lane is the entry. */
SHARED_INLINE lanes look_up_patterns(const uint16_t *patterns, lanes indices) {
#ifdef __AVX2__
    return (lanes)_mm256_i32gather_epi32((const int *)patterns, (__m256i)indices, 2);
#else
    return (lanes){patterns[indices[0]], patterns[indices[1]], patterns[indices[2]],
                   patterns[indices[3]]};
#endif
}

SHARED_INLINE code_lanes choose_codes(const encode_tables *tables, bool is_later_row,
                                      const quad_lanes *quads, lanes above) {
    const lanes prediction = predicted_exponents(quads->significant, above);
    const lanes all = quads->odd[0] | quads->odd[1] | quads->odd[2] | quads->odd[3];
    const lanes bound = lane_max(prediction, lane_log2(all) - ~(lanes)(all >> 1 == 0));
    lanes peaks = {0};
    UNROLL
    for (uint32_t j = 0; j < 4; j++)
        peaks |= quads->odd[j] >> (bound - 1) << j;
    const lanes indices = quads->context * code_index(false, 1, 0, 0) |
                          quads->significant * code_index(false, 0, 1, 0) |
                          (peaks & mask_if_above(bound, prediction));
    const uint16_t *patterns = &tables->patterns[code_index(is_later_row, 0, 0, 0)];
    return (code_lanes){look_up_patterns(patterns, indices) & 0xFFFF, bound - prediction, bound};
}

/* Appends `strings` vectors of bit strings, lane by lane. */
SHARED_INLINE void append_lanes(raw_writer *writer, const lanes *bits, const lanes *counts,
                                uint32_t strings) {
    for (uint32_t i = 0; i < LANES; i++)
        for (uint32_t string = 0; string < strings; string++)
            append_bits(writer, bits[string][i], counts[string][i]);
}

SHARED_INLINE void append_pairs(raw_writer *writer, pair_lanes bits, pair_lanes counts) {
    uint64_t strings[2][LANES / 2];
    memcpy(strings[0], &bits, sizeof bits);
    memcpy(strings[1], &counts, sizeof counts);
    __asm__("" : "+m"(strings)); /* loads cost less than taking the lanes out of registers */
    UNROLL
    for (uint32_t i = 0; i < LANES / 2; i++)
        append_bits(writer, strings[0][i], strings[1][i]);
}

/* The shallower the quads, the more of their samples are joined before they are appended. */
SHARED_INLINE void write_magsgn(raw_writer *writer, const source_lanes *source,
                                const quad_lanes *quads, const code_lanes *coded) {
    const lanes widest = (in_each_lane(2) << (coded->bound - 1)) - 1;
    lanes bits[4], counts[4];
    UNROLL
    for (uint32_t j = 0; j < 4; j++) {
        const lanes is_known = coded->codes >> j & 1;
        counts[j] = (coded->bound & quads->is_significant[j]) - is_known;
        bits[j] = (quads->odd[j] - 1 + (source->signs[j] >> 31)) & widest >> is_known &
                  quads->is_significant[j];
    }
    if (UNLIKELY(any_lane(mask_if_above(coded->bound, in_each_lane(16))))) {
        append_lanes(writer, (lanes[]){bits[0], bits[1], bits[2], bits[3]},
                     (lanes[]){counts[0], counts[1], counts[2], counts[3]}, 4);
        return;
    }
    const lanes left = bits[0] | bits[1] << counts[0], left_count = counts[0] + counts[1];
    const lanes right = bits[2] | bits[3] << counts[2], right_count = counts[2] + counts[3];
    if (UNLIKELY(any_lane(coded->bound >> 3))) {
        append_lanes(writer, (lanes[]){left, right}, (lanes[]){left_count, right_count}, 2);
        return;
    }
    const pair_lanes both = (pair_lanes)(left | right << left_count);
    const pair_lanes lengths = (pair_lanes)(left_count + right_count), first = lengths & UINT32_MAX;
    append_pairs(writer, (both & UINT32_MAX) | both >> 32 << first, first + (lengths >> 32));
}

SHARED_INLINE lanes partners_of(lanes value) {
    return __builtin_shufflevector(value, value, PARTNER_LANES);
}

/* encode_pair for a later row. Each lane shifts its codeword, prefix and suffix into place. */
SHARED_INLINE void write_vlc(raw_writer *writer, const code_lanes *coded) {
    const lanes digit = 4 * lane_min(coded->residuals, in_each_lane(5)); /* of these tables: */
    const lanes prefix = in_each_lane(0x044210) >> digit & 7;
    const lanes suffix = coded->residuals - (in_each_lane(0x533210) >> digit & 7);
    const lanes lengths = (coded->codes >> CODE_LENGTH_SHIFT & 7) |
                          (in_each_lane(0x333210 << 8) >> digit & 7 << 8) |
                          (in_each_lane(0x511000) >> digit & 7) << 16;
    const lanes others = partners_of(lengths), both = lengths + others;
    const lanes ends = both + (both << 8) + (both << 16);
    const lanes starts = (ends << 8) + (others & mask_of_bit((lanes){LANE_NUMBERS}, 0));
    const lanes bits = coded->codes >> CODE_WORD_SHIFT << (starts & 31) |
                       prefix << (starts >> 8 & 31) | suffix << (starts >> 16 & 31);
    append_pairs(writer, (pair_lanes)(bits | partners_of(bits)) >> 32, (pair_lanes)ends >> 48 & 31);
}

/* The first row has rules of its own for residuals, and goes a pair at a time. */
SHARED_INLINE void write_first_row(const encode_tables *tables, raw_writer *vlc, raw_writer *mel,
                                   code_lanes coded, uint32_t has_symbol, uint32_t symbols) {
    for (uint32_t i = 0; i < LANES; i += 2, has_symbol >>= 2, symbols >>= 2) {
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
SHARED_INLINE lanes code_quad_row(const block_source *source, const encode_tables *tables,
                                  bool is_later_row, uint32_t y, uint32_t bit,
                                  bottom_row bottoms[2], cleanup_writers *writers) {
    const uint32_t across = quads_along(source->width);
    lanes magnitude_bits = {0}, earlier = {0};
    for (uint32_t x = 0; x < across; x += LANES) {
        const source_lanes samples = load_quads(source, x, y);
        magnitude_bits |= all_magnitude_bits(&samples);
        quad_lanes quads = quads_down_to(&samples, bit);
        const lanes above_left = above_edge(&bottoms[y % 2], x);
        const lanes above_right = above_edge(&bottoms[y % 2], x + 1);
        store_bottoms(&bottoms[1 - y % 2], x, quads.odd[1], quads.odd[3]);
        const lanes left = __builtin_shufflevector(earlier, quads.significant, LANES_BEFORE);
        const lanes exists = mask_if_above(in_each_lane(across - x), (lanes){LANE_NUMBERS});
        earlier = quads.significant;
        quads.context = contexts_of(is_later_row, left, above_left, above_right) & exists;
        const uint32_t has_symbol = bits_of_mask((lanes)(quads.context == 0) & exists);
        const uint32_t symbols = bits_of_mask(mask_if_above(quads.significant, (lanes){0}));
        if (is_later_row) {
            append_bits(&writers->mel, gather_bits(symbols, has_symbol), count_ones(has_symbol));
            if (!any_lane(quads.context | quads.significant))
                continue;
        }
        const code_lanes coded =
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
