#include "device/checks_cuda.cuh"

#include <inttypes.h>

#include "device/place_cuda.cuh"

bool cuda_check(diagnosis *why, cudaError_t result, const char *action) {
    if (result == cudaSuccess)
        return true;
    (void)cudaGetLastError();
    if (result == cudaErrorInsufficientDriver)
        return fail(why, GPUJ2K_E_DEVICE, "no NVIDIA driver was found, or it is older than CUDA %d",
                    CUDART_VERSION / 1000);
    return fail(why, result == cudaErrorMemoryAllocation ? GPUJ2K_E_MEMORY : GPUJ2K_E_DEVICE,
                "CUDA failed while %s: %s", action, cudaGetErrorString(result));
}

bool cuda_choose_device(cuda_place place, diagnosis *why) {
    return cuda_check(why, cuda_enter_place(place), "choosing the device");
}

bool cuda_check_memory(const void *address, const char *name, diagnosis *why) {
    cudaPointerAttributes attributes = {};
    if (!cuda_check(why, cudaPointerGetAttributes(&attributes, address), "checking a pointer"))
        return false;
    if (attributes.type == cudaMemoryTypeUnregistered)
        return fail(why, GPUJ2K_E_ARGUMENT, "%s is not device memory", name);
    if (attributes.type != cudaMemoryTypeDevice || attributes.devicePointer)
        return true;
    /* A thread that has not used its device yet may be given no pointer into that one either. */
    int32_t device = 0;
    return cuda_check(why, cudaGetDevice(&device), "looking for a GPU") &&
           (attributes.device == device ||
            fail(why, GPUJ2K_E_ARGUMENT,
                 "%s is on GPU %" PRId32 ", which GPU %" PRId32 " cannot reach", name,
                 attributes.device, device));
}

bool cuda_count_multiprocessors(uint32_t *count, diagnosis *why) {
    int32_t device = 0, value = 0;
    const bool is_known =
        cuda_check(why, cudaGetDevice(&device), "looking for a GPU") &&
        cuda_check(why, cudaDeviceGetAttribute(&value, cudaDevAttrMultiProcessorCount, device),
                   "asking about the device");
    *count = static_cast<uint32_t>(value);
    return is_known;
}
