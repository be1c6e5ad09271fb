/* The encoder's serial kernel: the arithmetic coder over one plane's symbols, a lane to a block.
 * Every symbol takes the same steps, so the lanes never wait for one another within a plane. */
#ifndef ENTROPY_MQ_ENCODE_DIGITS_CUH
#define ENTROPY_MQ_ENCODE_DIGITS_CUH

#include "entropy/mq/decisions.h"
#include "entropy/mq/encode_memory.cuh"
#include "entropy/mq/segments.h"
#include "quant/slopes.h"

constexpr uint32_t DIGIT_THREADS = 2 * WARP_SIZE;

/* Eight symbols seldom shift further than the writer can take at once, so it is drained once for
 * all of them. */
DEVICE_INLINE void code_eight(mq_coder &coder, uint32_t first_four, uint32_t last_four) {
    interval_step steps[8];
    uint32_t shifts = 0;
    UNROLL
    for (uint32_t i = 0; i < 8; i++) {
        const uint32_t four = i < 4 ? first_four : last_four, shift = i % 4 * 8;
        const open_context context = fetch_context(&coder, four >> shift & SYMBOL_CONTEXT);
        const uint32_t decision = four << (24 - shift);
        steps[i] = split_interval(&coder, context.state << 16,
                                  static_cast<int32_t>(context.state ^ decision) < 0);
        adapt_context(&context, &steps[i]);
        shifts += steps[i].shifts;
    }
    if (UNLIKELY(shifts > MOST_UNDRAINED_SHIFTS)) {
        UNROLL
        for (const interval_step &step : steps) {
            take_step(&coder, &step);
            settle(&coder);
        }
        return;
    }
    UNROLL
    for (const interval_step &step : steps)
        take_step(&coder, &step);
    settle(&coder);
}

DEVICE_INLINE void code_raw_group(mq_coder &coder, const uint8_t *symbols) {
#pragma unroll 4
    for (uint32_t i = 0; i < GROUP_SYMBOLS; i++)
        code_raw_bit(&coder, symbols[i] & SYMBOL_DECISION, symbols[i] != IDLE_SYMBOL);
    settle(&coder);
}

DEVICE_INLINE void code_plane(mq_coder &coder, const block_shape &shape, const block_memory &memory,
                              uint32_t plane) {
    const auto *groups = reinterpret_cast<const uint4 *>(memory.symbols);
    const uint32_t last_pass = min_u32(pass_in_plane(plane, PASS_CLEANUP), shape.passes - 1U);
    const uint32_t group_count = memory.progress->pass_ends[kind_of_pass(last_pass)];
    uint32_t pass = plane ? pass_in_plane(plane, PASS_SIGNIFICANCE) : 0;
    uint32_t pass_end = memory.progress->pass_ends[kind_of_pass(pass)];
    bool is_raw = pass_is_raw(shape.style, pass);
    uint4 ahead = group_count ? groups[0] : uint4{};
    for (uint32_t group = 0;; group++) {
        while (group == pass_end) {
            (void)code_pass_end(&coder, shape.style, pass);
            memory.marks[pass] = end_pass(&coder.writer, coder.interval >> 16, &shape, pass);
            if (pass_ends_segment(shape.style, pass))
                coder.interval = FULL_INTERVAL;
            if (pass++ == last_pass)
                return;
            pass_end = memory.progress->pass_ends[kind_of_pass(pass)];
            is_raw = pass_is_raw(shape.style, pass);
        }
        const uint4 symbols = ahead;
        ahead = groups[min_u32(group + 1, group_count - 1)];
        if (is_raw) {
            code_raw_group(coder, memory.symbols + group * GROUP_SYMBOLS);
        } else {
            code_eight(coder, symbols.x, symbols.y);
            code_eight(coder, symbols.z, symbols.w);
        }
    }
}

/* For the first `count` seats, the plane that has `planes_left` more to come after it. */
static __global__ void __launch_bounds__(DIGIT_THREADS)
    code_symbols(encode_schedule schedule, uint32_t count, uint32_t planes_left,
                 const mq_tables *published) {
    __shared__ mq_tables tables;
    __shared__ uint32_t contexts[(CONTEXT_COUNT + 1) * DIGIT_THREADS];
    share_tables(&tables, published, offsetof(mq_tables, significance));
    const uint32_t seat = blockIdx.x * DIGIT_THREADS + threadIdx.x;
    if (seat >= count)
        return;
    const encode_block block = schedule.blocks[schedule.seats[seat].block];
    const block_memory memory = memory_of(schedule, seat, block);
    const uint32_t plane = coded_planes(&block.shape) - 1 - planes_left;
    block_progress &progress = *memory.progress;
    mq_coder coder = coder_for(&block.shape, true, &tables, contexts + threadIdx.x, DIGIT_THREADS);
    coder.writer = plane ? progress.writer : writer_for(&block);
    coder.interval = plane ? progress.interval : FULL_INTERVAL;
    for (uint32_t context = 0; context < CONTEXT_COUNT; context++)
        store_near(slot_of(&coder, context),
                   plane ? progress.contexts[context] : tables.initial[context]);
    store_near(slot_of(&coder, IDLE_SYMBOL), 0); /* an estimate of 0 does nothing */
    code_plane(coder, block.shape, memory, plane);
    progress.writer = coder.writer;
    progress.interval = coder.interval;
    for (uint32_t context = 0; context < CONTEXT_COUNT; context++)
        progress.contexts[context] = load_near(slot_of(&coder, context));
}

static __global__ void __launch_bounds__(DIGIT_THREADS)
    finish_blocks(encode_schedule schedule, uint32_t count) {
    const uint32_t seat = blockIdx.x * DIGIT_THREADS + threadIdx.x;
    if (seat >= count)
        return;
    const encode_block block = schedule.blocks[schedule.seats[seat].block];
    const block_memory memory = memory_of(schedule, seat, block);
    if (stuff_block(&block, &memory.progress->writer, memory.marks,
                    memory.progress->magnitudes_fit) &&
        block.weight != 0)
        mark_convex_hull(block.points, memory.saved, block.shape.passes, block.weight);
}

#endif
