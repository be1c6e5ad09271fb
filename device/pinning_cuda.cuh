#ifndef DEVICE_PINNING_CUDA_CUH
#define DEVICE_PINNING_CUDA_CUH

#include "base/arena.h"

/* For a thread that is on the device. */
extern const slab_supplier pinned_supplier;

#endif
