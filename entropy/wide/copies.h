/* Measuring, narrowing and widening a block, for every back end. The lanes share its columns. */
#ifndef ENTROPY_WIDE_COPIES_H
#define ENTROPY_WIDE_COPIES_H

#include "device/lanes.h"
#include "entropy/wide/tasks.h"
#include "quant/wide.h"

SHARED_INLINE bool is_deep(const wide_task *task) { return !task->mark || *task->mark; }

LANES_INLINE uint32_t planes_filled(const encode_block *block) {
    uint64_t bits = 0;
    for (uint32_t y = 0; y < block->shape.height; y++)
        for (uint32_t x = own_lane(); x < block->shape.width; x += LANES)
            bits |= wide_magnitude(wide_coefficient(block, x, y));
    return largest_of_lanes(wide_bit_length(bits));
}

LANES_INLINE void measure_block(const wide_task *task) {
    const uint32_t planes = planes_filled(&task->encode);
    if (own_lane() == 0)
        *task->mark = planes;
}

/* A deep block's copy is zeros, which cost the ordinary coder next to nothing. */
LANES_INLINE void narrow_block(const wide_task *task) {
    const encode_block block = task->encode;
    const bool fits = planes_filled(&block) <= MAX_MAGNITUDE_PLANES;
    int32_t *row = task->narrow;
    for (uint32_t y = 0; y < block.shape.height; y++, row += block.shape.width)
        for (uint32_t x = own_lane(); x < block.shape.width; x += LANES)
            row[x] = fits ? (int32_t)wide_coefficient(&block, x, y) : 0;
    if (own_lane() == 0)
        *task->mark = !fits;
}

/* From the right, so that each store covers only elements that have been read. */
LANES_INLINE void widen_block(const decode_block *block) {
    typedef int32_t __attribute__((may_alias)) narrow_element;
    const uint32_t width = block->crop_width;
    for (uint32_t y = 0; y < block->crop_height; y++) {
        int64_t *row = wide_target_row(block, y);
        for (uint32_t step = ceil_divide(width, LANES); step > 0; step--) {
            const uint32_t x = (step - 1) * LANES + own_lane();
            const int32_t value = x < width ? ((const narrow_element *)row)[x] : 0;
            await_lanes();
            if (x < width)
                row[x] = value;
        }
    }
}

LANES_INLINE void copy_block(wide_action action, const wide_task *task) {
    if (action == TASK_MEASURE)
        measure_block(task);
    else if (action == TASK_NARROW)
        narrow_block(task);
    else if (!is_deep(task))
        widen_block(&task->decode);
}

#endif
