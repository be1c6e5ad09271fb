/* The encoder's serial kernel: the arithmetic coder over one plane's symbols, a lane to a block.
 * Every symbol takes the same steps, so the lanes never wait for one another within a plane. */
#ifndef ENTROPY_MQ_CUDA_ENCODE_DIGITS_CUH
#define ENTROPY_MQ_CUDA_ENCODE_DIGITS_CUH

#include "entropy/mq/cuda/encode_memory.cuh"
#include "entropy/mq/cuda/lane_contexts.cuh"
#include "entropy/mq/segments.h"
#include "entropy/slopes.h"

constexpr uint32_t DIGIT_THREADS = 2 * WARP_SIZE;

static_assert(DIGIT_THREADS * sizeof(uint32_t) == 1 << 8, "a context is byte 1 of its offset");

struct lane_encoder {
    lane_contexts contexts;
    uint32_t interval; /* A */
    digit_writer writer;
};

struct interval_step {
    uint32_t passed; /* the part of the interval that lies below the part taken */
    uint32_t shifts;
};

/* The top bit of `decision` is what counts. */
DEVICE_INLINE interval_step narrow(lane_encoder &encoder, const open_context &context,
                                   uint32_t decision) {
    const uint32_t estimate = context.state << 16, unlikely = context.state ^ decision;
    interval_step step = {};
#ifdef __CUDA_ARCH__ /* the same steps, with the comparisons chained as predicates */
    asm volatile("{.reg .pred lower, less, shifted; .reg .u32 next;\n"
                 "sub.u32 %1, %1, %2;\n"
                 "setp.lt.s32 less, %3, 0;\n"
                 "setp.lt.xor.u32 lower, %1, %2, less;\n"
                 "selp.u32 %0, 0, %2, lower;\n"
                 "@lower mov.u32 %1, %2;\n"
                 "setp.ge.s32 shifted, %1, 0;\n"
                 "selp.u32 next, %6, %5, less;\n"
                 "@shifted st.shared.u32 [%4], next;}"
                 : "=r"(step.passed), "+r"(encoder.interval)
                 : "r"(estimate), "r"(unlikely), "r"(context.slot), "r"(context.successors.x),
                   "r"(context.successors.y));
#else
    const uint32_t upper = encoder.interval - estimate;
    const bool is_less_probable = unlikely >> 31, is_lower = is_less_probable != (upper < estimate);
    step.passed = is_lower ? 0 : estimate;
    encoder.interval = is_lower ? estimate : upper;
    if (encoder.interval < FULL_INTERVAL)
        adapt(context, is_less_probable);
#endif
    step.shifts = leading_zeros(encoder.interval);
    encoder.interval <<= step.shifts;
    return step;
}

DEVICE_INLINE void write_step(digit_writer &writer, const interval_step &step) {
    writer.low += step.passed >> 16;
    shift_out(&writer, step.shifts);
    drain_digits(&writer);
}

/* Eight symbols seldom shift further than the writer can take at once, so their steps are summed.
 */
DEVICE_INLINE void code_eight(lane_encoder &encoder, uint32_t first_four, uint32_t last_four) {
    interval_step steps[8];
    UNROLL
    for (uint32_t i = 0; i < 8; i++) {
        const uint32_t four = i < 4 ? first_four : last_four;
        const uint32_t offset =
            __byte_perm(four & SYMBOL_CONTEXT * 0x01010101, 0, 0x4404 + i % 4 * 0x10);
        steps[i] = narrow(encoder, open_slot(encoder.contexts, encoder.contexts.first + offset),
                          four << (24 - i % 4 * 8));
    }
    uint32_t shifts = 0;
    uint64_t sum = 0;
    UNROLL
    for (uint32_t i = 8; i-- > 0;) {
        shifts += steps[i].shifts;
        sum += uint64_t{steps[i].passed} * __funnelshift_l(0, 1, shifts);
    }
    if (UNLIKELY(shifts >= MOST_UNDRAINED_SHIFTS)) {
        UNROLL
        for (const interval_step &step : steps)
            write_step(encoder.writer, step);
        return;
    }
    shift_out(&encoder.writer, shifts);
    encoder.writer.low += sum >> 16;
    drain_digits(&encoder.writer);
}

