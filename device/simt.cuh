/* The one door to CUDA for kernel sources: the runtime, launching, warp operations and PTX.
 * Test builds put tests/simt behind it, so that the same kernels run on the host. */
#ifndef DEVICE_SIMT_CUH
#define DEVICE_SIMT_CUH

#include "base/portable.h"

constexpr uint32_t WARP_SIZE = 32;
constexpr uint32_t ALL_LANES = 0xFFFFFFFF;

#ifdef GPUJ2K_SIMT
#include "tests/simt/simt.h"

constexpr bool IS_EMULATED = true;
#else
#include <cuda_runtime.h>

constexpr bool IS_EMULATED = false;

#define DYNAMIC_SHARED(type, name)                                                                 \
    extern __shared__ __align__(16) uint8_t dynamic_shared_bytes[];                                \
    type *const name = reinterpret_cast<type *>(dynamic_shared_bytes)
#endif

#define DEVICE_INLINE static __device__ __forceinline__

DEVICE_INLINE uint32_t lane_index() { return threadIdx.x % WARP_SIZE; }

/* Items that lie side by side. Being aligned to their whole size, they are loaded or stored by one
 * instruction. That size is a power of two, and at most 16 bytes. */
template <typename Item, uint32_t COUNT> struct alignas(COUNT * sizeof(Item)) aligned_run {
    Item items[COUNT];
};

/* The compiler cannot tell this of a pointer that was itself loaded from memory. */
template <typename Item> DEVICE_INLINE Item *in_global_memory(Item *pointer) {
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(pointer));
#endif
    return pointer;
}

DEVICE_INLINE void prefetch([[maybe_unused]] const void *global) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(global)));
#endif
}

/* For what no kernel will read soon, so that it leaves the cache first. */
template <typename Item> DEVICE_INLINE void store_streaming(Item *to, const Item &item) {
#ifdef __CUDA_ARCH__
    __stcs(to, item);
#else
    *to = item;
#endif
}

/* Clamps four integers to -128..127 and packs them, the first into the lowest byte. */
DEVICE_INLINE uint32_t pack_saturated_bytes(const int32_t values[4]) {
    uint32_t packed = 0;
#ifdef __CUDA_ARCH__
    UNROLL
    for (uint32_t i = 4; i > 0; i -= 2)
        asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, %0;"
            : "+r"(packed)
            : "r"(values[i - 1]), "r"(values[i - 2]));
#else
    for (uint32_t i = 0; i < 4; i++)
        packed |= uint32_t{static_cast<uint8_t>(min_i32(max_i32(values[i], -128), 127))} << 8 * i;
#endif
    return packed;
}

/* From sm_90 on, a kernel may start while the one before it drains, which hides the launch. Each of
 * its threads must call this before touching anything that earlier kernels use. */
DEVICE_INLINE void await_earlier_kernels() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;\n\tgriddepcontrol.wait;" ::: "memory");
#endif
}

struct launch_order { /* where a kernel runs, and how soon */
    cudaStream_t stream;
    const int32_t *priority = nullptr; /* in place of the stream's */
    bool may_overlap = false;          /* granted only if the kernel was built to wait, as above */
};

/* Gives the launch's own outcome. The thread's last error may be one that its owner has yet to see.
 */
template <typename... Parameters, typename... Arguments>
static cudaError_t launch_kernel(const launch_order &order, void (*kernel)(Parameters...),
                                 dim3 blocks, uint32_t threads, size_t shared_bytes,
                                 const Arguments &...arguments) {
#ifdef GPUJ2K_SIMT
    const cudaError_t pending = cudaGetLastError();
    simt::launch(order.stream, blocks, threads, shared_bytes, kernel, arguments...);
    return simt::keep_error_unless_failed(pending);
#else
    cudaLaunchAttribute extras[2] = {};
    cudaLaunchConfig_t config = {blocks, threads, shared_bytes, order.stream, extras, 0};
    if (order.priority) {
        extras[config.numAttrs].id = cudaLaunchAttributePriority;
        extras[config.numAttrs++].val.priority = *order.priority;
    }
    cudaFuncAttributes built;
    if (order.may_overlap && cudaFuncGetAttributes(&built, kernel) == cudaSuccess &&
        built.ptxVersion >= 90) {
        extras[config.numAttrs].id = cudaLaunchAttributeProgrammaticStreamSerialization;
        extras[config.numAttrs++].val.programmaticStreamSerializationAllowed = 1;
    }
    return cudaLaunchKernelEx(&config, kernel, arguments...);
#endif
}

/* All 32 lanes take part in each of the following. */

DEVICE_INLINE uint32_t warp_inclusive_sum(uint32_t value) {
    UNROLL
    for (uint32_t distance = 1; distance < WARP_SIZE; distance *= 2) {
#ifdef __CUDA_ARCH__
        /* The shuffle itself says whether there is such a lane, which halves the instructions. */
        asm volatile("{ .reg .pred exists; .reg .b32 below;\n\t"
                     "shfl.sync.up.b32 below|exists, %0, %1, 0, -1;\n\t"
                     "@exists add.u32 %0, %0, below; }"
                     : "+r"(value)
                     : "r"(distance));
#else
        const uint32_t below = __shfl_up_sync(ALL_LANES, value, distance);
        if (lane_index() >= distance)
            value += below;
#endif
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
