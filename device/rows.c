#include "device/rows.h"

void rows_restore(queue *q, copy_list *copies, const carried_rows *from, const plane_rows *to) {
    const uint32_t y0 = max_u32(from->y0, to->area.y0), y1 = min_u32(from->y1, to->area.y1);
    if (y0 < y1 &&
        !copy_list_add(copies, rows_at(to, to->area.x0, y0),
                       from->data + rows_bytes(to, y0 - from->y0), rows_bytes(to, y1 - y0)))
        queue_fail_memory(q);
}

void rows_carry(queue *q, copy_list *copies, const plane_rows *from, uint32_t y0, uint32_t most,
                carried_rows *to) {
    to->y1 = from->area.y1;
    to->y0 = min_u32(max_u32(y0, from->area.y0), to->y1);
    const uint32_t count = to->y1 - to->y0;
    if (count > to->capacity) {
        to->capacity = max_u32(most, count);
        to->data = queue_take_lasting(q, rows_bytes(from, to->capacity));
    }
    if (!to->data)
        to->y0 = to->y1;
    else if (!copy_list_add(copies, to->data, rows_at(from, from->area.x0, to->y0),
                            rows_bytes(from, count)))
        queue_fail_memory(q);
}
