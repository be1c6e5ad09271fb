/* The scheduler's policy: which back end takes a batch, and how much of it at a time. */
#ifndef CORE_CHUNKING_H
#define CORE_CHUNKING_H

#include "core/lanes.h"

/* What CUDA adds to a process, from loading the driver to pinning the first buffers. */
#define CUDA_START_SECONDS 0.35

/* A rough time for coding on the CPU. It only ever chooses a back end. */
double estimate_cpu_seconds(uint64_t samples, bool is_ht, uint32_t threads);

/* Both are called with the lanes' lock held. */
bool backend_takes_batch(const lane_set *set, const queue *q, const gpuj2k_batch *batch);
chunk next_chunk(lane *runner, const gpuj2k_batch *batch, uint64_t *samples);

#endif
