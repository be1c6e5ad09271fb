/* The differences between two channels' samples, for every back end. All totals are integers, so
 * they do not depend on how the work is cut up. */
#ifndef PIXEL_DIFFERENCE_H
#define PIXEL_DIFFERENCE_H

#include "pixel/convert.h"

typedef struct {
    uint64_t squares_low, squares_high; /* sums of the two halves of each squared error */
    uint32_t max_error;
} difference_totals;

SHARED_INLINE int64_t sample_value(const pixel_channel *channel, uint32_t x, uint32_t y) {
    const uint32_t sample = read_sample(sample_address(channel, x, y), channel->type);
    return channel->type == GPUJ2K_U32 ? (int64_t)sample : (int64_t)(int32_t)sample;
}

/* Gives the sample's error. */
SHARED_INLINE uint32_t add_difference(const pixel_channel *a, const pixel_channel *b, uint32_t x,
                                      uint32_t y, difference_totals *totals) {
    const int64_t difference = sample_value(a, x, y) - sample_value(b, x, y);
    const uint64_t error =
        min_u64((uint64_t)(difference < 0 ? -difference : difference), UINT32_MAX);
    totals->squares_low += (uint32_t)(error * error);
    totals->squares_high += error * error >> 32;
    totals->max_error = max_u32(totals->max_error, (uint32_t)error);
    return (uint32_t)error;
}

#ifndef __CUDACC__
/* Several threads may add to the same totals. */
static inline void share_differences(difference_totals *to, const difference_totals *from) {
    __atomic_fetch_add(&to->squares_low, from->squares_low, __ATOMIC_RELAXED);
    __atomic_fetch_add(&to->squares_high, from->squares_high, __ATOMIC_RELAXED);
    uint32_t seen = 0;
    while (seen < from->max_error &&
           !__atomic_compare_exchange_n(&to->max_error, &seen, from->max_error, true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

static inline __int128 sum_of_squares(const difference_totals *totals) {
    return ((__int128)totals->squares_high << 32) + totals->squares_low;
}
#endif

#endif
