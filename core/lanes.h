/* A lane is a thread with a queue. Each takes the next chunk of the oldest batch and sees it
 * through with plain blocking code; parsing, transfers and kernels overlap because several lanes do
 * so. */
#ifndef CORE_LANES_H
#define CORE_LANES_H

#include "core/batch.h"

enum { CUDA_LANES = 8, MOST_LANES = CUDA_LANES + 1 };

typedef struct lane_set lane_set;

struct lane {
    lane_set *set;
    queue *q;
    pthread_t thread;
    pthread_cond_t has_work;
    bool is_idle;
    gpuj2k_batch *batch;
    size_t unordered; /* jobs of its chunk that the batch does not count as ordered yet */
};

typedef enum { CUDA_UNUSED, CUDA_STARTING, CUDA_READY, CUDA_UNAVAILABLE } cuda_state;

struct lane_set {
    pthread_mutex_t lock;
    pthread_cond_t progress;
    lane lanes[MOST_LANES];
    uint32_t count, running, awaiting_solitude;
    bool has_solitary_lane, is_stopping;
    cuda_state cuda;
    gpuj2k_batch *waiting;    /* batches with jobs that no lane has taken, oldest first */
    uint64_t pending_samples; /* of all jobs that are not finished */
    memory_budget host_budget, device_budget;
    bus_turns bus;
};

void lanes_init(lane_set *set);
/* Gives the queue a lane, or destroys it. */
bool lanes_add_queue(lane_set *set, queue *q, diagnosis *why);
void lanes_set_cuda_state(lane_set *set, cuda_state state);
/* Each lane destroys its own queue: see cuda_start_device. */
void lanes_destroy(lane_set *set);

void lanes_add_batch(lane_set *set, gpuj2k_batch *batch);
/* Waits until the batch's pixel work is queued, and makes the stream follow it. */
bool lanes_order_stream(lane_set *set, const gpuj2k_batch *batch, void *stream, diagnosis *why);
/* Whether the batch has finished. A negative timeout waits for that. */
bool lanes_await_batch(lane_set *set, const gpuj2k_batch *batch, int32_t timeout_ms);

#endif
