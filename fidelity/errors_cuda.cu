/* Each warp takes a rectangle of one task. A lane has several loads in flight. */
#include "fidelity/errors.h"
#include "pixel/difference.cuh"
#include "pixel/pieces.cuh"

namespace {

constexpr uint32_t COLUMNS_PER_LANE = 8, PIECE_WIDTH = COLUMNS_PER_LANE * WARP_SIZE,
                   PIECE_HEIGHT = 16;

template <uint32_t TYPE>
DEVICE_INLINE difference_totals add_up_piece(error_task task, uint32_t piece) {
    task.source.type = task.decoded.type = TYPE;
    const uint32_t across = ceil_divide(task.width, PIECE_WIDTH);
    const uint32_t left = piece % across * PIECE_WIDTH, top = piece / across * PIECE_HEIGHT;
    const uint32_t width = task.width - left, height = min_u32(task.height - top, PIECE_HEIGHT);
    difference_totals totals = {};
    for (uint32_t y = top; y < top + height; y++) {
        if (width >= PIECE_WIDTH) {
            UNROLL
            for (uint32_t i = 0; i < COLUMNS_PER_LANE; i++)
                (void)add_difference(&task.source, &task.decoded,
                                     left + i * WARP_SIZE + lane_index(), y, &totals);
        } else {
            for (uint32_t x = lane_index(); x < width; x += WARP_SIZE)
                (void)add_difference(&task.source, &task.decoded, left + x, y, &totals);
        }
    }
    return totals;
}

DEVICE_INLINE difference_totals add_up_any(const error_task &task, uint32_t piece) {
    switch (task.source.type) {
    case GPUJ2K_U8:
        return add_up_piece<GPUJ2K_U8>(task, piece);
    case GPUJ2K_S8:
        return add_up_piece<GPUJ2K_S8>(task, piece);
    case GPUJ2K_U16:
        return add_up_piece<GPUJ2K_U16>(task, piece);
    case GPUJ2K_S16:
        return add_up_piece<GPUJ2K_S16>(task, piece);
    case GPUJ2K_U32:
        return add_up_piece<GPUJ2K_U32>(task, piece);
    default:
        return add_up_piece<GPUJ2K_S32>(task, piece);
    }
}

__global__ __launch_bounds__(THREADS_PER_BLOCK) void error_kernel(const error_task *tasks,
                                                                  piece_list list) {
    if (piece_of_warp() >= list.pieces)
        return;
    const job_piece found = find_piece(list, piece_of_warp());
    const error_task task = tasks[found.job];
    add_differences_from_warp(task.totals, add_up_any(task, found.piece));
}

} // namespace

void add_up_errors_cuda(queue *q, const error_task *tasks, size_t count) {
    const piece_list list = list_pieces(q, tasks, count, [](const error_task &task) {
        return ceil_divide(task.width, PIECE_WIDTH) * ceil_divide(task.height, PIECE_HEIGHT);
    });
    const error_task *published = publish_list(q, tasks, count);
    if (list.pieces)
        LAUNCH(q, error_kernel, blocks_for(list), THREADS_PER_BLOCK, 0, published, list);
}
