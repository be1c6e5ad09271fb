/* How a pipeline's jobs become a batch, which the codec's lanes work through in chunks. */
#ifndef CORE_BATCH_H
#define CORE_BATCH_H

#include "core/queue.h"

typedef struct { /* the first member of each pipeline's job record */
    diagnosis why;
    uint64_t samples; /* what the job's time and memory grow with */
    uint64_t bytes;   /* for gpuj2k_report */
    gpuj2k_backend backend;
    bool has_device_pixels, is_ht;
} job_state;

typedef struct lane lane;

typedef struct {
    queue *q;
    void *jobs; /* the pipeline's records. Those that have failed already are to be passed over */
    size_t count;
    /* A chunk above the first size is a single job, best worked in strips of that many samples.
     * Above the second, strips are the only way to keep within the memory budget. */
    uint64_t strip_samples, most_samples;
    memory_budget *host_budget;
    void *caller_mark; /* for queue_ops.await_caller */
    lane *runner;
} chunk;

/* Says that all of the chunk's work on the caller's pixels is queued. */
void chunk_pixels_queued(chunk *work);

typedef struct {
    size_t job_size;
    uint32_t bytes_per_sample; /* of working memory, generously */
    /* Checks a caller's job and copies it into a zeroed record. */
    void (*prepare)(void *job, const void *described, gpuj2k_codec *codec, arena *memory);
    /* A fault of the queue is left there. If it is for want of memory, the jobs may come again. */
    void (*run)(chunk *work);
} pipeline;

struct gpuj2k_batch {
    gpuj2k_codec *codec;
    const pipeline *steps;
    arena memory;
    uint8_t *jobs;
    size_t count;
    uint64_t samples;
    double cpu_seconds; /* an estimate, with all the codec's threads */
    bool has_device_pixels;
    void *caller_mark;

    /* Guarded by the lanes' lock. */
    gpuj2k_batch *next;
    size_t taken, ordered, finished; /* jobs; `ordered` have their pixel work queued */
    uint32_t lanes_used;             /* a bit for each lane that the caller's stream must follow */
};

static inline job_state *batch_job(const gpuj2k_batch *batch, size_t index) {
    return (job_state *)(batch->jobs + index * batch->steps->job_size);
}

gpuj2k_status batch_submit(gpuj2k_codec *codec, const pipeline *steps, const void *jobs,
                           size_t count, void *stream, gpuj2k_batch **batch, gpuj2k_report *report);
/* Runs one job to its end. A NULL codec is a temporary CPU one. */
gpuj2k_status batch_run_one(gpuj2k_codec *codec, const pipeline *steps, const void *job,
                            gpuj2k_report *report);

#endif
