/* Runs a grid of CUDA threads as fibres, one block at a time. */
#ifndef TESTS_SIMT_FIBRES_H
#define TESTS_SIMT_FIBRES_H

#include <cstddef>
#include <cstdint>

#include "tests/simt/runtime.h"
#include "tests/simt/watch.h"

struct dim3 {
    uint32_t x, y, z;
    constexpr dim3(uint32_t across = 1, uint32_t down = 1, uint32_t deep = 1) noexcept
        : x(across), y(down), z(deep) {}
};

extern dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace simt {

/* Checks the shape now, and calls `thread` for each thread when the stream gets to it. */
void launch_grid(cudaStream_t stream, dim3 grid, dim3 threads, size_t shared_bytes,
                 std::function<void()> thread);

template <typename... Parameters>
void run_thread(void (*kernel)(Parameters...), std::decay_t<Parameters>... arguments) {
    SIMT_WATCH(set_watching(true));
    kernel(arguments...);
    SIMT_WATCH(set_watching(false));
}

/* The arguments are copied at the launch. */
template <typename... Parameters>
void launch(cudaStream_t stream, dim3 grid, dim3 threads, size_t shared_bytes,
            void (*kernel)(Parameters...), std::decay_t<Parameters>... arguments) {
    launch_grid(stream, grid, threads, shared_bytes, [=] { run_thread(kernel, arguments...); });
}

void *dynamic_shared();
uint32_t lane();
void block_barrier();

struct meeting {
    uint64_t value;  /* what the source lane brought */
    uint32_t ballot; /* the lanes that brought something other than 0 */
};

/* Waits for the running lanes of `mask`, which must all come with the same mask. */
meeting meet(uint32_t mask, uint64_t value, uint32_t source_lane);
/* The only meeting that CUDA lets order the lanes' accesses to memory. */
void warp_barrier(uint32_t mask);

} // namespace simt

#endif
