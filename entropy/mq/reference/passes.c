#include "entropy/mq/reference/passes.h"

#include "entropy/mq/coders.h"
#include "entropy/slopes.h"

typedef struct {
    mq_block_state state;
    uint64_t magnitudes[MOST_BORDERED_SAMPLES];
} block_memory;

static plain_mq_block begin_block(block_memory *memory, const block_shape *shape) {
    memset(memory->state.samples, 0, sizeof(mq_sample) * bordered_samples(shape));
    memset(memory->magnitudes, 0, sizeof(uint64_t) * bordered_samples(shape));
    return mq_block_in(&memory->state, memory->magnitudes, shape, mq_states);
}

void mq_decode_plainly(const decode_block *block) {
    block_memory memory;
    uint32_t words[LONGEST_SEGMENT / 4 + 2];
    plain_mq_block work = begin_block(&memory, &block->shape);
    if (!read_mq_passes(&work, block, words)) {
        raise_flags(block->fault, FAULT_DAMAGED_BLOCK);
        work = begin_block(&memory, &block->shape);
    }
    const reconstruction rule =
        block->shape.passes ? reconstruction_of(block) : (reconstruction){0};
    for (uint32_t y = 0; y < block->shape.height; y++)
        for (uint32_t x = 0; x < block->shape.width; x++) {
            const mq_sample *at = sample_at(&work, x, y);
            store_coefficient(block, &rule, x, y,
                              (uint32_t)(*magnitude_of(&work, at) >> FRACTION_BITS),
                              at->is_negative);
        }
}

/* False if a magnitude has a one above the first plane. */
static bool load_samples(plain_mq_block *block, const encode_block *job) {
    uint32_t all = 0;
    for (uint32_t y = 0; y < job->shape.height; y++)
        for (uint32_t x = 0; x < job->shape.width; x++) {
            const source_sample from =
                load_sample(job, (size_t)y * job->pitch + x, job->shape.element);
            const uint32_t fraction =
                from.aligned << (job->shape.first_plane + 1) >> (32 - FRACTION_BITS);
            mq_sample *at = sample_at(block, x, y);
            at->is_negative = from.index >> 31;
            *magnitude_of(block, at) =
                (uint64_t)(from.index & INT32_MAX) << FRACTION_BITS | fraction;
            all |= from.index;
        }
    return indices_fit(&job->shape, all);
}

void mq_encode_plainly(const encode_block *block) {
    block_memory memory;
    double saved[MAX_BLOCK_PASSES];
    plain_mq_block work = begin_block(&memory, &block->shape);
    const bool fits = load_samples(&work, block);
    if (write_mq_passes(&work, block, fits, saved) && block->weight != 0)
        mark_convex_hull(block->points, saved, block->shape.passes, block->weight);
}
