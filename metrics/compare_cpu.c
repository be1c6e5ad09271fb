/* Comparison on the CPU, in tiles whose tables stay in cache. */
#include "device/pieces.h"
#include "metrics/compare.h"

enum {
    TILE_WIDTH = 128,
    TILE_HEIGHT = 48,
    TABLE_WORDS = SSIM_TERMS * (TILE_WIDTH + SSIM_SIDE - 1) * (TILE_HEIGHT + SSIM_SIDE - 1)
};

typedef struct {
    const compare_task *tasks;
    uint64_t *words; /* TABLE_WORDS for each worker */
} compare_work;

static ssim_tables make_tables(const compare_task *task, rect tile, uint64_t *words) {
    const ssim_tables tables = {
        words, min_u32(rect_width(tile) + SSIM_SIDE - 1, task->width - tile.x0),
        min_u32(rect_height(tile) + SSIM_SIDE - 1, task->readable_height - tile.y0)};
    const size_t width = tables.width, size = width * tables.height;
    for (uint32_t y = 0; y < tables.height; y++) {
        uint64_t row_sums[SSIM_TERMS] = {0};
        for (uint32_t x = 0; x < width; x++) {
            const uint64_t a = ssim_sample(task, &task->a, tile.x0 + x, tile.y0 + y);
            const uint64_t b = ssim_sample(task, &task->b, tile.x0 + x, tile.y0 + y);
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

static void add_totals(error_totals *to, const error_totals *from) {
    __atomic_fetch_add(&to->squares_low, from->squares_low, __ATOMIC_RELAXED);
    __atomic_fetch_add(&to->squares_high, from->squares_high, __ATOMIC_RELAXED);
    __atomic_fetch_add(&to->similarity, from->similarity, __ATOMIC_RELAXED);
    uint32_t seen = 0;
    while (seen < from->max_error &&
           !__atomic_compare_exchange_n(&to->max_error, &seen, from->max_error, true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

static uint64_t count_tiles(const void *work, size_t index) {
    const compare_task *task = &((const compare_work *)work)->tasks[index];
    return (uint64_t)ceil_divide(task->width, TILE_WIDTH) * ceil_divide(task->height, TILE_HEIGHT);
}

static void compare_tile(const void *context, size_t index, uint64_t piece, uint32_t worker) {
    const compare_work *work = context;
    const compare_task task = work->tasks[index];
    const uint32_t across = ceil_divide(task.width, TILE_WIDTH);
    const uint32_t left = (uint32_t)(piece % across) * TILE_WIDTH;
    const uint32_t top = (uint32_t)(piece / across) * TILE_HEIGHT;
    const rect tile = {left, top, left + min_u32(TILE_WIDTH, task.width - left),
                       top + min_u32(TILE_HEIGHT, task.height - top)};
    const ssim_tables tables = make_tables(&task, tile, work->words + (size_t)worker * TABLE_WORDS);
    error_totals totals = {0};
    for (uint32_t y = top; y < tile.y1; y++)
        for (uint32_t x = left; x < tile.x1; x++) {
            add_error(&task, x, y, &totals);
            if (has_window(&task, x, y))
                totals.similarity += window_similarity(&task, &tables, x - left, y - top);
        }
    add_totals(task.totals, &totals);
}

void compare_cpu(queue *q, const compare_task *tasks, size_t count) {
    const compare_work work = {
        tasks, queue_take_host(q, sizeof(uint64_t) * TABLE_WORDS * pool_threads(q->pool))};
    run_pieces(q, count, &(piece_work){&work, count_tiles, compare_tile});
}
