/* How the fast coders hold a block: in words of 8 columns of a stripe, a bit for each sample.
 *
 * A mask has 32 bits in scan order: bit 4 * column + row.
 * A map has 64, with a border for the neighbours: bit 6 * (column + 1) + row + 1. */
#ifndef ENTROPY_MQ_WORDS_H
#define ENTROPY_MQ_WORDS_H

#include "core/work.h"

enum { WORD_COLUMNS = 8, STRIPE_ROWS = 4, MOST_WORDS = 256, MAP_COLUMN = 6, MAP_ORIGIN = 7 };

#define MASK_TOP_ROW 0x11111111U
#define MAP_TOP_ROW ((uint64_t)0x041041041041 << MAP_ORIGIN)
#define MAP_INSIDE (MAP_TOP_ROW * 15)

typedef struct __attribute__((aligned(16))) {
    uint64_t significant;
    uint64_t negative; /* an encoder's has the signs of all samples from the start */
} word_maps;

/* A block's masks lie in layers. Its planes are numbered from the first that is coded. */
enum { LAYER_VISITED, LAYER_REFINED, LAYER_FIRST_PLANE };

/* A block's working memory, which a warp's blocks interleave. A word's place is an index into the
 * maps and into each layer. The maps have empty borders, and one more, all empty, after them. */
typedef struct {
    word_maps *maps;
    uint32_t *masks;
    uint32_t first_place, word_stride, layer_stride;
} word_store;

SHARED_INLINE uint32_t words_across(const block_shape *shape) {
    return (shape->width + WORD_COLUMNS - 1U) / WORD_COLUMNS;
}

SHARED_INLINE uint32_t stripes_of(const block_shape *shape) {
    return (shape->height + STRIPE_ROWS - 1U) / STRIPE_ROWS;
}

SHARED_INLINE uint32_t words_of(const block_shape *shape) {
    return words_across(shape) * stripes_of(shape);
}

SHARED_INLINE uint32_t coded_planes(const block_shape *shape) {
    return shape->passes ? planes_below_first(shape->passes - 1U) + 1 : 0;
}

SHARED_INLINE uint32_t place_of_word(const word_store *store, uint32_t word) {
    return store->first_place + word * store->word_stride;
}

SHARED_INLINE uint32_t empty_place(const word_store *store) {
    return store->first_place + store->layer_stride;
}

SHARED_INLINE uint32_t *mask_at(const word_store *store, uint32_t layer, uint32_t at) {
    return store->masks + (layer * store->layer_stride + at);
}

/* The samples of a word that lie within so many columns and rows, at least one of each. */
SHARED_INLINE uint32_t mask_inside(uint32_t columns, uint32_t rows) {
    return MASK_TOP_ROW * ((1U << min_u32(rows, STRIPE_ROWS)) - 1) >>
           STRIPE_ROWS * (WORD_COLUMNS - min_u32(columns, WORD_COLUMNS));
}

/* Four columns, from 6 bits apart to 4, in the low half of the result. */
SHARED_INLINE uint32_t close_up_columns(uint32_t columns) {
    const uint32_t pairs = (columns & 0x00F00F) | (columns >> 2 & ~0x00F00FU);
    return (pairs & 0xFF) | (pairs >> 4 & ~0xFFU);
}

SHARED_INLINE uint32_t mask_of_map(uint64_t map) {
    return (close_up_columns((uint32_t)(map >> MAP_ORIGIN)) & 0xFFFF) |
           close_up_columns((uint32_t)(map >> (MAP_ORIGIN + 4 * MAP_COLUMN))) << 16;
}

SHARED_INLINE uint64_t map_of_mask(uint32_t mask) {
    const uint64_t fours = (mask & 0xFFFF) | (uint64_t)(mask >> 16) << 24;
    const uint64_t pairs = (fours & 0x0000FF0000FF) | (fours & 0x00FF0000FF00) << 4;
    return ((pairs & 0x00F00F00F00F) | (pairs & 0x0F00F00F00F0) << 2) << MAP_ORIGIN;
}

/* The samples that have a neighbour in the map. */
SHARED_INLINE uint32_t mask_beside(uint64_t map) {
    const uint64_t vertical = map << 1 | map >> 1, column = vertical | map;
    return mask_of_map(vertical | column << MAP_COLUMN | column >> MAP_COLUMN);
}

#endif
