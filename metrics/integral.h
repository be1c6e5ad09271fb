/* Summed-area tables. Sums wrap at 64 bits, so any rectangle's sum is exact if it fits itself. */
#ifndef METRICS_INTEGRAL_H
#define METRICS_INTEGRAL_H

#include "base/diagnosis.h"
#include "base/pool.h"
#include "pixel/difference.h"

BEGIN_C_DECLARATIONS

/* The sum of a square whose corner is (x, y). */
SHARED_INLINE uint64_t square_sum(const uint64_t *table, uint32_t width, uint32_t x, uint32_t y,
                                  uint32_t side) {
    const uint64_t *bottom = table + (uint64_t)(y + side - 1) * width + x;
    const uint64_t *above = y ? bottom - (uint64_t)side * width : bottom;
    const uint64_t down_to_bottom = bottom[side - 1] - (x ? bottom[-1] : 0);
    return y ? down_to_bottom - (above[side - 1] - (x ? above[-1] : 0)) : down_to_bottom;
}

/* Blocks of at most this many 16-bit samples across or down sum in 32 bits. */
enum { NARROWEST_BLOCK = 64, WIDEST_BLOCK = 256, TALLEST_BLOCK = 4096 };

typedef struct { /* an image cut into blocks, for CUDA */
    uint32_t width, height;
    uint32_t block_width, block_height;
    uint32_t across, down;
} block_grid;

/* A block side of 0 is chosen by the image's size. */
block_grid make_block_grid(uint32_t width, uint32_t height, uint32_t block_width,
                           uint32_t block_height);

/* For each row of blocks, a sum for each column and each block. Then for each column of blocks, a
 * sum for each row. */
SHARED_INLINE uint64_t column_sum_words(const block_grid *grid) {
    return grid->down * ((uint64_t)grid->width + grid->across);
}

SHARED_INLINE uint64_t scratch_words(const block_grid *grid) {
    return column_sum_words(grid) + (uint64_t)grid->across * grid->height;
}

typedef struct {
    pixel_channel channel;
    block_grid grid;
    uint64_t *table, *scratch;
} integral_job;

void integral_on_host(const integral_job *job, thread_pool *pool);
/* Without scratch, this allocates it and waits. */
void integral_on_device(const integral_job *job, void *stream, diagnosis *why);

END_C_DECLARATIONS
#endif
