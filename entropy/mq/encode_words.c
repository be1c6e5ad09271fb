/* The CPU's fast encoder: vector loops from samples to planes, and then the passes over words. */
#include "entropy/mq/block_passes.h"
#include "entropy/mq/coders.h"

enum { WIDEST_BLOCK = 1024, PLANES_AT_ONCE = 8 };

typedef struct { /* with zeros where the block has no samples */
    uint32_t aligned[STRIPE_ROWS][WIDEST_BLOCK];
    uint32_t indices[STRIPE_ROWS][WIDEST_BLOCK];
} stripe_samples;

/* Returns the indices, ORed together. */
SHARED_INLINE uint32_t load_row(encode_block block, uint32_t y, uint32_t element,
                                uint32_t *restrict aligned, uint32_t *restrict indices) {
    uint32_t all = 0;
    for (size_t x = 0; x < block.shape.width; x++) {
        const source_sample sample = load_sample(&block, (size_t)y * block.pitch + x, element);
        aligned[x] = sample.aligned;
        all |= indices[x] = sample.index;
    }
    return all;
}

static uint32_t load_stripe(const encode_block *block, uint32_t top, stripe_samples *samples) {
    const uint32_t padded = words_across(&block->shape) * WORD_COLUMNS;
    uint32_t all = 0;
    for (uint32_t y = top; y < top + STRIPE_ROWS; y++) {
        uint32_t *aligned = samples->aligned[y - top], *indices = samples->indices[y - top];
        const uint32_t element = block->shape.element;
        if (y < block->shape.height)
            all |= element == ELEMENT_FLOAT ? load_row(*block, y, ELEMENT_FLOAT, aligned, indices)
                   : element == ELEMENT_INT32
                       ? load_row(*block, y, ELEMENT_INT32, aligned, indices)
                       : load_row(*block, y, ELEMENT_INT16, aligned, indices);
        for (uint32_t x = y < block->shape.height ? block->shape.width : 0; x < padded; x++)
            aligned[x] = indices[x] = 0;
    }
    return all;
}

/* The byte of each sample that lies below its top `skipped` bits, a column to an item. */
static void pick_bytes(uint32_t rows[STRIPE_ROWS][WIDEST_BLOCK], uint32_t width, uint32_t skipped,
                       uint32_t *restrict columns) {
    for (size_t x = 0; x < width; x++) {
        uint32_t column = 0;
        UNROLL
        for (uint32_t row = 0; row < STRIPE_ROWS; row++)
            column |= rows[row][x] << skipped >> 24 << 8 * row;
        columns[x] = column;
    }
}

/* The mask of one bit of a word's bytes. The product lines eight bytes' bits up in its top byte. */
static inline uint32_t mask_of_bit(const uint32_t *columns, uint32_t bit) {
    uint32_t mask = 0;
    UNROLL
    for (uint32_t x = 0; x < WORD_COLUMNS; x += 2) {
        const uint64_t bytes = columns[x] | (uint64_t)columns[x + 1] << 32;
        mask |= (uint32_t)((bytes >> bit & 0x0101010101010101) * 0x0102040810204080 >> 56)
                << STRIPE_ROWS * x;
    }
    return mask;
}

static void slice_stripe(stripe_samples *samples, uint32_t across, uint32_t planes,
                         const word_store *store, uint32_t first_word) {
    uint32_t columns[WIDEST_BLOCK];
    pick_bytes(samples->indices, across * WORD_COLUMNS, 0, columns);
    for (uint32_t word = 0; word < across; word++)
        store->maps[first_word + word] =
            (word_maps){0, map_of_mask(mask_of_bit(&columns[word * WORD_COLUMNS], 7))};
    for (uint32_t plane = 0; plane < planes; plane++) {
        uint32_t *masks = mask_at(store, LAYER_FIRST_PLANE + plane, first_word);
        if (plane % PLANES_AT_ONCE == 0 && plane < 32)
            pick_bytes(samples->aligned, across * WORD_COLUMNS, plane, columns);
        for (uint32_t word = 0; word < across; word++)
            masks[word] =
                plane < 32 ? mask_of_bit(&columns[word * WORD_COLUMNS], 7 - plane % PLANES_AT_ONCE)
                           : 0;
    }
}

/* False if a magnitude has a one above the first plane. */
static bool slice_block(const encode_block *block, const word_store *store) {
    stripe_samples samples;
    const uint32_t across = words_across(&block->shape);
    uint32_t all = 0;
    for (uint32_t stripe = 0; stripe < stripes_of(&block->shape); stripe++) {
        all |= load_stripe(block, stripe * STRIPE_ROWS, &samples);
        slice_stripe(&samples, across, sliced_planes(block), store, stripe * across);
    }
    return indices_fit(&block->shape, all);
}

void VECTOR_NAME(mq_encode_words)(const encode_block *block, const mq_tables *tables) {
    word_maps maps[MOST_WORDS + 1];
    uint32_t masks[(LAYER_FIRST_PLANE + MAX_MAGNITUDE_PLANES + FRACTION_BITS) * MOST_WORDS];
    uint32_t contexts[CONTEXT_COUNT];
    pass_mark marks[MAX_BLOCK_PASSES];
    double saved[MAX_BLOCK_PASSES];
    const word_store store = {maps, masks, 0, 1, words_of(&block->shape)};
    const bool fits = slice_block(block, &store);
    mq_coder coder = coder_for(&block->shape, true, tables, contexts, 1);
    encode_passes(&coder, block, &store, fits, marks, saved);
}
