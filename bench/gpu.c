#include "bench/gpu.h"

#include <cuda_runtime_api.h>

#include "kit/basics.h"

#define REQUIRE(call) require(call, #call)

static void require(cudaError_t error, const char *call) {
    if (error != cudaSuccess)
        give_up("%s: %s", call, cudaGetErrorString(error));
}

void *gpu_allocate(size_t size, bool is_pinned_host) {
    void *memory = NULL;
    REQUIRE(is_pinned_host ? cudaMallocHost(&memory, size) : cudaMalloc(&memory, size));
    return memory;
}

void gpu_free(void *memory, bool is_pinned_host) {
    REQUIRE(is_pinned_host ? cudaFreeHost(memory) : cudaFree(memory));
}

size_t gpu_free_bytes(void) {
    size_t available = 0, total = 0;
    REQUIRE(cudaMemGetInfo(&available, &total));
    return available;
}

void *gpu_stream(size_t number) {
    static cudaStream_t streams[2];
    if (!streams[number])
        REQUIRE(cudaStreamCreateWithFlags(&streams[number], cudaStreamNonBlocking));
    return streams[number];
}

void gpu_queue_copy(void *to, const void *from, size_t size, void *stream) {
    REQUIRE(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream));
}

void gpu_wait(void) { REQUIRE(cudaDeviceSynchronize()); }

void gpu_copy(void *to, const void *from, size_t size) {
    gpu_queue_copy(to, from, size, cudaStreamPerThread);
    REQUIRE(cudaStreamSynchronize(cudaStreamPerThread));
}

void gpu_clear(void *memory, size_t size) {
    REQUIRE(cudaMemset(memory, 0, size));
    gpu_wait();
}
