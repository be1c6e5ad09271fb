/* How many workers there are, and how much each takes at a time. */
#ifndef SCHEDULER_SIZES_H
#define SCHEDULER_SIZES_H

#include "device/chunk.h"

enum {
    MEGASAMPLE = 1 << 20,
    /* Tiles, slices and photographs for a model: what callers wait for one by one. */
    SMALL_SAMPLES = 2 * MEGASAMPLE,
    /* CUDA gives a process eight hardware queues unless it is told otherwise, and streams that
     * share one wait for each other's kernels. So work whose kernels are long keeps to that many
     * bulk workers. */
    CUDA_MAIN_WORKERS = 8,
    CUDA_BULK_WORKERS = 2 * CUDA_MAIN_WORKERS,
    CUDA_EXPRESS_WORKERS = 2,
    CUDA_WORKERS = CUDA_BULK_WORKERS + CUDA_EXPRESS_WORKERS,
    /* A smaller chunk takes as long as its slowest block, so it would only tie up a worker. */
    SMALLEST_CUDA_CHUNK = 12 * MEGASAMPLE
};

typedef struct {
    memory_budget host, device;
} budgets;

static inline budgets budgets_of(uint64_t host_bytes, uint64_t device_bytes) {
    return (budgets){{.limit = host_bytes, .name = GPUJ2K_LIMIT_HOST_BYTES},
                     {.limit = device_bytes, .name = GPUJ2K_LIMIT_DEVICE_BYTES}};
}

/* How many of the CPU's workers take large jobs. Each of those keeps several threads busy. */
uint32_t cpu_bulk_workers(uint32_t threads);
/* Ask as CUDA starts, which reads the same variable of the environment. */
bool cuda_has_queue_for_each_worker(void);
/* The pipeline with the sizes that suit a chunk which starts with this job. */
pipeline pipeline_sized_for(const pipeline *steps, const job_state *first);
/* A chunk with its sizes set, and no jobs yet. */
chunk empty_chunk(queue *q, const pipeline *steps, budgets *memory);
/* How many of CUDA's bulk workers take such a job from a large batch. */
uint32_t cuda_bulk_workers(const pipeline *steps, const budgets *memory, const job_state *job);
/* The same for a job that is to be decoded from Part 1. */
uint32_t part1_decoding_workers(const pipeline *steps, const budgets *memory, const job_state *job);
/* The most samples for that chunk, when so many are to be shared out among the workers. */
uint64_t cpu_chunk_room(const chunk *work, uint64_t samples_to_share);
uint64_t cuda_chunk_room(const chunk *work, const pipeline *steps, uint64_t samples_to_share,
                         uint32_t workers);
/* The same for a batch that is to be decoded from Part 1 on CUDA. */
uint64_t part1_decoding_room(const chunk *work, const pipeline *steps, uint64_t batch_samples);
/* The host memory that the CPU may need for so many samples in one chunk. */
uint64_t cpu_chunk_bytes(const pipeline *steps, const budgets *memory, uint64_t samples);

#endif
