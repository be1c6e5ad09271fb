/* Small steps that the HT kernels share. */
#ifndef ENTROPY_HT_CUDA_LANES_CUH
#define ENTROPY_HT_CUDA_LANES_CUH

#include "device/simt.cuh"

/* Bit j becomes byte j, so that one multiplication serves a quad's four samples. */
DEVICE_INLINE uint32_t nibble_to_bytes(uint32_t nibble) { return nibble * 0x204081 & 0x01010101; }

DEVICE_INLINE uint32_t byte_of(uint32_t bytes, uint32_t j) {
    return __byte_perm(bytes, 0, 0x4440 + j);
}

/* Up to 32 ones. */
DEVICE_INLINE uint32_t mask_of(uint32_t count) {
    return static_cast<uint32_t>((uint64_t{1} << count) - 1);
}

/* For a sequence that goes to the lanes 32 items at a step: gives the item before this lane's.
 * `kept` carries an item from one step to the next, and starts as the one before the first. */
DEVICE_INLINE uint32_t item_before(uint32_t item, uint32_t &kept) {
    const uint32_t lane = lane_index(), offered = lane == WARP_SIZE - 1 ? kept : item;
    kept = item;
    return __shfl_sync(ALL_LANES, offered, static_cast<int32_t>(lane + WARP_SIZE - 1));
}

DEVICE_INLINE uint32_t warp_or(uint32_t value) {
    UNROLL
    for (int32_t distance = WARP_SIZE / 2; distance > 0; distance /= 2)
        value |= __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

DEVICE_INLINE uint64_t warp_wide_sum(uint64_t value) {
    UNROLL
    for (int32_t distance = WARP_SIZE / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

#endif
