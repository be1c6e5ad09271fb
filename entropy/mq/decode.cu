/* The Part 1 block decoder on CUDA: a serial kernel from bytes to planes, a lane to a block, and a
 * parallel one from planes to coefficients. */
#include "entropy/mq/lanes.cuh"
#include "entropy/stages.h"

static __global__ void __launch_bounds__(CODER_THREADS, CODER_GROUPS)
    decode_planes(const decode_block *blocks, block_schedule schedule) {
    __shared__ mq_tables tables;
    __shared__ uint32_t contexts[CONTEXT_COUNT * CODER_THREADS];
    share_tables(&tables, schedule.tables);
    const warp_plan plan = plan_of_warp(schedule);
    const uint32_t lane = lane_index();
    if (lane >= plan.lanes)
        return;
    const decode_block *block = &blocks[schedule.seats[plan.first + lane].block];
    const word_store store = store_of_lane(schedule.memory, &plan, lane);
    mq_coder coder =
        coder_for(&block->shape, false, &tables, contexts + threadIdx.x, CODER_THREADS);
    decode_passes(&coder, block, &store,
                  reinterpret_cast<uint32_t *>(spare_of_lane(schedule.memory, &plan, lane)));
}

struct column_samples {
    uint32_t magnitudes[STRIPE_ROWS];
    uint32_t signs; /* a bit for each row */
};

/* A column's four bits of a plane go to four bytes, where eight planes add up. */
DEVICE_INLINE column_samples gather_column(const word_store &store, uint32_t word, uint32_t column,
                                           uint32_t planes) {
    const uint32_t at = word * store.word_stride;
    column_samples samples = {};
    if (planes)
        samples.signs =
            static_cast<uint32_t>(store.maps[at].negative >> (MAP_ORIGIN + MAP_COLUMN * column));
    for (uint32_t first = 0; first < planes; first += 8) {
        const uint32_t count = min_u32(planes - first, 8);
        uint32_t masks[8], bytes = 0;
        UNROLL
        for (uint32_t i = 0; i < 8; i++)
            masks[i] = i < count ? *mask_at(&store, LAYER_FIRST_PLANE + first + i, at) : 0;
        UNROLL
        for (const uint32_t mask : masks)
            bytes = 2 * bytes + ((mask >> STRIPE_ROWS * column & 15) * 0x00204081 & 0x01010101);
        bytes >>= 8 - count;
        UNROLL
        for (uint32_t row = 0; row < STRIPE_ROWS; row++)
            samples.magnitudes[row] = samples.magnitudes[row] << count | (bytes >> 8 * row & 0xFF);
    }
    return samples;
}

DEVICE_INLINE void gather_block(decode_block block, uint32_t element, const word_store &store) {
    block.shape.element = static_cast<uint8_t>(element);
    const uint32_t planes = coded_planes(&block.shape), across = words_across(&block.shape);
    const reconstruction rule = planes ? reconstruction_of(&block) : reconstruction{};
    const uint32_t right = block.crop_x + block.crop_width,
                   bottom = block.crop_y + block.crop_height;
    for (uint32_t stripe = block.crop_y / STRIPE_ROWS; stripe * STRIPE_ROWS < bottom; stripe++)
        for (uint32_t x = block.crop_x + lane_index(); x < right; x += WARP_SIZE) {
            const column_samples samples =
                gather_column(store, stripe * across + x / WORD_COLUMNS, x % WORD_COLUMNS, planes);
            UNROLL
            for (uint32_t row = 0; row < STRIPE_ROWS; row++)
                store_coefficient(&block, &rule, x, stripe * STRIPE_ROWS + row,
                                  samples.magnitudes[row] << rule.last_plane,
                                  samples.signs >> row & 1);
        }
}

static __global__ void __launch_bounds__(MOVER_THREADS)
    gather_planes(const decode_block *blocks, block_schedule schedule) {
    const uint32_t seat = warp_in_grid();
    if (seat >= schedule.block_count)
        return;
    const decode_block block = blocks[schedule.seats[seat].block];
    const word_store store = block.shape.passes ? store_of_seat(schedule, seat) : word_store{};
    if (block.shape.element == ELEMENT_FLOAT)
        gather_block(block, ELEMENT_FLOAT, store);
    else if (block.shape.element == ELEMENT_INT32)
        gather_block(block, ELEMENT_INT32, store);
    else
        gather_block(block, ELEMENT_INT16, store);
}

void mq_decode_cuda(queue *q, const decode_block *blocks, size_t count) {
    if (!count)
        return;
    const decode_block *list = publish_list(q, blocks, count);
    const block_schedule schedule = mq_schedule_decoding(q, blocks, count);
    if (schedule.warp_count)
        LAUNCH(q, decode_planes, ceil_divide(schedule.warp_count, CODER_WARPS), CODER_THREADS, 0,
               list, schedule);
    LAUNCH(q, gather_planes, ceil_divide(schedule.block_count, MOVER_WARPS), MOVER_THREADS, 0, list,
           schedule);
}
