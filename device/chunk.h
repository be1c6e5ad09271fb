/* What the decoder and the encoder are asked to do, in terms that name no scheduler.
 *
 * A job is one image. A pipeline checks a caller's job into a record, and later runs a chunk: some
 * records of its own kind, from any callers, that go through the stages together on one queue. */
#ifndef DEVICE_CHUNK_H
#define DEVICE_CHUNK_H

#include "base/limits.h"
#include "device/cuda.h"
#include "device/fence.h"

typedef struct { /* the first member of each pipeline's job record */
    diagnosis why;
    uint64_t samples;     /* what the job's time and memory grow with */
    uint64_t coded_bytes; /* about how many it reads or writes; 0 if that is not known */
    uint64_t bytes;       /* for gpuj2k_report */
    gpuj2k_backend backend;
    bool has_device_pixels, is_ht;
    bool has_row_callbacks;
    uint32_t extra_bytes_per_sample; /* of working memory, beyond what its pipeline says */

    /* These are set between the checking and the running. */
    bool reads_rows_once; /* its rows cannot be had again; the job has no target */
    pixel_fence *fence;   /* of a job with device pixels */
    bool has_passed_fence;
} job_state;

typedef struct {
    queue *q;
    job_state *const *jobs;
    size_t count;
    /* A chunk above the first size is a single job, best worked in strips of that many samples.
     * Above the second, strips are the only way to keep within the memory budget. */
    uint64_t strip_samples, most_samples;
    memory_budget *host_budget;
    uint32_t queue_bit; /* names the queue to fences. With 0, they stay shut until the chunk ends */
} chunk;

typedef struct { /* what a codec checks the jobs of one submission against */
    input_limits limits;
    device_reach reach;
} job_rules;

typedef struct {
    size_t job_size;
    uint32_t bytes_per_sample; /* of working memory, generously */
    /* Checks a caller's job and copies it into a zeroed record. */
    void (*prepare)(void *job, const void *described, job_rules *rules, arena *memory);
    /* A fault of the queue is left there. Jobs may come again after one, or if their own outcome
     * is a want of memory. */
    void (*run)(chunk *work);
    bool joins_jobs; /* its jobs share their launches. Otherwise each is a chunk of its own */
    /* Several jobs share a CUDA chunk up to so many samples, if that is fewer than usual. */
    uint64_t most_joined_samples;
} pipeline;

/* Comes before the first stage that touches the callers' pixels. */
void chunk_await_callers(const chunk *work);
/* Says that all of the chunk's work on the callers' pixels is queued. */
void chunk_pixels_queued(const chunk *work);
/* For whoever ran the chunk, once its queue is idle. */
void chunk_leave_fences(const chunk *work);

#endif
