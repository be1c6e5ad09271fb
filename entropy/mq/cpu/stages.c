/* The Part 1 block stages on the CPU: the pool takes a block at a time. */
#include "entropy/stages.h"
#include "entropy/mq/coders.h"

typedef struct {
    gpuj2k_cpu_level level;
    const void *blocks;
    mq_tables tables;
} block_loop;

static void decode_one(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const block_loop *loop = context;
    const decode_block *block = (const decode_block *)loop->blocks + index;
    if (loop->level == GPUJ2K_CPU_PLAIN)
        mq_decode_plainly(block);
    else
        VECTOR_SELECT(mq_decode_words, loop->level)(block, &loop->tables);
}

static void encode_one(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const block_loop *loop = context;
    const encode_block *block = (const encode_block *)loop->blocks + index;
    if (loop->level == GPUJ2K_CPU_PLAIN)
        mq_encode_plainly(block);
    else
        VECTOR_SELECT(mq_encode_words, loop->level)(block, &loop->tables);
}

static void run_blocks(queue *q, const void *blocks, size_t count, pool_task *task) {
    if (!count || queue_failed(q))
        return;
    block_loop loop = {.level = q->cpu_level, .blocks = blocks};
    mq_fill_tables(&loop.tables);
    pool_for_runs(q->pool, count, 1, task, &loop);
}

void mq_decode_cpu(queue *q, const decode_block *blocks, size_t count) {
    run_blocks(q, blocks, count, decode_one);
}

void mq_encode_cpu(queue *q, const encode_block *blocks, size_t count) {
    run_blocks(q, blocks, count, encode_one);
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
