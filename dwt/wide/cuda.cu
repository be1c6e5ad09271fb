/* Wide levels on CUDA: a quad to a thread. Neighbours read the same lines, so each coefficient
 * comes from memory about once, and its other uses from the cache. */
#include "dwt/wide/stages.h"
#include "pixel/actions.cuh"

namespace {

template <bool is_inverse> struct quad_action {
    using job_type = wide_level;
    static constexpr uint32_t PIECE_HEIGHT = 4;
    static __host__ __device__ uint2 size(const wide_level &level) {
        return {parts_along(&level.x, 2), parts_along(&level.y, 2)};
    }
    static __device__ bool is_needed(const wide_level & /*level*/) { return true; }
    static __device__ void run(const wide_level &level, uint32_t column, uint32_t row) {
        is_inverse ? synthesise_quad(&level, column, row) : analyse_quad(&level, column, row);
    }
};

} // namespace

void lift_wide_levels_cuda(queue *q, const wide_level *levels, size_t count, bool is_inverse) {
    (is_inverse ? run_action<quad_action<true>> : run_action<quad_action<false>>)(q, levels, count);
}
