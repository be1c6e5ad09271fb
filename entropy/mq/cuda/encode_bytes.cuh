/* The encoder's last kernels: from a block's digits to its bytes, lengths and slopes. They give
 * what stuff_block (entropy/mq/stuffing.h) does, but with a warp to a block. Each lane takes four
 * bytes, and a pass whose length it watches for. */
#ifndef ENTROPY_MQ_CUDA_ENCODE_BYTES_CUH
#define ENTROPY_MQ_CUDA_ENCODE_BYTES_CUH

#include "entropy/mq/cuda/encode_memory.cuh"
#include "entropy/mq/stuffing.h"

constexpr uint32_t STUFFING_WARPS = 4, STUFFING_THREADS = STUFFING_WARPS * WARP_SIZE;
constexpr uint32_t HULL_THREADS = 2 * WARP_SIZE, STEP_BYTES = 4 * WARP_SIZE;

/* Writes up to `count` bytes from bit `from` on, as far as the first 0xFF. The first byte's top bit
 * is the stuffed one if 0xFF came before it. Gives how many were written. */
DEVICE_INLINE uint32_t stuff_step(byte_stuffer &stuffer, uint32_t from, uint32_t count) {
    const uint32_t own = 4 * lane_index();
    uint32_t four = 0;
    if (own < count)
        four = digit_window(stuffer.digits, from + 8 * own) << DIGIT_BITS;
    if (own + 2 < count)
        four |= digit_window(stuffer.digits, from + 8 * own + DIGIT_BITS);
    if (!own && stuffer.last == 0xFF)
        four &= INT32_MAX;
    const uint32_t full = ((four & 0x7F7F7F7F) + 0x01010101) & four & 0x80808080;
    count = min_u32(count, ~warp_max(full ? ~(own + leading_zeros(full) / 8 + 1) : 0));
    __syncwarp(); /* the bytes may take the place of these digits */
    UNROLL
    for (uint32_t i = 0; i < 4; i++)
        if (own + i < count)
            stuffer.output[stuffer.length + own + i] = static_cast<uint8_t>(four >> (24 - 8 * i));
    const uint32_t last = __shfl_sync(ALL_LANES, four, static_cast<int32_t>((count - 1) / 4));
    stuffer.last = last << (count - 1) % 4 * 8 >> 24;
    stuffer.bits = from + 8 * count;
    stuffer.length += count;
    return count;
}

/* Stuffs through the bits of all lanes, and gives each the length that its own bits need. */
DEVICE_INLINE uint32_t stuff_through_each(byte_stuffer &stuffer, uint32_t bits) {
    uint32_t length = stuffer.length - (stuffer.last == 0xFF);
    for (const uint32_t end = warp_max(bits); stuffer.bits < end;) {
        const bool was_short = stuffer.bits < bits;
        const uint32_t from = stuffer.bits - (stuffer.last == 0xFF), start = stuffer.length;
        const uint32_t count =
            stuff_step(stuffer, from, min_u32(ceil_divide(end - from, 8), STEP_BYTES));
        const uint32_t needed = ceil_divide(bits - from, 8);
        if (was_short)
            length = start + needed - (needed == count && stuffer.last == 0xFF);
    }
    return length;
}

/* No pass is shorter than one before it. */
DEVICE_INLINE uint32_t most_so_far(uint32_t value) {
    UNROLL
    for (uint32_t distance = 1; distance < WARP_SIZE; distance *= 2)
        value = max_u32(value, __shfl_up_sync(ALL_LANES, value, distance));
    return value;
}

DEVICE_INLINE void stuff_segment_in_warp(byte_stuffer &stuffer, const encode_block &block,
                                         pass_mark *marks, uint32_t first, uint32_t last) {
    const bool is_raw = pass_is_raw(block.shape.style, first);
    const uint32_t end = marks[last].bits;
    for (uint32_t pass = first + lane_index(); pass < last && !is_raw; pass += WARP_SIZE)
        marks[pass].bits = min_u32(bits_to_decode(stuffer.digits, stuffer.bits, marks[pass]), end);
    uint32_t length = 0;
    for (; first <= last; first += WARP_SIZE) {
        const uint32_t pass = first + lane_index();
        length = stuff_through_each(stuffer, most_so_far(pass < last ? marks[pass].bits : end));
        if (is_raw && (block.shape.style & GPUJ2K_PREDICTABLE)) {
            const uint32_t padded =
                stuff_through_each(stuffer, stuffer.bits + (stuffer.last == 0xFF));
            length = pass < last ? length : padded;
        }
        if (pass <= last)
            block.points[pass] = {static_cast<uint16_t>(length), 0};
    }
    stuffer.length = __shfl_sync(ALL_LANES, length, WARP_SIZE - 1);
    stuffer.bits = digits_through(end) * DIGIT_BITS;
    stuffer.last = 0;
    __syncwarp();
}

static __global__ void __launch_bounds__(STUFFING_THREADS)
    stuff_blocks(encode_schedule schedule, uint32_t count) {
    const uint32_t seat = uniform_warp_in_grid();
    if (seat >= count)
        return;
    const encode_block block = schedule.blocks[schedule.seats[seat].block];
    const block_memory memory = memory_of(schedule, seat, block);
    const digit_writer &writer = memory.progress->writer;
    const uint32_t passes = block.shape.passes;
    if (!memory.progress->magnitudes_fit || writer.count > writer.room) {
        for (uint32_t pass = lane_index(); pass < passes; pass += WARP_SIZE)
            block.points[pass] = {LENGTH_OVERFLOW, 0};
        return;
    }
    byte_stuffer stuffer = {in_global_memory(writer.digits), in_global_memory(block.output), 0, 0,
                            0};
    for (uint32_t first = 0, end; first < passes; first = end) {
        end = first + passes_in_segment(block.shape.style, first, passes - first);
        stuff_segment_in_warp(stuffer, block, memory.marks, first, end - 1);
    }
}

static __global__ void __launch_bounds__(HULL_THREADS)
    mark_hulls(encode_schedule schedule, uint32_t count) {
    const uint32_t seat = blockIdx.x * HULL_THREADS + threadIdx.x;
    if (seat >= count)
        return;
    const encode_block block = schedule.blocks[schedule.seats[seat].block];
    if (block.weight != 0 && block.points[0].length != LENGTH_OVERFLOW)
        mark_hull_of_estimates(block.points, memory_of(schedule, seat, block).saved,
                               block.shape.passes, block.weight);
}

#endif
