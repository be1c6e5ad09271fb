#include "core/chunking.h"

enum {
    MEGASAMPLE = 1 << 20,
    /* Eight lanes of four 4K frames give a large GPU a thread for every code-block it can hold. */
    LARGEST_CUDA_CHUNK = 100 * MEGASAMPLE,
    /* A small chunk takes as long as its slowest block, so it would only tie up a lane. */
    SMALLEST_CUDA_CHUNK = 12 * MEGASAMPLE,
    /* On the CPU, small strips reuse warm memory where large ones would fault fresh pages in. */
    CPU_STRIP_PER_THREAD = MEGASAMPLE,
    LARGEST_CPU_STRIP = 12 * MEGASAMPLE,
    LARGEST_CPU_CHUNK = 28 * MEGASAMPLE,
    PINNED_BYTES_PER_SAMPLE = 6,
    MOST_JOBS_IN_CHUNK = 4096
};

/* Below this, a started GPU's latency is more than the CPU needs for the whole batch. */
static const double smallest_cuda_batch_seconds = 0.002;

double estimate_cpu_seconds(uint64_t samples, bool is_ht, uint32_t threads) {
    return (double)samples * (is_ht ? 4e-9 : 60e-9) / threads;
}

bool backend_takes_batch(const lane_set *set, const queue *q, const gpuj2k_batch *batch) {
    const bool has_cpu_lane = set->lanes[0].q->backend == GPUJ2K_CPU;
    const bool suits_cuda = !has_cpu_lane || batch->has_device_pixels ||
                            batch->cpu_seconds >= smallest_cuda_batch_seconds;
    if (q->backend == GPUJ2K_CUDA)
        return set->cuda == CUDA_READY && suits_cuda;
    if (set->cuda != CUDA_STARTING)
        return set->cuda != CUDA_READY || !suits_cuda;
    /* Meanwhile the CPU makes a start, on jobs that it will not be stuck with. */
    const job_state *job = batch_job(batch, batch->taken);
    return estimate_cpu_seconds(job->samples, job->is_ht, pool_threads(q->pool)) <
           CUDA_START_SECONDS / 2;
}

static void set_cuda_sizes(chunk *work, const lane_set *set, const pipeline *steps) {
    const uint64_t affordable = min_u64(set->device_budget.limit / steps->bytes_per_sample,
                                        set->host_budget.limit / PINNED_BYTES_PER_SAMPLE);
    work->strip_samples = work->most_samples =
        max_u64(min_u64(affordable / CUDA_LANES, LARGEST_CUDA_CHUNK), 1);
}

static void set_cpu_sizes(chunk *work, const lane_set *set, const pipeline *steps) {
    const uint64_t affordable = set->host_budget.limit / 2 / steps->bytes_per_sample;
    const uint64_t warm = (uint64_t)pool_threads(work->q->pool) * CPU_STRIP_PER_THREAD;
    work->most_samples = max_u64(min_u64(affordable, LARGEST_CPU_CHUNK), 1);
    work->strip_samples = min_u64(work->most_samples, min_u64(warm, LARGEST_CPU_STRIP));
}

chunk next_chunk(lane *runner, const gpuj2k_batch *batch, uint64_t *samples) {
    lane_set *set = runner->set;
    chunk work = {.q = runner->q,
                  .jobs = batch_job(batch, batch->taken),
                  .host_budget = &set->host_budget,
                  .caller_mark = batch->caller_mark,
                  .runner = runner};
    const bool is_cuda = work.q->backend == GPUJ2K_CUDA;
    (is_cuda ? set_cuda_sizes : set_cpu_sizes)(&work, set, batch->steps);
    const uint64_t share = max_u64(batch->samples / CUDA_LANES + 1, SMALLEST_CUDA_CHUNK);
    const uint64_t room = is_cuda ? min_u64(share, work.strip_samples) : work.strip_samples;
    const size_t available = min_u64(batch->count - batch->taken, MOST_JOBS_IN_CHUNK);
    *samples = 0;
    do
        *samples += batch_job(batch, batch->taken + work.count++)->samples;
    while (work.count < available &&
           *samples + batch_job(batch, batch->taken + work.count)->samples <= room);
    work.q->company =
        is_cuda
            ? (uint32_t)max_u64(min_u64(set->pending_samples / (*samples + 1) + 1, CUDA_LANES), 1)
            : 1;
    return work;
}
