/* What the wide stages ask of a back end: to do one thing to each block of a list. */
#ifndef ENTROPY_WIDE_TASKS_H
#define ENTROPY_WIDE_TASKS_H

#include "device/queue.h"
#include "model/work.h"

BEGIN_C_DECLARATIONS

typedef enum {
    TASK_MEASURE,     /* the bit length of its largest magnitude goes to its mark */
    TASK_NARROW,      /* copies it to int32 elements. If one does not fit, zeros, and a mark */
    TASK_WIDEN,       /* from the int32 elements that start each row of its target */
    TASK_ENCODE_DEEP, /* as HT, if it is marked */
    TASK_DECODE_DEEP
} wide_action;

typedef struct {
    union {
        encode_block encode;
        decode_block decode;
    };
    uint32_t *mark;  /* NULL counts as marked */
    int32_t *narrow; /* unpadded */
} wide_task;

typedef void wide_task_stage(queue *q, wide_action action, const wide_task *tasks, size_t count);
wide_task_stage run_wide_tasks_cpu, run_wide_tasks_cuda;

END_C_DECLARATIONS
#endif
