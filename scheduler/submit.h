/* How a caller's jobs reach a codec's workers, and how their outcomes come back. */
#ifndef SCHEDULER_SUBMIT_H
#define SCHEDULER_SUBMIT_H

#include "device/chunk.h"

/* The two halves of a submission: checking the jobs, and giving them to the workers. */
gpuj2k_batch *prepare_batch(gpuj2k_codec *codec, const pipeline *steps, const void *jobs,
                            size_t count, diagnosis *why);
void enqueue_batch(gpuj2k_batch *batch);

gpuj2k_status submit_batch(gpuj2k_codec *codec, const pipeline *steps, const void *jobs,
                           size_t count, void *stream, gpuj2k_batch **batch, gpuj2k_report *report);
/* Runs one job to its end. A NULL codec is a temporary CPU one. */
gpuj2k_status submit_and_wait(gpuj2k_codec *codec, const pipeline *steps, const void *job,
                              void *stream, gpuj2k_report *report);

#endif
