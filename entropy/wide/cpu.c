/* Wide blocks on the CPU: the pool takes a block at a time, with its memory on the stack. */
#include "base/portable.h"

#define TEAM_INLINE static inline
enum { TEAM_SIZE = 1 };

static inline uint32_t team_member(void) { return 0; }
static inline void team_meet(void) {}
static inline uint32_t team_max(uint32_t value) { return value; }

#include "entropy/wide/actions.h"

typedef struct {
    wide_action action;
    const wide_task *tasks;
    coder_tables tables;
} task_loop;

static void run_one(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const task_loop *loop = context;
    const wide_task task = loop->tasks[index]; /* a copy, which no store can change */
    coder_state state;
    uint64_t magnitudes[MOST_BORDERED_SAMPLES];
    uint32_t words[LONGEST_SEGMENT / 4 + 2];
    run_wide_task(loop->action, &task, &(team_memory){&loop->tables, &state, magnitudes, words});
}

void run_wide_tasks_cpu(queue *q, wide_action action, const wide_task *tasks, size_t count) {
    enum { COPIES_PER_RUN = 16 }; /* a copy is too little work to hand to a thread alone */
    task_loop loop = {.action = action, .tasks = tasks};
    fill_coder_tables(&loop.tables, action);
    pool_for_runs(q->pool, count, is_coding(action) ? 1 : COPIES_PER_RUN, run_one, &loop);
}
