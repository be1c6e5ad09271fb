/* Comparison on the CPU. A thread takes a small area of a channel, makes the summed-area tables
 * for it and for the margin that its windows reach, and uses them while they are still in its
 * cache. */
#include "device/pieces.h"
#include "metrics/compare.h"

enum { /* with these sides, the tables of an area take 226 KiB */
       AREA_WIDTH = 128,
       AREA_HEIGHT = 48,
       TABLE_WORDS = SSIM_TERMS * (AREA_WIDTH + SSIM_SIDE - 1) * (AREA_HEIGHT + SSIM_SIDE - 1)
};

typedef struct {
    const compare_task *tasks;
    uint64_t *words; /* TABLE_WORDS for each worker */
} compare_work;

static ssim_tables make_tables(const compare_task *task, rect area, uint64_t *words) {
    const ssim_tables tables = {
        words, min_u32(rect_width(area) + SSIM_SIDE - 1, task->width - area.x0),
        min_u32(rect_height(area) + SSIM_SIDE - 1, task->readable_height - area.y0)};
    const size_t width = tables.width, size = width * tables.height;
    for (uint32_t y = 0; y < tables.height; y++) {
        uint64_t row_sums[SSIM_TERMS] = {0};
        for (uint32_t x = 0; x < width; x++) {
            const uint64_t a = ssim_sample(task, &task->a, area.x0 + x, area.y0 + y);
            const uint64_t b = ssim_sample(task, &task->b, area.x0 + x, area.y0 + y);
            UNROLL
            for (uint32_t term = 0; term < SSIM_TERMS; term++) {
                const size_t at = term * size + y * width + x;
                row_sums[term] += ssim_term(term, a, b);
                words[at] = row_sums[term] + (y ? words[at - width] : 0);
            }
        }
    }
    return tables;
}

static uint64_t count_areas(const void *work, size_t index) {
    const compare_task *task = &((const compare_work *)work)->tasks[index];
    return (uint64_t)ceil_divide(task->width, AREA_WIDTH) * ceil_divide(task->height, AREA_HEIGHT);
}

static void compare_area(const void *context, size_t index, uint64_t piece, uint32_t worker) {
    const compare_work *work = context;
    const compare_task task = work->tasks[index];
    const uint32_t across = ceil_divide(task.width, AREA_WIDTH);
    const uint32_t left = (uint32_t)(piece % across) * AREA_WIDTH;
    const uint32_t top = (uint32_t)(piece / across) * AREA_HEIGHT;
    const rect area = {left, top, left + min_u32(AREA_WIDTH, task.width - left),
                       top + min_u32(AREA_HEIGHT, task.height - top)};
    const ssim_tables tables = make_tables(&task, area, work->words + (size_t)worker * TABLE_WORDS);
    error_totals totals = {0};
    for (uint32_t y = top; y < area.y1; y++)
        for (uint32_t x = left; x < area.x1; x++) {
            add_error(&task, x, y, &totals);
            if (has_window(&task, x, y))
                totals.similarity += window_similarity(&task, &tables, x - left, y - top);
        }
    share_differences(&task.totals->differences, &totals.differences);
    __atomic_fetch_add(&task.totals->similarity, totals.similarity, __ATOMIC_RELAXED);
}

void compare_cpu(queue *q, const compare_task *tasks, size_t count) {
    const compare_work work = {
        tasks, queue_take_host(q, sizeof(uint64_t) * TABLE_WORDS * pool_threads(q->pool))};
    run_pieces(q, count, &(piece_work){&work, count_areas, compare_area});
}
