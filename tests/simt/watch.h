/* What the emulation tells the watch over kernels' loads and stores, which only the `races` build
 * has. watch.cpp says what that finds. */
#ifndef TESTS_SIMT_WATCH_H
#define TESTS_SIMT_WATCH_H

#include <cstddef>
#include <cstdint>

namespace simt::watch {

#ifdef GPUJ2K_SIMT_RACES
constexpr bool IS_BUILT = true;
#else
constexpr bool IS_BUILT = false;
#endif

void begin_grid();
void begin_block(const void *dynamic_shared, size_t size);
/* Says which thread of the block runs from now on, on which stack. A null stack means none. */
void switch_to(uint32_t thread, const void *stack, size_t size);
/* Whether the running thread's accesses are the kernel's own. */
void set_watching(bool is_watching);
void pass_barrier();
void pass_warp_barrier(uint32_t warp, uint32_t lanes);

} // namespace simt::watch

/* Calls one of those functions, if the build has them. */
#define SIMT_WATCH(call)                                                                           \
    do {                                                                                           \
        if constexpr (simt::watch::IS_BUILT)                                                       \
            simt::watch::call;                                                                     \
    } while (0)

#endif
