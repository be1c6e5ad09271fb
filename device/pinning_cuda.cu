/* Host memory that the GPU reaches directly: the queues' own, and a caller's. */
#include "device/pinning_cuda.cuh"

#include <sys/mman.h>

#include "device/checks_cuda.cuh"
#include "device/cuda.h"
#include "device/place_cuda.cuh"

/* The pages are faulted in first, since the driver would do that under its lock. */
static cudaError_t register_pages(void *data, size_t size) {
    constexpr int32_t POPULATE_WRITE = 23; /* MADV_POPULATE_WRITE, which older headers lack */
    (void)madvise(data, size, POPULATE_WRITE);
    return cudaHostRegister(data, size, cudaHostRegisterPortable);
}

/* cudaHostAlloc is slower: it works in small pages and under a lock that launches need. A
 * fork would copy pinned pages at once, for a child that cannot use them. */
static void *acquire_pinned(size_t size) {
    void *slab = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slab == MAP_FAILED)
        return nullptr;
    (void)madvise(slab, size, MADV_HUGEPAGE);
    (void)madvise(slab, size, MADV_DONTFORK);
    if (register_pages(slab, size) == cudaSuccess)
        return slab;
    (void)cudaGetLastError();
    (void)munmap(slab, size);
    return nullptr;
}

static void release_pinned(void *slab, size_t size) {
    (void)cudaHostUnregister(slab);
    (void)munmap(slab, size);
}

const slab_supplier pinned_supplier = {
    acquire_pinned, release_pinned, "pinned host", 256, 2 << 20, true};

bool cuda_pin(cuda_place place, void *data, size_t size, diagnosis *why) {
    const place_scope scope(place);
    return cuda_check(why, scope.status(), "choosing the device") &&
           cuda_check(why, register_pages(data, size), "pinning");
}

bool cuda_unpin(cuda_place place, void *data, diagnosis *why) {
    const place_scope scope(place);
    return cuda_check(why, scope.status(), "choosing the device") &&
           cuda_check(why, cudaHostUnregister(data), "unpinning");
}
