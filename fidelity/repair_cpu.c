#include "device/pieces.h"
#include "fidelity/repair_row.h"

typedef struct {
    const repair_task *tasks;
    row_repairer *repair;
    uint32_t turn;
} repair_work;

static uint64_t count_rows(const void *context, size_t index) {
    const repair_work *work = context;
    return rect_height(cells_in_turn(&work->tasks[index], work->turn));
}

static void repair_piece(const void *context, size_t index, uint64_t piece, uint32_t worker) {
    (void)worker;
    const repair_work *work = context;
    const repair_task *task = &work->tasks[index];
    work->repair(task, work->turn, cells_in_turn(task, work->turn).y0 + (uint32_t)piece);
}

void repair_errors_cpu(queue *q, const repair_task *tasks, size_t count) {
    repair_work work = {tasks, VECTOR_SELECT(repair_row, q->cpu_level), 0};
    for (; work.turn <= REPAIR_TURNS; work.turn++)
        run_pieces(q, count, &(piece_work){&work, count_rows, repair_piece});
}
