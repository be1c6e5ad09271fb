/* What is done to a wide block, for every back end.
 *
 * A *team* works on one block: a warp on the GPU, and one thread on the CPU. Its members share the
 * loads and stores, column by column, and the first alone runs the plain coder. The includer
 * defines TEAM_SIZE and TEAM_INLINE, and three functions: team_member(), team_meet() after which
 * each sees the others' stores, and team_max(value). */
#ifndef ENTROPY_WIDE_ACTIONS_H
#define ENTROPY_WIDE_ACTIONS_H

#include "entropy/ht/reference/cleanup.h"
#include "entropy/ht/reference/decode.h"
#include "entropy/mq/reference/passes.h"
#include "entropy/wide/tasks.h"

typedef union { /* what a coder looks at all the time: on the GPU, in shared memory */
    struct {
        plain_sample samples[MAX_BLOCK_AREA];
        waiting_suffix suffix;
    } ht;
    mq_block_state mq;
} coder_state;

typedef union {
    decode_tables ht_decode;
    encode_tables ht_encode;
    probability_state mq[STATE_COUNT];
} coder_tables;

typedef struct {
    const coder_tables *tables;
    coder_state *state;
    uint64_t *magnitudes; /* for a block's bordered_samples */
    uint32_t *words;      /* for the unstuffed_words of an MQ block to decode */
} team_memory;

static inline void fill_coder_tables(coder_tables *tables, wide_action action) {
    if (action == TASK_DECODE_HT)
        ht_expand_decode_tables(&tables->ht_decode);
    else if (action == TASK_ENCODE_HT)
        ht_expand_encode_tables(&tables->ht_encode);
    else
        memcpy(tables->mq, mq_states, sizeof tables->mq);
}

TEAM_INLINE uint32_t planes_filled(const encode_block *block) {
    uint64_t bits = 0;
    for (uint32_t y = 0; y < block->shape.height; y++)
        for (uint32_t x = team_member(); x < block->shape.width; x += TEAM_SIZE)
            bits |= wide_magnitude(wide_coefficient(block, x, y));
    return team_max(wide_bit_length(bits));
}

TEAM_INLINE void measure_block(const wide_task *task) {
    const uint32_t planes = planes_filled(&task->encode);
    if (team_member() == 0)
        *task->mark = planes;
}

/* A deep block's copy is zeros, which cost the ordinary coder next to nothing. */
TEAM_INLINE void narrow_block(const wide_task *task) {
    const encode_block block = task->encode;
    const bool is_deep = planes_filled(&block) > MAX_MAGNITUDE_PLANES;
    int32_t *row = task->narrow;
    for (uint32_t y = 0; y < block.shape.height; y++, row += block.shape.width)
        for (uint32_t x = team_member(); x < block.shape.width; x += TEAM_SIZE)
            row[x] = is_deep ? 0 : (int32_t)wide_coefficient(&block, x, y);
    if (team_member() == 0)
        *task->mark = is_deep;
}

/* From the right, so that each store covers only elements that have been read. */
TEAM_INLINE void widen_block(const decode_block *block) {
    typedef int32_t __attribute__((may_alias)) narrow_element;
    const uint32_t width = block->crop_width;
    for (uint32_t y = 0; y < block->crop_height; y++) {
        int64_t *row = wide_target_row(block, y);
        for (uint32_t step = ceil_divide(width, TEAM_SIZE); step > 0; step--) {
            const uint32_t x = (step - 1) * TEAM_SIZE + team_member();
            const int32_t value = x < width ? ((const narrow_element *)row)[x] : 0;
            team_meet();
            if (x < width)
                row[x] = value;
        }
    }
}

TEAM_INLINE void encode_deep_ht(const encode_block *job, const team_memory *memory) {
    const plain_ht_block block = {job->shape.width, job->shape.height, memory->state->ht.samples,
                                  memory->magnitudes};
    const bool fits = planes_filled(job) <= job->shape.magnitude_planes;
    for (uint32_t y = 0; y < job->shape.height; y++)
        for (uint32_t x = team_member(); x < job->shape.width; x += TEAM_SIZE) {
            const int64_t value = wide_coefficient(job, x, y);
            set_sample(&block, (int32_t)(y * job->shape.width + x), wide_magnitude(value),
                       value < 0);
        }
    team_meet();
    if (team_member() == 0)
        job->points->length =
            (uint16_t)(fits ? encode_cleanup(&block, &memory->tables->ht_encode,
                                             &memory->state->ht.suffix, job->output)
                            : (uint32_t)LENGTH_OVERFLOW);
}

