/* The Part 1 block decoder on CUDA: a serial kernel from bytes to planes, a lane to a block, and a
 * parallel one from planes to coefficients. */
#include "entropy/mq/decode_passes.cuh"
#include "entropy/mq/kernels.cuh"
#include "entropy/mq/schedule.h"
#include "entropy/stages.h"
#include "quant/quantise.h"

/* A group of the serial kernel has a warp for each scheduler. In the parallel kernel a warp takes a
 * block, and a group's blocks share their cache sectors. */
constexpr uint32_t CODER_WARPS = 4, CODER_THREADS = CODER_WARPS * WARP_SIZE;
constexpr uint32_t GATHER_WARPS = 8, GATHER_THREADS = GATHER_WARPS * WARP_SIZE;

static __global__ void __launch_bounds__(CODER_THREADS, 6)
    decode_planes(const decode_block *blocks, decode_schedule schedule,
                  const mq_tables *published) {
    __shared__ mq_tables tables;
    __shared__ uint32_t contexts[CONTEXT_COUNT * CODER_THREADS];
    share_tables(&tables, published, sizeof tables);
    if (warp_in_grid() >= schedule.warp_count)
        return;
    const warp_plan plan = schedule.warps[warp_in_grid()];
    const uint32_t lane = lane_index();
    if (lane >= plan.lanes)
        return;
    const decode_block *block = &blocks[schedule.seats[plan.first + lane].block];
    const word_store store = store_of_lane(schedule.memory, &plan, lane);
    decode_passes(contexts_of_lane(contexts, CODER_THREADS, &tables),
                  address_of(tables.significance[block->shape.orientation]), block, store,
                  unstuffed_of_lane(schedule.memory, &plan, lane));
}

constexpr uint32_t PLANES_AT_ONCE = 6;

/* A column's four bits of a plane go to four bytes, in which some planes add up. All the loads
 * are made at once, so the last plane stands in for any beyond `count`. */
DEVICE_INLINE uint32_t gather_bytes(const word_store &store, uint32_t place, uint32_t column,
                                    uint32_t first, uint32_t count) {
    uint32_t masks[PLANES_AT_ONCE], bytes = 0;
    UNROLL
    for (uint32_t i = 0; i < PLANES_AT_ONCE; i++)
        masks[i] = *mask_at(&store, LAYER_FIRST_PLANE + first + min_u32(i, count - 1), place);
    UNROLL
    for (const uint32_t mask : masks)
        bytes = 2 * bytes + ((mask >> STRIPE_ROWS * column & 15) * 0x00204081 & 0x01010101);
    return bytes >> (PLANES_AT_ONCE - count) & 0x01010101 * ((1U << count) - 1);
}

DEVICE_INLINE void convert(const reconstruction &rule, uint32_t magnitude, bool negative,
                           float *to) {
    *to = reconstruct_float(&rule, magnitude, negative);
}

template <typename Integer>
DEVICE_INLINE void convert(const reconstruction &rule, uint32_t magnitude, bool negative,
                           Integer *to) {
    *to = static_cast<Integer>(reconstruct_integer(&rule, magnitude, negative));
}

/* A lane goes down a column of the crop. */
template <typename Element>
DEVICE_INLINE void gather_column(const decode_block &block, const reconstruction &rule,
                                 const word_store &store, uint32_t x) {
    const uint32_t planes = coded_planes(&block.shape), column = x % WORD_COLUMNS;
    const uint32_t across = words_across(&block.shape);
    Element *const target = static_cast<Element *>(block.target) + (x - block.crop_x);
    uint32_t place = place_of_word(&store, block.crop_y / STRIPE_ROWS * across + x / WORD_COLUMNS);
    for (int32_t top = -(block.crop_y % STRIPE_ROWS); top < block.crop_height;
         top += STRIPE_ROWS, place += across * store.word_stride) {
        const auto signs =
            static_cast<uint32_t>(store.maps[place].negative >> (MAP_ORIGIN + MAP_COLUMN * column));
        uint32_t magnitudes[STRIPE_ROWS] = {};
#pragma unroll 1
        for (uint32_t first = 0; first < planes; first += PLANES_AT_ONCE) {
            const uint32_t count = min_u32(planes - first, PLANES_AT_ONCE);
            const uint32_t bytes = gather_bytes(store, place, column, first, count);
            UNROLL
            for (uint32_t row = 0; row < STRIPE_ROWS; row++)
                magnitudes[row] =
                    magnitudes[row] * (1U << count) + __byte_perm(bytes, 0, 0x4440 + row);
        }
        UNROLL
        for (uint32_t row = 0; row < STRIPE_ROWS; row++) {
            const uint32_t y = static_cast<uint32_t>(top) + row;
            Element value;
            convert(rule, magnitudes[row] << rule.last_plane, signs >> row & 1, &value);
            if (y < block.crop_height)
                target[size_t{y} * block.pitch] = value;
        }
    }
}

template <typename Element>
DEVICE_INLINE void gather_block(const decode_block &block, const decode_schedule &schedule,
                                uint32_t seat) {
    if (!block.shape.passes) {
        for (uint32_t x = lane_index(); x < block.crop_width; x += WARP_SIZE)
            for (size_t y = 0; y < block.crop_height; y++)
                static_cast<Element *>(block.target)[y * block.pitch + x] = 0;
        return;
    }
    const warp_plan plan = schedule.warps[schedule.seats[seat].warp];
    const word_store store = store_of_lane(schedule.memory, &plan, seat - plan.first);
    const reconstruction rule = reconstruction_of(&block);
    reconstruction without_roi = rule;
    without_roi.roi_shift = 0; /* a constant, which shortens the usual case */
    for (uint32_t x = lane_index(); x < block.crop_width; x += WARP_SIZE)
        if (rule.roi_shift)
            gather_column<Element>(block, rule, store, block.crop_x + x);
        else
            gather_column<Element>(block, without_roi, store, block.crop_x + x);
}

static __global__ void __launch_bounds__(GATHER_THREADS)
    gather_planes(const decode_block *blocks, decode_schedule schedule) {
    const uint32_t seat = warp_in_grid();
    if (seat >= schedule.block_count)
        return;
    const decode_block block = blocks[schedule.seats[seat].block];
    if (block.shape.element == ELEMENT_FLOAT)
        gather_block<float>(block, schedule, seat);
    else if (block.shape.element == ELEMENT_INT32)
        gather_block<int32_t>(block, schedule, seat);
    else
        gather_block<int16_t>(block, schedule, seat);
}

void mq_decode_cuda(queue *q, const decode_block *blocks, size_t count) {
    if (!count)
        return;
    const decode_block *list = publish_list(q, blocks, count);
    const decode_schedule schedule = mq_schedule_decoding(q, blocks, count);
    const mq_tables *tables = publish_tables(q);
    if (schedule.warp_count)
        LAUNCH(q, decode_planes, ceil_divide(schedule.warp_count, CODER_WARPS), CODER_THREADS, 0,
               list, schedule, tables);
    LAUNCH(q, gather_planes, ceil_divide(schedule.block_count, GATHER_WARPS), GATHER_THREADS, 0,
           list, schedule);
}
