/* The CUDA runtime as the C side sees it. A build without a toolkit has core/cuda_absent.c. */
#ifndef CORE_CUDA_H
#define CORE_CUDA_H

#include "core/queue.h"

BEGIN_C_DECLARATIONS

uint32_t cuda_device_count(diagnosis *why);
bool cuda_describe_device(uint32_t device, gpuj2k_device *description, diagnosis *why);
/* Starts the device's context, which is the slow part of CUDA's start-up, and leaves the thread on
 * that device. Going back would start the earlier device too, as cudaSetDevice does from CUDA 12
 * on. So a codec starts, works and ends on threads of its own. */
bool cuda_start_device(uint32_t device, uint64_t *free_bytes, diagnosis *why);
/* Refuses an address that the device cannot reach. It passes if CUDA cannot be asked. */
bool cuda_check_pixels(uint32_t device, const void *address, diagnosis *why);

/* Device pixels are touched in the order of the caller's stream. A batch marks that stream when
 * it is submitted; a queue awaits the mark before its first stage that touches pixels, and marks
 * its own progress after the last; then the caller's stream is made to follow each such queue. */
void *cuda_mark_create(uint32_t device, void *stream, diagnosis *why);
void cuda_mark_destroy(void *mark);
bool cuda_stream_follow(void *stream, queue *q, diagnosis *why);

END_C_DECLARATIONS
#endif
