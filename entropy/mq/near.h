/* Addresses of the tables and contexts, and a few steps of the inner loops. In a kernel these are
 * offsets into shared memory and single instructions: given pointers and 64-bit arithmetic, the
 * compiler makes the loops a third longer. */
#ifndef ENTROPY_MQ_NEAR_H
#define ENTROPY_MQ_NEAR_H

#include "core/portable.h"

#ifdef __CUDA_ARCH__

typedef uint32_t near_address;

/* The shuffle hides that this is a constant, which would be worked out anew at every use. */
SHARED_INLINE near_address near_address_of(const void *shared) {
    return __shfl_sync(__activemask(), (uint32_t)__cvta_generic_to_shared(shared), threadIdx.x);
}

SHARED_INLINE uint32_t load_table_byte(near_address at) {
    uint32_t byte;
    asm("ld.shared.s8 %0, [%1];" : "=r"(byte) : "r"(at));
    return byte;
}

SHARED_INLINE void load_table_pair(near_address at, uint32_t pair[2]) {
    asm("ld.shared.v2.u32 {%0, %1}, [%2];" : "=r"(pair[0]), "=r"(pair[1]) : "r"(at));
}

SHARED_INLINE uint32_t load_near(near_address at) {
    uint32_t word;
    asm volatile("ld.shared.u32 %0, [%1];" : "=r"(word) : "r"(at));
    return word;
}

SHARED_INLINE void store_near(near_address at, uint32_t word) {
    asm volatile("st.shared.u32 [%0], %1;" ::"r"(at), "r"(word));
}

/* Straight into the value's register: a copy from another would wait for the load. */
SHARED_INLINE uint32_t reload_if(bool condition, uint32_t value, const uint32_t *from) {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; @p ld.global.u32 %0, [%2];}"
                 : "+r"(value)
                 : "r"((uint32_t)condition), "l"(__cvta_generic_to_global(from))
                 : "memory");
    return value;
}

SHARED_INLINE near_address append_if(bool condition, near_address to, uint32_t byte) {
    asm volatile(
        "{.reg .pred p; setp.ne.u32 p, %1, 0; @p st.shared.u8 [%0], %2; @p add.u32 %0, %0, 1;}"
        : "+r"(to)
        : "r"((uint32_t)condition), "r"(byte)
        : "memory");
    return to;
}

SHARED_INLINE uint32_t shifted_in(uint32_t high, uint32_t low, uint32_t shift) {
    return __funnelshift_l(low, high, shift);
}

/* A selection would go to the logic pipe, which is the busiest; a predicated sum need not. */
SHARED_INLINE uint32_t add_if(bool condition, uint32_t value, uint32_t addend) {
    asm("{.reg .pred p; setp.ne.u32 p, %1, 0; @p add.u32 %0, %0, %2;}"
        : "+r"(value)
        : "r"((uint32_t)condition), "r"(addend));
    return value;
}

SHARED_INLINE uint64_t add_bits_if(bool condition, uint64_t value, uint64_t bits) {
    uint32_t low, high;
    asm("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"(value));
    low = add_if(condition, low, (uint32_t)bits);
    high = add_if(condition, high, (uint32_t)(bits >> 32));
    asm("mov.b64 %0, {%1, %2};" : "=l"(value) : "r"(low), "r"(high));
    return value;
}

SHARED_INLINE uint32_t index_of_lowest(uint32_t bits) {
    uint32_t index;
    asm("bfind.u32 %0, %1;" : "=r"(index) : "r"(bits & (0U - bits)));
    return index;
}

SHARED_INLINE uint32_t shift_of_index(uint32_t index) {
    uint32_t shift;
    asm("mad.lo.u32 %0, %1, 2, %2;" : "=r"(shift) : "r"(index / 4), "r"(index));
    return shift;
}

SHARED_INLINE uint32_t byte_of(uint32_t four, uint32_t index) {
    uint32_t selector, byte;
    asm("lop3.b32 %0, %1, 3, 0x4440, 0xEA;" : "=r"(selector) : "r"(index));
    asm("prmt.b32 %0, %1, 0, %2;" : "=r"(byte) : "r"(four), "r"(selector));
    return byte;
}

#else

typedef uintptr_t near_address;

SHARED_INLINE near_address near_address_of(const void *memory) { return (near_address)memory; }
SHARED_INLINE uint32_t load_table_byte(near_address at) { return (uint32_t) * (const int8_t *)at; }
SHARED_INLINE uint32_t load_near(near_address at) { return *(const uint32_t *)at; }
SHARED_INLINE void store_near(near_address at, uint32_t word) { *(uint32_t *)at = word; }

SHARED_INLINE void load_table_pair(near_address at, uint32_t pair[2]) {
    pair[0] = load_near(at);
    pair[1] = load_near(at + sizeof(uint32_t));
}

/* Unless the condition holds, `from` points to the value as it is. */
SHARED_INLINE uint32_t reload_if(bool condition, uint32_t value, const uint32_t *from) {
    (void)condition, (void)value;
    return *from;
}

SHARED_INLINE near_address append_if(bool condition, near_address to, uint32_t byte) {
    if (condition)
        *(uint8_t *)to = (uint8_t)byte;
    return to + condition;
}

/* `high` shifted left by less than 32, with the top of `low` coming in. */
SHARED_INLINE uint32_t shifted_in(uint32_t high, uint32_t low, uint32_t shift) {
    return (uint32_t)(((uint64_t)high << 32 | low) << shift >> 32);
}

SHARED_INLINE uint32_t add_if(bool condition, uint32_t value, uint32_t addend) {
    return value + (condition ? addend : 0);
}

/* None of the bits is set yet. */
SHARED_INLINE uint64_t add_bits_if(bool condition, uint64_t value, uint64_t bits) {
    return value | (condition ? bits : 0);
}

/* For 0, some index that is safe to shift a map by. */
SHARED_INLINE uint32_t index_of_lowest(uint32_t bits) {
    return lowest_bit(bits | (uint64_t)1 << 32);
}

/* From a mask's columns of 4 bits to a map's of 6. */
SHARED_INLINE uint32_t shift_of_index(uint32_t index) { return index + index / 4 * 2; }

/* Byte `index` modulo 4. */
SHARED_INLINE uint32_t byte_of(uint32_t four, uint32_t index) {
    return four >> index % 4 * 8 & 0xFF;
}

#endif
#endif
