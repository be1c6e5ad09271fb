/* A launch for each turn, and in it a warp for each cell, with its copy in shared memory. */
#include "fidelity/repair_cell.h"
#include "pixel/pieces.cuh"

static __global__ __launch_bounds__(THREADS_PER_BLOCK) void repair_kernel(const repair_task *tasks,
                                                                          piece_list list,
                                                                          uint32_t turn) {
    __shared__ cell_copy copies[WARPS_PER_BLOCK];
    if (piece_of_warp() >= list.pieces)
        return;
    const job_piece found = find_piece(list, piece_of_warp());
    const repair_task *task = &tasks[found.job];
    const rect cells = cells_in_turn(task, turn);
    visit_cell(task, turn, cells.x0 + found.piece % rect_width(cells),
               cells.y0 + found.piece / rect_width(cells), &copies[threadIdx.x / WARP_SIZE]);
}

void repair_errors_cuda(queue *q, const repair_task *tasks, size_t count) {
    piece_list lists[REPAIR_TURNS + 1];
    for (uint32_t turn = 0; turn <= REPAIR_TURNS; turn++)
        lists[turn] = list_pieces(q, tasks, count, [turn](const repair_task &task) {
            return static_cast<uint32_t>(rect_area(cells_in_turn(&task, turn)));
        });
    const repair_task *published = publish_list(q, tasks, count);
    for (uint32_t turn = 0; turn <= REPAIR_TURNS; turn++)
        if (lists[turn].pieces)
            LAUNCH(q, repair_kernel, blocks_for(lists[turn]), THREADS_PER_BLOCK, 0, published,
                   lists[turn], turn);
}
