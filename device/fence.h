/* Keeps the work on device pixels in the order of their caller's stream.
 *
 * The caller's stream is marked when jobs are submitted, and a queue awaits that mark before it
 * touches their pixels. The caller then waits at the fence until each job has passed it, which a
 * job does once all of its work on the pixels is queued. The fence tells the caller which queues
 * its stream must follow. */
#ifndef DEVICE_FENCE_H
#define DEVICE_FENCE_H

#include <pthread.h>

#include "base/portable.h"

typedef struct {
    void *stream;
    void *mark;      /* NULL if the stream had nothing left to do */
    bool is_awaited; /* false if the caller waits for the jobs' very end anyway */
    pthread_mutex_t lock;
    pthread_cond_t opened;
    size_t jobs_to_pass;
    uint32_t busy_queues; /* a bit for each */
} pixel_fence;

void fence_init(pixel_fence *fence);
void fence_destroy(pixel_fence *fence);
/* One job's work is on this queue, or with 0 it is over. */
void fence_pass(pixel_fence *fence, uint32_t queue_bit);
/* The queue has done its work, and need not be followed. */
void fence_forget_queue(pixel_fence *fence, uint32_t queue_bit);
/* Gives the queues to follow. */
uint32_t fence_await(pixel_fence *fence);

#endif
