/* A warp for each block. Every lane counts in a column of its own, so nothing is atomic. */
#include "device/queue_cuda.cuh"
#include "encoder/rate/survey.h"
#include "quant/quantise.h"

constexpr uint32_t WARPS = 4, LENGTHS = MAX_MAGNITUDE_PLANES + 1, ROWS_AT_ONCE = 8;

/* Gives the lane's largest magnitude. */
template <uint32_t ELEMENT>
DEVICE_INLINE uint32_t count_lengths(const encode_block &block, uint32_t (*counts)[WARP_SIZE]) {
    const uint32_t lane = lane_index(), height = block.shape.height;
    uint32_t largest = 0;
    for (uint32_t x = lane; x < block.shape.width; x += WARP_SIZE)
        for (uint32_t top = 0; top < height; top += ROWS_AT_ONCE) {
            uint32_t magnitudes[ROWS_AT_ONCE];
            UNROLL
            for (uint32_t i = 0; i < ROWS_AT_ONCE; i++)
                magnitudes[i] = load_magnitude(
                    block.source,
                    static_cast<size_t>(min_u32(top + i, height - 1)) * block.pitch + x, ELEMENT);
            UNROLL
            for (uint32_t i = 0; i < ROWS_AT_ONCE; i++) {
                counts[index_length(magnitudes[i], ELEMENT, block.inverse_step)][lane] +=
                    top + i < height;
                largest = max_u32(largest, magnitudes[i]);
            }
        }
    return largest;
}

static __global__ void survey_kernel(const encode_block *blocks, uint32_t count,
                                     block_survey *surveys) {
    __shared__ uint32_t all_counts[WARPS][LENGTHS][WARP_SIZE];
    const uint32_t warp = threadIdx.x / WARP_SIZE, index = blockIdx.x * WARPS + warp;
    if (index >= count)
        return;
    const uint32_t lane = lane_index();
    const encode_block block = blocks[index];
    uint32_t(*counts)[WARP_SIZE] = all_counts[warp];
    for (uint32_t length = 0; length < LENGTHS; length++)
        counts[length][lane] = 0;
    const uint32_t element = block.shape.element;
    const uint32_t largest =
        warp_max(element == ELEMENT_FLOAT   ? count_lengths<ELEMENT_FLOAT>(block, counts)
                 : element == ELEMENT_INT32 ? count_lengths<ELEMENT_INT32>(block, counts)
                                            : count_lengths<ELEMENT_INT16>(block, counts));
    if (lane == 0)
        surveys[index].largest = largest;
    __syncwarp();
    uint32_t sum = 0;
    for (uint32_t i = 0; i < WARP_SIZE; i++)
        sum += counts[lane][(lane + i) % WARP_SIZE];
    surveys[index].count[lane] = static_cast<uint16_t>(sum);
}

void survey_blocks_cuda(queue *q, const encode_block *blocks, size_t count, block_survey *surveys) {
    const encode_block *list = publish_list(q, blocks, count);
    LAUNCH(q, survey_kernel, static_cast<uint32_t>((count + WARPS - 1) / WARPS), WARPS * WARP_SIZE,
           0, list, static_cast<uint32_t>(count), surveys);
}
