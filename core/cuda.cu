#include "core/cuda.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/queue_cuda.cuh"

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

bool cuda_choose_device(uint32_t device, diagnosis *why) {
    return cuda_check(why, cudaSetDevice(static_cast<int32_t>(device)), "choosing the device");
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

bool cuda_check_pixels(uint32_t device, const void *address, diagnosis *why) {
    const device_scope scope(device);
    diagnosis answer = {};
    if (cuda_check(&answer, scope.status(), "choosing the device"))
        (void)cuda_check_memory(address, "the pixel buffer", &answer);
    if (answer.status != GPUJ2K_E_ARGUMENT)
        return true;
    diagnosis_merge(why, &answer);
    return false;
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

uint32_t cuda_device_count(diagnosis *why) {
    int32_t count = 0;
    if (!cuda_check(why, cudaGetDeviceCount(&count), "looking for GPUs"))
        return 0;
    if (count == 0)
        record_error(why, GPUJ2K_E_DEVICE, "no GPU was found");
    return static_cast<uint32_t>(count);
}

static bool device_exists(uint32_t device, diagnosis *why) {
    const uint32_t count = cuda_device_count(why);
    return device < count ||
           fail(why, GPUJ2K_E_DEVICE, "there is no GPU %u: this machine has %u", device, count);
}

bool cuda_describe_device(uint32_t device, gpuj2k_device *description, diagnosis *why) {
    cudaDeviceProp properties = {};
    if (!device_exists(device, why) ||
        !cuda_check(why, cudaGetDeviceProperties(&properties, static_cast<int32_t>(device)),
                    "asking about the device"))
        return false;
    description->compute_major = static_cast<uint32_t>(properties.major);
    description->compute_minor = static_cast<uint32_t>(properties.minor);
    description->multiprocessors = static_cast<uint32_t>(properties.multiProcessorCount);
    description->memory_bytes = properties.totalGlobalMem;
    (void)snprintf(description->name, sizeof description->name, "%s", properties.name);
    return true;
}

static __global__ void probe_kernel() {}

bool cuda_start_device(uint32_t device, uint64_t *free_bytes, diagnosis *why) {
    size_t available = 0, total = 0;
    cudaFuncAttributes attributes = {};
    const bool started =
        device_exists(device, why) && cuda_choose_device(device, why) &&
        cuda_check(why, cudaMemGetInfo(&available, &total), "starting the device") &&
        cuda_check(why, cudaFuncGetAttributes(&attributes, probe_kernel),
                   "loading kernels for this GPU");
    *free_bytes = available;
    return started;
}

void *cuda_mark_create(uint32_t device, void *stream, diagnosis *why) {
    const device_scope scope(device);
    cudaEvent_t mark = nullptr;
    if (!cuda_check(why, cudaEventCreateWithFlags(&mark, cudaEventDisableTiming),
                    "creating an event"))
        return nullptr;
    if (cuda_check(why, cudaEventRecord(mark, static_cast<cudaStream_t>(stream)),
                   "marking the caller's stream"))
        return mark;
    cuda_mark_destroy(mark);
    return nullptr;
}

void cuda_mark_destroy(void *mark) {
    if (mark)
        (void)cudaEventDestroy(static_cast<cudaEvent_t>(mark));
}
