/* Shares a list of jobs out among a queue's threads, each job cut into pieces. */
#ifndef DEVICE_PIECES_H
#define DEVICE_PIECES_H

#include "device/queue.h"

typedef struct {
    const void *context;
    /* The number of pieces of a job, which may be 0. */
    uint64_t (*count)(const void *context, size_t job);
    void (*run)(const void *context, size_t job, uint64_t piece, uint32_t worker);
} piece_work;

/* Returns when all are done. Does nothing on a failed queue. */
void run_pieces(queue *q, size_t jobs, const piece_work *work);

#endif
