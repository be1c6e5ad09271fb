/* The one door to CUDA for kernel sources: the runtime, launching, warp operations and PTX.
 * Test builds put tests/simt behind it, so that the same kernels run on the host. */
#ifndef CORE_SIMT_CUH
#define CORE_SIMT_CUH

#include "core/portable.h"

constexpr uint32_t WARP_SIZE = 32;
constexpr uint32_t ALL_LANES = 0xFFFFFFFF;

#ifdef GPUJ2K_SIMT
#include "tests/simt/simt.h"

constexpr bool IS_EMULATED = true;
#else
#include <cuda_runtime.h>

constexpr bool IS_EMULATED = false;

/* The kernel may be a parenthesised template name or a pointer. */
#define LAUNCH_ON_STREAM(stream, kernel, grid, threads, shared_bytes, ...)                         \
    (kernel)<<<grid, threads, shared_bytes, stream>>>(__VA_ARGS__)

#define DYNAMIC_SHARED(type, name)                                                                 \
    extern __shared__ __align__(16) uint8_t dynamic_shared_bytes[];                                \
    type *const name = reinterpret_cast<type *>(dynamic_shared_bytes)
#endif

#define DEVICE_INLINE static __device__ __forceinline__

DEVICE_INLINE uint32_t lane_index() { return threadIdx.x % WARP_SIZE; }

/* All 32 lanes take part in each of the following. */

DEVICE_INLINE uint32_t warp_inclusive_sum(uint32_t value) {
    UNROLL
    for (uint32_t distance = 1; distance < WARP_SIZE; distance *= 2) {
        const uint32_t below = __shfl_up_sync(ALL_LANES, value, distance);
        if (lane_index() >= distance)
            value += below;
    }
    return value;
}

DEVICE_INLINE uint32_t warp_sum(uint32_t value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    return __reduce_add_sync(ALL_LANES, value);
#else
    for (int32_t distance = WARP_SIZE / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
#endif
}

DEVICE_INLINE uint32_t warp_max(uint32_t value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    return __reduce_max_sync(ALL_LANES, value);
#else
    for (int32_t distance = WARP_SIZE / 2; distance > 0; distance /= 2)
        value = max_u32(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
#endif
}

#endif
