/* Where a codec's CUDA work goes: a device, and a context on it. */
#ifndef DEVICE_PLACE_H
#define DEVICE_PLACE_H

#include "base/diagnosis.h"

BEGIN_C_DECLARATIONS

typedef struct {
    uint32_t device;
    void *context; /* a CUcontext of that device, or NULL for its primary one */
} cuda_place;

/* The calling thread's context, if it has one on that device. It never starts CUDA. */
void *cuda_callers_context(uint32_t device);

END_C_DECLARATIONS
#endif
