/* Lists the work that finds the errors which a step leaves in some rows, and repairs them. */
#ifndef FIDELITY_ERROR_PLAN_H
#define FIDELITY_ERROR_PLAN_H

#include "encoder/edits.h"
#include "fidelity/repair.h"

typedef struct { /* in the order in which they run. It may hold several images' work */
    LIST_OF(pixel_job) loads;
    LIST_OF(level_job) analyses;
    LIST_OF(rounding_task) roundings;
    LIST_OF(level_job) syntheses;
    LIST_OF(pixel_job) stores;
    LIST_OF(repair_task) repairs;
} error_plan;

typedef struct { /* of one lossy component, in back-end memory and unpadded */
    rect area;
    int16_t *errors;
    int8_t *indices, *changes;
} error_planes;

typedef struct {
    const encode_parameters *parameters;
    rect area; /* on the reference grid: whole rows of tiles, or rows inside one */
    const channel_buffer *source; /* at least rows_to_read */
    uint32_t *has_failed;
    error_planes *planes; /* set by plan_errors, for each component */
} error_rows;

/* Half a level above the largest error is where a sample would be rounded beyond it. This is that,
 * less a margin for the rounding of floats. With deep samples it may be 0 or less. */
double error_limit_of(const encode_parameters *parameters, uint32_t bits);
/* The rows on which the repair of an area depends. */
rect rows_to_read(const encode_parameters *parameters, rect area);
void plan_errors(queue *q, error_plan *plan, error_rows *rows);
/* Queues the work, and frees the plan. */
void run_error_plan(queue *q, error_plan *plan);

#endif
