#include "device/queue_cuda.cuh"
#include "tests/support/queues.h"

void *test_queue_stream(queue *q) {
    return q->backend == GPUJ2K_CUDA ? cuda_queue_stream(q) : nullptr;
}
