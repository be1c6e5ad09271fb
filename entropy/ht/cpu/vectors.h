/* Vectors with a quad to a slot, for the sources that are built once for each instruction set.
 * AVX-512 keeps to eight slots, which is a strip, and gains from its masks and its bit counts. */
#ifndef ENTROPY_HT_CPU_VECTORS_H
#define ENTROPY_HT_CPU_VECTORS_H

#include "entropy/ht/quads.h"

#ifdef __AVX2__
#include <immintrin.h>

#define SLOTS 8
#define SLOT_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7
#define EVEN_SLOTS 0, 2, 4, 6, 8, 10, 12, 14
#define ODD_SLOTS 1, 3, 5, 7, 9, 11, 13, 15
#define LOW_SLOTS_IN_TURN 0, 8, 1, 9, 2, 10, 3, 11
#define HIGH_SLOTS_IN_TURN 4, 12, 5, 13, 6, 14, 7, 15
#define SLOTS_BEFORE 7, 8, 9, 10, 11, 12, 13, 14
#define PARTNER_SLOTS 1, 0, 3, 2, 5, 4, 7, 6
#else
#define SLOTS 4
#define SLOT_NUMBERS 0, 1, 2, 3
#define EVEN_SLOTS 0, 2, 4, 6
#define ODD_SLOTS 1, 3, 5, 7
#define LOW_SLOTS_IN_TURN 0, 4, 1, 5
#define HIGH_SLOTS_IN_TURN 2, 6, 3, 7
#define SLOTS_BEFORE 3, 4, 5, 6
#define PARTNER_SLOTS 1, 0, 3, 2
#endif

typedef uint32_t slots __attribute__((vector_size(4 * SLOTS)));
typedef int32_t signed_slots __attribute__((vector_size(4 * SLOTS)));
typedef float float_slots __attribute__((vector_size(4 * SLOTS)));
typedef uint64_t pair_slots __attribute__((vector_size(4 * SLOTS)));
typedef uint16_t short_slots __attribute__((vector_size(2 * SLOTS)));

SHARED_INLINE slots in_each_slot(uint32_t value) { return (slots){0} + value; }

SHARED_INLINE slots load_slots(const void *from) {
    slots value;
    memcpy(&value, from, sizeof value);
    return value;
}

SHARED_INLINE void store_slots(void *to, slots value) { memcpy(to, &value, sizeof value); }

SHARED_INLINE slots load_short_slots(const void *from) {
#ifdef __AVX2__
    return (slots)_mm256_cvtepu16_epi32(_mm_loadu_si128(from));
#else
    short_slots value;
    memcpy(&value, from, sizeof value);
    return __builtin_convertvector(value, slots);
#endif
}

/* A mask has all the bits of a slot, or none. */
SHARED_INLINE slots mask_of_bit(slots value, uint32_t bit) {
    return (slots)((signed_slots)(value << (31 - bit)) >> 31);
}

/* For values below 2^31. */
SHARED_INLINE slots mask_if_above(slots value, slots limit) {
    return (slots)((signed_slots)value > (signed_slots)limit);
}

SHARED_INLINE slots choose(slots mask, slots chosen, slots otherwise) {
    return (chosen & mask) | (otherwise & ~mask);
}

SHARED_INLINE slots negate_where(slots mask, slots value) { return (value ^ mask) - mask; }

SHARED_INLINE uint32_t bits_of_mask(slots mask) {
#ifdef __AVX2__
    return (uint32_t)_mm256_movemask_ps((__m256)mask);
#else
    const slots bits = mask & (slots){1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

SHARED_INLINE bool any_slot(slots value) {
#ifdef __AVX2__
    return !_mm256_testz_si256((__m256i)value, (__m256i)value);
#else
    return ((pair_slots)value)[0] | ((pair_slots)value)[1];
#endif
}

SHARED_INLINE slots slot_max(slots a, slots b) {
#ifdef __AVX2__
    return (slots)_mm256_max_epu32((__m256i)a, (__m256i)b);
#else
    return choose((slots)(a > b), a, b);
#endif
}

SHARED_INLINE slots slot_min(slots a, slots b) {
#ifdef __AVX2__
    return (slots)_mm256_min_epu32((__m256i)a, (__m256i)b);
#else
    return choose((slots)(a < b), a, b);
#endif
}

/* floor(log2 value), but at least 1. */
SHARED_INLINE slots slot_log2(slots value) {
#ifdef __AVX512CD__
    return 31 - (slots)_mm256_lzcnt_epi32((__m256i)(value | 2));
#else
    /* With a zero under its top bit, the number cannot round up to the next power of two. */
    const signed_slots half = (signed_slots)((value >> 1 & ~(value >> 2)) | 1);
    return ((slots) __builtin_convertvector(half, float_slots) >> 23) - 126;
#endif
}

SHARED_INLINE slots running_sums(slots value) {
#ifdef __AVX2__
    value += (slots)_mm256_slli_si256((__m256i)value, 4);
    value += (slots)_mm256_slli_si256((__m256i)value, 8);
    const __m256i halves = _mm256_shuffle_epi32((__m256i)value, 0xFF);
    return value + (slots)_mm256_permute2x128_si256(halves, halves, 0x08);
#else
    value += __builtin_shufflevector((slots){0}, value, SLOTS_BEFORE);
    return value + __builtin_shufflevector((slots){0}, value, 0, 1, 4, 5);
#endif
}

/* The squares of each two slots, added. */
SHARED_INLINE pair_slots sums_of_squares(slots value) {
    const pair_slots odd = (pair_slots)value >> 32;
#ifdef __AVX2__
    return (pair_slots)_mm256_mul_epu32((__m256i)value, (__m256i)value) +
           (pair_slots)_mm256_mul_epu32((__m256i)odd, (__m256i)odd);
#else
    const pair_slots even = (pair_slots)value & UINT32_MAX;
    return even * even + odd * odd;
#endif
}

/* A block's rows are too short and too far apart for the processor to fetch them by itself, but
 * the next block of a list mostly lies to the right of this one. If not, no harm is done. */
SHARED_INLINE void prefetch_next_block(const void *bytes, size_t row_bytes) {
    __builtin_prefetch((const void *)((uintptr_t)bytes + row_bytes));
}

/* The bottom samples of a row of quads, from index 1, between zeros. Only their lengths in bits
 * matter. */
typedef struct {
    uint32_t left[MAX_BLOCK_SIDE / 2 + 2], right[MAX_BLOCK_SIDE / 2 + 2];
} bottom_row;

SHARED_INLINE void clear_bottom_row(bottom_row *row, uint32_t width) {
    const size_t size = (2 * STRIP_PAIRS * strips_along(width) + 2) * sizeof row->left[0];
    memset(row->left, 0, size);
    memset(row->right, 0, size);
}

SHARED_INLINE void store_bottoms(bottom_row *row, size_t quad, slots left, slots right) {
    store_slots(&row->left[quad + 1], left);
    store_slots(&row->right[quad + 1], right);
}

/* The bits of the two samples above a quad's left edge, or with quad + 1, its right edge. */
SHARED_INLINE slots above_edge(const bottom_row *row, size_t quad) {
    return load_slots(&row->right[quad]) | load_slots(&row->left[quad + 1]);
}

/* predicted_exponent, from the bits of the four samples above. */
SHARED_INLINE slots predicted_exponents(slots significant, slots above) {
    return slot_log2(above & ~(slots)((significant & (significant - 1)) == 0));
}

#endif
