/* Resampling on CUDA, in two launches for all jobs. The first filters down the columns, into
 * floats that are as wide as the source and as tall as the target. The second filters across
 * those rows and writes the target. Each sum adds its taps in the same order as on the CPU, so
 * the bits are the same.
 *
 * Two filters skip the first launch. The nearest sample is only copied. The fast bicubic filter,
 * when it enlarges, lets the texture units blend neighbouring samples. They round their weights,
 * so this is the one result that may differ from the CPU's. */
#include "base/checked.h"
#include "pixel/actions.cuh"
#include "pixel/filters.h"

namespace {

constexpr uint32_t LONGEST_TEXTURE_SIDE = 16384; /* floats still place a fetch to 1/512 */

struct resize_task {
    resize_job job;
    float *columns;              /* filtered: as wide as the source and as tall as the target */
    cudaTextureObject_t texture; /* with neither of these, the filter is the nearest sample */
};

/* Weights cost more than applying them, so a thread filters several lines side by side. */
constexpr uint32_t LINES = 4;

/* `read` takes a line and a position along it. */
template <typename Read>
DEVICE_INLINE void filter_lines(uint32_t filter, resize_axis axis, uint32_t output,
                                const Read &read, float (&sums)[LINES]) {
    const filter_taps taps = find_taps(filter, axis, output);
    float total = 0;
    for (int32_t tap = 0; tap < taps.count; tap++) {
        const float weight = tap_weight(filter, &taps, tap);
        total += weight;
        UNROLL
        for (uint32_t line = 0; line < LINES; line++)
            sums[line] += weight * read(line, taps.first + tap);
    }
    UNROLL
    for (uint32_t line = 0; line < LINES; line++)
        sums[line] /= total;
}

/* The B-spline's weights are positive, so two taps are one linear fetch from between them (Sigg and
 * Hadwiger, GPU Gems 2, chapter 20). */
struct fetch_pair {
    float at[2], weight[2];

