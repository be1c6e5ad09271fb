/* The encoder's first kernel: from coefficients to masks of signs and planes. A warp takes a block,
 * and a lane a word at a time. */
#ifndef ENTROPY_MQ_CUDA_ENCODE_SLICES_CUH
#define ENTROPY_MQ_CUDA_ENCODE_SLICES_CUH

#include "entropy/mq/cuda/encode_memory.cuh"

constexpr uint32_t SLICE_WARPS = 4, SLICE_THREADS = SLICE_WARPS * WARP_SIZE;

struct word_samples {
    uint32_t aligned[WORD_SAMPLES]; /* in scan order */
    uint32_t signs, all_indices;
};

/* Beyond the block's edges it repeats the last samples. */
DEVICE_INLINE word_samples load_word(const encode_block &block, uint32_t element, uint32_t left,
                                     uint32_t top) {
    word_samples samples = {};
    UNROLL
    for (uint32_t row = 0; row < STRIPE_ROWS; row++) {
        encode_block from_row = block;
        const size_t first = size_t{min_u32(top + row, block.shape.height - 1U)} * block.pitch;
        from_row.source = static_cast<const uint8_t *>(in_global_memory(block.source)) +
                          first * element_size(element);
        UNROLL
        for (uint32_t column = 0; column < WORD_COLUMNS; column++) {
            const uint32_t x = min_u32(left + column, block.shape.width - 1U);
            const source_sample sample = load_sample(&from_row, x, element);
            samples.aligned[STRIPE_ROWS * column + row] = sample.aligned;
            samples.signs |= sample.index >> 31 << (STRIPE_ROWS * column + row);
            samples.all_indices |= sample.index;
        }
    }
    return samples;
}

/* Returns the indices, ORed together. */
DEVICE_INLINE uint32_t slice_word(const encode_block &block, const block_memory &memory,
                                  uint32_t word) {
    const uint32_t across = words_across(&block.shape), words = words_of(&block.shape);
    const uint32_t left = word % across * WORD_COLUMNS, top = word / across * STRIPE_ROWS;
    const uint32_t element = block.shape.element, planes = sliced_planes(&block);
    word_samples samples = element == ELEMENT_FLOAT   ? load_word(block, ELEMENT_FLOAT, left, top)
                           : element == ELEMENT_INT32 ? load_word(block, ELEMENT_INT32, left, top)
                                                      : load_word(block, ELEMENT_INT16, left, top);
    const uint32_t inside = mask_inside(block.shape.width - left, block.shape.height - top);
    memory.signs[word] = samples.signs;
    transpose_bits(samples.aligned);
    UNROLL
    for (uint32_t plane = 0; plane < WORD_SAMPLES; plane++) {
        if (plane == planes)
            break;
        memory.planes[plane * words + word] = samples.aligned[WORD_SAMPLES - 1 - plane] & inside;
    }
    for (uint32_t plane = WORD_SAMPLES; plane < planes; plane++)
        memory.planes[plane * words + word] = 0;
    return samples.all_indices;
}

static __global__ void __launch_bounds__(SLICE_THREADS, 6)
    slice_planes(encode_schedule schedule, uint32_t count) {
    const uint32_t seat = warp_in_grid();
    if (seat >= count)
        return;
    const encode_block block = schedule.blocks[schedule.seats[seat].block];
    const block_memory memory = memory_of(schedule, seat, block);
    uint32_t all_indices = 0;
    for (uint32_t word = lane_index(); word < words_of(&block.shape); word += WARP_SIZE)
        all_indices |= slice_word(block, memory, word);
    const bool all_fit = __all_sync(ALL_LANES, indices_fit(&block.shape, all_indices));
    if (lane_index() == 0)
        memory.progress->magnitudes_fit = all_fit;
}

#endif
