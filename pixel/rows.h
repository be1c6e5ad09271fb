/* Runs of pixels to and from rows of coefficients on the CPU: load_pixel and store_pixel in bulk.
 */
#ifndef PIXEL_ROWS_H
#define PIXEL_ROWS_H

#include "base/cpu.h"
#include "model/work.h"

typedef struct {
    const pixel_port *port;
    uint32_t components, element;
    uint32_t x, y, count; /* which of the port's pixels */
    void *rows[3];        /* `count` coefficients of each component */
    uint32_t row_element; /* `element`, or ELEMENT_INT32 for whole words */
} pixel_run;

typedef void pixel_run_mover(const pixel_run *run);

pixel_run_mover load_run_plain, store_run_plain;
VECTOR_DECLARE(pixel_run_mover, load_run);
VECTOR_DECLARE(pixel_run_mover, store_run);

#endif
