#include "scheduler/sizes.h"

#include <stdlib.h>

enum {
    /* Eight chunks of four 4K frames give a large GPU a thread for every code-block it can hold. */
    LARGEST_CUDA_CHUNK = 100 * MEGASAMPLE,
    PINNED_BYTES_PER_SAMPLE = 6,
    /* On the CPU, small strips reuse warm memory where large ones would fault fresh pages in. */
    CPU_STRIP_PER_THREAD = MEGASAMPLE,
    LARGEST_CPU_STRIP = 12 * MEGASAMPLE,
    LARGEST_CPU_CHUNK =
        28 * MEGASAMPLE, /* a 4K frame, which a size cap would code twice in strips */
    THREADS_PER_BULK_WORKER = 4
};

uint32_t cpu_bulk_workers(uint32_t threads) {
    return ceil_divide(threads, THREADS_PER_BULK_WORKER);
}

bool cuda_has_queue_for_each_worker(void) {
    const char *asked = getenv("CUDA_DEVICE_MAX_CONNECTIONS"); /* NOLINT(concurrency-mt-unsafe) */
    return asked && strtoul(asked, NULL, 10) >= CUDA_WORKERS;
}

pipeline pipeline_sized_for(const pipeline *steps, const job_state *first) {
    pipeline sized = *steps;
    sized.bytes_per_sample += first->extra_bytes_per_sample;
    /* A job that needs more memory has several trials. Their waits are shared by a larger chunk. */
    if (first->extra_bytes_per_sample)
        sized.most_joined_samples += steps->most_joined_samples / 2;
    return sized;
}

static uint64_t most_cpu_samples(const pipeline *steps, const budgets *memory) {
    const uint64_t affordable = memory->host.limit / 2 / steps->bytes_per_sample;
    return max_u64(min_u64(affordable, LARGEST_CPU_CHUNK), 1);
}

static uint64_t affordable_on_cuda(const pipeline *steps, const budgets *memory) {
    return min_u64(memory->device.limit / steps->bytes_per_sample,
                   memory->host.limit / PINNED_BYTES_PER_SAMPLE);
}

static uint64_t most_cuda_samples(const pipeline *steps, const budgets *memory) {
    const uint64_t affordable = affordable_on_cuda(steps, memory);
    return max_u64(min_u64(affordable / CUDA_MAIN_WORKERS, LARGEST_CUDA_CHUNK), 1);
}

static uint64_t most_joined_by(const pipeline *steps, uint32_t workers) {
    const uint64_t most =
        steps->most_joined_samples ? steps->most_joined_samples : LARGEST_CUDA_CHUNK;
    return most * CUDA_MAIN_WORKERS / workers;
}

/* Under two bits a sample. */
static bool is_light(const job_state *job) { return job->coded_bytes < job->samples / 4; }

/* The main workers keep what whole chunks took, so there must be memory beside that. */
static bool affords_more_workers(const pipeline *steps, const budgets *memory) {
    return affordable_on_cuda(steps, memory) >=
           (uint64_t)LARGEST_CUDA_CHUNK * CUDA_MAIN_WORKERS * 3 / 2;
}

/* Where a worker spends much of its time on the host, twice the workers take chunks of half the
 * size. An HT file that is not light keeps the bus full as it is, and smaller chunks would only add
 * transfers. A Part 1 search gains from large chunks, which share the waits of its trials. */
uint32_t cuda_bulk_workers(const pipeline *steps, const budgets *memory, const job_state *job) {
    const bool takes_all = (job->is_ht ? is_light(job) : !job->extra_bytes_per_sample) &&
                           job->samples <= most_joined_by(steps, CUDA_BULK_WORKERS) &&
                           affords_more_workers(steps, memory);
    return takes_all ? CUDA_BULK_WORKERS : CUDA_MAIN_WORKERS;
}

/* Light files leave the GPU short of work, and take less memory. So many workers keep their 4K
 * frames within the 4 GiB that the main workers take for lossless ones. */
uint32_t part1_decoding_workers(const pipeline *steps, const budgets *memory,
                                const job_state *job) {
    enum { FOR_LIGHT_FILES = 11 };
    return is_light(job) && job->has_device_pixels && affords_more_workers(steps, memory)
               ? FOR_LIGHT_FILES
               : CUDA_MAIN_WORKERS;
}

chunk empty_chunk(queue *q, const pipeline *steps, budgets *memory) {
    chunk work = {.q = q, .host_budget = &memory->host};
    if (q->backend == GPUJ2K_CUDA) {
        work.strip_samples = work.most_samples = most_cuda_samples(steps, memory);
    } else {
        const uint64_t warm = (uint64_t)pool_threads(q->pool) * CPU_STRIP_PER_THREAD;
        work.most_samples = most_cpu_samples(steps, memory);
        work.strip_samples = min_u64(work.most_samples, min_u64(warm, LARGEST_CPU_STRIP));
    }
    return work;
}

uint64_t cpu_chunk_room(const chunk *work, uint64_t samples_to_share) {
    const uint64_t share = samples_to_share / pool_threads(work->q->pool);
    return min_u64(min_u64(share, CPU_STRIP_PER_THREAD), work->strip_samples);
}

uint64_t cuda_chunk_room(const chunk *work, const pipeline *steps, uint64_t samples_to_share,
                         uint32_t workers) {
    const uint64_t share = max_u64(samples_to_share / workers + 1, SMALLEST_CUDA_CHUNK);
    return min_u64(min_u64(share, most_joined_by(steps, workers)), work->strip_samples);
}

/* Such a chunk lasts as long as its heaviest block, and eight small ones leave the GPU short of
 * blocks. So a modest batch takes only half the workers, and the next batch runs beside it. On an
 * H100, that made batches of 512 CT slices a third faster. */
uint64_t part1_decoding_room(const chunk *work, const pipeline *steps, uint64_t batch_samples) {
    const uint64_t worthwhile = (uint64_t)CUDA_MAIN_WORKERS * 32 * MEGASAMPLE;
    return cuda_chunk_room(work, steps,
                           max_u64(batch_samples, 2 * min_u64(batch_samples, worthwhile / 2)),
                           CUDA_MAIN_WORKERS);
}

uint64_t cpu_chunk_bytes(const pipeline *steps, const budgets *memory, uint64_t samples) {
    return min_u64(samples, most_cpu_samples(steps, memory)) * steps->bytes_per_sample;
}
