/* Rows of coefficients in back-end memory, and those of them that one strip leaves to the next. */
#ifndef DEVICE_ROWS_H
#define DEVICE_ROWS_H

#include "device/copy.h"

typedef struct { /* all of `area`, unpadded */
    uint8_t *data;
    rect area;
    uint32_t element; /* element_type */
} plane_rows;

static inline uint64_t rows_bytes(const plane_rows *rows, uint32_t count) {
    return (uint64_t)count * rect_width(rows->area) * any_element_size(rows->element);
}

static inline uint8_t *rows_at(const plane_rows *rows, uint32_t x, uint32_t y) {
    return rows->data + rows_bytes(rows, y - rows->area.y0) +
           (uint64_t)(x - rows->area.x0) * any_element_size(rows->element);
}

typedef struct { /* zeroed at first; its memory lasts from strip to strip */
    uint8_t *data;
    uint32_t y0, y1, capacity;
} carried_rows;

/* Lists the copies that put carried rows back, as far as `to` holds them. */
void rows_restore(queue *q, copy_list *copies, const carried_rows *from, const plane_rows *to);
/* Lists the copies that keep the rows from `y0` on. `most` is the most that will ever be kept. */
void rows_carry(queue *q, copy_list *copies, const plane_rows *from, uint32_t y0, uint32_t most,
                carried_rows *to);

#endif
