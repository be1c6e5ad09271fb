/* Finds the MagSgn bits of a vector of quads, in a stream without stuffing. */
#ifndef ENTROPY_HT_CPU_MAGSGN_SLOTS_H
#define ENTROPY_HT_CPU_MAGSGN_SLOTS_H

#include "entropy/ht/cpu/raw_bits.h"
#include "entropy/ht/cpu/vectors.h"

enum { FILLER_BYTES = SLOTS * MAX_EXPONENT / 2 + 8 }; /* all that one vector of quads can read */

typedef struct {
    const uint8_t *raw;
    uint32_t position, end; /* in bits; from the end onwards there are only ones */
    slots bound_limit, largest_bound, largest_value;
} magsgn_decoder;

/* `raw` has room for MAX_MAGSGN_BYTES, RAW_MARGIN and the bytes of ones that are to follow. */
SHARED_INLINE magsgn_decoder begin_magsgn(const decode_block *block, uint8_t *raw,
                                          size_t filler_bytes) {
    const uint32_t length = min_u32(block->cleanup_length - suffix_length(block), MAX_MAGSGN_BYTES);
    const bit_reader magsgn = {.bytes = block->data, .length = length, .filler = 0xFF};
    uint8_t *end = memset(unstuff(magsgn, raw), 0xFF, filler_bytes);
    return (magsgn_decoder){.raw = raw,
                            .end = 8 * (uint32_t)(end - raw),
                            .bound_limit = in_each_slot(cleanup_planes(&block->shape) + 1)};
}

SHARED_INLINE slots bits_at(const uint8_t *raw, slots positions) {
    slots bits = {0};
    UNROLL
    for (uint32_t i = 0; i < SLOTS; i++)
        bits[i] = (uint32_t)raw_bits_at(raw, positions[i]);
    return bits;
}

/* For offsets within the vector's worth of bytes that begins at `raw`. */
SHARED_INLINE slots bits_nearby(const uint8_t *raw, slots offsets) {
#ifdef __AVX2__
    const __m256i word = (__m256i)(offsets >> 5), shift = (__m256i)(offsets & 31);
    const __m256i low = _mm256_permutevar8x32_epi32((__m256i)load_slots(raw), word);
    const __m256i high = _mm256_permutevar8x32_epi32((__m256i)load_slots(raw + 4), word);
    return (slots)_mm256_srlv_epi32(low, shift) |
           (slots)_mm256_sllv_epi32(high, (__m256i)(32 - (slots)shift));
#else
    return bits_at(raw, offsets);
#endif
}

/* Gives each sample's bits and those that follow them. The deeper the quads, the more fetches. */
SHARED_INLINE void read_magsgn(magsgn_decoder *decoder, slots bound, const slots counts[4],
                               slots bits[4]) {
    const slots left = counts[0] + counts[1], total = left + counts[2] + counts[3];
    const slots ends = running_sums(total), starts = ends - total + decoder->position % 8;
    const uint8_t *raw = decoder->raw + decoder->position / 8;
    decoder->position = min_u32(decoder->position + ends[SLOTS - 1], decoder->end);
    if (!UNLIKELY(any_slot((bound - 1) >> 3))) {
        bits[0] = bits_nearby(raw, starts);
        bits[2] = bits[0] >> left;
    } else {
        bits[0] = bits_at(raw, starts);
        bits[2] = bits_at(raw, starts + left);
        if (any_slot((bound - 1) >> 4)) {
            bits[1] = bits_at(raw, starts + counts[0]);
            bits[3] = bits_at(raw, starts + left + counts[2]);
            return;
        }
    }
    bits[1] = bits[0] >> counts[0];
    bits[3] = bits[2] >> counts[2];
}

SHARED_INLINE bool is_sound(const magsgn_decoder *decoder, uint32_t planes) {
    return !any_slot(mask_if_above(decoder->largest_bound, decoder->bound_limit) |
                     (decoder->largest_value / 2 + 1) >> planes);
}

#endif
