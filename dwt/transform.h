/* A call of gpuj2k/dwt.h as a list of steps, for either back end to run. */
#ifndef DWT_TRANSFORM_H
#define DWT_TRANSFORM_H

#include "device/queue.h"
#include "dwt/lifting.h"
#include "gpuj2k/dwt.h"
#include "model/work.h"

BEGIN_C_DECLARATIONS

typedef struct {
    uint8_t *in, *out;
    uint32_t width, height, levels;
    wavelet filter;
    gpuj2k_dwt_options options;
} transform_request;

typedef struct {
    level_job job;       /* skipped if it has no samples */
    uint64_t bytes_back; /* then so many bytes go from the start of `out` to the start of `in` */
} transform_step;

typedef struct {
    void *in, *out, *scratch;
    uint64_t bytes; /* of `in`, which is copied to `out` if there are no steps */
    bool is_inverse;
    uint32_t count;
    transform_step steps[MAX_LEVELS];
} transform_plan;

/* `host` is a CPU queue, which only a transform with GPUJ2K_DWT_HOST needs. */
void transform_run(const transform_request *call, queue *host, diagnosis *why);
void transform_on_device(const transform_plan *plan, void *stream, diagnosis *why);

END_C_DECLARATIONS
#endif
