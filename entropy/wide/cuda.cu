/* Wide blocks on CUDA: a warp to a block. The deep coders' warps end at once for any other. */
#include "device/queue_cuda.cuh"
#include "entropy/wide/copies.h"
#include "entropy/wide/decode_deep.cuh"
#include "entropy/wide/encode_deep.cuh"

template <wide_action action>
static __global__ void __launch_bounds__(WARP_SIZE) copy_wide_blocks(const wide_task *tasks) {
    const wide_task task = tasks[blockIdx.x];
    copy_block(action, &task);
}

static __global__ void __launch_bounds__(WARP_SIZE)
    encode_deep_blocks(const wide_task *tasks, const deep_encoder_tables *tables) {
    __shared__ deep_encoder_workspace shared;
    if (!is_deep(&tasks[blockIdx.x]))
        return;
    const encode_block block = tasks[blockIdx.x].encode;
    const uint32_t length = deep_encoder(block, tables, shared).code();
    if (lane_index() == 0)
        block.points[0] = {static_cast<uint16_t>(length), 0};
}

static __global__ void __launch_bounds__(WARP_SIZE)
    decode_deep_blocks(const wide_task *tasks, const decode_tables *tables) {
    __shared__ deep_decoder_workspace shared;
    if (!is_deep(&tasks[blockIdx.x]))
        return;
    const decode_block block = tasks[blockIdx.x].decode;
    if (block.shape.passes && decode_deep_block(block, tables, shared))
        return;
    if (block.shape.passes && lane_index() == 0)
        raise_flags(block.fault, FAULT_DAMAGED_BLOCK);
    __syncwarp();
    for (uint32_t y = 0; y < block.crop_height; y++)
        for (uint32_t x = lane_index(); x < block.crop_width; x += WARP_SIZE)
            wide_target_row(&block, y)[x] = 0;
}

void run_wide_tasks_cuda(queue *q, wide_action action, const wide_task *tasks, size_t count) {
    const wide_task *list = publish_list(q, tasks, count);
    const auto warps = static_cast<uint32_t>(count);
    if (action == TASK_ENCODE_DEEP) {
        const auto tables = stage_list<deep_encoder_tables>(q, 1);
        if (!tables.host)
            return;
        ht_expand_encode_tables(&tables.host->codes);
        tables.host->mel = lay_mel_line();
        LAUNCH_LONG(q, encode_deep_blocks, warps, WARP_SIZE, 0, list, tables.device);
    } else if (action == TASK_DECODE_DEEP) {
        const auto tables = stage_list<decode_tables>(q, 1);
        if (!tables.host)
            return;
        ht_expand_decode_tables(tables.host);
        LAUNCH_LONG(q, decode_deep_blocks, warps, WARP_SIZE, 0, list, tables.device);
    } else {
        const auto copy = action == TASK_MEASURE  ? copy_wide_blocks<TASK_MEASURE>
                          : action == TASK_NARROW ? copy_wide_blocks<TASK_NARROW>
                                                  : copy_wide_blocks<TASK_WIDEN>;
        LAUNCH(q, copy, warps, WARP_SIZE, 0, list);
    }
}
