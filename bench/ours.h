/* gpuj2k as a contender: what a caller with many images does. Failures end the program. */
#ifndef BENCH_OURS_H
#define BENCH_OURS_H

#include "bench/workload.h"

static const double MEBIBYTE = 1 << 20;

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
/* To HT, into the pixels' memory. */
flight submit_transcoding(gpuj2k_codec *codec, const byte_array *streams, const gpuj2k_pixels *room,
                          size_t count);
/* Waits, and gives each image's encoded size unless sizes is NULL. */
void finish_flight(flight *work, size_t *sizes);
/* A work_function for an our_pass. The count is a multiple of the batch size. */
void run_ours(void *context, size_t count);
/* Seconds for each image, which are checked. The notes describe the streams and the codec's memory.
 */
double time_ours(const bed *images, size_t batch_size, size_t batches_in_flight, phrase *notes);
/* The rate of two batches in flight, between these kinds of memory. */
double batch_rate(const workload *work, memory_kind pixels, memory_kind coded, phrase *notes);

#endif
