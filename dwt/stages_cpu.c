/* The wavelet stages on the CPU: level by level, threads share out patches of all the jobs. */
#include "device/pieces.h"
#include "dwt/patch.h"
#include "dwt/plain.h"
#include "dwt/stages.h"

/* A patch lifts some rows that it does not write, so it is as tall as even sharing allows. */
enum { PATCHES_PER_THREAD = 4, MIN_PATCH_HEIGHT = 32, MIN_PATCH_AREA = 1 << 14 };

typedef struct {
    queue *q;
    const level_job *jobs;
    size_t count;
    bool is_inverse;
    uint32_t turn;
    uint64_t patch_area;
    uint32_t **worker_words; /* each is taken when its worker first needs it */
} level_work;

typedef struct {
    level_axis x, y;
    uint32_t width, height, across, down;
} patch_grid;

/* A signal of one sample is not lifted at all, and only the plain version knows that. */
static bool is_plain(const level_work *work, const level_job *job) {
    const rect read = rect_read(job, work->is_inverse);
    return work->q->cpu_level == GPUJ2K_CPU_PLAIN || rect_width(read) < 2 || rect_height(read) < 2;
}

static uint32_t even_share(const level_axis *axis, uint32_t parts) {
    return (uint32_t)round_up(ceil_divide(axis->written_length + axis->parity, parts), 2);
}

static patch_grid grid_of(const level_work *work, const level_job *job) {
    patch_grid grid = {.x = horizontal_axis(job, work->is_inverse),
                       .y = vertical_axis(job, work->is_inverse)};
    grid.width = even_share(&grid.x, parts_along(&grid.x, MAX_PATCH_WIDTH));
    const uint64_t rows =
        max_u64(work->patch_area / job->components / grid.width, MIN_PATCH_HEIGHT);
    grid.height = (uint32_t)min_u64(round_up(rows, 2), 1U << 30);
    grid.across = parts_along(&grid.x, grid.width);
    grid.down = parts_along(&grid.y, grid.height);
    return grid;
}

static uint64_t count_patches(const void *context, size_t index) {
    const level_work *work = context;
    const level_job *job = &work->jobs[index];
    if (level_turn(job, work->is_inverse) != work->turn || is_plain(work, job) ||
        rect_is_empty(rect_written(job, work->is_inverse)))
        return 0;
    const patch_grid grid = grid_of(work, job);
    return (uint64_t)grid.across * grid.down;
}

static uint32_t extent_from(const level_axis *axis, int64_t start, uint32_t most) {
    return (uint32_t)min_u64(round_up((uint64_t)(axis->written_length - start), 2), most);
}

static void run_patch(const void *context, size_t index, uint64_t piece, uint32_t worker) {
    const level_work *work = context;
    if (!work->worker_words[worker])
        work->worker_words[worker] = queue_take_host(work->q, PATCH_WORDS * sizeof(uint32_t));
    const patch_grid grid = grid_of(work, &work->jobs[index]);
    const int64_t left = (int64_t)(piece % grid.across * grid.width) - grid.x.parity;
    const int64_t top = (int64_t)(piece / grid.across * grid.height) - grid.y.parity;
    const patch part = {&work->jobs[index],
                        grid.x,
                        grid.y,
                        left,
                        top,
                        extent_from(&grid.x, left, grid.width),
                        extent_from(&grid.y, top, grid.height),
                        work->worker_words[worker]};
    const gpuj2k_cpu_level level = work->q->cpu_level;
    if (part.words)
        (work->is_inverse ? VECTOR_SELECT(synthesise_patch, level)
                          : VECTOR_SELECT(analyse_patch, level))(&part);
}

static void run_turn(level_work *work, uint64_t samples, uint32_t *plain_words) {
    const uint32_t threads = pool_threads(work->q->pool);
    work->patch_area =
        threads > 1 ? max_u64(samples / threads / PATCHES_PER_THREAD, MIN_PATCH_AREA) : UINT32_MAX;
    run_pieces(work->q, work->count, &(piece_work){work, count_patches, run_patch});
    for (const level_job *job = work->jobs; job < work->jobs + work->count; job++)
        if (level_turn(job, work->is_inverse) == work->turn && is_plain(work, job))
            plain_level(job, work->is_inverse, plain_words);
}

static void run_levels(queue *q, const level_job *jobs, size_t count, bool is_inverse) {
    level_work work = {q, jobs, count, .is_inverse = is_inverse};
    uint64_t samples[MAX_LEVELS + 1] = {0}, most_plain_words = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t words = plain_level_words(&jobs[i], is_inverse);
        samples[level_turn(&jobs[i], is_inverse)] += words;
        if (is_plain(&work, &jobs[i]))
            most_plain_words = max_u64(most_plain_words, words);
    }
    const size_t table_size = pool_threads(q->pool) * sizeof *work.worker_words;
    uint32_t *plain_words = queue_take_host(q, most_plain_words * sizeof *plain_words);
    work.worker_words = queue_take_host(q, table_size);
    if (!plain_words || !work.worker_words)
        return;
    memset(work.worker_words, 0, table_size);
    for (; work.turn <= MAX_LEVELS; work.turn++)
        if (samples[work.turn])
            run_turn(&work, samples[work.turn], plain_words);
}

void dwt_analyse_cpu(queue *q, const level_job *jobs, size_t count) {
    run_levels(q, jobs, count, false);
}

void dwt_synthesise_cpu(queue *q, const level_job *jobs, size_t count) {
    run_levels(q, jobs, count, true);
}
