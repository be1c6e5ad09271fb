#include "device/cuda.h"

#include <stdio.h>

#include "device/checks_cuda.cuh"
#include "device/place_cuda.cuh"

/* Asking the driver about each of a thousand small images would slow their batch. Device memory
 * is mapped in large pages, so one answer serves all the images in one. */
bool cuda_check_pixels(device_reach *reach, const void *address, diagnosis *why) {
    constexpr uintptr_t PAGE_BYTES = 2 << 20;
    const uintptr_t page = reinterpret_cast<uintptr_t>(address) | (PAGE_BYTES - 1);
    if (!reach->has_device || page == reach->checked_page)
        return true;
    const place_scope scope(reach->place);
    diagnosis answer = {};
    if (cuda_check(&answer, scope.status(), "choosing the device"))
        (void)cuda_check_memory(address, "the pixel buffer", &answer);
    if (answer.status == GPUJ2K_E_ARGUMENT) {
        diagnosis_merge(why, &answer);
        return false;
    }
    reach->checked_page = page;
    return true;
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

bool cuda_start_device(cuda_place place, uint64_t *free_bytes, diagnosis *why) {
    size_t available = 0, total = 0;
    cudaFuncAttributes attributes = {};
    const bool started =
        device_exists(place.device, why) && cuda_choose_device(place, why) &&
        cuda_check(why, cudaMemGetInfo(&available, &total), "starting the device") &&
        cuda_check(why, cudaFuncGetAttributes(&attributes, probe_kernel),
                   "loading kernels for this GPU");
    *free_bytes = available;
    return started;
}

static bool check_not_capturing(cudaStream_t stream, diagnosis *why) {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    return cuda_check(why, cudaStreamIsCapturing(stream, &capture), "asking about the stream") &&
           (capture == cudaStreamCaptureStatusNone ||
            fail(why, GPUJ2K_E_ARGUMENT,
                 "the stream is capturing a graph, which cannot hold a codec's work"));
}

/* "Not ready" may count as the thread's last error, so a caller who has one is not asked. */
static bool is_known_to_be_idle(cudaStream_t stream) {
    if (cudaPeekAtLastError() != cudaSuccess)
        return false;
    const bool is_idle = cudaStreamQuery(stream) == cudaSuccess;
    (void)cudaGetLastError();
    return is_idle;
}

bool cuda_mark_stream(cuda_place place, void *stream, void **mark, diagnosis *why) {
    const place_scope scope(place);
    auto *const theirs = static_cast<cudaStream_t>(stream);
    if (!cuda_check(why, scope.status(), "choosing the device") ||
        !check_not_capturing(theirs, why))
        return false;
    if (is_known_to_be_idle(theirs))
        return true;
    cudaEvent_t event = nullptr;
    if (!cuda_check(why, cudaEventCreateWithFlags(&event, cudaEventDisableTiming),
                    "creating an event"))
        return false;
    *mark = event;
    return cuda_check(why, cudaEventRecord(event, theirs), "marking the caller's stream");
}

void cuda_mark_destroy(cuda_place place, void *mark) {
    if (!mark)
        return;
    const place_scope scope(place);
    (void)cudaEventDestroy(static_cast<cudaEvent_t>(mark));
}
