#include "fidelity/repair_row.h"

void VECTOR_NAME(repair_row)(const repair_task *task, uint32_t turn, uint32_t y) {
    visit_row(task, turn, y);
}
