/* What the cleanup pass sends for a pair of quads (T.814 annex F). It follows from the samples'
 * exponents alone, so pairs can be worked out in any order. */
#ifndef ENTROPY_HT_REFERENCE_CLEANUP_H
#define ENTROPY_HT_REFERENCE_CLEANUP_H

#include "entropy/ht/reference/block.h"
#include "entropy/ht/sets.h"

enum { MAX_EXTENDED_VLC_BYTES = MAX_VLC_BYTES + MAX_QUADS * EXTENSION_BITS / 7 + 1 };

typedef struct { /* all zeros for a quad that does not exist */
    uint32_t significant, context, code, residual;
    uint32_t counts; /* of each sample's MagSgn bits, a byte each */
} planned_quad;

typedef struct {
    planned_quad quads[2];
    bit_string mel;
    long_bit_string vlc;
} planned_pair;

/* The significance pattern, rho, of the quad that begins at (x, y). */
SHARED_INLINE uint32_t significance_at(const plain_ht_block *block, int32_t x, int32_t y) {
    uint32_t pattern = 0;
    UNROLL
    for (int32_t j = 0; j < 4; j++)
        pattern |= (uint32_t)(exponent_at(block, x + j / 2, y + j % 2) != 0) << j;
    return pattern;
}

/* `left` is the significance of the quad before it. */
SHARED_INLINE planned_quad plan_quad(const plain_ht_block *block, const encode_tables *tables,
                                     int32_t x, int32_t y, uint32_t left) {
    planned_quad quad = {significance_at(block, x, y),
                         context_from_above(block, x, y) | context_from_left(y > 0, left), 0, 0, 0};
    const uint32_t prediction = prediction_at(block, x, y, quad.significant);
    const uint32_t bound = max_u32(
        prediction, max_u32(exponent_of_two(block, x, y), exponent_of_two(block, x, y + 1)));
    quad.residual = bound - prediction;
    uint32_t peaks = 0;
    UNROLL
    for (int32_t j = 0; j < 4; j++)
        peaks |= (uint32_t)(quad.residual && exponent_at(block, x + j / 2, y + j % 2) == bound)
                 << j;
    quad.code = tables->patterns[code_index(y > 0, quad.context, quad.significant, peaks)];
    UNROLL
    for (uint32_t j = 0; j < 4; j++)
        quad.counts |= (quad.significant >> j & 1) * (bound - (quad.code >> j & 1)) << 8 * j;
    return quad;
}

/* Past the block's last row there is nothing to send. */
SHARED_INLINE planned_pair plan_pair(const plain_ht_block *block, const encode_tables *tables,
                                     int32_t x, int32_t y) {
    planned_pair pair = {{{0, 0, 0, 0, 0}, {0, 0, 0, 0, 0}}, {0, 0}, {0, 0}};
    uint32_t left = significance_at(block, x - 2, y);
    UNROLL
    for (int32_t i = 0; i < 2; i++) {
        if (!is_inside(block, x + 2 * i, y))
            continue;
        pair.quads[i] = plan_quad(block, tables, x + 2 * i, y, left);
        left = pair.quads[i].significant;
        if (pair.quads[i].context == 0)
            pair.mel = bits_then(pair.mel, left != 0, 1);
    }
    const uint32_t codes[2] = {pair.quads[0].code, pair.quads[1].code};
    const uint32_t residuals[2] = {pair.quads[0].residual, pair.quads[1].residual};
    if (y == 0 && residuals[0] && residuals[1])
        pair.mel = bits_then(pair.mel, are_large_residuals(residuals[0], residuals[1]), 1);
    pair.vlc = encode_extended_pair(tables, y > 0, codes, residuals);
    return pair;
}

/* Sample i of a pair is in column i / 2 and row i % 2. */
SHARED_INLINE uint32_t magsgn_count(const planned_pair *pair, int32_t i) {
    return pair->quads[i / 4].counts >> 8 * (i % 4) & 0xFF;
}

SHARED_INLINE uint64_t magsgn_bits(uint64_t magnitude, bool is_negative, uint32_t count) {
    return (2 * (magnitude - 1) + is_negative) & (((uint64_t)1 << count) - 1);
}

#endif
