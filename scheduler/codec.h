/* A codec: its configuration, its threads, and the start of CUDA. */
#ifndef SCHEDULER_CODEC_H
#define SCHEDULER_CODEC_H

#include <sys/types.h>

#include "scheduler/stream_checks.h"
#include "scheduler/workers.h"

struct gpuj2k_codec {
    gpuj2k_config config;
    pid_t process;
    thread_pool *pool;
    worker_set workers;
    stream_checks callers_streams;
    queue *wavelet_queue; /* kept between the host calls of gpuj2k/dwt.h */
    /* What those calls hold. It is counted apart from the jobs' budget, so it never fails a job. */
    memory_budget wavelet_memory;

    /* Guarded by the workers' lock. */
    uint64_t submitted_cost;
    bool has_starter;
    pthread_t starter;
    diagnosis cuda_failure;
};

/* A NULL codec gives no pool, the best level and the default limits. */
thread_pool *codec_pool(const gpuj2k_codec *codec);
gpuj2k_cpu_level codec_cpu_level(const gpuj2k_codec *codec);
job_rules codec_rules(const gpuj2k_codec *codec);
/* Leaves `idle` with the codec, and gives the queue that was there. Either may be NULL. */
queue *codec_swap_wavelet_queue(gpuj2k_codec *codec, queue *idle);

/* False in the child of a fork, which has none of the codec's threads. */
bool codec_is_usable(const gpuj2k_codec *codec, diagnosis *why);
/* A GPUJ2K_AUTO codec starts CUDA in the background once the CPU's work has outlasted that. */
void codec_note_work(gpuj2k_codec *codec, uint64_t cost);
/* Starts CUDA if need be, and waits for it. */
bool codec_require_cuda(gpuj2k_codec *codec, diagnosis *why);
/* Whether CUDA works. It waits for a start that is under way, but begins none. */
bool codec_awaits_cuda(gpuj2k_codec *codec);

#endif
