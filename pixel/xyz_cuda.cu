/* X'Y'Z' on CUDA. A pixel is about 250 instructions, and reads no table. */
#include "pixel/actions.cuh"
#include "pixel/xyz.h"

namespace {

struct xyz_action {
    using job_type = xyz_job;
    static constexpr uint32_t PIECE_HEIGHT = 4;
    static __host__ __device__ uint2 size(const xyz_job &job) { return {job.width, job.height}; }
    static __device__ bool is_needed(const xyz_job & /*job*/) { return true; }
    static __device__ void run(const xyz_job &job, uint32_t x, uint32_t y) {
        xyz_convert_pixel(&job, x, y);
    }
};

} // namespace

void pixel_xyz_cuda(queue *q, const xyz_job *jobs, size_t count) {
    run_action<xyz_action>(q, jobs, count);
}
