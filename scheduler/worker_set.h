/* The workers of a codec, and all that they share.
 *
 * A worker is a thread with a queue. When it is free it takes as many waiting jobs as fit into a
 * chunk, whoever sent them, and sees them through with plain blocking code. Parsing, transfers and
 * kernels overlap because several workers do so.
 *
 * Each back end has a team. Its bulk workers take anything. The others, the express workers, take
 * only small work, which so never waits for a large job to end. */
#ifndef SCHEDULER_WORKER_SET_H
#define SCHEDULER_WORKER_SET_H

#include "scheduler/backlog.h"
#include "scheduler/sizes.h"

typedef struct worker_set worker_set;

typedef enum {
    WORKER_ASLEEP,
    WORKER_AWAKE,    /* free, and will look at the backlog without being told to */
    WORKER_RUNNING,  /* it has a chunk */
    WORKER_TRIMMING, /* it gives its memory back */
    WORKER_REPORTING /* it tells the callers of its last chunk */
} worker_state;

typedef struct {
    worker_set *set;
    queue *q;
    pthread_t thread;
    pthread_cond_t has_work;
    worker_state state;
    bool is_express, must_trim;
} worker;

typedef struct {
    worker *members; /* the bulk workers first */
    uint32_t count, bulk, most;
} team;

typedef enum { CUDA_UNUSED, CUDA_STARTING, CUDA_READY, CUDA_UNAVAILABLE } cuda_state;

struct worker_set {
    queue_setup setup;
    budgets memory;
    bus_turns bus;
    bool has_queue_for_each_worker; /* in CUDA's hardware */

    pthread_mutex_t lock; /* guards all that follows, and each worker's state */
    pthread_cond_t changed;
    team cpu, cuda;
    cuda_state cuda_state;
    backlog waiting;
    forecast model;
    uint64_t cpu_bytes; /* that the CPU's chunks may need */
    uint32_t running, awaiting_solitude;
    bool has_solitary_worker, is_stopping;
};

#endif
