/* Comparison on CUDA: the tables of a task, and then one pass over its samples and windows. */
#include "device/queue_cuda.cuh"
#include "metrics/compare.h"
#include "metrics/integral.cuh"
#include "pixel/difference.cuh"

namespace {

constexpr uint32_t BLOCK_WIDTH = NARROWEST_BLOCK, BLOCK_HEIGHT = 32;

struct ssim_terms {
    using sum = uint64_t;
    static constexpr uint32_t TABLES = SSIM_TERMS;
    compare_task task;
    __device__ sum at(uint32_t term, uint32_t x, uint32_t y) const {
        return ssim_term(term, ssim_sample(&task, &task.a, x, y),
                         ssim_sample(&task, &task.b, x, y));
    }
};

/* A warp takes BLOCK_HEIGHT rows of WARP_SIZE columns. */
__global__ __launch_bounds__(THREADS_PER_BLOCK) void add_up(compare_task task, ssim_tables tables) {
    const uint32_t across = ceil_divide(task.width, WARP_SIZE);
    const uint32_t x = piece_of_warp() % across * WARP_SIZE + lane_index();
    const uint32_t top = piece_of_warp() / across * BLOCK_HEIGHT;
    error_totals totals = {};
    for (uint32_t y = top; x < task.width && y < min_u32(top + BLOCK_HEIGHT, task.height); y++) {
        add_error(&task, x, y, &totals);
        if (has_window(&task, x, y))
            totals.similarity += window_similarity(&task, &tables, x, y);
    }
    add_differences_from_warp(&task.totals->differences, totals.differences);
    add_from_warp(&task.totals->similarity, totals.similarity);
}

block_grid grid_of(const compare_task &task) {
    return make_block_grid(task.width, task.readable_height, BLOCK_WIDTH, BLOCK_HEIGHT);
}

uint64_t table_words(const compare_task &task) {
    return uint64_t{SSIM_TERMS} * task.width * task.readable_height;
}

} // namespace

void compare_cuda(queue *q, const compare_task *tasks, size_t count) {
    uint64_t most_words = 0;
    for (const compare_task *task = tasks; task < tasks + count; task++) {
        const block_grid grid = grid_of(*task);
        most_words = max_u64(most_words, table_words(*task) + SSIM_TERMS * scratch_words(&grid));
    }
    auto *const sums = static_cast<uint64_t *>(queue_take(q, most_words * sizeof(uint64_t)));
    for (const compare_task *task = tasks; task < tasks + count && cuda_queue_prepare(q); task++) {
        if (!task->height)
            continue;
        cuda_queue_check(q,
                         launch_integral<BLOCK_WIDTH>(cuda_queue_stream(q), ssim_terms{*task},
                                                      grid_of(*task), sums + table_words(*task),
                                                      sums),
                         "launching the summed-area tables");
        const uint32_t warps =
            ceil_divide(task->width, WARP_SIZE) * ceil_divide(task->height, BLOCK_HEIGHT);
        const ssim_tables tables = {sums, task->width, task->readable_height};
        LAUNCH(q, add_up, ceil_divide(warps, WARPS_PER_BLOCK), THREADS_PER_BLOCK, 0, *task, tables);
    }
}
