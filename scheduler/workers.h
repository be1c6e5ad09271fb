/* The workers' threads: starting and waking them, and what each does with a chunk. */
#ifndef SCHEDULER_WORKERS_H
#define SCHEDULER_WORKERS_H

#include "scheduler/worker_set.h"

/* The set supplies the setup's budgets and bus. Even on failure, it must be destroyed. */
bool workers_init(worker_set *set, const queue_setup *setup, uint64_t host_bytes, bool uses_cpu,
                  diagnosis *why);
void workers_destroy(worker_set *set);
/* For the thread that has started the device. */
bool workers_add_cuda(worker_set *set, uint64_t device_bytes, diagnosis *why);
/* Called with the lock held. */
void workers_set_cuda_state(worker_set *set, cuda_state state);

void workers_add_batch(worker_set *set, gpuj2k_batch *batch);
void workers_cancel(worker_set *set, ticket *entry);
/* Free workers give their memory back before this returns, and the others after their chunk. */
void workers_trim(worker_set *set);

#endif
