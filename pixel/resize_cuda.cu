/* Resampling on CUDA, in two launches for all jobs. The first filters down the columns, into
 * floats that are as wide as the source and as tall as the target. The second filters across
 * those rows and writes the target. Each sum adds its taps in the same order as on the CPU, so
 * the bits are the same.
 *
 * The nearest sample skips the first launch, and is only copied. The fast bicubic filter, when it
 * enlarges, has a launch of its own, in which the texture units filter across. They round their
 * weights, so this is the one result that may differ from the CPU's. */
#include "base/checked.h"
#include "pixel/actions.cuh"
#include "pixel/filters.h"

namespace {

constexpr uint32_t LONGEST_TEXTURE_SIDE = 16384; /* floats still place a fetch to 1/512 */

struct resize_task {
    resize_job job;
    float *columns;              /* filtered: the source's quartets by the target's rows, padded */
    cudaTextureObject_t texture; /* with neither of these, the filter is the nearest sample */
};

/* A *quartet* is four neighbours in a row. */
constexpr uint32_t QUARTET = 4;
template <typename Sample> using quartet = aligned_run<Sample, QUARTET>;

/* The last one may reach into the row's padding, and nothing reads those results. */
__host__ __device__ uint32_t quartets_in_row(const resize_job &job) {
    return ceil_divide(rect_width(job.source_area), QUARTET);
}

/* Weights cost more than applying them, so a thread filters several lines side by side. */
constexpr uint32_t LINES = 4;

/* `read` takes a position along the lines, and fills in each line's sample there. */
template <uint32_t COUNT, typename Read>
DEVICE_INLINE void filter_lines(uint32_t filter, resize_axis axis, uint32_t output,
                                const Read &read, float (&sums)[COUNT]) {
    const filter_taps taps = find_taps(filter, axis, output);
    float total = 0;
    for (int32_t tap = 0; tap < taps.count; tap++) {
        float samples[COUNT];
        read(taps.first + tap, samples);
        const float weight = tap_weight(filter, &taps, tap);
        total += weight;
        UNROLL
        for (uint32_t line = 0; line < COUNT; line++)
            sums[line] += weight * samples[line];
    }
    UNROLL
    for (float &sum : sums)
        sum /= total;
}

struct spline_taps { /* the four source samples under an output sample, when enlarging */
    int32_t first;   /* from the start of the source's area */
    float weight[4];

    __device__ spline_taps(resize_axis axis, uint32_t output, uint32_t source_start) {
        const double centre = source_position(axis, output) - source_start, whole = floor(centre);
        const auto phase = static_cast<float>(centre - whole), rest = 1 - phase;
        first = static_cast<int32_t>(whole) - 1;
        weight[0] = rest * rest * rest * (1.0F / 6);
        weight[1] = (0.5F * phase - 1) * phase * phase + 2.0F / 3;
        weight[3] = phase * phase * phase * (1.0F / 6);
        weight[2] = 1 - weight[0] - weight[1] - weight[3];
    }
};

/* One output column's share of the four source rows under the output row in hand. The B-spline's
 * weights are positive, so two taps are one linear fetch from between them (Sigg and Hadwiger, GPU
 * Gems 2, chapter 20). */
struct spline_column {
    float at[2], weight[2], rows[4];

    __device__ void place(const resize_job &job, uint32_t x) {
        const spline_taps taps(job.x, job.area.x0 + x, job.source_area.x0);
        const float largest = job.source.type == GPUJ2K_U8 ? UINT8_MAX : UINT16_MAX;
        UNROLL
        for (uint32_t i = 0; i < 2; i++) {
            const float second = taps.weight[2 * i + 1], both = taps.weight[2 * i] + second;
            at[i] = static_cast<float>(taps.first) + (i ? 2.5F : 0.5F) + __fdividef(second, both);
            weight[i] = both * largest;
        }
    }

    __device__ void fetch_row(cudaTextureObject_t texture, int32_t row) {
        const float y = static_cast<float>(row) + 0.5F;
        UNROLL
        for (uint32_t i = 0; i < 3; i++)
            rows[i] = rows[i + 1];
        rows[3] = weight[0] * tex2D<float>(texture, at[0], y) +
                  weight[1] * tex2D<float>(texture, at[1], y);
    }

