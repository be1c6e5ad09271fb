/* A warp for each block. Every lane counts in a column of its own, so no lane waits for another. */
#include <type_traits>

#include "device/queue_cuda.cuh"
#include "encoder/rate/survey.h"
#include "quant/quantise.h"

constexpr uint32_t WARPS = 4, LENGTHS = MAX_MAGNITUDE_PLANES + 1, ROWS_AT_ONCE = 8,
                   PIECES_AT_ONCE = 4;

template <uint32_t ELEMENT>
using stored_as =
    std::conditional_t<ELEMENT == ELEMENT_FLOAT, float,
                       std::conditional_t<ELEMENT == ELEMENT_INT32, int32_t, int16_t>>;

/* A *piece* of a row is the most that one instruction loads. */
template <uint32_t ELEMENT>
constexpr uint32_t PIECE_LENGTH = sizeof(uint4) / sizeof(stored_as<ELEMENT>);

/* Most blocks have rows of whole pieces, and a warp then loads several rows at a time. */
template <uint32_t ELEMENT> DEVICE_INLINE bool has_whole_pieces(const encode_block &block) {
    constexpr uint32_t LENGTH = PIECE_LENGTH<ELEMENT>;
    return reinterpret_cast<uintptr_t>(block.source) % sizeof(uint4) == 0 &&
           (block.pitch | block.shape.width) % LENGTH == 0 &&
           block.shape.width <= WARP_SIZE * LENGTH;
}

/* This and the next give the lane's largest magnitude. An atomic sum is one instruction for three.
 */
template <uint32_t ELEMENT>
DEVICE_INLINE uint32_t count_by_pieces(const encode_block &block, uint32_t (*counts)[WARP_SIZE]) {
    constexpr uint32_t LENGTH = PIECE_LENGTH<ELEMENT>;
    using piece = aligned_run<stored_as<ELEMENT>, LENGTH>;
    const uint32_t lane = lane_index(), across = block.shape.width / LENGTH;
    const uint32_t rows = WARP_SIZE / across,
                   height = lane / across < rows ? block.shape.height : 0;
    const piece *column = static_cast<const piece *>(block.source) + lane % across;
    uint32_t largest = 0;
    for (uint32_t top = lane / across; top < height; top += PIECES_AT_ONCE * rows) {
        piece loaded[PIECES_AT_ONCE];
        UNROLL
        for (uint32_t i = 0; i < PIECES_AT_ONCE; i++)
            loaded[i] = *in_global_memory(column + size_t{min_u32(top + i * rows, height - 1)} *
                                                       (block.pitch / LENGTH));
        UNROLL
        for (uint32_t i = 0; i < PIECES_AT_ONCE * LENGTH; i++) {
            const uint32_t magnitude =
                load_magnitude(loaded[i / LENGTH].items, i % LENGTH, ELEMENT);
            atomicAdd(&counts[index_length(magnitude, ELEMENT, block.inverse_step)][lane],
                      uint32_t{top + i / LENGTH * rows < height});
            largest = max_u32(largest, magnitude);
        }
    }
    return largest;
}

template <uint32_t ELEMENT>
DEVICE_INLINE uint32_t count_lengths(const encode_block &block, uint32_t (*counts)[WARP_SIZE]) {
    if (has_whole_pieces<ELEMENT>(block))
        return count_by_pieces<ELEMENT>(block, counts);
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