    __device__ fetch_pair(resize_axis axis, uint32_t output, uint32_t source_start) {
        const double centre = source_position(axis, output);
        const auto phase = static_cast<float>(centre - floor(centre));
        const auto texel = static_cast<float>(floor(centre) - source_start) + 0.5F;
        UNROLL
        for (uint32_t i = 0; i < 2; i++) {
            const float tap = i ? 1 : -1;
            const float second = filter_weight(GPUJ2K_FILTER_BICUBIC, tap + 1 - phase);
            weight[i] = filter_weight(GPUJ2K_FILTER_BICUBIC, tap - phase) + second;
            at[i] = texel + tap + __fdividef(second, weight[i]);
        }
    }
};

DEVICE_INLINE float fetch_spline(const resize_task &task, const fetch_pair &across, uint32_t y) {
    const resize_job &job = task.job;
    const fetch_pair down(job.y, job.area.y0 + y, job.source_area.y0);
    float sum = 0;
    UNROLL
    for (uint32_t i = 0; i < 4; i++)
        sum += across.weight[i % 2] * down.weight[i / 2] *
               tex2D<float>(task.texture, across.at[i % 2], down.at[i / 2]);
    return sum * static_cast<float>(job.source.type == GPUJ2K_U8 ? UINT8_MAX : UINT16_MAX);
}

struct resize_action {
    using job_type = resize_task;
    static constexpr uint32_t PIECE_HEIGHT = 1;
    static __device__ bool is_needed(const resize_task & /*task*/) { return true; }
};

/* A thread's lines are neighbouring columns. At the edge, the last one repeats. */
struct down_action : resize_action {
    static __host__ __device__ uint2 size(const resize_task &task) {
        return {task.columns ? ceil_divide(rect_width(task.job.source_area), LINES) : 0,
                rect_height(task.job.area)};
    }
    static __device__ void run(const resize_task &task, uint32_t group, uint32_t y) {
        const resize_job &job = task.job;
        const uint32_t width = rect_width(job.source_area);
        const auto column = [&](uint32_t line) { return min_u32(group * LINES + line, width - 1); };
        float sums[LINES] = {};
        const auto filter_as = [&](uint32_t type) {
            const auto read = [&](uint32_t line, int64_t row) {
                const uint8_t *at =
                    sample_address(&job.source, column(line), source_row(&job, row));
                return static_cast<float>(static_cast<int32_t>(read_sample(at, type)));
            };
            filter_lines(job.filter, job.y, job.area.y0 + y, read, sums);
        };
        job.source.type == GPUJ2K_U8 ? filter_as(GPUJ2K_U8) : filter_as(job.source.type);
        UNROLL
        for (uint32_t line = 0; line < LINES; line++)
            task.columns[uint64_t{y} * width + column(line)] = sums[line];
    }
};

/* Likewise, with rows. */
struct finish_action : resize_action {
    static __host__ __device__ uint2 size(const resize_task &task) {
        return {rect_width(task.job.area), ceil_divide(rect_height(task.job.area), LINES)};
    }
    static __device__ void run(const resize_task &task, uint32_t x, uint32_t group) {
        const resize_job &job = task.job;
        const auto row = [&](uint32_t line) {
            return min_u32(group * LINES + line, rect_height(job.area) - 1);
        };
        const auto read = [&](uint32_t line, int64_t column) {
            return task.columns[uint64_t{row(line)} * rect_width(job.source_area) +
                                source_column(&job, column)];
        };
        float sums[LINES] = {};
        if (task.columns) {
            filter_lines(job.filter, job.x, job.area.x0 + x, read, sums);
        } else if (task.texture) {
            const fetch_pair across(job.x, job.area.x0 + x, job.source_area.x0);
            UNROLL
            for (uint32_t line = 0; line < LINES; line++)
                sums[line] = fetch_spline(task, across, row(line));
        }
        UNROLL
        for (uint32_t line = 0; line < LINES; line++)
            task.columns || task.texture ? write_filtered(&job, x, row(line), sums[line])
                                         : copy_nearest(&job, x, row(line));
    }
};

bool suits_texture(const resize_job &job) {
    const pixel_channel &source = job.source;
    return job.filter == GPUJ2K_FILTER_FAST_BICUBIC && job.x.step <= 1 && job.y.step <= 1 &&
           job.x.step * job.y.step < 1 && (source.type == GPUJ2K_U8 || source.type == GPUJ2K_U16) &&
           source.x_stride == bytes_of_sample(source.type) &&
           source.y_stride % TEXTURE_PITCH_ALIGNMENT == 0 &&
           reinterpret_cast<uintptr_t>(source.data) % TEXTURE_ALIGNMENT == 0 &&
           max_u32(rect_width(job.source_area), rect_height(job.source_area)) <=
               LONGEST_TEXTURE_SIDE;
}

resize_task make_task(queue *q, const resize_job &job) {
    const uint2 size = {rect_width(job.source_area), rect_height(job.source_area)};
    resize_task task = {job, nullptr, 0};
    if (suits_texture(job))
        task.texture =
            cuda_queue_texture(q, job.source.data, static_cast<size_t>(job.source.y_stride), size,
                               bytes_of_sample(job.source.type));
    else if (job.filter != GPUJ2K_FILTER_NEAREST)
        task.columns = static_cast<float *>(
            queue_take(q, checked_multiply(sizeof(float) * size.x, rect_height(job.area))));
    return task;
}

} // namespace

void pixel_resize_cuda(queue *q, const resize_job *jobs, size_t count) {
    auto *const tasks = static_cast<resize_task *>(queue_take_host(q, count * sizeof(resize_task)));
    if (!tasks)
        return;
    for (size_t i = 0; i < count; i++)
        tasks[i] = make_task(q, jobs[i]);
    run_action<down_action>(q, tasks, count);
    run_action<finish_action>(q, tasks, count);
}
