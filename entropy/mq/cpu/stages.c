/* The Part 1 block stages on the CPU: the pool takes a block, or a group of them, at a time. */
#include "entropy/stages.h"

#include <stdlib.h>

#include "entropy/mq/coders.h"
#include "entropy/mq/cpu/slot_groups.h"

typedef struct {
    const void *blocks;
    mq_block_decoder *decode;
    mq_block_encoder *encode;
    bool is_plain; /* the reference takes their place */
    mq_tables tables;
} block_loop;

static void decode_one(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const block_loop *loop = context;
    const decode_block *block = (const decode_block *)loop->blocks + index;
    if (loop->is_plain)
        mq_decode_plainly(block);
    else
        loop->decode(block, &loop->tables);
}

static void encode_one(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const block_loop *loop = context;
    const encode_block *block = (const encode_block *)loop->blocks + index;
    if (loop->is_plain)
        mq_encode_plainly(block);
    else
        loop->encode(block, &loop->tables);
}

static void run_blocks(queue *q, block_loop loop, size_t count) {
    if (!count || queue_failed(q))
        return;
    loop.is_plain = q->cpu_level == GPUJ2K_CPU_PLAIN;
    mq_fill_tables(&loop.tables);
    pool_for_runs(q->pool, count, 1, loop.decode ? decode_one : encode_one, &loop);
}

#ifdef __x86_64__
static void decode_group(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const block_loop *loop = context;
    const slot_group *group = (const slot_group *)loop->blocks + index;
    if (group->count == 1 || !mq_decode_slots(group))
        for (uint32_t i = 0; i < group->count; i++)
            mq_decode_words_avx512(group->blocks[i], &loop->tables);
}

/* Slots only save time, so their memory is not the queue's, whose lack would fail the chunk. */
static bool decode_in_groups(queue *q, const decode_block *blocks, size_t count) {
    const decode_block **order = malloc(count * sizeof(void *));
    slot_group *groups = malloc(count * sizeof *groups);
    const bool has_memory = order && groups;
    if (has_memory) {
        block_loop loop = {.blocks = groups};
        mq_fill_tables(&loop.tables);
        pool_for(q->pool, group_for_slots(blocks, count, pool_free_threads(q->pool), order, groups),
                 decode_group, &loop);
    }
    free(order);
    free(groups);
    return has_memory;
}
#endif

void mq_decode_cpu(queue *q, const decode_block *blocks, size_t count) {
#ifdef __x86_64__
    if (q->cpu_level == GPUJ2K_CPU_AVX512 && count > 1 && !queue_failed(q) &&
        decode_in_groups(q, blocks, count))
        return;
#endif
    run_blocks(q, (block_loop){blocks, .decode = VECTOR_SELECT(mq_decode_words, q->cpu_level)},
               count);
}

void mq_decode_wide_cpu(queue *q, const decode_block *blocks, size_t count) {
    run_blocks(q, (block_loop){blocks, .decode = VECTOR_SELECT(mq_decode_wide_words, q->cpu_level)},
               count);
}

void mq_encode_cpu(queue *q, const encode_block *blocks, size_t count) {
    run_blocks(q, (block_loop){blocks, .encode = VECTOR_SELECT(mq_encode_words, q->cpu_level)},
               count);
}

void mq_encode_wide_cpu(queue *q, const encode_block *blocks, size_t count) {
    run_blocks(q, (block_loop){blocks, .encode = VECTOR_SELECT(mq_encode_wide_words, q->cpu_level)},
               count);
}

/* A sample takes a decision in each plane, one for its sign and less than one for runs. The coder
 * adapts too fast to average 7/4 bits a decision, and noise costs it little over one. The last
 * eighth is the room that stuffing works in. */
uint32_t mq_capacity(const block_shape *shape) {
    enum { BYTES_TO_END_A_PASS = 6, BYTES_TO_ADAPT = 32 };
    const uint32_t planes = planes_below_first(max_u32(shape->passes, 1) - 1) + 1;
    const uint32_t decisions = (uint32_t)shape->width * shape->height * (planes + 2);
    return (uint32_t)round_up(decisions / 4 + BYTES_TO_END_A_PASS * shape->passes + BYTES_TO_ADAPT,
                              16);
}
