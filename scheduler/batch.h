/* A batch: the jobs of one submission, and the way to wait for them.
 *
 * It does not say which jobs run together. Outcomes have a lock for each batch, so that callers who
 * wake up do not queue for the workers' lock. */
#ifndef SCHEDULER_BATCH_H
#define SCHEDULER_BATCH_H

#include <sys/queue.h>

#include "device/chunk.h"
#include "scheduler/forecast.h"

typedef struct { /* what the scheduler knows of a job */
    job_state *job;
    gpuj2k_batch *batch;
    uint64_t cost; /* see job_cost */

    /* Guarded by the workers' lock. */
    bool is_waiting, is_cancelled;
    queue *own_queue; /* while it runs as the only job of its chunk */

    /* Guarded by the batch's lock. */
    bool has_ended, is_announced;
} ticket;

struct gpuj2k_batch {
    gpuj2k_codec *codec;
    const pipeline *steps;
    arena memory;
    ticket *tickets;
    size_t count;
    workload whole; /* of the jobs that were not refused */
    bool has_device_pixels, has_row_callbacks;
    pixel_fence fence;

    /* Guarded by the workers' lock: see scheduler/backlog.h. */
    TAILQ_ENTRY(gpuj2k_batch) link;
    size_t next; /* the first job that still waits */
    uint64_t due;

    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t progress;
    size_t unfinished; /* jobs that have not ended, and calls of on_end that have not returned */
    uint32_t job_watchers; /* threads that wait for a single job */
    gpuj2k_job_ended *on_end;
    void *user;
};

/* Checks the caller's jobs. Those that are refused have ended, and the others are waiting. */
gpuj2k_batch *batch_create(const pipeline *steps, const void *jobs, size_t count, job_rules *rules,
                           diagnosis *why);
void batch_free(gpuj2k_batch *batch);

/* Tells whoever waits for the job. The batch may be gone afterwards. */
void batch_end_job(ticket *ended);
/* False if there is a callback already. */
bool batch_set_callback(gpuj2k_batch *batch, gpuj2k_job_ended *on_end, void *user);
/* Whether the batch, or the job, has ended by then. A negative timeout waits for that. */
bool batch_await(gpuj2k_batch *batch, int32_t timeout_ms);
bool batch_await_job(gpuj2k_batch *batch, size_t index, int32_t timeout_ms);

#endif
