#include "tests/scheduler/guest.h"

#include <dlfcn.h>

#include "device/cuda.h"
#include "device/simt.cuh"

bool host_begins_capture(void *stream) {
    return cudaStreamBeginCapture(static_cast<cudaStream_t>(stream), cudaStreamCaptureModeGlobal) ==
           cudaSuccess;
}

bool host_ends_capture(void *stream) {
    cudaGraph_t graph = nullptr;
    return cudaStreamEndCapture(static_cast<cudaStream_t>(stream), &graph) == cudaSuccess &&
           cudaGraphDestroy(graph) == cudaSuccess;
}

void host_leaves_an_error() { (void)host_allocates(size_t{1} << 50); }
bool host_takes_its_error() { return cudaGetLastError() == cudaErrorMemoryAllocation; }

int32_t stream_priority(void *stream) {
    int32_t priority = INT32_MAX;
    (void)cudaStreamGetPriority(static_cast<cudaStream_t>(stream), &priority);
    return priority;
}

void *host_creates_context() {
    void *driver = IS_EMULATED ? nullptr : dlopen("libcuda.so.1", RTLD_LAZY), *context = nullptr;
    using creator = int32_t(void **context, uint32_t flags, int32_t device);
    if (driver)
        (void)reinterpret_cast<creator *>(dlsym(driver, "cuCtxCreate_v2"))(&context, 0, 0);
    return context;
}

void *host_context() { return cuda_callers_context(0); }

void *host_allocates(size_t size) {
    void *memory = nullptr;
    (void)cudaMalloc(&memory, size);
    return memory;
}

bool host_downloads(void *to, const void *from, size_t size) {
    return cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToHost, nullptr) == cudaSuccess &&
           cudaStreamSynchronize(nullptr) == cudaSuccess;
}
