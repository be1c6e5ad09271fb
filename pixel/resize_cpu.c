/* Resampling on the CPU. Threads share out strips of output rows, and make each row in two
 * passes: filter_down blends the source rows under it into one row of floats, and filter_across
 * blends that row's samples into the output's. The weights across are the same for every row, so
 * they are worked out once for each strip. */
#include "base/checked.h"
#include "device/pieces.h"
#include "pixel/filters.h"

/* A rule of thumb. Each piece works out the columns' weights anew, so it must not be too short. */
enum { ROWS_PER_PIECE = 32 };

typedef struct {
    int64_t first;
    int32_t count;
    float total; /* of its weights */
} column_taps;

typedef struct { /* one worker's memory */
    column_taps *columns;
    float *row;     /* as wide as the source */
    float *weights; /* of all the columns, back to back */
} workspace;

typedef struct {
    const resize_job *jobs;
    uint8_t *memory;
    uint64_t bytes_per_worker;
} resize_work;

static uint64_t workspace_bytes(const resize_job *job) {
    const uint64_t most_taps =
        (uint64_t)find_taps(job->filter, job->x, 0).count + 2; /* whatever the phase */
    const uint64_t floats = rect_width(job->source_area) + most_taps * rect_width(job->area);
    return round_up(rect_width(job->area) * sizeof(column_taps) + floats * sizeof(float), 64);
}

static workspace weigh_columns(const resize_job *job, void *memory) {
    column_taps *columns = memory;
    float *row = (float *)(columns + rect_width(job->area));
    const workspace space = {columns, row, row + rect_width(job->source_area)};
    float *weight = space.weights;
    for (uint32_t x = 0; x < rect_width(job->area); x++) {
        const filter_taps taps = find_taps(job->filter, job->x, job->area.x0 + x);
        columns[x] = (column_taps){taps.first, taps.count, 0};
        for (int32_t tap = 0; tap < taps.count; tap++)
            columns[x].total += *weight++ = tap_weight(job->filter, &taps, tap);
    }
    return space;
}

SHARED_INLINE void add_row_as(uint32_t type, int64_t stride, const uint8_t *restrict samples,
                              uint32_t count, float weight, float *restrict sums) {
    for (int64_t x = 0; x < count; x++)
        sums[x] += weight * (float)(int32_t)read_sample(samples + x * stride, type);
}

static void filter_down(const resize_job *job, uint32_t y, float *sums) {
    const filter_taps taps = find_taps(job->filter, job->y, job->area.y0 + y);
    const pixel_channel *source = &job->source;
    const uint32_t width = rect_width(job->source_area);
    float total = 0;
    memset(sums, 0, width * sizeof *sums);
    for (int32_t tap = 0; tap < taps.count; tap++) {
        const uint8_t *samples = sample_address(source, 0, source_row(job, taps.first + tap));
        const float weight = tap_weight(job->filter, &taps, tap);
        total += weight;
        if (source->type == GPUJ2K_U8 && source->x_stride == 1)
            add_row_as(GPUJ2K_U8, 1, samples, width, weight, sums);
        else if (source->type == GPUJ2K_U16 && source->x_stride == 2)
            add_row_as(GPUJ2K_U16, 2, samples, width, weight, sums);
        else
            add_row_as(source->type, source->x_stride, samples, width, weight, sums);
    }
    for (uint32_t x = 0; x < width; x++)
        sums[x] /= total;
}

static void filter_across(const resize_job *job, uint32_t y, const workspace *space) {
    const float *weight = space->weights;
    for (uint32_t x = 0; x < rect_width(job->area); x++) {
        const column_taps taps = space->columns[x];
        float sum = 0;
        for (int32_t tap = 0; tap < taps.count; tap++)
            sum += *weight++ * space->row[source_column(job, taps.first + tap)];
        write_filtered(job, x, y, sum / taps.total);
    }
}

static uint64_t count_strips(const void *work, size_t index) {
    return ceil_divide(rect_height(((const resize_work *)work)->jobs[index].area), ROWS_PER_PIECE);
}

static void resize_strip(const void *context, size_t index, uint64_t piece, uint32_t worker) {
    const resize_work *work = context;
    const resize_job job = work->jobs[index];
    const uint32_t top = (uint32_t)piece * ROWS_PER_PIECE;
    const uint32_t end = top + min_u32(ROWS_PER_PIECE, rect_height(job.area) - top);
    if (job.filter == GPUJ2K_FILTER_NEAREST) {
        for (uint32_t y = top; y < end; y++)
            for (uint32_t x = 0; x < rect_width(job.area); x++)
                copy_nearest(&job, x, y);
        return;
    }
    const workspace space = weigh_columns(&job, work->memory + worker * work->bytes_per_worker);
    for (uint32_t y = top; y < end; y++) {
        filter_down(&job, y, space.row);
        filter_across(&job, y, &space);
    }
}

void pixel_resize_cpu(queue *q, const resize_job *jobs, size_t count) {
    resize_work work = {.jobs = jobs};
    for (size_t i = 0; i < count; i++)
        work.bytes_per_worker = max_u64(work.bytes_per_worker, workspace_bytes(&jobs[i]));
    work.memory =
        queue_take_host(q, checked_multiply(work.bytes_per_worker, pool_threads(q->pool)));
    run_pieces(q, count, &(piece_work){&work, count_strips, resize_strip});
}
