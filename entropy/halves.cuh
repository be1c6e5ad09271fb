/* Two 16-bit numbers in the halves of a word. From sm_90 on, each comparison is one instruction. */
#ifndef ENTROPY_HALVES_CUH
#define ENTROPY_HALVES_CUH

#include "device/simt.cuh"

constexpr uint32_t BOTH_HALVES = 0x00010001;

DEVICE_INLINE uint32_t larger_halves(uint32_t a, uint32_t b) { return __vmaxu2(a, b); }
DEVICE_INLINE uint32_t smaller_halves(uint32_t a, uint32_t b) { return __vminu2(a, b); }

/* Each half of the mask has all bits or none. One to negate is not 0, so it carries nothing over.
 */
DEVICE_INLINE uint32_t negate_halves(uint32_t halves, uint32_t mask) {
    return (halves ^ mask) + (mask & BOTH_HALVES);
}

#endif
