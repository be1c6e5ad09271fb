#include "bench/gpu.h"

#include "kit/basics.h"

#define UNAVAILABLE() give_up("this build has no CUDA")
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* NOLINTBEGIN(misc-unused-parameters) */
void *gpu_allocate(size_t size, bool is_pinned_host) { UNAVAILABLE(); }
void gpu_free(void *memory, bool is_pinned_host) { UNAVAILABLE(); }
size_t gpu_free_bytes(void) { UNAVAILABLE(); }
void *gpu_stream(size_t number) { UNAVAILABLE(); }
void gpu_queue_copy(void *to, const void *from, size_t size, void *stream) { UNAVAILABLE(); }
void gpu_wait(void) { UNAVAILABLE(); }
void gpu_copy(void *to, const void *from, size_t size) { UNAVAILABLE(); }
void gpu_clear(void *memory, size_t size) { UNAVAILABLE(); }
/* NOLINTEND(misc-unused-parameters) */
