/* Floats and wide elements on CUDA. */
#include "pixel/actions.cuh"
#include "pixel/floats.h"
#include "pixel/wide.h"
#include "pixel/wide_stages.h"

namespace {

template <typename Job> struct whole_job_action {
    using job_type = Job;
    static constexpr uint32_t PIECE_HEIGHT = 4;
    static __host__ __device__ uint2 size(const Job &job) { return {job.width, job.height}; }
    static __device__ bool is_needed(const Job & /*job*/) { return true; }
};

struct float_action : whole_job_action<float_job> {
    static __device__ void run(const float_job &job, uint32_t x, uint32_t y) {
        job.to.type == GPUJ2K_S16 ? convert_float(&job, GPUJ2K_S16, x, y)
                                  : convert_float(&job, GPUJ2K_S32, x, y);
    }
};

struct wide_load_action : whole_job_action<pixel_job> {
    static __device__ void run(const pixel_job &job, uint32_t x, uint32_t y) {
        report_excess(job.port.fault, job.components == 3 ? load_wide_pixel(&job, 3, x, y)
                                                          : load_wide_pixel(&job, 1, x, y));
    }
};

struct wide_store_action : whole_job_action<pixel_job> {
    static __device__ void run(const pixel_job &job, uint32_t x, uint32_t y) {
        job.components == 3 ? store_wide_pixel(&job, 3, x, y) : store_wide_pixel(&job, 1, x, y);
    }
};

} // namespace

void pixel_convert_floats_cuda(queue *q, const float_job *jobs, size_t count) {
    run_action<float_action>(q, jobs, count);
}

void pixel_load_wide_cuda(queue *q, const pixel_job *jobs, size_t count) {
    run_action<wide_load_action>(q, jobs, count);
}

void pixel_store_wide_cuda(queue *q, const pixel_job *jobs, size_t count) {
    run_action<wide_store_action>(q, jobs, count);
}
