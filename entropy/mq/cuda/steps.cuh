/* Steps of the kernels' inner loops, each pinned to one or two instructions. The loops are bound by
 * the logic pipe, and left to itself the compiler makes them half as long again. */
#ifndef ENTROPY_MQ_CUDA_STEPS_CUH
#define ENTROPY_MQ_CUDA_STEPS_CUH

#include "device/simt.cuh"
#include "entropy/mq/words.h"

/* Starts a copy from global to shared memory, which is done after await_copies. A load into a
 * register would not do: the compiler waits for those before it enters a loop. */
template <typename Item> DEVICE_INLINE void copy_ahead(Item *shared, const Item *global) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(
                     static_cast<uint32_t>(__cvta_generic_to_shared(shared))),
                 "l"(__cvta_generic_to_global(global)), "n"(sizeof(Item))
                 : "memory");
#else
    *shared = *global;
#endif
}

DEVICE_INLINE void await_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/* With no branch, so that the steps of several such stores can mingle. The address is global. */
template <typename Item> DEVICE_INLINE void store_if(bool condition, uintptr_t to, Item item) {
#ifdef __CUDA_ARCH__
    uint32_t bits = 0;
    memcpy(&bits, &item, sizeof item);
    asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.b%3 [%1], %2;}" ::"r"(
                     uint32_t{condition}),
                 "l"(to), "r"(bits), "n"(8 * sizeof item)
                 : "memory");
#else
    if (condition)
        *reinterpret_cast<Item *>(to) = item;
#endif
}

#ifdef __CUDA_ARCH__

using shared_address = uint32_t;

/* Hides that a value is a constant, which the compiler would work out anew at every use. Groups
 * have one dimension, so this adds nothing. */
DEVICE_INLINE uint32_t in_register(uint32_t value) {
    return __shfl_sync(__activemask(), value + threadIdx.y, threadIdx.x);
}

/* Likewise for a sum of a base and an offset. */
template <typename Item> DEVICE_INLINE Item *in_registers(Item *global) {
    asm("" : "+l"(global));
    return in_global_memory(global);
}

DEVICE_INLINE shared_address address_of(const void *shared) {
    return in_register(static_cast<uint32_t>(__cvta_generic_to_shared(shared)));
}

DEVICE_INLINE uint32_t load_table_byte(shared_address at) {
    uint32_t byte;
    asm("ld.shared.u8 %0, [%1];" : "=r"(byte) : "r"(at));
    return byte;
}

DEVICE_INLINE uint32_t load_table_half(shared_address at) {
    uint32_t half;
    asm("ld.shared.s16 %0, [%1];" : "=r"(half) : "r"(at));
    return half;
}

DEVICE_INLINE uint32_t load_table_word(shared_address at) {
    uint32_t word;
    asm("ld.shared.u32 %0, [%1];" : "=r"(word) : "r"(at));
    return word;
}

DEVICE_INLINE shared_address add_weighted_bytes(shared_address at, uint32_t four,
                                                uint32_t weights) {
    return __dp4a(four, weights, at);
}

DEVICE_INLINE uint2 load_table_pair(shared_address at) {
    uint2 pair;
    asm("ld.shared.v2.u32 {%0, %1}, [%2];" : "=r"(pair.x), "=r"(pair.y) : "r"(at));
    return pair;
}

DEVICE_INLINE uint32_t load_shared(shared_address at) {
    uint32_t word;
    asm volatile("ld.shared.u32 %0, [%1];" : "=r"(word) : "r"(at));
    return word;
}

DEVICE_INLINE void store_shared(shared_address at, uint32_t word) {
    asm volatile("st.shared.u32 [%0], %1;" ::"r"(at), "r"(word));
}

DEVICE_INLINE shared_address append_if(uint32_t mask, uint32_t bit, shared_address to,
                                       uint32_t byte) {
    asm volatile("{.reg .pred p; .reg .u32 t; and.b32 t, %1, %2; setp.ne.u32 p, t, 0;"
                 " @p st.shared.u8 [%0], %3; @p add.u32 %0, %0, 1;}"
                 : "+r"(to)
                 : "r"(mask), "r"(bit), "r"(byte)
                 : "memory");
    return to;
}

DEVICE_INLINE uint32_t reload_if(bool condition, uint32_t value, const uint32_t *from) {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; @p ld.global.u32 %0, [%2];}"
                 : "+r"(value)
                 : "r"(uint32_t{condition}), "l"(__cvta_generic_to_global(from))
                 : "memory");
    return value;
}

DEVICE_INLINE uint32_t add_if(bool condition, uint32_t value, uint32_t addend) {
    asm("{.reg .pred p; setp.ne.u32 p, %1, 0; @p add.u32 %0, %0, %2;}"
        : "+r"(value)
        : "r"(uint32_t{condition}), "r"(addend));
    return value;
}

