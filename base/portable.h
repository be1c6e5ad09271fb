/* Small steps that compile as C for the host and as CUDA C++ for the device. */
#ifndef BASE_PORTABLE_H
#define BASE_PORTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define SHARED_INLINE static __host__ __device__ __forceinline__
#elif defined(__SANITIZE_ADDRESS__)
#define SHARED_INLINE                                                                              \
    static inline __attribute__((unused)) /* checked copies are slow to compile                    \
                                           */
#else
#define SHARED_INLINE static inline __attribute__((always_inline, unused))
#endif

#ifdef __cplusplus
#define BEGIN_C_DECLARATIONS extern "C" {
#define END_C_DECLARATIONS }
#else
#define BEGIN_C_DECLARATIONS
#define END_C_DECLARATIONS
#endif

#ifdef __CUDA_ARCH__
#define UNROLL _Pragma("unroll")
#elif defined(__CUDACC__) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define UNROLL
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

SHARED_INLINE uint32_t min_u32(uint32_t a, uint32_t b) { return a < b ? a : b; }
SHARED_INLINE uint32_t max_u32(uint32_t a, uint32_t b) { return a > b ? a : b; }
SHARED_INLINE int32_t min_i32(int32_t a, int32_t b) { return a < b ? a : b; }
SHARED_INLINE int32_t max_i32(int32_t a, int32_t b) { return a > b ? a : b; }
SHARED_INLINE uint64_t min_u64(uint64_t a, uint64_t b) { return a < b ? a : b; }
SHARED_INLINE uint64_t max_u64(uint64_t a, uint64_t b) { return a > b ? a : b; }

SHARED_INLINE uint32_t ceil_divide(uint32_t value, uint32_t divisor) {
    return value / divisor + (value % divisor != 0);
}

/* ceil(value / 2^shift), for shifts up to 63. */
SHARED_INLINE uint32_t ceil_shift(uint32_t value, uint32_t shift) {
    return (uint32_t)((value + ((uint64_t)1 << shift) - 1) >> shift);
}

SHARED_INLINE uint64_t round_up(uint64_t value, uint64_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

/* The value must not be 0. */
SHARED_INLINE uint32_t leading_zeros(uint32_t value) {
#ifdef __CUDA_ARCH__
    uint32_t count; /* one instruction, where __clz takes two to define the result for 0 */
    asm("bfind.shiftamt.u32 %0, %1;" : "=r"(count) : "r"(value));
    return count;
#else
    return (uint32_t)__builtin_clz(value);
#endif
}

/* floor(log2 value) + 1, and 0 for 0. */
SHARED_INLINE uint32_t bit_length(uint32_t value) {
#ifdef __CUDA_ARCH__
    uint32_t highest; /* -1 for 0 */
    asm("bfind.u32 %0, %1;" : "=r"(highest) : "r"(value));
    return highest + 1;
#else
    return value ? 32 - leading_zeros(value) : 0;
#endif
}

/* The index of the lowest set bit. The value must not be 0. */
SHARED_INLINE uint32_t lowest_bit(uint64_t value) {
#ifdef __CUDA_ARCH__
    return (uint32_t)__ffsll((long long)value) - 1;
#else
    return (uint32_t)__builtin_ctzll(value);
#endif
}

SHARED_INLINE uint32_t count_ones(uint64_t value) {
#ifdef __CUDA_ARCH__
    return (uint32_t)__popcll(value);
#else
    return (uint32_t)__builtin_popcountll(value);
#endif
}

SHARED_INLINE uint32_t float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SHARED_INLINE float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Sets bits of a word that other threads may be setting too. */
SHARED_INLINE void raise_flags(uint32_t *word, uint32_t flags) {
#ifdef __CUDA_ARCH__
    atomicOr(word, flags);
#else
    __atomic_fetch_or(word, flags, __ATOMIC_RELAXED);
#endif
}

#endif
