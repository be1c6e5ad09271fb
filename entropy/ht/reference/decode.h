/* The HT block decoder (T.814 clause 7), one sample at a time. */
#ifndef ENTROPY_HT_REFERENCE_DECODE_H
#define ENTROPY_HT_REFERENCE_DECODE_H

#include "entropy/ht/bit_reader.h"
#include "entropy/ht/reference/block.h"

typedef struct {
    const decode_tables *tables;
    uint32_t planes;
    mel_reader mel;
    bit_reader magsgn, vlc;
    plain_ht_block block;
} cleanup_decoder;

SHARED_INLINE uint64_t take_wide_bits(bit_reader *reader, uint32_t count) {
    const uint64_t low = take_bits(reader, min_u32(count, 32));
    return count > 32 ? low | (uint64_t)take_bits(reader, count - 32) << 32 : low;
}

SHARED_INLINE bool decode_magnitudes(cleanup_decoder *decoder, int32_t x, int32_t y, uint32_t word,
                                     uint32_t residual) {
    const plain_ht_block *block = &decoder->block;
    const uint32_t significant = quad_significant(word);
    const uint32_t bound = prediction_at(block, x, y, significant) + residual;
    if (bound > decoder->planes + 1)
        return false;
    for (int32_t j = 0; j < 4; j++) {
        if (!(significant >> j & 1))
            continue;
        const uint64_t value =
            take_wide_bits(&decoder->magsgn, bound - (quad_known(word) >> j & 1)) |
            (uint64_t)(quad_known_ones(word) >> j & 1) << (bound - 1);
        const uint64_t magnitude = value / 2 + 1;
        if (magnitude >> decoder->planes || !is_inside(block, x + j / 2, y + j % 2))
            return false;
        set_sample(block, (y + j % 2) * block->width + x + j / 2, magnitude, value & 1);
    }
    return true;
}

SHARED_INLINE uint32_t read_pattern(cleanup_decoder *decoder, int32_t x, int32_t y, uint32_t left) {
    if (x >= decoder->block.width)
        return 0;
    const uint32_t context =
        context_from_above(&decoder->block, x, y) << CONTEXT_SHIFT | (left & PATTERN_CONTEXT);
    const uint32_t pattern =
        decode_pattern(decoder->tables, y > 0, &decoder->mel, context, peek_bits(&decoder->vlc));
    take_bits(&decoder->vlc, pattern & PATTERN_LENGTH);
    return pattern;
}

SHARED_INLINE bool decode_quad_row(cleanup_decoder *decoder, int32_t y) {
    uint32_t second = 0;
    for (int32_t x = 0; x < decoder->block.width; x += 4) {
        mel_fill(&decoder->mel);
        const uint32_t first = read_pattern(decoder, x, y, second);
        second = read_pattern(decoder, x + 2, y, first);
        const bit_string pair = decode_residuals(decoder->tables, y > 0, &decoder->mel, first,
                                                 second, peek_bits(&decoder->vlc));
        take_bits(&decoder->vlc, pair.count);
        const uint32_t words[2] = {pair.bits & 0xFFFF, pair.bits >> 16};
        uint32_t residuals[2] = {quad_residual(words[0]), quad_residual(words[1])};
        const uint32_t extended = extended_from(y > 0, residuals);
        UNROLL
        for (int32_t i = 0; i < 2; i++) {
            if (residuals[i] >= extended)
                residuals[i] += EXTENSION_UNIT * take_bits(&decoder->vlc, EXTENSION_BITS);
            if (!decode_magnitudes(decoder, x + 2 * i, y, words[i], residuals[i]))
                return false;
        }
    }
    return true;
}

SHARED_INLINE void read_sigprop_group(const plain_ht_block *block, int32_t x, int32_t y,
                                      bool causal, bit_reader *reader) {
    int32_t group[16];
    const uint32_t count = list_group(block, x, y, group);
    for (uint32_t i = 0; i < count; i++)
        if (is_member(block, group[i] % block->width, group[i] / block->width, causal))
            block->samples[group[i]].refinement = take_bits(reader, 1);
    for (uint32_t i = 0; i < count; i++)
        if (block->samples[group[i]].refinement)
            block->samples[group[i]].is_negative = take_bits(reader, 1);
}

SHARED_INLINE void read_magref_group(const plain_ht_block *block, int32_t x, int32_t y,
                                     bit_reader *reader) {
    int32_t group[16];
    const uint32_t count = list_group(block, x, y, group);
    for (uint32_t i = 0; i < count; i++)
        if (block->samples[group[i]].exponent)
            block->samples[group[i]].refinement = take_bits(reader, 1);
}

SHARED_INLINE void read_refinement(const decode_block *job, const plain_ht_block *block) {
    bit_reader sigprop = refinement_bits_of(job, false), magref = refinement_bits_of(job, true);
    for (int32_t y = 0; y < block->height; y += 4)
        for (int32_t x = 0; x < block->width; x += 4)
            read_sigprop_group(block, x, y, is_causal(&job->shape), &sigprop);
    for (int32_t y = 0; job->shape.passes > 2 && y < block->height; y += 4)
        for (int32_t x = 0; x < block->width; x += 4)
            read_magref_group(block, x, y, &magref);
}

/* The block's samples start as zeros. False if it is damaged. */
SHARED_INLINE bool read_ht_passes(const decode_block *job, const decode_tables *tables,
                                  const plain_ht_block *block) {
    const uint32_t suffix = suffix_length(job);
    if (!suffix)
        return false;
    const bit_reader magsgn = {job->data, job->cleanup_length - suffix, 0, false, 0xFF, 0, 0, 0};
    cleanup_decoder decoder = {tables, cleanup_planes(&job->shape), mel_reader_for(job, suffix),
                               magsgn, vlc_bits_of(job, suffix),    *block};
    for (int32_t y = 0; y < block->height; y += 2)
        if (!decode_quad_row(&decoder, y))
            return false;
    if (job->shape.passes > 1)
        read_refinement(job, block);
    return true;
}

/* What all of those passes say of a sample. */
SHARED_INLINE uint64_t ht_magnitude_at(const plain_ht_block *block, const block_shape *shape,
                                       uint32_t at) {
    const plain_sample sample = block->samples[at];
    return (sample.exponent ? block->magnitudes[at] << shape->first_plane : 0) |
           (uint64_t)sample.refinement << last_plane_of(shape);
}

#endif
