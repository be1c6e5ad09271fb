/* The jobs that no worker has taken yet, from all callers. The workers' lock guards it.
 *
 * Small batches and large ones wait in separate lines, so that some workers can serve the small
 * ones alone. Within a line, and between the two, a batch is due once as many samples as it holds
 * have been taken since it came. So a short batch passes a long one, batches of one size keep their
 * order, and none is passed for ever. */
#ifndef SCHEDULER_BACKLOG_H
#define SCHEDULER_BACKLOG_H

#include "scheduler/batch.h"

enum { MOST_JOBS_IN_CHUNK = 4096 };

typedef struct {
    TAILQ_HEAD(batch_line, gpuj2k_batch) lines[SIZE_CLASSES];
    workload waiting[SIZE_CLASSES];
    uint64_t taken_samples;
} backlog;

typedef struct { /* the jobs of one chunk */
    ticket *tickets[MOST_JOBS_IN_CHUNK];
    job_state *jobs[MOST_JOBS_IN_CHUNK];
    size_t count;
    workload work;
} job_group;

size_class batch_size_class(const gpuj2k_batch *batch);

static inline const ticket *batch_next_job(const gpuj2k_batch *batch) {
    return &batch->tickets[batch->next];
}

void backlog_init(backlog *waiting);
void backlog_add(backlog *waiting, gpuj2k_batch *batch);
/* Gives the first batch of each line that has one, the most pressing first, and their number. */
size_t backlog_heads(const backlog *waiting, gpuj2k_batch *heads[SIZE_CLASSES]);
/* Takes the next job of that batch, and then any that can run with it and fit into `room` samples.
 */
void backlog_take(backlog *waiting, gpuj2k_batch *head, uint64_t room, job_group *taken);
/* Takes out one job that is waiting. */
void backlog_remove(backlog *waiting, ticket *entry);

#endif
