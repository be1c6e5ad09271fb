/* Wide HT blocks on the CPU. Deep ones take the plain coders. */
#include "entropy/ht/block_coders.h"
#include "entropy/ht/sets.h"
#include "entropy/stages.h"
#include "entropy/wide/copies.h"

typedef struct {
    wide_action action;
    const wide_task *tasks;
    cpu_decode_tables to_decode;
    encode_tables to_encode;
} task_loop;

static void decode_deep(const decode_block *block, const cpu_decode_tables *tables) {
    if (block->shape.passes && ht_decode_plain(block, tables))
        return;
    store_wide_zeros(block);
    if (block->shape.passes)
        raise_flags(block->fault, FAULT_DAMAGED_BLOCK);
}

static void run_one(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const task_loop *loop = context;
    const wide_task task = loop->tasks[index]; /* a copy, which no store can change */
    if (loop->action < TASK_ENCODE_DEEP)
        copy_block(loop->action, &task);
    else if (is_deep(&task) && loop->action == TASK_DECODE_DEEP)
        decode_deep(&task.decode, &loop->to_decode);
    else if (is_deep(&task) && !ht_encode_deep_plain(&task.encode, &loop->to_encode))
        record_overflow(&task.encode);
}

void run_wide_tasks_cpu(queue *q, wide_action action, const wide_task *tasks, size_t count) {
    enum { TASKS_PER_RUN = 4 }; /* neighbours in a list often share cache lines */
    task_loop loop = {.action = action, .tasks = tasks};
    if (action == TASK_DECODE_DEEP)
        ht_expand_decode_tables(&loop.to_decode.common);
    if (action == TASK_ENCODE_DEEP)
        ht_expand_encode_tables(&loop.to_encode);
    pool_for_runs(q->pool, count, TASKS_PER_RUN, run_one, &loop);
}
