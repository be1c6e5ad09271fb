/* The stage that adds up the errors of decoded samples. */
#ifndef FIDELITY_ERRORS_H
#define FIDELITY_ERRORS_H

#include "device/queue.h"
#include "pixel/difference.h"

BEGIN_C_DECLARATIONS

typedef struct {                   /* at most 2^32 samples */
    pixel_channel source, decoded; /* of one type */
    difference_totals *totals;     /* added to */
    uint32_t width, height;
} error_task;

typedef void error_stage(queue *q, const error_task *tasks, size_t count);

error_stage add_up_errors_cpu, add_up_errors_cuda;

END_C_DECLARATIONS
#endif
