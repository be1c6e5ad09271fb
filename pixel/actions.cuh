/* Runs an action on every pixel of a list of jobs, in one launch. Each warp takes a small rectangle
 * of one job. An action has a job_type, a PIECE_HEIGHT, and three functions: the `size` of a job,
 * whether it `is_needed`, and what to `run` for a pixel. */
#ifndef PIXEL_ACTIONS_CUH
#define PIXEL_ACTIONS_CUH

#include "pixel/pieces.cuh"

constexpr uint32_t PIECE_WIDTH = 4 * WARP_SIZE;

template <typename Action>
static __global__
__launch_bounds__(THREADS_PER_BLOCK) void for_each_pixel(const typename Action::job_type *jobs,
                                                         piece_list list) {
    if (piece_of_warp() >= list.pieces)
        return;
    const job_piece found = find_piece(list, piece_of_warp());
    const typename Action::job_type job = jobs[found.job];
    if (!Action::is_needed(job))
        return;
    const uint2 size = Action::size(job);
    const uint32_t across = ceil_divide(size.x, PIECE_WIDTH);
    const uint32_t left = found.piece % across * PIECE_WIDTH;
    const uint32_t top = found.piece / across * Action::PIECE_HEIGHT;
    const uint32_t width = min_u32(PIECE_WIDTH, size.x - left);
    const uint32_t height = min_u32(Action::PIECE_HEIGHT, size.y - top);
#pragma unroll 1
    for (uint32_t i = lane_index(); i < height * PIECE_WIDTH; i += WARP_SIZE)
        if (i % PIECE_WIDTH < width)
            Action::run(job, left + i % PIECE_WIDTH, top + i / PIECE_WIDTH);
}

template <typename Action>
static void run_action(queue *q, const typename Action::job_type *jobs, size_t count) {
    if (!count)
        return;
    const piece_list list = list_pieces(q, jobs, count, [](const typename Action::job_type &job) {
        const uint2 size = Action::size(job);
        return ceil_divide(size.x, PIECE_WIDTH) * ceil_divide(size.y, Action::PIECE_HEIGHT);
    });
    const auto *published = publish_list(q, jobs, count);
    if (list.pieces)
        LAUNCH(q, for_each_pixel<Action>, blocks_for(list), THREADS_PER_BLOCK, 0, published, list);
}

#endif
