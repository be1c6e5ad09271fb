/* The CPU's fast encoder: vector loops from samples to planes, and then the passes over words. */
#define ENCODES true

#include "entropy/mq/coders.h"
#include "entropy/mq/cpu/passes.h"
#include "quant/wide.h"

enum { PLANES_AT_ONCE = 8 };

typedef struct { /* the magnitudes are zeros where the block has no samples */
    uint32_t aligned[STRIPE_ROWS * MAX_BLOCK_SIDE];
    uint32_t indices[STRIPE_ROWS * MAX_BLOCK_SIDE];
    uint32_t columns[MAX_BLOCK_SIDE]; /* room for pick_bytes */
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
    uint32_t all = 0;
    for (uint32_t y = top; y < top + STRIPE_ROWS; y++) {
        uint32_t *aligned = &samples->aligned[(y - top) * MAX_BLOCK_SIDE],
                 *indices = &samples->indices[(y - top) * MAX_BLOCK_SIDE];
        const uint32_t element = block->shape.element;
        if (y < block->shape.height)
            all |= element == ELEMENT_FLOAT ? load_row(*block, y, ELEMENT_FLOAT, aligned, indices)
                   : element == ELEMENT_INT32
                       ? load_row(*block, y, ELEMENT_INT32, aligned, indices)
                       : load_row(*block, y, ELEMENT_INT16, aligned, indices);
        else
            memset(aligned, 0, block->shape.width * sizeof *aligned);
    }
    return all;
}

/* The byte of each sample that lies below its top `skipped` bits, a column to an item. */
static void pick_bytes(const uint32_t *rows, uint32_t width, uint32_t skipped,
                       uint32_t *restrict columns) {
    for (size_t x = 0; x < width; x++) {
        uint32_t column = 0;
        UNROLL
        for (uint32_t row = 0; row < STRIPE_ROWS; row++)
            column |= rows[row * MAX_BLOCK_SIDE + x] << skipped >> 24 << 8 * row;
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

/* The samples are aligned to the plane that comes after `skipped` others. */
SHARED_INLINE void slice_stripe(stripe_samples *samples, uint32_t across, uint32_t skipped,
                                uint32_t planes, cpu_block *work, uint32_t first_word) {
    uint32_t *columns = samples->columns;
    pick_bytes(samples->indices, across * WORD_COLUMNS, 0, columns);
    for (uint32_t word = 0; word < across; word++)
        work->signs[first_word + word] = mask_of_bit(&columns[word * WORD_COLUMNS], 7);
    for (uint32_t plane = 0; plane < planes; plane++) {
        uint32_t *masks = work->planes + (skipped + plane) * work->word_count + first_word;
        if (plane % PLANES_AT_ONCE == 0 && plane < 32)
            pick_bytes(samples->aligned, across * WORD_COLUMNS, plane, columns);
        for (uint32_t word = 0; word < across; word++)
            masks[word] =
                plane < 32 ? mask_of_bit(&columns[word * WORD_COLUMNS], 7 - plane % PLANES_AT_ONCE)
                           : 0;
    }
}

/* False if a magnitude has a one above the first plane. */
static bool slice_block(const encode_block *block, cpu_block *work) {
    stripe_samples samples = {0};
    const uint32_t across = words_across(&block->shape);
    uint32_t all = 0;
    for (uint32_t stripe = 0; stripe < stripes_of(&block->shape); stripe++) {
        all |= load_stripe(block, stripe * STRIPE_ROWS, &samples);
        slice_stripe(&samples, across, 0, sliced_planes(block), work, stripe * across);
    }
    return indices_fit(&block->shape, all);
}

/* Returns the magnitudes, ORed together. */
static uint64_t load_wide_stripe(const encode_block *block, uint32_t top, uint32_t skipped,
                                 stripe_samples *samples) {
    uint64_t all = 0;
    for (uint32_t row = 0; row < STRIPE_ROWS; row++)
        for (uint32_t x = 0; x < block->shape.width; x++) {
            const int64_t value =
                top + row < block->shape.height ? wide_coefficient(block, x, top + row) : 0;
            samples->aligned[row * MAX_BLOCK_SIDE + x] =
                aligned_planes(&block->shape, wide_magnitude(value), skipped);
            samples->indices[row * MAX_BLOCK_SIDE + x] = (uint32_t)(value < 0) << 31;
            all |= wide_magnitude(value);
        }
    return all;
}

/* The same for wide elements, 32 planes at a time. They have no weight. */
static bool slice_wide_block(const encode_block *block, cpu_block *work) {
    stripe_samples samples = {0};
    const uint32_t across = words_across(&block->shape), planes = coded_planes(&block->shape);
    uint64_t all = 0;
    for (uint32_t stripe = 0; stripe < stripes_of(&block->shape); stripe++)
        for (uint32_t skipped = 0; skipped < planes; skipped += 32) {
            all |= load_wide_stripe(block, stripe * STRIPE_ROWS, skipped, &samples);
            slice_stripe(&samples, across, skipped, min_u32(planes - skipped, 32), work,
                         stripe * across);
        }
    return wide_magnitudes_fit(&block->shape, all);
}

static pass_mark encode_pass(cpu_block *work, uint32_t pass) {
    cpu_coder *coder = &work->coder;
    if (pass_begins_segment(work->shape.style, pass))
        coder->registers = (coder_registers){WHOLE_INTERVAL, 0, 0};
    work->tally = (pass_tally){0};
    (void)code_pass(work, pass);
    drain_registers(coder, &coder->registers);
    return end_pass(&coder->writer, (uint32_t)(coder->registers.interval >> INTERVAL_SHIFT),
                    &work->shape, pass);
}

SHARED_INLINE void encode_words(const encode_block *block, const mq_tables *tables, bool is_wide) {
    cpu_block work;
    pass_mark marks[MAX_WIDE_PASSES];
    double saved[MAX_WIDE_PASSES], total = 0;
    begin_block(&work, &block->shape, tables);
    const bool fits = (is_wide ? slice_wide_block : slice_block)(block, &work);
    work.wants_tally = block->weight != 0;
    work.coder.writer = writer_for(block);
    for (uint32_t pass = 0; pass < block->shape.passes; pass++) {
        marks[pass] = encode_pass(&work, pass);
        saved[pass] = total += error_saved(&block->shape, pass, work.tally);
    }
    if (stuff_block(block, &work.coder.writer, marks, fits) && work.wants_tally)
        mark_hull_of_estimates(block->points, saved, block->shape.passes, block->weight);
}

void VECTOR_NAME(mq_encode_words)(const encode_block *block, const mq_tables *tables) {
    encode_words(block, tables, false);
}

void VECTOR_NAME(mq_encode_wide_words)(const encode_block *block, const mq_tables *tables) {
    encode_words(block, tables, true);
}
