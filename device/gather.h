/* Joins arrays that many records hold into the one list that a stage takes. */
#ifndef DEVICE_GATHER_H
#define DEVICE_GATHER_H

#include "device/queue.h"

typedef struct {
    const void *items;
    size_t count;
} item_span;

typedef item_span span_getter(const void *record);

typedef struct {
    const void *first;
    size_t count, record_size;
} record_array;

#define RECORDS(pointer, count) ((record_array){pointer, count, sizeof *(pointer)})

/* The result lasts until the queue's reset. It is empty if the queue fails. */
item_span gather_spans(queue *q, record_array records, span_getter *get, size_t item_size);

/* Runs a stage on the joined list, if there is anything in it. */
#define RUN_GATHERED(q, stage, type, records, get)                                                 \
    do {                                                                                           \
        const item_span joined = gather_spans(q, records, get, sizeof(type));                      \
        if (joined.count)                                                                          \
            (stage)(q, (const type *)joined.items, joined.count);                                  \
    } while (0)

#endif
