/* The inside of a codec, for core/ alone. */
#ifndef CORE_CODEC_STATE_H
#define CORE_CODEC_STATE_H

#include <sys/types.h>

#include "core/codec.h"
#include "core/lanes.h"

struct gpuj2k_codec {
    gpuj2k_config config;
    pid_t process;
    thread_pool *pool;
    lane_set lanes;
    uintptr_t checked_page; /* the last byte of one that holds device pixels of this submission */

    /* A GPUJ2K_AUTO codec starts CUDA in the background once the CPU's work would outlast that. */
    double submitted_seconds;
    bool has_tried_cuda, has_starter;
    pthread_t starter;
    diagnosis cuda_failure;
};

/* False in the child of a fork, which has none of the codec's threads. */
bool codec_is_usable(const gpuj2k_codec *codec, diagnosis *why);
double codec_cpu_seconds(const gpuj2k_codec *codec, uint64_t samples, bool is_ht);
void codec_note_submission(gpuj2k_codec *codec, double cpu_seconds);
/* Starts CUDA if need be, and waits for it. */
bool codec_require_cuda(gpuj2k_codec *codec, diagnosis *why);

#endif
