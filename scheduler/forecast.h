/* Guesses when a job would end on each back end. The guesses only ever choose where and when a job
 * runs, so no result depends on them.
 *
 * The CPU starts at once and is soon full. A GPU takes as long as the slowest code-block however
 * little it is given, and has room for hundreds of cores' work. Both guesses start from figures of
 * an H100 and its Xeon host, and are scaled by how long chunks then really take. */
#ifndef SCHEDULER_FORECAST_H
#define SCHEDULER_FORECAST_H

#include "gpuj2k/gpuj2k.h"
#include "scheduler/clock.h"

/* What CUDA adds to a process, from loading the driver to pinning the first buffers. */
#define CUDA_START_TIME (350 * MILLISECOND)

typedef enum { SMALL, LARGE, SIZE_CLASSES } size_class; /* of a batch: see scheduler/backlog.h */

typedef struct { /* an amount of work */
    uint64_t samples, cost;
} workload;

typedef struct { /* what one back end is running, and how its guesses have turned out */
    workload running[SIZE_CLASSES];
    uint32_t chunks[SIZE_CLASSES];
    double slowness[SIZE_CLASSES][2]; /* for Part 1 and for HT */
} backend_load;

typedef struct {
    uint32_t threads, multiprocessors;
    backend_load cpu, cuda;
    uint64_t last_small_start, small_chunk_time; /* on CUDA; the latter is a running mean */
} forecast;

typedef struct { /* a chunk, from its start to its end */
    gpuj2k_backend backend;
    size_class size;
    bool is_ht;
    workload work;
    uint64_t start;
    double expected_time;
} forecast_entry;

/* The nanoseconds that one core takes. With no coded bytes, it supposes a lossless photograph. */
uint64_t job_cost(uint64_t samples, uint64_t coded_bytes, bool is_ht);

void forecast_init(forecast *model, uint32_t threads);
/* Whether the CPU should take the next job, of this cost, from all that waits in its class. */
bool forecast_favours_cpu(const forecast *model, size_class size, bool is_ht, uint64_t cost,
                          uint64_t waiting_cost);
/* Whether the CPU would be done with such a job well before CUDA has started. */
bool forecast_beats_cuda_start(const forecast *model, uint64_t cost);

/* The entry's start and expected time are set here. */
void forecast_start(forecast *model, forecast_entry *entry);
/* Nothing is learnt from a chunk whose time was not the back end's own doing. */
void forecast_end(forecast *model, const forecast_entry *entry, bool is_typical);

#endif
