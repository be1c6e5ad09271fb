#include "device/pieces.h"
#include "encoder/rounding_vector.h"
#include "pixel/pieces.h"

static void round_rows_plain(const rounding_task *task, uint32_t y0, uint32_t y1) {
    for (uint32_t y = y0; y < y1; y++)
        for (uint32_t x = 0; x < task->width; x++)
            round_value(task, x, y);
}

typedef struct {
    const rounding_task *tasks;
    row_rounder *round;
} rounding_work;

static uint64_t count_task_pieces(const void *context, size_t index) {
    const rounding_task *task = &((const rounding_work *)context)->tasks[index];
    return count_pieces(task->width, task->height);
}

static void round_piece(const void *context, size_t index, uint64_t piece, uint32_t worker) {
    (void)worker;
    const rounding_work *work = context;
    const rounding_task *task = &work->tasks[index];
    const rect area = area_of_piece(task->width, task->height, piece);
    work->round(task, area.y0, area.y1);
}

void round_values_cpu(queue *q, const rounding_task *tasks, size_t count) {
    const rounding_work work = {tasks, q->cpu_level == GPUJ2K_CPU_PLAIN
                                           ? round_rows_plain
                                           : VECTOR_SELECT(round_rows, q->cpu_level)};
    run_pieces(q, count, &(piece_work){&work, count_task_pieces, round_piece});
}

void change_indices_cpu(queue *q, const index_change *tasks, size_t count) {
    if (queue_failed(q))
        return;
    for (size_t i = 0; i < count; i++)
        change_index(&tasks[i]);
}
