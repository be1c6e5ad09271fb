/* gpuj2k as a contender: what a caller with many images does. Failures end the program. */
#ifndef BENCH_OURS_H
#define BENCH_OURS_H

#include "bench/workload.h"

typedef struct { /* a batch in flight */
    gpuj2k_batch *batch;
    gpuj2k_image **images;
    size_t count;
} flight;

typedef struct {
    gpuj2k_codec *codec;
    const bed *images;
    size_t batch_size, batches_in_flight; /* the latter is 1 or 2 */
    const gpuj2k_view *view;              /* for decoding; may be NULL */
} our_pass;

flight submit_decoding(gpuj2k_codec *codec, const byte_array *streams, const gpuj2k_view *view,
                       const gpuj2k_pixels *targets, size_t count, void *stream);
/* Waits, and gives each image's encoded size unless sizes is NULL. */
void finish_flight(flight *work, size_t *sizes);
/* A work_function for an our_pass. The count is a multiple of the batch size. */
void run_ours(void *context, size_t count);

#endif
