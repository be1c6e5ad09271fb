/* The encoder's first kernel: from coefficients to masks of signs and planes. A warp takes a block,
 * and a lane a word at a time. Most blocks are *shallow*: their rows are aligned, and a sample's
 * sign and bits fit half a register, which halves the work of transposing them. */
#ifndef ENTROPY_MQ_CUDA_ENCODE_SLICES_CUH
#define ENTROPY_MQ_CUDA_ENCODE_SLICES_CUH

#include "entropy/halves.cuh"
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

constexpr uint32_t HALF_BITS = 16, HALF_SIGNS = 0x80008000;

DEVICE_INLINE bool is_shallow(const encode_block &block) {
    const uintptr_t starts = reinterpret_cast<uintptr_t>(block.source) |
                             uintptr_t{block.pitch} * element_size(block.shape.element);
    return block.shape.element != ELEMENT_INT32 && starts % sizeof(uint4) == 0 &&
           block.shape.width % WORD_COLUMNS == 0 &&
           block.shape.first_plane + FRACTION_BITS + 1U < HALF_BITS;
}

struct shallow_samples { /* in scan order, with the word's second half in the high halves */
    uint32_t pairs[HALF_BITS];
    uint32_t all_indices;
};

/* Floats keep their fraction bits. */
DEVICE_INLINE void load_shallow_row(const encode_block &block, const float *first, uint32_t row,
                                    shallow_samples &samples) {
    const auto *fours = reinterpret_cast<const uint4 *>(first);
    const uint4 left = fours[0], right = fours[1];
    const uint32_t pairs[4][2] = {
        {left.x, right.x}, {left.y, right.y}, {left.z, right.z}, {left.w, right.w}};
    const float scale = block.inverse_step * (1 << FRACTION_BITS);
    UNROLL
    for (uint32_t column = 0; column < 4; column++) {
        const uint32_t low = quantise_magnitude(float_from_bits(pairs[column][0]), scale);
        const uint32_t high = quantise_magnitude(float_from_bits(pairs[column][1]), scale);
        samples.all_indices |= low | high;
        samples.pairs[STRIPE_ROWS * column + row] =
            choose_bits(HALF_SIGNS, __byte_perm(pairs[column][0], pairs[column][1], 0x7632),
                        __byte_perm(low, high, 0x5410));
    }
}

DEVICE_INLINE void load_shallow_row(const encode_block & /*block*/, const int16_t *first,
                                    uint32_t row, shallow_samples &samples) {
    const uint4 eight = *reinterpret_cast<const uint4 *>(first);
    const uint32_t pairs[4] = {
        __byte_perm(eight.x, eight.z, 0x5410), __byte_perm(eight.x, eight.z, 0x7632),
        __byte_perm(eight.y, eight.w, 0x5410), __byte_perm(eight.y, eight.w, 0x7632)};
    UNROLL
    for (uint32_t column = 0; column < 4; column++) {
        const uint32_t pair = pairs[column];
        const uint32_t magnitudes = negate_halves(pair, (pair >> 15 & BOTH_HALVES) * 0xFFFF);
        samples.all_indices |= magnitudes;
        samples.pairs[STRIPE_ROWS * column + row] = choose_bits(HALF_SIGNS, pair, magnitudes);
    }
}

/* slice_word for a shallow block. */
template <typename Element>
DEVICE_INLINE uint32_t slice_shallow_word(const encode_block &block, const block_memory &memory,
                                          uint32_t word) {
    constexpr bool is_float = sizeof(Element) == sizeof(float);
    const uint32_t across = words_across(&block.shape), words = words_of(&block.shape);
    const uint32_t left = word % across * WORD_COLUMNS, top = word / across * STRIPE_ROWS;
    const auto *source = static_cast<const Element *>(in_global_memory(block.source)) + left;
    shallow_samples samples = {};
    UNROLL
    for (uint32_t row = 0; row < STRIPE_ROWS; row++)
        load_shallow_row(block,
                         source + size_t{min_u32(top + row, block.shape.height - 1U)} * block.pitch,
                         row, samples);
    transpose_bits(samples.pairs);
    memory.signs[word] = samples.pairs[HALF_BITS - 1];
    const uint32_t inside = mask_inside(WORD_COLUMNS, block.shape.height - top);
    const uint32_t planes = sliced_planes(&block);
    const uint32_t first_bit = block.shape.first_plane + is_float * uint32_t{FRACTION_BITS};
    UNROLL
    for (uint32_t bit = 0; bit + 1 < HALF_BITS; bit++)
        if (first_bit - bit < planes)
            memory.planes[(first_bit - bit) * words + word] = samples.pairs[bit] & inside;
    for (uint32_t plane = first_bit + 1; plane < planes; plane++)
        memory.planes[plane * words + word] = 0;
    const uint32_t all = samples.all_indices;
    return is_float ? all >> FRACTION_BITS : (all | all >> HALF_BITS) & 0xFFFF;
}

static __global__ void __launch_bounds__(SLICE_THREADS, 6)
    slice_planes(encode_schedule schedule, uint32_t count) {
    const uint32_t seat = uniform_warp_in_grid();
    if (seat >= count)
        return;
    const encode_block block = schedule.blocks[schedule.seats[seat].block];
    const block_memory memory = memory_of(schedule, seat, block);
    uint32_t all_indices = 0;
    for (uint32_t word = lane_index(); word < words_of(&block.shape); word += WARP_SIZE)
        all_indices |= !is_shallow(block) ? slice_word(block, memory, word)
                       : block.shape.element == ELEMENT_FLOAT
                           ? slice_shallow_word<float>(block, memory, word)
                           : slice_shallow_word<int16_t>(block, memory, word);
    const bool all_fit = __all_sync(ALL_LANES, indices_fit(&block.shape, all_indices));
    if (lane_index() == 0)
        memory.progress->magnitudes_fit = all_fit;
}

#endif
