/* nvJPEG2000 as a contender: host threads that each keep several states and streams busy. */
#ifndef BENCH_NVJPEG_H
#define BENCH_NVJPEG_H

#include "bench/workload.h"

typedef struct {
    uint32_t threads, in_flight; /* the latter is a multiple of the former */
} nvjpeg_setting;

typedef struct nvjpeg_peer nvjpeg_peer;

typedef struct {
    nvjpeg_peer *peer;
    const bed *images;
    nvjpeg_setting setting;
    double psnr_target; /* of a lossy encoding */
} nvjpeg_pass;

/* NULL if the build found no nvJPEG2000, in which case the other calls give up. */
const char *nvjpeg_version(void);
nvjpeg_peer *nvjpeg_create(const workload *work);
void nvjpeg_destroy(nvjpeg_peer *peer);
/* A work_function for an nvjpeg_pass. States are created as they are first needed. */
void run_nvjpeg(void *context, size_t count);

typedef struct {
    double images_per_second, single_seconds;
    phrase notes;
} nvjpeg_result;

/* Finds the peer's best setting, times it, and checks its output. */
nvjpeg_result nvjpeg_at_its_best(const workload *work, bool wants_rate, bool wants_single);

#endif
