/* Compiles CUDA sources as host C++ for tests. Each CUDA thread is a fibre; barriers, shuffles and
 * votes switch fibres. It proves logic and bounds, not speed. */
#ifndef TESTS_SIMT_SIMT_H
#define TESTS_SIMT_SIMT_H

#include "tests/simt/intrinsics.h"
#include "tests/simt/runtime.h"
#include "tests/simt/textures.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): CUDA's own names */
#define __global__
#define __device__
#define __host__
#define __constant__
#define __shared__ static
#define __forceinline__ inline __attribute__((unused))
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
/* NOLINTEND(bugprone-reserved-identifier) */

#define DYNAMIC_SHARED(type, name)                                                                 \
    type *const name = static_cast<type *>(simt::dynamic_shared()) /* NOLINT: a declaration */

#endif