/* Tells the whole team what its first member has found, and raises the block's fault. */
TEAM_INLINE bool is_damaged(const decode_block *job, bool has_failed) {
    if (has_failed)
        raise_flags(job->fault, FAULT_DAMAGED_BLOCK);
    team_meet();
    return team_max(has_failed);
}

TEAM_INLINE void decode_deep_ht(const decode_block *job, const team_memory *memory) {
    const plain_ht_block block = {job->shape.width, job->shape.height, memory->state->ht.samples,
                                  memory->magnitudes};
    const plain_sample zero = {0, false, false};
    for (int32_t at = (int32_t)team_member(); at < block.width * block.height; at += TEAM_SIZE)
        block.samples[at] = zero;
    team_meet();
    const bool is_void =
        !job->shape.passes ||
        is_damaged(job,
                   team_member() == 0 && !read_ht_passes(job, &memory->tables->ht_decode, &block));
    for (uint32_t y = 0; y < job->crop_height; y++)
        for (uint32_t x = team_member(); x < job->crop_width; x += TEAM_SIZE) {
            const uint32_t at = (job->crop_y + y) * job->shape.width + job->crop_x + x;
            wide_target_row(job, y)[x] =
                is_void ? 0
                        : reconstruct_wide(job, ht_magnitude_at(&block, &job->shape, at),
                                           block.samples[at].is_negative);
        }
}

TEAM_INLINE plain_mq_block begin_deep_mq(const block_shape *shape, const team_memory *memory) {
    const mq_sample zero = {false, false, false, false};
    for (uint32_t at = team_member(); at < bordered_samples(shape); at += TEAM_SIZE) {
        memory->state->mq.samples[at] = zero;
        memory->magnitudes[at] = 0;
    }
    team_meet();
    return mq_block_in(&memory->state->mq, memory->magnitudes, shape, memory->tables->mq);
}

TEAM_INLINE void encode_deep_mq(const encode_block *job, const team_memory *memory) {
    plain_mq_block block = begin_deep_mq(&job->shape, memory);
    const bool fits = planes_filled(job) <= job->shape.first_plane + 1U;
    for (uint32_t y = 0; y < job->shape.height; y++)
        for (uint32_t x = team_member(); x < job->shape.width; x += TEAM_SIZE) {
            const int64_t value = wide_coefficient(job, x, y);
            mq_sample *at = sample_at(&block, x, y);
            at->is_negative = value < 0;
            *magnitude_of(&block, at) = wide_magnitude(value) << FRACTION_BITS;
        }
    team_meet();
    if (team_member() == 0)
        (void)write_mq_passes(&block, job, fits, NULL);
}

TEAM_INLINE void decode_deep_mq(const decode_block *job, const team_memory *memory) {
    plain_mq_block block = begin_deep_mq(&job->shape, memory);
    const bool is_void =
        is_damaged(job, team_member() == 0 && !read_mq_passes(&block, job, memory->words));
    for (uint32_t y = 0; y < job->crop_height; y++)
        for (uint32_t x = team_member(); x < job->crop_width; x += TEAM_SIZE) {
            const mq_sample *at = sample_at(&block, job->crop_x + x, job->crop_y + y);
            wide_target_row(job, y)[x] =
                is_void ? 0
                        : reconstruct_wide(job, *magnitude_of(&block, at) >> FRACTION_BITS,
                                           at->is_negative);
        }
}

SHARED_INLINE bool is_coding(wide_action action) { return action >= TASK_ENCODE_HT; }

/* Only the coders look at `memory`. */
TEAM_INLINE void run_wide_task(wide_action action, const wide_task *task,
                               const team_memory *memory) {
    if (is_coding(action) && task->mark && !*task->mark)
        return;
    switch (action) {
    case TASK_MEASURE:
        measure_block(task);
        break;
    case TASK_NARROW:
        narrow_block(task);
        break;
    case TASK_WIDEN:
        widen_block(&task->decode);
        break;
    case TASK_ENCODE_HT:
        encode_deep_ht(&task->encode, memory);
        break;
    case TASK_ENCODE_MQ:
        encode_deep_mq(&task->encode, memory);
        break;
    case TASK_DECODE_HT:
        decode_deep_ht(&task->decode, memory);
        break;
    case TASK_DECODE_MQ:
        decode_deep_mq(&task->decode, memory);
        break;
    }
}

#endif
