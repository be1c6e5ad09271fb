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

static diagnosis attempt_in_shrinking_strips(chunk work, const pipeline *steps) {
    job_state *job = work.jobs[0];
    for (;;) {
        diagnosis fault = attempt_chunk(&work, steps);
        const diagnosis shortage = take_shortage(job);
        diagnosis_merge(&fault, &shortage);
        queue_release(work.q);
        const uint64_t strip = min_u64(work.strip_samples, job->samples);
        if (!lacks_memory(&fault) || strip <= SMALLEST_STRIP)
            return fault;
        work.strip_samples = work.most_samples = strip / STRIP_SHRINKAGE;
    }
}

/* The last attempts have one thread. Each further thread holds a tile's headers and scratch of its
 * own, and how many take part is a matter of timing, on which the outcome must not depend. They
 * try every size of strip again, since the smallest does not always take the least memory. */
void attempt_alone(chunk *work, const pipeline *steps) {
    thread_pool *const pool = work->q->pool;
    diagnosis fault = attempt_in_shrinking_strips(*work, steps);
    if (lacks_memory(&fault) && pool_threads(pool) > 1) {
        work->q->pool = NULL;
        fault = attempt_in_shrinking_strips(*work, steps);
        work->q->pool = pool;
    }
    diagnosis_merge(&work->jobs[0]->why, &fault);
}
