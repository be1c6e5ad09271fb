/* What the plain decoder and encoder share: a block's samples, and the rules about neighbours.
 * They take magnitudes of up to 37 bits. The kernel for such blocks follows these rules too. */
#ifndef ENTROPY_HT_REFERENCE_BLOCK_H
#define ENTROPY_HT_REFERENCE_BLOCK_H

#include "entropy/ht/extensions.h"
#include "quant/wide.h"

typedef struct {
    uint8_t exponent; /* E: 0 unless the cleanup finds it significant */
    bool is_negative : 1;
    bool refinement : 1; /* the bit of the next plane, once SigProp or MagRef has coded it */
} plain_sample;

typedef struct {
    int32_t width, height;
    plain_sample *samples;
    uint64_t *magnitudes; /* mu: what the cleanup codes. Only significant samples have one */
} plain_ht_block;

SHARED_INLINE bool is_inside(const plain_ht_block *block, int32_t x, int32_t y) {
    return x >= 0 && x < block->width && y >= 0 && y < block->height;
}

SHARED_INLINE plain_sample sample_of(uint64_t magnitude, bool is_negative) {
    const plain_sample sample = {(uint8_t)(magnitude ? wide_bit_length(2 * magnitude - 1) : 0),
                                 is_negative, false};
    return sample;
}

SHARED_INLINE void set_sample(const plain_ht_block *block, int32_t at, uint64_t magnitude,
                              bool is_negative) {
    block->samples[at] = sample_of(magnitude, is_negative);
    block->magnitudes[at] = magnitude;
}

SHARED_INLINE uint32_t exponent_at(const plain_ht_block *block, int32_t x, int32_t y) {
    return is_inside(block, x, y) ? block->samples[y * block->width + x].exponent : 0;
}

/* The larger exponent of samples (x, y) and (x + 1, y). */
SHARED_INLINE uint32_t exponent_of_two(const plain_ht_block *block, int32_t x, int32_t y) {
    return max_u32(exponent_at(block, x, y), exponent_at(block, x + 1, y));
}

SHARED_INLINE uint32_t context_from_above(const plain_ht_block *block, int32_t x, int32_t y) {
    return (exponent_of_two(block, x - 1, y - 1) ? 1U : 0) |
           (exponent_of_two(block, x + 1, y - 1) ? 4U : 0);
}

SHARED_INLINE uint32_t prediction_at(const plain_ht_block *block, int32_t x, int32_t y,
                                     uint32_t significant) {
    return predicted_exponent(significant, max_u32(exponent_of_two(block, x - 1, y - 1),
                                                   exponent_of_two(block, x + 1, y - 1)));
}

/* Whether SigProp codes this sample, given the bits that it has coded so far (T.814 7.4). */
SHARED_INLINE bool is_member(const plain_ht_block *block, int32_t x, int32_t y, bool causal) {
    if (exponent_at(block, x, y))
        return false;
    const int32_t last_row = causal && y % 4 == 3 ? y : y + 1;
    for (int32_t row = y - 1; row <= last_row; row++)
        for (int32_t column = x - 1; column <= x + 1; column++)
            if (is_inside(block, column, row) &&
                (exponent_at(block, column, row) ||
                 block->samples[row * block->width + column].refinement))
                return true;
    return false;
}

/* Lists the samples of the 4x4 group that begins at (x, y) in scan order, and counts them. */
SHARED_INLINE uint32_t list_group(const plain_ht_block *block, int32_t x, int32_t y,
                                  int32_t indices[16]) {
    uint32_t count = 0;
    for (int32_t i = 0; i < 16; i++)
        if (is_inside(block, x + i / 4, y + i % 4))
            indices[count++] = (y + i % 4) * block->width + x + i / 4;
    return count;
}

#endif
