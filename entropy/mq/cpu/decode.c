/* The CPU's fast decoder: the passes over words, and then vector loops from planes to samples. */
#define ENCODES false

#include "entropy/mq/coders.h"
#include "entropy/mq/cpu/passes.h"
#include "entropy/mq/cpu/store.h"
#include "quant/wide.h"

typedef int32_t word_row __attribute__((vector_size(WORD_COLUMNS * sizeof(int32_t))));

/* A word's samples, each as its sign over the coded planes from `first` up to `end`. */
SHARED_INLINE void gather_word(const cpu_block *work, uint32_t stripe, uint32_t column,
                               uint32_t first, uint32_t end, word_row rows[STRIPE_ROWS]) {
    const uint32_t across = words_across(&work->shape);
    const word_maps *maps = &work->grid[(stripe + 1) * (across + 1) + column + 1].maps;
    const word_row top_row = {1, 1 << 4, 1 << 8, 1 << 12, 1 << 16, 1 << 20, 1 << 24, 1 << 28};
    const uint32_t signs = mask_of_map(maps->negative);
    UNROLL
    for (uint32_t row = 0; row < STRIPE_ROWS; row++)
        rows[row] = (word_row){0};
    if (!maps->significant)
        return;
    for (uint32_t plane = first; plane < end; plane++) {
        const uint32_t mask = work->planes[plane * work->word_count + stripe * across + column];
        UNROLL
        for (uint32_t row = 0; row < STRIPE_ROWS; row++)
            rows[row] += rows[row] - (((int32_t)(mask >> row) & top_row) == top_row);
    }
    UNROLL
    for (uint32_t row = 0; row < STRIPE_ROWS; row++)
        rows[row] |= (((int32_t)(signs >> row) & top_row) == top_row) & INT32_MIN;
}

static void store_stripe(const decode_block *block, const cpu_block *work, uint32_t top) {
    uint32_t samples[STRIPE_ROWS][MAX_BLOCK_SIDE];
    const uint32_t across = words_across(&block->shape);
    for (uint32_t column = 0; column < across; column++) {
        word_row rows[STRIPE_ROWS];
        gather_word(work, top / STRIPE_ROWS, column, 0, coded_planes(&work->shape), rows);
        UNROLL
        for (uint32_t row = 0; row < STRIPE_ROWS; row++)
            memcpy(&samples[row][column * WORD_COLUMNS], &rows[row], sizeof rows[row]);
    }
    const uint32_t bottom =
        min_u32(top + STRIPE_ROWS, (uint32_t)block->crop_y + block->crop_height);
    for (uint32_t y = max_u32(top, block->crop_y); y < bottom; y++)
        store_samples(block, &samples[y - top][block->crop_x], y);
}

/* A word is gathered twice: for its last 31 planes, and for any above them. */
static void store_wide_stripe(const decode_block *block, const cpu_block *work, uint32_t top) {
    const uint32_t planes = coded_planes(&block->shape), last = last_plane_of(&block->shape);
    const uint32_t split = planes - min_u32(planes, MAX_MAGNITUDE_PLANES);
    for (uint32_t column = 0; column < words_across(&block->shape); column++) {
        word_row high[STRIPE_ROWS], low[STRIPE_ROWS];
        gather_word(work, top / STRIPE_ROWS, column, 0, split, high);
        gather_word(work, top / STRIPE_ROWS, column, split, planes, low);
        for (uint32_t row = 0; row < STRIPE_ROWS; row++)
            for (uint32_t x = 0; x < WORD_COLUMNS; x++) {
                const uint64_t magnitude = (uint64_t)(high[row][x] & INT32_MAX)
                                               << MAX_MAGNITUDE_PLANES |
                                           (uint64_t)(low[row][x] & INT32_MAX);
                store_wide_coefficient(block, column * WORD_COLUMNS + x, top + row,
                                       magnitude << last, low[row][x] < 0);
            }
    }
}

/* `words` is room to unstuff the data in. False if the block is damaged. */
static bool decode_passes(cpu_block *work, const decode_block *block, uint32_t *words) {
    const block_shape *shape = &block->shape;
    segment_cursor segment = {0};
    memset(work->planes, 0, sizeof *work->planes * coded_planes(shape) * work->word_count);
    for (uint32_t pass = 0; pass < shape->passes; pass++) {
        if (pass_begins_segment(shape->style, pass))
            begin_segment(
                &work->coder, words,
                unstuff(next_segment(&segment, block, pass_is_raw(shape->style, pass)), words));
        if (!code_pass(work, pass) && symbol_must_hold(shape, pass)) {
            raise_flags(block->fault, FAULT_DAMAGED_BLOCK);
            return false;
        }
    }
    return true;
}

SHARED_INLINE void decode_words(const decode_block *block, const mq_tables *tables, bool is_wide) {
    uint32_t words[LONGEST_SEGMENT / 4 + 2];
    cpu_block work;
    begin_block(&work, &block->shape, tables);
    if (!block->shape.passes || !decode_passes(&work, block, words)) {
        (is_wide ? store_wide_zeros : store_zeros)(block);
        return;
    }
    const uint32_t bottom = (uint32_t)block->crop_y + block->crop_height;
    for (uint32_t top = block->crop_y / STRIPE_ROWS * STRIPE_ROWS; top < bottom; top += STRIPE_ROWS)
        (is_wide ? store_wide_stripe : store_stripe)(block, &work, top);
}

void VECTOR_NAME(mq_decode_words)(const decode_block *block, const mq_tables *tables) {
    decode_words(block, tables, false);
}

void VECTOR_NAME(mq_decode_wide_words)(const decode_block *block, const mq_tables *tables) {
    const decode_block copy = *block; /* which no store can change */
    decode_words(&copy, tables, true);
}
