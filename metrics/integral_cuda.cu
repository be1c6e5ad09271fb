/* The public summed-area table on the caller's stream. */
#include "device/queue_cuda.cuh"
#include "metrics/integral.cuh"

namespace {

template <typename Sample> struct aligned_samples {
    using sum = int32_t;
    static constexpr uint32_t TABLES = 1;
    pixel_channel channel;
    __device__ sum at(uint32_t /*table*/, uint32_t x, uint32_t y) const {
        return reinterpret_cast<const Sample *>(channel.data + y * channel.y_stride)[x];
    }
    template <uint32_t RUN> __device__ void load_run(uint32_t x, uint32_t y, sum *to) const {
        using run = aligned_run<Sample, RUN>;
        const run loaded =
            reinterpret_cast<const run *>(channel.data + y * channel.y_stride)[x / RUN];
        UNROLL
        for (uint32_t i = 0; i < RUN; i++)
            to[i] = loaded.items[i];
    }
};

struct any_samples {
    using sum = uint64_t;
    static constexpr uint32_t TABLES = 1;
    pixel_channel channel;
    __device__ sum at(uint32_t /*table*/, uint32_t x, uint32_t y) const {
        return static_cast<uint64_t>(sample_value(&channel, x, y));
    }
};

template <typename Terms> cudaError_t launch_as(cudaStream_t stream, const integral_job &job) {
    const auto launch = job.grid.block_width == 64    ? launch_integral<64, Terms>
                        : job.grid.block_width == 128 ? launch_integral<128, Terms>
                                                      : launch_integral<WIDEST_BLOCK, Terms>;
    return launch(stream, Terms{job.channel}, job.grid, job.scratch, job.table);
}

cudaError_t launch_job(cudaStream_t stream, const integral_job &job) {
    const uintptr_t size = bytes_of_sample(job.channel.type);
    const uintptr_t rows = reinterpret_cast<uintptr_t>(job.channel.data) |
                           static_cast<uintptr_t>(job.channel.y_stride);
    const bool is_aligned = static_cast<uintptr_t>(job.channel.x_stride) == size &&
                            rows % (size * job.grid.block_width / WARP_SIZE) == 0;
    if (is_aligned && job.channel.type == GPUJ2K_U8)
        return launch_as<aligned_samples<uint8_t>>(stream, job);
    if (is_aligned && job.channel.type == GPUJ2K_U16)
        return launch_as<aligned_samples<uint16_t>>(stream, job);
    return launch_as<any_samples>(stream, job);
}

} // namespace

void integral_on_device(const integral_job *job, void *stream, diagnosis *why) {
    auto *const on = static_cast<cudaStream_t>(stream);
    void *own_scratch = nullptr;
    const bool is_ready =
        cuda_check_memory(job->channel.data, "the image", why) &&
        cuda_check_memory(job->table, "the table", why) &&
        (job->scratch
             ? cuda_check_memory(job->scratch, "scratch", why)
             : cuda_check(why,
                          cudaMalloc(&own_scratch, scratch_words(&job->grid) * sizeof(uint64_t)),
                          "allocating scratch"));
    if (!is_ready)
        return;
    integral_job ready = *job;
    ready.scratch = own_scratch ? static_cast<uint64_t *>(own_scratch) : job->scratch;
    cuda_check(why, launch_job(on, ready), "launching the summed-area table");
    if (own_scratch) {
        cuda_check(why, cudaStreamSynchronize(on), "running kernels");
        (void)cudaFree(own_scratch);
    }
}
