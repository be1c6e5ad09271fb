#include "device/fence.h"

void fence_init(pixel_fence *fence) {
    *fence = (pixel_fence){0};
    pthread_mutex_init(&fence->lock, NULL);
    pthread_cond_init(&fence->opened, NULL);
}

void fence_destroy(pixel_fence *fence) {
    pthread_cond_destroy(&fence->opened);
    pthread_mutex_destroy(&fence->lock);
}

void fence_pass(pixel_fence *fence, uint32_t queue_bit) {
    pthread_mutex_lock(&fence->lock);
    fence->busy_queues |= queue_bit;
    if (--fence->jobs_to_pass == 0)
        pthread_cond_signal(&fence->opened);
    pthread_mutex_unlock(&fence->lock);
}

void fence_forget_queue(pixel_fence *fence, uint32_t queue_bit) {
    pthread_mutex_lock(&fence->lock);
    fence->busy_queues &= ~queue_bit;
    pthread_mutex_unlock(&fence->lock);
}

uint32_t fence_await(pixel_fence *fence) {
    pthread_mutex_lock(&fence->lock);
    while (fence->jobs_to_pass)
        pthread_cond_wait(&fence->opened, &fence->lock);
    const uint32_t queues = fence->busy_queues;
    pthread_mutex_unlock(&fence->lock);
    return queues;
}
