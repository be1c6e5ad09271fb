/* The pixel stages on CUDA. */
#include "pixel/actions.cuh"
#include "pixel/render.h"
#include "pixel/stages.h"

namespace {

struct plane_action {
    using job_type = pixel_job;
    static constexpr uint32_t PIECE_HEIGHT = 4;
    static __host__ __device__ uint2 size(const pixel_job &job) { return {job.width, job.height}; }
    static __device__ bool is_needed(const pixel_job & /*job*/) { return true; }
};

struct load_action : plane_action {
    template <uint32_t COMPONENTS>
    static __device__ void convert(const pixel_job &job, uint32_t x, uint32_t y) {
        uint32_t pixel[3];
        report_excess(job.port.fault,
                      load_pixel(job.port.channels, COMPONENTS, job.element, x, y, pixel));
        for (uint32_t c = 0; c < COMPONENTS; c++)
            write_element(job.planes[c], uint64_t{y} * job.width + x, job.element, pixel[c]);
    }
    static __device__ void run(const pixel_job &job, uint32_t x, uint32_t y) {
        job.components == 3 ? convert<3>(job, x, y) : convert<1>(job, x, y);
    }
};

struct store_action : plane_action {
    template <uint32_t COMPONENTS>
    static __device__ void convert(const pixel_job &job, uint32_t x, uint32_t y) {
        uint32_t pixel[3];
        for (uint32_t c = 0; c < COMPONENTS; c++)
            pixel[c] = read_element(job.planes[c], uint64_t{y} * job.width + x, job.element);
        store_pixel(job.port.channels, COMPONENTS, job.element, x, y, pixel);
    }
    static __device__ void run(const pixel_job &job, uint32_t x, uint32_t y) {
        job.components == 3 ? convert<3>(job, x, y) : convert<1>(job, x, y);
    }
};

struct render_action {
    using job_type = render_job;
    static constexpr uint32_t PIECE_HEIGHT = 4;
    static __host__ __device__ uint2 size(const render_job &job) {
        return {rect_width(job.area), rect_height(job.area)};
    }
    static __device__ bool is_needed(const render_job & /*job*/) { return true; }
    static __device__ void run(const render_job &job, uint32_t x, uint32_t y) {
        render_pixel(&job, x, y);
    }
};

struct blank_action {
    using job_type = blank_job;
    /* Images seldom fail, so what counts is how few warps it takes to find nothing to do. */
    static constexpr uint32_t PIECE_HEIGHT = 4096;
    static __host__ __device__ uint2 size(const blank_job &job) { return {job.width, job.height}; }
    static __device__ bool is_needed(const blank_job &job) { return needs_blanking(&job); }
    static __device__ void run(const blank_job &job, uint32_t x, uint32_t y) {
        write_sample(sample_address(&job.channel, x, y), job.channel.type, 0);
    }
};

} // namespace

void pixel_load_cuda(queue *q, const pixel_job *jobs, size_t count) {
    run_action<load_action>(q, jobs, count);
}

void pixel_store_cuda(queue *q, const pixel_job *jobs, size_t count) {
    run_action<store_action>(q, jobs, count);
}

void pixel_render_cuda(queue *q, const render_job *jobs, size_t count) {
    run_action<render_action>(q, jobs, count);
}

void pixel_blank_cuda(queue *q, const blank_job *jobs, size_t count) {
    run_action<blank_action>(q, jobs, count);
}
