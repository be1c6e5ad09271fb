#include "encoder/rounding.h"
#include "pixel/actions.cuh"

namespace {

struct rounding_action {
    using job_type = rounding_task;
    static constexpr uint32_t PIECE_HEIGHT = 16;
    static __host__ __device__ uint2 size(const rounding_task &task) {
        return {task.width, task.height};
    }
    static __device__ bool is_needed(const rounding_task & /*task*/) { return true; }
    static __device__ void run(const rounding_task &task, uint32_t x, uint32_t y) {
        round_value(&task, x, y);
    }
};

__global__ void change_kernel(const index_change *tasks, size_t count) {
    const size_t index = size_t{blockIdx.x} * THREADS_PER_BLOCK + threadIdx.x;
    if (index < count)
        change_index(&tasks[index]);
}

} // namespace

void round_values_cuda(queue *q, const rounding_task *tasks, size_t count) {
    run_action<rounding_action>(q, tasks, count);
}

void change_indices_cuda(queue *q, const index_change *tasks, size_t count) {
    const index_change *list = publish_list(q, tasks, count);
    LAUNCH(q, change_kernel, static_cast<uint32_t>((count - 1) / THREADS_PER_BLOCK + 1),
           THREADS_PER_BLOCK, 0, list, count);
}
