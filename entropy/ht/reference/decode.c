/* The HT block decoder (T.814 clause 7), one sample at a time. */
#include "entropy/ht/bit_reader.h"
#include "entropy/ht/block_coders.h"
#include "entropy/ht/reference/block.h"

typedef struct {
    const decode_tables *tables;
    uint32_t planes;
    mel_reader mel;
    bit_reader magsgn, vlc;
    plain_ht_block block;
} cleanup_decoder;

static uint64_t take_wide_bits(bit_reader *reader, uint32_t count) {
    const uint64_t low = take_bits(reader, min_u32(count, 32));
    return count > 32 ? low | (uint64_t)take_bits(reader, count - 32) << 32 : low;
}

static bool decode_magnitudes(cleanup_decoder *decoder, int32_t x, int32_t y, uint32_t word) {
    const plain_ht_block *block = &decoder->block;
    const uint32_t significant = quad_significant(word);
    const uint32_t bound = prediction_at(block, x, y, significant) + quad_residual(word);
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

static uint32_t read_pattern(cleanup_decoder *decoder, int32_t x, int32_t y, uint32_t left) {
    if (x >= decoder->block.width)
        return 0;
    const uint32_t context =
        context_from_above(&decoder->block, x, y) << CONTEXT_SHIFT | (left & PATTERN_CONTEXT);
    const uint32_t pattern =
        decode_pattern(decoder->tables, y > 0, &decoder->mel, context, peek_bits(&decoder->vlc));
    take_bits(&decoder->vlc, pattern & PATTERN_LENGTH);
    return pattern;
}

static bool decode_quad_row(cleanup_decoder *decoder, int32_t y) {
    uint32_t second = 0;
    for (int32_t x = 0; x < decoder->block.width; x += 4) {
        mel_fill(&decoder->mel);
        const uint32_t first = read_pattern(decoder, x, y, second);
        second = read_pattern(decoder, x + 2, y, first);
        const bit_string pair = decode_residuals(decoder->tables, y > 0, &decoder->mel, first,
                                                 second, peek_bits(&decoder->vlc));
        take_bits(&decoder->vlc, pair.count);
        const bit_string words = decode_extensions(y > 0, pair.bits, peek_bits(&decoder->vlc));
        take_bits(&decoder->vlc, words.count);
        if (!decode_magnitudes(decoder, x, y, words.bits & 0xFFFF) ||
            !decode_magnitudes(decoder, x + 2, y, words.bits >> 16))
            return false;
    }
    return true;
}

static void read_sigprop_group(const plain_ht_block *block, int32_t x, int32_t y, bool causal,
                               bit_reader *reader) {
    int32_t group[16];
    const uint32_t count = list_group(block, x, y, group);
    for (uint32_t i = 0; i < count; i++)
        if (is_member(block, group[i] % block->width, group[i] / block->width, causal))
            block->samples[group[i]].refinement = take_bits(reader, 1);
    for (uint32_t i = 0; i < count; i++)
        if (block->samples[group[i]].refinement)
            block->samples[group[i]].is_negative = take_bits(reader, 1);
}

static void read_magref_group(const plain_ht_block *block, int32_t x, int32_t y,
                              bit_reader *reader) {
    int32_t group[16];
    const uint32_t count = list_group(block, x, y, group);
    for (uint32_t i = 0; i < count; i++)
        if (block->samples[group[i]].exponent)
            block->samples[group[i]].refinement = take_bits(reader, 1);
}

static void read_refinement(const decode_block *job, const plain_ht_block *block) {
    bit_reader sigprop = refinement_bits_of(job, false), magref = refinement_bits_of(job, true);
    for (int32_t y = 0; y < block->height; y += 4)
        for (int32_t x = 0; x < block->width; x += 4)
            read_sigprop_group(block, x, y, is_causal(&job->shape), &sigprop);
    for (int32_t y = 0; job->shape.passes > 2 && y < block->height; y += 4)
        for (int32_t x = 0; x < block->width; x += 4)
            read_magref_group(block, x, y, &magref);
}

static void store_samples(const decode_block *job, const plain_ht_block *block) {
    const bool is_wide = job->shape.element == ELEMENT_INT64;
    const reconstruction rule = is_wide ? (reconstruction){0} : reconstruction_of(job);
    const uint32_t last_plane = last_plane_of(&job->shape);
    for (uint32_t y = 0, at = 0; y < job->shape.height; y++) {
        for (uint32_t x = 0; x < job->shape.width; x++, at++) {
            const plain_sample sample = block->samples[at];
            const uint64_t magnitude =
                (sample.exponent ? block->magnitudes[at] << job->shape.first_plane : 0) |
                (uint64_t)sample.refinement << last_plane;
            if (is_wide)
                store_wide_coefficient(job, x, y, magnitude, sample.is_negative);
            else
                store_coefficient(job, &rule, x, y, (uint32_t)magnitude, sample.is_negative);
        }
    }
}

bool ht_decode_plain(const decode_block *block, const cpu_decode_tables *tables) {
    const uint32_t suffix = suffix_length(block), prefix = block->cleanup_length - suffix;
    if (!suffix)
        return false;
    plain_sample samples[MAX_BLOCK_AREA] = {{0}};
    uint64_t magnitudes[MAX_BLOCK_AREA];
    cleanup_decoder decoder = {
        .tables = &tables->common,
        .planes = cleanup_planes(&block->shape),
        .mel = mel_reader_for(block, suffix),
        .magsgn = {.bytes = block->data, .length = prefix, .filler = 0xFF},
        .vlc = vlc_bits_of(block, suffix),
        .block = {block->shape.width, block->shape.height, samples, magnitudes}};
    for (int32_t y = 0; y < block->shape.height; y += 2)
        if (!decode_quad_row(&decoder, y))
            return false;
    if (block->shape.passes > 1)
        read_refinement(block, &decoder.block);
    store_samples(block, &decoder.block);
    return true;
}
