/* What the plain decoder and encoder share: a block's samples, and the rules about neighbours. */
#ifndef ENTROPY_HT_REFERENCE_BLOCK_H
#define ENTROPY_HT_REFERENCE_BLOCK_H

#include "entropy/ht/stuffing.h"

typedef struct {
    uint32_t magnitude; /* mu: what the cleanup codes */
    bool is_negative;
    bool refinement; /* the bit of the next plane, once SigProp or MagRef has coded it */
} plain_sample;

typedef struct {
    int32_t width, height;
    plain_sample samples[MAX_BLOCK_AREA];
} plain_block;

static inline bool is_inside(const plain_block *block, int32_t x, int32_t y) {
    return x >= 0 && x < block->width && y >= 0 && y < block->height;
}

static inline plain_sample sample_at(const plain_block *block, int32_t x, int32_t y) {
    return is_inside(block, x, y) ? block->samples[y * block->width + x] : (plain_sample){0};
}

/* The significance pattern, rho, of the quad that begins at (x, y). */
static inline uint32_t significance_at(const plain_block *block, int32_t x, int32_t y) {
    uint32_t pattern = 0;
    for (int32_t j = 0; j < 4; j++)
        pattern |= (uint32_t)(sample_at(block, x + j / 2, y + j % 2).magnitude != 0) << j;
    return pattern;
}

/* The larger exponent of samples (x, y) and (x + 1, y). */
static inline uint32_t exponent_of_two(const plain_block *block, int32_t x, int32_t y) {
    return exponent_of(
        max_u32(sample_at(block, x, y).magnitude, sample_at(block, x + 1, y).magnitude));
}

static inline uint32_t context_from_above(const plain_block *block, int32_t x, int32_t y) {
    return (exponent_of_two(block, x - 1, y - 1) ? 1U : 0) |
           (exponent_of_two(block, x + 1, y - 1) ? 4U : 0);
}

static inline uint32_t prediction_at(const plain_block *block, int32_t x, int32_t y,
                                     uint32_t significant) {
    return predicted_exponent(significant, max_u32(exponent_of_two(block, x - 1, y - 1),
                                                   exponent_of_two(block, x + 1, y - 1)));
}

/* Whether SigProp codes this sample, given the bits that it has coded so far (T.814 7.4). */
static inline bool is_member(const plain_block *block, int32_t x, int32_t y, bool causal) {
    if (sample_at(block, x, y).magnitude)
        return false;
    const int32_t last_row = causal && y % 4 == 3 ? y : y + 1;
    for (int32_t row = y - 1; row <= last_row; row++)
        for (int32_t column = x - 1; column <= x + 1; column++)
            if (sample_at(block, column, row).magnitude || sample_at(block, column, row).refinement)
                return true;
    return false;
}

/* Lists the samples of the 4x4 group that begins at (x, y) in scan order, and counts them. */
static inline uint32_t list_group(const plain_block *block, int32_t x, int32_t y,
                                  int32_t indices[16]) {
    uint32_t count = 0;
    for (int32_t i = 0; i < 16; i++)
        if (is_inside(block, x + i / 4, y + i % 4))
            indices[count++] = (y + i % 4) * block->width + x + i / 4;
    return count;
}

#endif
