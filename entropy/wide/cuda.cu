/* Wide blocks on CUDA: a warp to a block. The coders' warps each own a stretch of working memory,
 * and take one block after another, so that memory does not grow with the list. */
#include "device/queue_cuda.cuh"

#define TEAM_INLINE DEVICE_INLINE
constexpr uint32_t TEAM_SIZE = WARP_SIZE;

DEVICE_INLINE uint32_t team_member() { return lane_index(); }
DEVICE_INLINE void team_meet() { __syncwarp(); }
DEVICE_INLINE uint32_t team_max(uint32_t value) { return warp_max(value); }

#include "entropy/wide/actions.h"

namespace {

/* With a lane of each at work, it takes this many to keep a multiprocessor's schedulers busy. */
constexpr uint32_t CODERS_PER_MULTIPROCESSOR = 16;

struct coder_memory {
    const coder_tables *tables;
    uint64_t *magnitudes;
    uint32_t *words;
    uint32_t magnitudes_each, words_each;
};

template <wide_action action>
__global__ void __launch_bounds__(WARP_SIZE) copy_wide_blocks(const wide_task *tasks) {
    const wide_task task = tasks[blockIdx.x];
    run_wide_task(action, &task, nullptr);
}

template <wide_action action>
__global__ void __launch_bounds__(WARP_SIZE)
    code_wide_blocks(const wide_task *tasks, uint32_t count, coder_memory all) {
    __shared__ coder_state state;
    const team_memory own = {all.tables, &state,
                             all.magnitudes + size_t{blockIdx.x} * all.magnitudes_each,
                             all.words + size_t{blockIdx.x} * all.words_each};
    for (uint32_t index = blockIdx.x; index < count; index += gridDim.x) {
        const wide_task task = tasks[index];
        run_wide_task(action, &task, &own);
        __syncwarp();
    }
}

template <wide_action action> void copy_blocks(queue *q, const wide_task *tasks, size_t count) {
    const wide_task *list = publish_list(q, tasks, count);
    LAUNCH(q, copy_wide_blocks<action>, static_cast<uint32_t>(count), WARP_SIZE, 0, list);
}

template <wide_action action> void code_blocks(queue *q, const wide_task *tasks, size_t count) {
    const staged_list<coder_tables> tables = stage_list<coder_tables>(q, 1);
    if (!tables.host)
        return;
    fill_coder_tables(tables.host, action);
    coder_memory all = {tables.device, nullptr, nullptr, 0, 0};
    const bool decodes = action == TASK_DECODE_HT || action == TASK_DECODE_MQ;
    for (const wide_task *task = tasks; task < tasks + count; task++) {
        const block_shape &shape = decodes ? task->decode.shape : task->encode.shape;
        all.magnitudes_each = max_u32(all.magnitudes_each, bordered_samples(&shape));
        if (action == TASK_DECODE_MQ)
            all.words_each = max_u32(all.words_each, unstuffed_words(task->decode.length));
    }
    const auto warps = static_cast<uint32_t>(
        min_u64(count, uint64_t{CODERS_PER_MULTIPROCESSOR} * q->multiprocessors));
    all.magnitudes =
        static_cast<uint64_t *>(queue_take(q, sizeof(uint64_t) * warps * all.magnitudes_each));
    all.words = static_cast<uint32_t *>(queue_take(q, sizeof(uint32_t) * warps * all.words_each));
    const wide_task *list = publish_list(q, tasks, count);
    LAUNCH(q, code_wide_blocks<action>, warps, WARP_SIZE, 0, list, static_cast<uint32_t>(count),
           all);
}

} // namespace

void run_wide_tasks_cuda(queue *q, wide_action action, const wide_task *tasks, size_t count) {
    switch (action) {
    case TASK_MEASURE:
        return copy_blocks<TASK_MEASURE>(q, tasks, count);
    case TASK_NARROW:
        return copy_blocks<TASK_NARROW>(q, tasks, count);
    case TASK_WIDEN:
        return copy_blocks<TASK_WIDEN>(q, tasks, count);
    case TASK_ENCODE_HT:
        return code_blocks<TASK_ENCODE_HT>(q, tasks, count);
    case TASK_ENCODE_MQ:
        return code_blocks<TASK_ENCODE_MQ>(q, tasks, count);
    case TASK_DECODE_HT:
        return code_blocks<TASK_DECODE_HT>(q, tasks, count);
    case TASK_DECODE_MQ:
        return code_blocks<TASK_DECODE_MQ>(q, tasks, count);
    }
}
