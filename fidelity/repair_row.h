/* The repair of a row of cells on the CPU, where one lane does it all. */
#ifndef FIDELITY_REPAIR_ROW_H
#define FIDELITY_REPAIR_ROW_H

#include "base/cpu.h"
#include "fidelity/repair_cell.h"

SHARED_INLINE void visit_row(const repair_task *task, uint32_t turn, uint32_t y) {
    const rect cells = cells_in_turn(task, turn);
    cell_copy copy;
    for (uint32_t x = cells.x0; x < cells.x1; x++)
        visit_cell(task, turn, x, y, &copy);
}

typedef void row_repairer(const repair_task *task, uint32_t turn, uint32_t y);

/* The same, as the compiler vectorises it for each instruction set. */
VECTOR_DECLARE(row_repairer, repair_row);

#endif
