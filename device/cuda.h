/* The CUDA runtime as the C side sees it. A build without a toolkit has device/cuda_absent.c. */
#ifndef DEVICE_CUDA_H
#define DEVICE_CUDA_H

#include "device/place.h"
#include "device/queue.h"

BEGIN_C_DECLARATIONS

uint32_t cuda_device_count(diagnosis *why);
bool cuda_describe_device(uint32_t device, gpuj2k_device *description, diagnosis *why);
/* Starts the device's context, which is the slow part of CUDA's start-up, and leaves the thread on
 * that device. Going back would start the earlier device too, as cudaSetDevice does from CUDA 12
 * on. So a codec starts, works and ends on threads of its own. */
bool cuda_start_device(cuda_place place, uint64_t *free_bytes, diagnosis *why);

typedef struct { /* which memory a codec's kernels can touch, as asked for one submission */
    cuda_place place;
    bool has_device;
    uintptr_t checked_page; /* the last byte of one that they can */
} device_reach;

/* For an address that a job calls device memory. A kernel that touched memory out of its reach
 * would ruin the caller's context, and every other image with it. Passes if CUDA cannot be asked.
 */
bool cuda_check_pixels(device_reach *reach, const void *address, diagnosis *why);

/* For a caller's host memory, on the caller's thread. */
bool cuda_pin(cuda_place place, void *data, size_t size, diagnosis *why);
bool cuda_unpin(cuda_place place, void *data, diagnosis *why);

/* See device/fence.h. A stream that is idle needs no mark, and gets none. A mark is destroyed
 * even after a failure. */
bool cuda_mark_stream(cuda_place place, void *stream, void **mark, diagnosis *why);
void cuda_mark_destroy(cuda_place place, void *mark);
bool cuda_stream_follow(void *stream, queue *q, diagnosis *why);

END_C_DECLARATIONS
#endif
