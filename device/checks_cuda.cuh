/* Calls of the CUDA runtime whose failure becomes a diagnosis. */
#ifndef DEVICE_CHECKS_CUDA_CUH
#define DEVICE_CHECKS_CUDA_CUH

#include "base/diagnosis.h"
#include "device/place.h"
#include "device/simt.cuh"

bool cuda_check(diagnosis *why, cudaError_t result, const char *action);
/* For the library's own threads. A caller's thread takes a place_scope. */
bool cuda_choose_device(cuda_place place, diagnosis *why);
/* A kernel that touched memory which the current device cannot reach would ruin the caller's
 * context, so that is refused beforehand. */
bool cuda_check_memory(const void *address, const char *name, diagnosis *why);
bool cuda_count_multiprocessors(uint32_t *count, diagnosis *why);

#endif
