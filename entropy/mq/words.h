/* How the fast coders hold a block: in words of 8 columns of a stripe, a bit for each sample.
 *
 * A mask has 32 bits in scan order: bit 4 * column + row.
 * A map has 64, with a border for the neighbours: bit 6 * (column + 1) + row + 1. */
#ifndef ENTROPY_MQ_WORDS_H
#define ENTROPY_MQ_WORDS_H

#include "model/work.h"

enum { WORD_COLUMNS = 8, STRIPE_ROWS = 4, MOST_WORDS = 256, MAP_COLUMN = 6, MAP_ORIGIN = 7 };

#define MASK_TOP_ROW 0x11111111U
#define MAP_TOP_ROW ((uint64_t)0x041041041041 << MAP_ORIGIN)
#define MAP_INSIDE (MAP_TOP_ROW * 15)

typedef struct __attribute__((aligned(16))) {
    uint64_t significant;
    uint64_t negative;
} word_maps;

SHARED_INLINE uint32_t words_across(const block_shape *shape) {
    return (shape->width + WORD_COLUMNS - 1U) / WORD_COLUMNS;
}

SHARED_INLINE uint32_t stripes_of(const block_shape *shape) {
    return (shape->height + STRIPE_ROWS - 1U) / STRIPE_ROWS;
}

SHARED_INLINE uint32_t words_of(const block_shape *shape) {
    return words_across(shape) * stripes_of(shape);
}

/* A grid has an empty border around the words, of which one column serves both sides. */
enum { MOST_GRID_WORDS = 2 * (MOST_WORDS + 2) + 1 };

SHARED_INLINE uint32_t grid_words_of(const block_shape *shape) {
    return (words_across(shape) + 1) * (stripes_of(shape) + 2) + 1;
}

SHARED_INLINE uint32_t coded_planes(const block_shape *shape) {
    return shape->passes ? planes_below_first(shape->passes - 1U) + 1 : 0;
}

/* The samples of a word that lie within so many columns and rows, at least one of each. */
SHARED_INLINE uint32_t mask_inside(uint32_t columns, uint32_t rows) {
    return MASK_TOP_ROW * ((1U << min_u32(rows, STRIPE_ROWS)) - 1) >>
           STRIPE_ROWS * (WORD_COLUMNS - min_u32(columns, WORD_COLUMNS));
}

/* The top samples of the columns that a mask holds all of. */
SHARED_INLINE uint32_t whole_columns(uint32_t mask) {
    const uint32_t pairs = mask & mask >> 1;
    return pairs & pairs >> 2 & MASK_TOP_ROW;
}

SHARED_INLINE uint32_t choose_bits(uint32_t mask, uint32_t where_set, uint32_t elsewhere) {
#ifdef __CUDA_ARCH__ /* one instruction, where the compiler makes two */
    asm("lop3.b32 %0, %0, %1, %2, 0xE2;" : "+r"(where_set) : "r"(mask), "r"(elsewhere));
    return where_set;
#else
    return (where_set & mask) | (elsewhere & ~mask);
#endif
}

/* Four columns, from 6 bits apart to 4, in the low half of the result. */
SHARED_INLINE uint32_t close_up_columns(uint64_t columns) {
    const uint32_t pairs = choose_bits(0x00F00F, (uint32_t)columns, (uint32_t)(columns >> 2));
    return choose_bits(0xFF, pairs, pairs >> 4);
}

SHARED_INLINE uint32_t mask_of_map(uint64_t map) {
    return choose_bits(0xFFFF, close_up_columns(map >> MAP_ORIGIN),
                       close_up_columns(map >> (MAP_ORIGIN + 4 * MAP_COLUMN)) << 16);
}

SHARED_INLINE uint64_t map_of_mask(uint32_t mask) {
    const uint64_t fours = (mask & 0xFFFF) | (uint64_t)(mask >> 16) << 24;
    const uint64_t pairs = (fours & 0x0000FF0000FF) | (fours & 0x00FF0000FF00) << 4;
    return ((pairs & 0x00F00F00F00F) | (pairs & 0x0F00F00F00F0) << 2) << MAP_ORIGIN;
}

SHARED_INLINE uint64_t with_columns_around(uint64_t left, uint64_t own, uint64_t right) {
    const uint32_t span = WORD_COLUMNS * MAP_COLUMN;
    const uint64_t column = (1U << MAP_COLUMN) - 1;
    return own | (left >> span & column) | (right & column << MAP_COLUMN) << span;
}

/* The samples that have a neighbour in the map. The result's border means nothing. */
SHARED_INLINE uint64_t map_beside(uint64_t map) {
    const uint64_t vertical = map << 1 | map >> 1, column = vertical | map;
    return vertical | column << MAP_COLUMN | column >> MAP_COLUMN;
}

#endif
