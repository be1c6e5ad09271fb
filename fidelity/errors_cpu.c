#include "device/pieces.h"
#include "fidelity/errors_vector.h"
#include "pixel/pieces.h"

static void add_up_row_plain(const error_task *task, uint32_t y, difference_totals *totals) {
    for (uint32_t x = 0; x < task->width; x++)
        (void)add_difference(&task->source, &task->decoded, x, y, totals);
}

typedef struct {
    const error_task *tasks;
    gpuj2k_cpu_level level;
} error_work;

static uint64_t count_task_pieces(const void *context, size_t index) {
    const error_task *task = &((const error_work *)context)->tasks[index];
    return count_pieces(task->width, task->height);
}

static void add_up_piece(const void *context, size_t index, uint64_t piece, uint32_t worker) {
    (void)worker;
    const error_work *work = context;
    const error_task *task = &work->tasks[index];
    row_adder *add = work->level == GPUJ2K_CPU_PLAIN || bytes_of_sample(task->source.type) > 2
                         ? add_up_row_plain
                         : VECTOR_SELECT(add_up_row, work->level);
    const rect area = area_of_piece(task->width, task->height, piece);
    difference_totals totals = {0};
    for (uint32_t y = area.y0; y < area.y1; y++)
        add(task, y, &totals);
    share_differences(task->totals, &totals);
}

void add_up_errors_cpu(queue *q, const error_task *tasks, size_t count) {
    const error_work work = {tasks, q->cpu_level};
    run_pieces(q, count, &(piece_work){&work, count_task_pieces, add_up_piece});
}
