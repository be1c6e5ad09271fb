/* The Part 1 block encoder on CUDA: a parallel kernel from coefficients to planes, and a serial one
 * from planes to bytes, a lane to a block. */
#include "entropy/mq/lanes.cuh"
#include "entropy/stages.h"

constexpr uint32_t WORD_SAMPLES = WORD_COLUMNS * STRIPE_ROWS;

/* Afterwards, bit j of item i is what bit i of item j was. */
DEVICE_INLINE void transpose_bits(uint32_t (&items)[WORD_SAMPLES]) {
    UNROLL
    for (uint32_t distance = WORD_SAMPLES / 2; distance; distance /= 2) {
        const uint32_t low = UINT32_MAX / ((1U << distance) + 1);
        UNROLL
        for (uint32_t i = 0; i < WORD_SAMPLES; i++) {
            if (i & distance)
                continue;
            const uint32_t first = items[i], second = items[i + distance];
            items[i] = (first & low) | (second << distance & ~low);
            items[i + distance] = (first >> distance & low) | (second & ~low);
        }
    }
}

struct word_samples {
    uint32_t aligned[WORD_SAMPLES]; /* in scan order */
    uint32_t signs, all_indices;
};

/* Beyond the block's edges it repeats the last samples, which the passes never look at. */
DEVICE_INLINE word_samples load_word(const encode_block &block, uint32_t element, uint32_t left,
                                     uint32_t top) {
    word_samples samples = {};
    UNROLL
    for (uint32_t i = 0; i < WORD_SAMPLES; i++) {
        const uint32_t x = min_u32(left + i / STRIPE_ROWS, block.shape.width - 1U);
        const uint32_t y = min_u32(top + i % STRIPE_ROWS, block.shape.height - 1U);
        const source_sample sample = load_sample(&block, size_t{y} * block.pitch + x, element);
        samples.aligned[i] = sample.aligned;
        samples.signs |= sample.index >> 31 << i;
        samples.all_indices |= sample.index;
    }
    return samples;
}

static __global__ void __launch_bounds__(MOVER_THREADS)
    slice_planes(const encode_block *blocks, block_schedule schedule, bool *fits) {
    const uint32_t seat = warp_in_grid();
    if (seat >= schedule.block_count)
        return;
    const encode_block block = blocks[schedule.seats[seat].block];
    const word_store store = store_of_seat(schedule, seat);
    const uint32_t across = words_across(&block.shape), planes = sliced_planes(&block);
    uint32_t all_indices = 0;
    for (uint32_t word = lane_index(); word < words_of(&block.shape); word += WARP_SIZE) {
        const uint32_t left = word % across * WORD_COLUMNS, top = word / across * STRIPE_ROWS;
        const uint32_t element = block.shape.element, at = place_of_word(&store, word);
        word_samples samples = element == ELEMENT_FLOAT ? load_word(block, ELEMENT_FLOAT, left, top)
                               : element == ELEMENT_INT32
                                   ? load_word(block, ELEMENT_INT32, left, top)
                                   : load_word(block, ELEMENT_INT16, left, top);
        all_indices |= samples.all_indices;
        store.maps[at] = {0, map_of_mask(samples.signs)};
        transpose_bits(samples.aligned);
        UNROLL
        for (uint32_t plane = 0; plane < MAX_MAGNITUDE_PLANES + FRACTION_BITS; plane++) {
            if (plane == planes)
                break;
            *mask_at(&store, LAYER_FIRST_PLANE + plane, at) =
                plane < WORD_SAMPLES ? samples.aligned[(WORD_SAMPLES - 1 - plane) % WORD_SAMPLES]
                                     : 0;
        }
    }
    const bool all_fit = __all_sync(ALL_LANES, indices_fit(&block.shape, all_indices));
    if (lane_index() == 0)
        fits[seat] = all_fit;
}

static __global__ void __launch_bounds__(CODER_THREADS, CODER_GROUPS)
    encode_planes(const encode_block *blocks, block_schedule schedule, const bool *fits) {
    __shared__ mq_tables tables;
    __shared__ uint32_t contexts[CONTEXT_COUNT * CODER_THREADS];
    share_tables(&tables, schedule.tables);
    const warp_plan plan = plan_of_warp(schedule);
    const uint32_t lane = lane_index(), seat = plan.first + lane;
    if (lane >= plan.lanes)
        return;
    const encode_block *block = &blocks[schedule.seats[seat].block];
    const word_store store = store_of_lane(schedule.memory, &plan, lane);
    auto *marks = reinterpret_cast<pass_mark *>(spare_of_lane(schedule.memory, &plan, lane));
    mq_coder coder = coder_for(&block->shape, true, &tables, contexts + threadIdx.x, CODER_THREADS);
    encode_passes(&coder, block, &store, fits[seat], marks,
                  reinterpret_cast<double *>(marks + block->shape.passes));
}

void mq_encode_cuda(queue *q, const encode_block *blocks, size_t count) {
    if (!count)
        return;
    const encode_block *list = publish_list(q, blocks, count);
    const block_schedule schedule = mq_schedule_encoding(q, blocks, count);
    auto *fits = static_cast<bool *>(queue_take(q, count * sizeof(bool)));
    LAUNCH(q, slice_planes, ceil_divide(schedule.block_count, MOVER_WARPS), MOVER_THREADS, 0, list,
           schedule, fits);
    LAUNCH(q, encode_planes, ceil_divide(schedule.warp_count, CODER_WARPS), CODER_THREADS, 0, list,
           schedule, fits);
}