DEVICE_INLINE uint64_t add_bits_if(bool condition, uint64_t value, uint64_t bits) {
    uint32_t low, high;
    asm("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"(value));
    low = add_if(condition, low, static_cast<uint32_t>(bits));
    high = add_if(condition, high, static_cast<uint32_t>(bits >> 32));
    asm("mov.b64 %0, {%1, %2};" : "=l"(value) : "r"(low), "r"(high));
    return value;
}

DEVICE_INLINE uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t addend) {
    asm("mad.lo.u32 %0, %1, %2, %0;" : "+r"(addend) : "r"(a), "r"(b));
    return addend;
}

DEVICE_INLINE uint32_t index_of_bit(uint32_t bit) {
    asm("bfind.u32 %0, %0;" : "+r"(bit));
    return bit;
}

DEVICE_INLINE uint32_t zeros_above(uint32_t bits) {
    asm("bfind.shiftamt.u32 %0, %0;" : "+r"(bits));
    return bits;
}

DEVICE_INLINE uint32_t top_bit_or(uint32_t value, bool condition) {
    asm("prmt.b32 %0, %0, -1, %1;" : "+r"(value) : "r"(condition ? 0x4444 : 0xBBBB));
    return value;
}

DEVICE_INLINE uint32_t window_of(uint64_t map, uint32_t shift) {
    asm("shr.u64 %0, %0, %1;" : "+l"(map) : "r"(shift));
    return static_cast<uint32_t>(map);
}

DEVICE_INLINE uint32_t shift_left(uint32_t value, uint32_t shift) {
    asm("shl.b32 %0, %0, %1;" : "+r"(value) : "r"(shift));
    return value;
}

#else /* what they mean */

using shared_address = uintptr_t;

DEVICE_INLINE uint32_t in_register(uint32_t value) { return value; }
template <typename Item> DEVICE_INLINE Item *in_registers(Item *global) { return global; }

DEVICE_INLINE shared_address address_of(const void *shared) {
    return reinterpret_cast<shared_address>(shared);
}

/* Tables do not change, so their loads may pass stores. */
DEVICE_INLINE uint32_t load_table_byte(shared_address at) {
    return *reinterpret_cast<uint8_t *>(at);
}

DEVICE_INLINE uint32_t load_table_half(shared_address at) {
    return static_cast<uint32_t>(*reinterpret_cast<const int16_t *>(at));
}

DEVICE_INLINE shared_address add_weighted_bytes(shared_address at, uint32_t four,
                                                uint32_t weights) {
    for (uint32_t shift = 0; shift < 32; shift += 8)
        at += shared_address{four >> shift & 0xFF} * (weights >> shift & 0xFF);
    return at;
}

DEVICE_INLINE uint2 load_table_pair(shared_address at) {
    return *reinterpret_cast<const uint2 *>(at);
}
DEVICE_INLINE uint32_t load_table_word(shared_address at) {
    return *reinterpret_cast<uint32_t *>(at);
}
DEVICE_INLINE uint32_t load_shared(shared_address at) { return *reinterpret_cast<uint32_t *>(at); }
DEVICE_INLINE void store_shared(shared_address at, uint32_t word) {
    *reinterpret_cast<uint32_t *>(at) = word;
}

DEVICE_INLINE shared_address append_if(uint32_t mask, uint32_t bit, shared_address to,
                                       uint32_t byte) {
    if (mask & bit)
        *reinterpret_cast<uint8_t *>(to++) = static_cast<uint8_t>(byte);
    return to;
}

/* Straight into the value's register: a copy from another would wait for the load. */
DEVICE_INLINE uint32_t reload_if(bool condition, uint32_t value, const uint32_t *from) {
    return condition ? *from : value;
}

DEVICE_INLINE uint32_t add_if(bool condition, uint32_t value, uint32_t addend) {
    return condition ? value + addend : value;
}

/* None of the bits is set yet. */
DEVICE_INLINE uint64_t add_bits_if(bool condition, uint64_t value, uint64_t bits) {
    return condition ? value | bits : value;
}

DEVICE_INLINE uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t addend) {
    return a * b + addend;
}

DEVICE_INLINE uint32_t index_of_bit(uint32_t bit) { return bit_length(bit) - 1; }
/* All ones if there is no bit. */
DEVICE_INLINE uint32_t zeros_above(uint32_t bits) {
    return bits ? 32 - bit_length(bits) : UINT32_MAX;
}

/* As a mask of all bits or none. */
DEVICE_INLINE uint32_t top_bit_or(uint32_t value, bool condition) {
    return value >> 31 || condition ? UINT32_MAX : 0;
}

DEVICE_INLINE uint32_t window_of(uint64_t map, uint32_t shift) {
    return shift < 64 ? static_cast<uint32_t>(map >> shift) : 0;
}

DEVICE_INLINE uint32_t shift_left(uint32_t value, uint32_t shift) {
    return shift < 32 ? value << shift : 0;
}

#endif
#endif