    __device__ float blend(const spline_taps &down) const {
        float sum = 0;
        UNROLL
        for (uint32_t i = 0; i < 4; i++)
            sum = fmaf(down.weight[i], rows[i], sum);
        return sum;
    }
};

struct resize_action {
    using job_type = resize_task;
    static constexpr uint32_t PIECE_HEIGHT = 1;
    static __device__ bool is_needed(const resize_task & /*task*/) { return true; }
};

/* This pass reads the most, so each of a thread's lines is a quartet wide. They lie far apart, so
 * that a warp's loads and stores lie side by side. Those past the edge are not written. */
struct down_action : resize_action {
    static __host__ __device__ uint2 size(const resize_task &task) {
        return {task.columns ? ceil_divide(quartets_in_row(task.job), LINES) : 0,
                rect_height(task.job.area)};
    }
    template <typename Sample>
    static __device__ void filter_as(const resize_task &task, uint32_t x, uint32_t y) {
        const resize_job &job = task.job;
        const auto place = [&](uint32_t line) { return x + line * size(task).x; };
        const auto read = [&](int64_t position, float *samples) {
            const auto *row = reinterpret_cast<const quartet<Sample> *>(
                sample_address(&job.source, 0, source_row(&job, position)));
            UNROLL
            for (uint32_t line = 0; line < LINES; line++) {
                const quartet<Sample> loaded = row[min_u32(place(line), quartets_in_row(job) - 1)];
                UNROLL
                for (uint32_t i = 0; i < QUARTET; i++)
                    samples[line * QUARTET + i] = static_cast<float>(loaded.items[i]);
            }
        };
        float sums[LINES * QUARTET] = {};
        filter_lines(job.filter, job.y, job.area.y0 + y, read, sums);
        auto *row =
            reinterpret_cast<quartet<float> *>(task.columns) + uint64_t{y} * quartets_in_row(job);
        UNROLL
        for (uint32_t line = 0; line < LINES; line++) {
            const float *own = &sums[size_t{line} * QUARTET];
            if (place(line) < quartets_in_row(job))
                row[place(line)] = {{own[0], own[1], own[2], own[3]}};
        }
    }
    static __device__ void run(const resize_task &task, uint32_t x, uint32_t y) {
        switch (task.job.source.type) {
        case GPUJ2K_U8:
            return filter_as<uint8_t>(task, x, y);
        case GPUJ2K_S8:
            return filter_as<int8_t>(task, x, y);
        case GPUJ2K_U16:
            return filter_as<uint16_t>(task, x, y);
        case GPUJ2K_S16:
            return filter_as<int16_t>(task, x, y);
        default:
            return filter_as<int32_t>(task, x, y);
        }
    }
};

/* A thread's lines are neighbouring rows. Those past the edge are padding, and are not written. */
struct finish_action : resize_action {
    static __host__ __device__ uint2 size(const resize_task &task) {
        return {task.texture ? 0 : rect_width(task.job.area),
                ceil_divide(rect_height(task.job.area), LINES)};
    }
    static __device__ void run(const resize_task &task, uint32_t x, uint32_t group) {
        const resize_job &job = task.job;
        const uint32_t top = group * LINES;
        const auto read = [&](int64_t position, float *samples) {
            const uint64_t pitch = uint64_t{quartets_in_row(job)} * QUARTET;
            const float *at = task.columns + top * pitch + source_column(&job, position);
            UNROLL
            for (uint32_t line = 0; line < LINES; line++)
                samples[line] = at[line * pitch];
        };
        float sums[LINES] = {};
        if (task.columns)
            filter_lines(job.filter, job.x, job.area.x0 + x, read, sums);
        UNROLL
        for (uint32_t line = 0; line < LINES; line++)
            if (top + line < rect_height(job.area))
                task.columns ? write_filtered(&job, x, top + line, sums[line])
                             : copy_nearest(&job, x, top + line);
    }
};

/* A thread walks down some columns, and fetches each source row just once on its way. Its columns
 * lie far apart, so that a warp's stores lie side by side. */
struct texture_action : resize_action {
    static constexpr uint32_t ROWS = 16;

    static __host__ __device__ uint2 size(const resize_task &task) {
        return {task.texture ? ceil_divide(rect_width(task.job.area), LINES) : 0,
                ceil_divide(rect_height(task.job.area), ROWS)};
    }
    static __device__ void run(const resize_task &task, uint32_t x, uint32_t group) {
        const resize_job &job = task.job;
        const uint32_t top = group * ROWS, end = top + min_u32(ROWS, rect_height(job.area) - top);
        const auto column = [&](uint32_t line) {
            return min_u32(x + line * size(task).x, rect_width(job.area) - 1);
        };
        spline_column columns[LINES] = {};
        UNROLL
        for (uint32_t line = 0; line < LINES; line++)
            columns[line].place(job, column(line));
        int32_t next_row = INT32_MIN;
        for (uint32_t y = top; y < end; y++) {
            const spline_taps down(job.y, job.area.y0 + y, job.source_area.y0);
            for (next_row = max_i32(next_row, down.first); next_row < down.first + 4; next_row++) {
                UNROLL
                for (spline_column &each : columns)
                    each.fetch_row(task.texture, next_row);
            }
            UNROLL
            for (uint32_t line = 0; line < LINES; line++)
                if (const uint32_t at = x + line * size(task).x; at < rect_width(job.area))
                    write_filtered(&job, at, y, columns[line].blend(down));
        }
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
            queue_take(q, checked_multiply(sizeof(quartet<float>) * quartets_in_row(job),
                                           round_up(rect_height(job.area), LINES))));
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
    run_action<texture_action>(q, tasks, count);
}
