/* For code that is written once, for a warp in a kernel and for one thread on the CPU. The LANES
 * threads share a loop's steps, starting from own_lane(), and combine their results. */
#ifndef DEVICE_LANES_H
#define DEVICE_LANES_H

#include "base/portable.h"

#ifdef __cplusplus
#include "device/simt.cuh"

#define LANES_INLINE DEVICE_INLINE
constexpr uint32_t LANES = WARP_SIZE;

LANES_INLINE uint32_t own_lane() { return lane_index(); }
LANES_INLINE uint32_t sum_of_lanes(uint32_t value) { return warp_sum(value); }
LANES_INLINE uint32_t largest_of_lanes(uint32_t value) { return warp_max(value); }
/* After this, no lane is still at an earlier load or store. */
LANES_INLINE void await_lanes() { __syncwarp(); }
#else
#define LANES_INLINE SHARED_INLINE
enum { LANES = 1 };

LANES_INLINE uint32_t own_lane(void) { return 0; }
LANES_INLINE uint32_t sum_of_lanes(uint32_t value) { return value; }
LANES_INLINE uint32_t largest_of_lanes(uint32_t value) { return value; }
LANES_INLINE void await_lanes(void) {}
#endif

#endif
