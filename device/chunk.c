#include "device/chunk.h"

void chunk_await_callers(const chunk *work) {
    const pixel_fence *last = NULL;
    for (size_t i = 0; i < work->count; i++) {
        const pixel_fence *fence = work->jobs[i]->fence;
        if (fence && fence != last)
            work->q->ops->await_caller(work->q, fence->mark);
        last = fence;
    }
}

static bool holds_up_a_caller(const job_state *job) {
    return job->fence && job->fence->is_awaited && !job->has_passed_fence;
}

/* Once a caller's stream moves on, the job cannot be tried again. So while memory is short, the
 * fences stay shut until the chunk is over. */
void chunk_pixels_queued(const chunk *work) {
    queue *q = work->q;
    size_t first = 0;
    while (first < work->count && !holds_up_a_caller(work->jobs[first]))
        first++;
    if (first == work->count || !work->queue_bit || !budget_is_half_empty(work->host_budget) ||
        !budget_is_half_empty(q->working.budget))
        return;
    q->ops->mark_pixels_done(q);
    if (queue_failed(q))
        return;
    for (size_t i = first; i < work->count; i++)
        if (holds_up_a_caller(work->jobs[i])) {
            work->jobs[i]->has_passed_fence = true;
            fence_pass(work->jobs[i]->fence, work->queue_bit);
        }
}

void chunk_leave_fences(const chunk *work) {
    for (size_t i = 0; i < work->count; i++) {
        const job_state *job = work->jobs[i];
        if (job->has_passed_fence)
            fence_forget_queue(job->fence, work->queue_bit);
        else if (holds_up_a_caller(job))
            fence_pass(job->fence, 0);
    }
}
