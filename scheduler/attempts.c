#include "scheduler/attempts.h"

/* Below this, a strip's memory is mostly margins and carried rows, which do not shrink with it. */
enum { SMALLEST_STRIP = 1 << 14, STRIP_SHRINKAGE = 4 };

diagnosis attempt_chunk(chunk *work, const pipeline *steps) {
    steps->run(work);
    const diagnosis fault = queue_reset(work->q, false);
    if (failed(&fault) && fault.status != GPUJ2K_E_CANCELLED)
        queue_release(work->q);
    return fault;
}

/* Takes back an outcome that says only that memory was short, and gives it. */
static diagnosis take_shortage(job_state *job) {
    const diagnosis outcome = job->why;
    if (!lacks_memory(&outcome))
        return (diagnosis){0};
    job->why = (diagnosis){.warnings = outcome.warnings};
    return outcome;
}

bool settle_job(job_state *job, const diagnosis *fault, bool had_neighbours) {
    const bool may_be_innocent =
        lacks_memory(&job->why) || lacks_memory(fault) || (failed(fault) && had_neighbours);
    if (may_be_innocent && !job->has_passed_fence) {
        (void)take_shortage(job);
        return false;
    }
    diagnosis_merge(&job->why, fault);
    return true;
}

/* The last attempt has one thread. Each further thread holds a tile's headers and scratch of its
 * own, and how many take part is a matter of timing, on which the outcome must not depend. */
void attempt_alone(chunk *work, const pipeline *steps) {
    job_state *job = work->jobs[0];
    thread_pool *const pool = work->q->pool;
    for (;;) {
        diagnosis fault = attempt_chunk(work, steps);
        const diagnosis shortage = take_shortage(job);
        diagnosis_merge(&fault, &shortage);
        queue_release(work->q);
        const uint64_t strip = min_u64(work->strip_samples, job->samples);
        const bool can_shrink = strip > SMALLEST_STRIP;
        if (!lacks_memory(&fault) || (!can_shrink && pool_threads(work->q->pool) == 1)) {
            diagnosis_merge(&job->why, &fault);
            work->q->pool = pool;
            return;
        }
        if (can_shrink)
            work->strip_samples = work->most_samples = strip / STRIP_SHRINKAGE;
        else
            work->q->pool = NULL;
    }
}
