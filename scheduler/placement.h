/* Who runs what, where and when. All of it is called with the workers' lock held. */
#ifndef SCHEDULER_PLACEMENT_H
#define SCHEDULER_PLACEMENT_H

#include "scheduler/worker_set.h"

/* Where the batch's next job should start now. GPUJ2K_AUTO means that it should wait. */
gpuj2k_backend backend_for(const worker_set *set, const gpuj2k_batch *batch);
/* The free worker to wake for that. NULL on the CPU means that one more may be started. */
worker *worker_for(const worker_set *set, const gpuj2k_batch *batch, gpuj2k_backend backend);

/* The batch that a free worker should take from, if any, and the time before which it should not.
 */
gpuj2k_batch *batch_for(const worker *self);
uint64_t earliest_start(const worker *self, const gpuj2k_batch *batch);
chunk take_chunk(const worker *self, gpuj2k_batch *head, job_group *taken);

#endif
