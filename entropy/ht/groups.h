/* The refinement passes visit 4x4 groups of samples (T.814 7.4). A group's flags make a 16-bit mask
 * in scan order: bit 4 x + y is for column x and row y. */
#ifndef ENTROPY_HT_GROUPS_H
#define ENTROPY_HT_GROUPS_H

#include "entropy/ht/quads.h"

#if defined(__BMI2__) && !defined(__CUDACC__)
#define HAS_BIT_SCATTER
#endif

enum {
    GROUP_SIDE = 4,
    GROUP_SAMPLES = GROUP_SIDE * GROUP_SIDE,
    MAX_GROUPS = 410, /* of a block of 5 x 819 */
    GROUP_TOP_ROW = 0x1111,
    GROUP_BOTTOM_ROW = 0x8888,
    WHOLE_GROUP = 0xFFFF
};

SHARED_INLINE uint32_t groups_along(uint32_t samples) { return (samples + 3) / GROUP_SIDE; }

/* The samples of group (x, y) that the block has. */
SHARED_INLINE uint32_t group_inside(const block_shape *shape, uint32_t x, uint32_t y) {
    const uint32_t columns = min_u32(shape->width - GROUP_SIDE * x, GROUP_SIDE);
    const uint32_t rows = min_u32(shape->height - GROUP_SIDE * y, GROUP_SIDE);
    return low_bits(low_bits(15, rows) * GROUP_TOP_ROW, GROUP_SIDE * columns);
}

/* The samples that are marked or have a marked one just above or below them. */
SHARED_INLINE uint32_t spread_vertically(uint32_t above, uint32_t marked, uint32_t below) {
    return marked | (marked << 1 & 0xEEEE) | (marked >> 1 & 0x7777) | (above >> 3 & GROUP_TOP_ROW) |
           (below << 3 & GROUP_BOTTOM_ROW);
}

/* Likewise sideways. Bits above the group's are void. */
SHARED_INLINE uint32_t spread_sideways(uint32_t left, uint32_t marked, uint32_t right) {
    return marked | marked << 4 | marked >> 4 | left >> 12 | right << 12;
}

/* The neighbours of marked samples that come later in the group. Bits above it are void. */
SHARED_INLINE uint32_t spread_onward(uint32_t marked) {
    return (marked << 1 & 0xEEEE) | spread_vertically(0, marked, 0) << 4;
}

/* Where sample j of a quad is in its group's masks. */
SHARED_INLINE uint32_t place_in_group(uint32_t quad_x, uint32_t quad_y, uint32_t j) {
    return 8 * (quad_x & 1) + 2 * (quad_y & 1) + 4 * (j / 2) + j % 2;
}

/* Puts the low bits, in order, where the mask has ones. */
SHARED_INLINE uint32_t scatter_bits(uint32_t bits, uint32_t mask) {
#ifdef HAS_BIT_SCATTER
    return __builtin_ia32_pdep_si(bits, mask);
#else
    uint32_t scattered = 0;
    for (; mask && bits; mask &= mask - 1, bits >>= 1)
        scattered += (mask & (0U - mask)) * (bits & 1);
    return scattered;
#endif
}

/* The reverse. */
SHARED_INLINE uint32_t gather_bits(uint32_t bits, uint32_t mask) {
#ifdef HAS_BIT_SCATTER
    return __builtin_ia32_pext_si(bits, mask);
#else
    uint32_t gathered = 0;
    for (uint32_t next = 1; bits & mask; mask &= mask - 1, next <<= 1)
        gathered |= bits & mask & (0U - mask) ? next : 0;
    return gathered;
#endif
}

#endif
