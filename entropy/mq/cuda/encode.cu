/* The Part 1 block encoder on CUDA. Symbols take a byte each, so they are made and coded a plane at
 * a time. Blocks are lined up by their last planes, which are the busiest. */
#include "entropy/mq/cuda/encode_bytes.cuh"
#include "entropy/mq/cuda/encode_digits.cuh"
#include "entropy/mq/cuda/encode_slices_wide.cuh"
#include "entropy/mq/cuda/encode_symbols.cuh"
#include "entropy/mq/cuda/order.h"
#include "entropy/stages.h"

struct encode_plan {
    encode_schedule schedule;
    uint32_t with_planes[MAX_WIDE_PLANES + 1]; /* how many blocks have so many */
    uint32_t most_cells;
    bool has_weights;
};

static encode_plan plan_encoding(queue *q, const encode_block *blocks, size_t count) {
    encode_plan plan = {};
    const staged_list<encode_seat> seats = stage_list<encode_seat>(q, count);
    auto *ranks = static_cast<ranked_block *>(queue_take_host(q, 2 * count * sizeof(ranked_block)));
    auto *lines = static_cast<uint32_t *>(queue_take_host(q, count * sizeof(uint32_t)));
    if (!seats.host || !ranks || !lines)
        return plan;
    uint64_t line_count = 0;
    for (size_t i = 0; i < count; i++) {
        const block_shape &shape = blocks[i].shape;
        ranks[i] = mq_rank(&shape, i, blocks[i].cost);
        lines[i] = static_cast<uint32_t>(line_count);
        line_count += ceil_divide(layout_of(blocks[i]).size, LINE_BYTES);
        plan.with_planes[coded_planes(&shape)]++;
        plan.most_cells = max_u32(plan.most_cells, grid_words_of(&shape));
        plan.has_weights |= blocks[i].weight != 0;
    }
    mq_sort_ranks(ranks, count);
    for (size_t seat = 0; seat < count; seat++)
        seats.host[seat] = {ranks[seat].block, lines[ranks[seat].block]};
    plan.schedule = {publish_list(q, blocks, count), seats.device,
                     static_cast<uint8_t *>(queue_take(q, line_count * LINE_BYTES))};
    return plan;
}

static void encode_blocks(queue *q, const encode_block *blocks, size_t count,
                          decltype(&slice_planes) slice) {
    if (!count)
        return;
    const encode_plan plan = plan_encoding(q, blocks, count);
    const mq_tables *tables = publish_tables(q);
    const auto all = static_cast<uint32_t>(count);
    LAUNCH(q, slice, ceil_divide(all, SLICE_WARPS), SLICE_THREADS, 0, plan.schedule, all);
    for (uint32_t planes = MAX_WIDE_PLANES, active = 0; planes; planes--) {
        active += plan.with_planes[planes];
        if (!active)
            continue;
        LAUNCH_LONG(q, write_symbols, ceil_divide(active, SYMBOL_WARPS), SYMBOL_THREADS,
                    SYMBOL_WARPS * shared_bytes_of_warp(plan.most_cells), plan.schedule, active,
                    planes - 1, plan.most_cells);
        LAUNCH(q, code_symbols, ceil_divide(active, DIGIT_THREADS), DIGIT_THREADS, 0, plan.schedule,
               active, planes - 1, tables);
    }
    LAUNCH(q, stuff_blocks, ceil_divide(all, STUFFING_WARPS), STUFFING_THREADS, 0, plan.schedule,
           all);
    if (plan.has_weights)
        LAUNCH(q, mark_hulls, ceil_divide(all, HULL_THREADS), HULL_THREADS, 0, plan.schedule, all);
}

void mq_encode_cuda(queue *q, const encode_block *blocks, size_t count) {
    encode_blocks(q, blocks, count, slice_planes);
}

void mq_encode_wide_cuda(queue *q, const encode_block *blocks, size_t count) {
    encode_blocks(q, blocks, count, slice_wide_planes);
}
