/* Parts a work list in two, for a stage that hands some of its items on to another. */
#ifndef DEVICE_SPLIT_H
#define DEVICE_SPLIT_H

#include "device/gather.h"

/* The version of a stage for a queue's back end. */
#ifdef GPUJ2K_HAS_KERNELS
#define STAGE_FOR(q, name) ((q)->backend == GPUJ2K_CUDA ? name##_cuda : name##_cpu)
#else
#define STAGE_FOR(q, name) name##_cpu
#endif

typedef bool item_test(const void *item);

typedef struct {
    item_span passed, failed;
} split_list;

/* The parts keep the list's order, and last until the queue's reset. They are empty if the queue
 * fails. */
split_list split_items(queue *q, record_array items, item_test *test);

#endif