DEVICE_INLINE void write_raw_group(digit_writer &writer, const uint8_t *symbols) {
#pragma unroll 4
    for (uint32_t i = 0; i < GROUP_SYMBOLS; i++)
        if (symbols[i] != IDLE_SYMBOL)
            write_raw_bit(&writer, symbols[i] / SYMBOL_DECISION);
    drain_digits(&writer);
}

DEVICE_INLINE pass_mark finish_pass(lane_encoder &encoder, const block_shape &shape,
                                    uint32_t pass) {
#pragma unroll 1
    for (uint32_t bit = pass_has_symbol(shape.style, pass) ? SEGMENTATION_BITS : 0; bit; bit--)
        write_step(encoder.writer, narrow(encoder, fetch_context(encoder.contexts, CONTEXT_UNIFORM),
                                          uint32_t{SEGMENTATION_SYMBOL} << (32 - bit)));
    const pass_mark mark = end_pass(&encoder.writer, encoder.interval >> 16, &shape, pass);
    if (shape.style & GPUJ2K_RESET)
        reset_contexts(encoder.contexts);
    if (pass_ends_segment(shape.style, pass))
        encoder.interval = FULL_INTERVAL;
    return mark;
}

DEVICE_INLINE void code_plane(lane_encoder &encoder, const block_shape &shape,
                              const block_memory &memory, uint32_t plane) {
    const auto *groups = reinterpret_cast<const uint4 *>(memory.symbols);
    const uint32_t last_pass = min_u32(pass_in_plane(plane, PASS_CLEANUP), shape.passes - 1U);
    const uint32_t group_count = memory.progress->pass_ends[kind_of_pass(last_pass)];
    uint32_t pass = plane ? pass_in_plane(plane, PASS_SIGNIFICANCE) : 0;
    uint32_t pass_end = memory.progress->pass_ends[kind_of_pass(pass)];
    bool is_raw = pass_is_raw(shape.style, pass);
    uint4 ahead = group_count ? groups[0] : uint4{};
    for (uint32_t group = 0;; group++) {
        while (group == pass_end) {
            memory.marks[pass] = finish_pass(encoder, shape, pass);
            if (pass++ == last_pass)
                return;
            pass_end = memory.progress->pass_ends[kind_of_pass(pass)];
            is_raw = pass_is_raw(shape.style, pass);
        }
        const uint4 symbols = ahead;
        ahead = groups[min_u32(group + 1, group_count - 1)];
        if (is_raw) {
            write_raw_group(encoder.writer, memory.symbols + group * GROUP_SYMBOLS);
        } else {
            code_eight(encoder, symbols.x, symbols.y);
            code_eight(encoder, symbols.z, symbols.w);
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
    lane_encoder encoder = {
        contexts_of_lane(contexts + threadIdx.x, DIGIT_THREADS, &tables), 0, {}};
    encoder.writer = plane ? progress.writer : writer_for(&block);
    encoder.interval = plane ? progress.interval : FULL_INTERVAL;
    for (uint32_t context = 0; context < CONTEXT_COUNT; context++)
        store_shared(slot_of(encoder.contexts, context),
                     plane ? progress.contexts[context] : tables.initial[context]);
    store_shared(slot_of(encoder.contexts, IDLE_SYMBOL), 0); /* an estimate of 0 does nothing */
    code_plane(encoder, block.shape, memory, plane);
    progress.writer = encoder.writer;
    progress.interval = encoder.interval;
    for (uint32_t context = 0; context < CONTEXT_COUNT; context++)
        progress.contexts[context] = load_shared(slot_of(encoder.contexts, context));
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
