/* CUDA's vector types, warp operations, atomics and bit intrinsics, for the host. */
#ifndef TESTS_SIMT_INTRINSICS_H
#define TESTS_SIMT_INTRINSICS_H

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/simt/fibres.h"

/* They keep CUDA's alignment, so UBSan catches a vector access that a GPU would fault on. */
template <typename Item> struct alignas(2 * sizeof(Item)) simt_pair { Item x, y; };
template <typename Item> struct alignas(4 * sizeof(Item)) simt_quad { Item x, y, z, w; };
using uint2 = simt_pair<uint32_t>;
using uint4 = simt_quad<uint32_t>;
using int2 = simt_pair<int32_t>;
using int4 = simt_quad<int32_t>;
using float2 = simt_pair<float>;
using float4 = simt_quad<float>;

/* NOLINTBEGIN(bugprone-reserved-identifier): CUDA's own names */

inline void __syncthreads() { simt::block_barrier(); }
inline void __syncwarp(uint32_t mask = 0xFFFFFFFF) { simt::warp_barrier(mask); }

template <typename Value> Value simt_shuffle(uint32_t mask, Value value, uint32_t source_lane) {
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    bits = simt::meet(mask, bits, source_lane).value;
    std::memcpy(&value, &bits, sizeof value);
    return value;
}

template <typename Value>
Value __shfl_sync(uint32_t mask, Value value, int32_t source, int32_t width = 32) {
    const uint32_t within = static_cast<uint32_t>(width) - 1;
    return simt_shuffle(mask, value,
                        (simt::lane() & ~within) | (static_cast<uint32_t>(source) & within));
}

template <typename Value>
Value __shfl_up_sync(uint32_t mask, Value value, uint32_t distance, int32_t width = 32) {
    const uint32_t lane = simt::lane();
    return simt_shuffle(mask, value,
                        lane % static_cast<uint32_t>(width) >= distance ? lane - distance : lane);
}

template <typename Value>
Value __shfl_down_sync(uint32_t mask, Value value, uint32_t distance, int32_t width = 32) {
    const uint32_t lane = simt::lane(), group = static_cast<uint32_t>(width);
    return simt_shuffle(mask, value, lane % group + distance < group ? lane + distance : lane);
}

template <typename Value> Value __shfl_xor_sync(uint32_t mask, Value value, int32_t flip) {
    return simt_shuffle(mask, value, simt::lane() ^ static_cast<uint32_t>(flip));
}

inline uint32_t __ballot_sync(uint32_t mask, bool vote) { return simt::meet(mask, vote, 0).ballot; }
inline bool __any_sync(uint32_t mask, bool vote) { return __ballot_sync(mask, vote) != 0; }
inline bool __all_sync(uint32_t mask, bool vote) { return __ballot_sync(mask, !vote) == 0; }

template <typename Value, typename Other> Value atomicAdd(Value *at, Other value) {
    return __atomic_fetch_add(at, value, __ATOMIC_RELAXED);
}

template <typename Value, typename Other> Value atomicOr(Value *at, Other value) {
    return __atomic_fetch_or(at, value, __ATOMIC_RELAXED);
}

template <typename Value> Value atomicXor(Value *at, Value value) {
    return __atomic_fetch_xor(at, value, __ATOMIC_RELAXED);
}

/* Fibres switch only at meetings and barriers, so nothing comes between its two steps. */
template <typename Value> Value atomicMax(Value *at, Value value) {
    return __atomic_exchange_n(at, std::max(__atomic_load_n(at, __ATOMIC_RELAXED), value),
                               __ATOMIC_RELAXED);
}

template <typename Value> Value __ldg(const Value *at) { return *at; }

inline float __fdividef(float dividend, float divisor) { return dividend / divisor; }

inline int32_t __popc(uint32_t value) { return __builtin_popcount(value); }
inline int32_t __ffs(int32_t value) { return __builtin_ffs(value); }
inline int32_t __clz(int32_t value) {
    return value ? __builtin_clz(static_cast<uint32_t>(value)) : 32;
}

inline uint32_t __vminu2(uint32_t a, uint32_t b) {
    return std::min(a & 0xFFFF, b & 0xFFFF) | std::min(a >> 16, b >> 16) << 16;
}

inline uint32_t __vmaxu2(uint32_t a, uint32_t b) { return a ^ b ^ __vminu2(a, b); }

inline uint32_t __brev(uint32_t value) {
    uint32_t reversed = 0;
    for (uint32_t bit = 0; bit < 32; bit++)
        reversed |= (value >> bit & 1) << (31 - bit);
    return reversed;
}

inline uint32_t __funnelshift_r(uint32_t low, uint32_t high, uint32_t shift) {
    return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> (shift & 31));
}

inline uint32_t __funnelshift_l(uint32_t low, uint32_t high, uint32_t shift) {
    return static_cast<uint32_t>((uint64_t{high} << 32 | low) << (shift & 31) >> 32);
}

inline uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selector) {
    const uint64_t bytes = uint64_t{high} << 32 | low;
    uint32_t picked = 0;
    for (uint32_t i = 0; i < 4; i++)
        picked |= static_cast<uint32_t>(bytes >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
    return picked;
}

/* NOLINTEND(bugprone-reserved-identifier) */

#endif
