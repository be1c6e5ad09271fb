/* Adds what a warp's lanes have found to totals in global memory. All lanes take part. */
#ifndef PIXEL_DIFFERENCE_CUH
#define PIXEL_DIFFERENCE_CUH

#include "device/simt.cuh"
#include "pixel/difference.h"

DEVICE_INLINE void add_from_warp(uint64_t *total, uint64_t value) {
    for (int32_t distance = WARP_SIZE / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    if (lane_index() == 0 && value)
        atomicAdd(reinterpret_cast<unsigned long long *>(total), value);
}

DEVICE_INLINE void add_differences_from_warp(difference_totals *to, const difference_totals &own) {
    add_from_warp(&to->squares_low, own.squares_low);
    add_from_warp(&to->squares_high, own.squares_high);
    const uint32_t max_error = warp_max(own.max_error);
    if (lane_index() == 0 && max_error)
        atomicMax(&to->max_error, max_error);
}

#endif
