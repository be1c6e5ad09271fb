/* Steps of the kernels' inner loops, each pinned to one or two instructions. The loops are bound by
 * the logic pipe, and left to itself the compiler makes them half as long again. */
#ifndef ENTROPY_MQ_STEPS_CUH
#define ENTROPY_MQ_STEPS_CUH

#include "device/simt.cuh"

#ifdef __CUDA_ARCH__

using shared_address = uint32_t;

/* The shuffle hides that this is a constant, which would be worked out anew at every use. */
DEVICE_INLINE shared_address address_of(const void *shared) {
    return __shfl_sync(__activemask(), static_cast<uint32_t>(__cvta_generic_to_shared(shared)),
                       threadIdx.x);
}

DEVICE_INLINE uint32_t load_table_byte(shared_address at) {
    uint32_t byte;
    asm("ld.shared.s8 %0, [%1];" : "=r"(byte) : "r"(at));
    return byte;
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

DEVICE_INLINE uint32_t choose_bits(uint32_t mask, uint32_t where_set, uint32_t elsewhere) {
    asm("lop3.b32 %0, %0, %1, %2, 0xE2;" : "+r"(where_set) : "r"(mask), "r"(elsewhere));
    return where_set;
}

DEVICE_INLINE uint32_t index_of_bit(uint32_t bit) {
    asm("bfind.u32 %0, %0;" : "+r"(bit));
    return bit;
}

DEVICE_INLINE uint32_t byte_of(uint32_t four, uint32_t index) {
    asm("prmt.b32 %0, %0, 0, %1;" : "+r"(four) : "r"(choose_bits(3, index, 0x4440)));
    return four;
}

DEVICE_INLINE uint32_t window_of(uint64_t map, uint32_t shift) {
    asm("shr.u64 %0, %0, %1;" : "+l"(map) : "r"(shift));
    return static_cast<uint32_t>(map);
}

#else /* what they mean */

using shared_address = uintptr_t;

DEVICE_INLINE shared_address address_of(const void *shared) {
    return reinterpret_cast<shared_address>(shared);
}

/* The byte is signed. Tables do not change, so their loads may pass stores. */
DEVICE_INLINE uint32_t load_table_byte(shared_address at) {
    return static_cast<uint32_t>(*reinterpret_cast<const int8_t *>(at));
}

DEVICE_INLINE uint2 load_table_pair(shared_address at) {
    return *reinterpret_cast<const uint2 *>(at);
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

DEVICE_INLINE uint32_t choose_bits(uint32_t mask, uint32_t where_set, uint32_t elsewhere) {
    return (where_set & mask) | (elsewhere & ~mask);
}

DEVICE_INLINE uint32_t index_of_bit(uint32_t bit) { return bit_length(bit) - 1; }
DEVICE_INLINE uint32_t byte_of(uint32_t four, uint32_t index) {
    return four >> index % 4 * 8 & 0xFF;
}

DEVICE_INLINE uint32_t window_of(uint64_t map, uint32_t shift) {
    return shift < 64 ? static_cast<uint32_t>(map >> shift) : 0;
}

#endif
#endif
