/* The few CUDA calls that the benchmark makes itself. They end the program on an error. */
#ifndef BENCH_GPU_H
#define BENCH_GPU_H

#include <stdbool.h>
#include <stddef.h>

void *gpu_allocate(size_t size, bool is_pinned_host);
void gpu_free(void *memory, bool is_pinned_host);
size_t gpu_free_bytes(void);

/* There are two streams, numbered 0 and 1, which run side by side. */
void *gpu_stream(size_t number);
void gpu_queue_copy(void *to, const void *from, size_t size, void *stream);
void gpu_wait(void);
/* These are done when they return, and may be called by many threads. */
void gpu_copy(void *to, const void *from, size_t size);
void gpu_clear(void *memory, size_t size);

#endif
