/* Running a chunk so that no job's outcome depends on its neighbours.
 *
 * Jobs share a queue, which fails as a whole, and they share the codec's memory. So a job that
 * meets such a fault is not failed for it. It runs again alone, with all the memory, and what
 * happens then is its outcome. */
#ifndef SCHEDULER_ATTEMPTS_H
#define SCHEDULER_ATTEMPTS_H

#include "device/chunk.h"

/* Runs the chunk once, and gives the queue's fault. */
diagnosis attempt_chunk(chunk *work, const pipeline *steps);
/* Gives a job of that chunk its outcome. False if it must run again alone instead. */
bool settle_job(job_state *job, const diagnosis *fault, bool had_neighbours);
/* Runs a chunk of one job, in ever smaller strips if memory is short, and gives it its outcome. */
void attempt_alone(chunk *work, const pipeline *steps);

#endif
