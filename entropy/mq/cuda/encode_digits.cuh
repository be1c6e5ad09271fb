/* The encoder's serial kernel: the arithmetic coder over one plane's symbols, a lane to a block.
 * Every symbol takes the same steps, so the lanes never wait for one another within a plane.
 *
 * A chunk lasts as long as its heaviest block, so what counts is the time from one symbol to the
 * next. A group of 16 symbols is one run of code with no branch. Each symbol's context is loaded
 * while the symbol before it is coded, and is replaced from a register if that one changes it. */
#ifndef ENTROPY_MQ_CUDA_ENCODE_DIGITS_CUH
#define ENTROPY_MQ_CUDA_ENCODE_DIGITS_CUH

#include "entropy/mq/cuda/encode_memory.cuh"
#include "entropy/mq/cuda/lane_contexts.cuh"

constexpr uint32_t DIGIT_WARPS = 2, DIGIT_THREADS = DIGIT_WARPS * WARP_SIZE;
constexpr uint32_t CONTEXT_STRIDE = WARP_SIZE * sizeof(uint32_t);
/* Symbols are asked for this far ahead, which is several times the latency of device memory. */
constexpr uint32_t GROUPS_AHEAD = 8;

struct lane_encoder {
    lane_contexts contexts;
    shared_address successors; /* the middle of a table like mq_tables', but by decision */
    uint32_t interval;         /* A */
    digit_writer writer;
};

struct interval_step {
    uint32_t passed; /* the part of the interval that lies below the part taken */
    uint32_t shifts;
};

struct loaded_context {
    shared_address slot;
    uint32_t state;
};

/* The top bit of `decision` is what counts. The more probable symbol takes the larger part of the
 * interval (C.2.4), and the upper one if they are alike. A one in the lowest bit of that part both
 * breaks the tie and tells afterwards which was taken. If the context adapts, so does `next` where
 * it is the same one. */
DEVICE_INLINE interval_step narrow(uint32_t &interval, const loaded_context &context,
                                   uint32_t decision, uint32_t successor, loaded_context &next) {
    const uint32_t lower = context.state << 16, upper = interval - lower + 1;
    uint32_t taken = 0, shifts = 0;
#ifdef __CUDA_ARCH__ /* the same steps, with the comparisons chained as predicates */
    asm volatile("{.reg .pred less, adapts, same; .reg .u32 unlikely, least, most;\n"
                 "lop3.b32 unlikely, %5, %6, 0x80000000, 0x28;\n"
                 "setp.ne.u32 less, unlikely, 0;\n"
                 "min.u32 least, %3, %4;\n"
                 "max.u32 most, %3, %4;\n"
                 "selp.u32 %0, least, most, less;\n"
                 "setp.ge.s32 adapts, %0, 0;\n"
                 "@adapts st.shared.u32 [%7], %9;\n"
                 "setp.eq.and.u32 same, %7, %8, adapts;\n"
                 "selp.u32 %2, %9, %2, same;\n"
                 "bfind.shiftamt.u32 %1, %0;}"
                 : "=&r"(taken), "=&r"(shifts), "+r"(next.state)
                 : "r"(lower), "r"(upper), "r"(context.state), "r"(decision), "r"(context.slot),
                   "r"(next.slot), "r"(successor));
#else
    taken = (context.state ^ decision) >> 31 ? min_u32(lower, upper) : max_u32(lower, upper);
    if (taken < FULL_INTERVAL) {
        store_shared(context.slot, successor);
        next.state = next.slot == context.slot ? successor : next.state;
    }
    shifts = leading_zeros(taken);
#endif
    interval = (taken & ~1U) << shifts;
    return {multiply_add(taken & 1, lower, 0), shifts};
}

struct group_steps {
    interval_step each[GROUP_SYMBOLS];
    uint64_t sum;    /* of what they passed, each part times the weight that it had */
    uint32_t weight; /* 2^31, halved by each shift */
};

DEVICE_INLINE group_steps narrow_by_group(lane_encoder &encoder, uint4 group) {
    const uint32_t fours[] = {group.x, group.y, group.z, group.w};
    const auto context_at = [&](uint32_t i) {
        const shared_address slot =
            add_weighted_bytes(encoder.contexts.first, fours[i / 4] & SYMBOL_CONTEXT * EACH_BYTE,
                               CONTEXT_STRIDE << i % 4 * 8);
        return loaded_context{slot, load_shared(slot)};
    };
    group_steps steps = {{}, 0, 1U << 31};
    loaded_context context = context_at(0);
    UNROLL
    for (uint32_t i = 0; i < GROUP_SYMBOLS; i++) {
        const shared_address column = add_weighted_bytes(
            encoder.successors, fours[i / 4] >> 7 & EACH_BYTE, sizeof(uint32_t) << i % 4 * 8);
        const uint32_t successor = load_shared(
            column + static_cast<shared_address>(static_cast<int32_t>(context.state) >> 16));
        loaded_context next = i + 1 < GROUP_SYMBOLS ? context_at(i + 1) : context;
        steps.each[i] =
            narrow(encoder.interval, context, fours[i / 4] << (24 - i % 4 * 8), successor, next);
        steps.sum += uint64_t{steps.each[i].passed} * steps.weight;
        steps.weight >>= steps.each[i].shifts;
        context = next;
    }
    return steps;
}

/* Adds the steps to C at once, and stores the one or two digits that they may complete. False, with
 * nothing done, if they shift too far for that or carry into a digit that has been stored. */
DEVICE_INLINE bool write_steps_together(digit_writer &writer, const group_steps &steps) {
    const uint32_t shifts = leading_zeros(steps.weight | 1), held = writer.shifts + shifts;
    const uint32_t complete = held / DIGIT_BITS, kept = held % DIGIT_BITS + 15;
    const uint64_t low = (writer.low << shifts) + (steps.sum >> (16 + 31 - shifts));
    const uint64_t digits = (uint64_t{writer.pending} << DIGIT_BITS * complete) + (low >> kept);
    const auto first = static_cast<uint32_t>(digits >> DIGIT_BITS * complete);
    if (UNLIKELY(!steps.weight || first >> DIGIT_BITS))
        return false;
    const auto next = reinterpret_cast<uintptr_t>(writer.digits) + sizeof(uint16_t) * writer.count;
    store_if(complete > 0 && writer.count - 1 < writer.room, next - sizeof(uint16_t),
             static_cast<uint16_t>(first));
    store_if(complete > 1 && writer.count < writer.room, next,
             static_cast<uint16_t>(digits >> DIGIT_BITS));
    writer.count += complete;
    writer.pending = static_cast<uint16_t>(digits);
    writer.shifts = held % DIGIT_BITS;
    writer.low = static_cast<uint32_t>(low) & ((1U << kept) - 1);
    return true;
}

DEVICE_INLINE void code_group(lane_encoder &encoder, uint4 group) {
    const group_steps steps = narrow_by_group(encoder, group);
    if (write_steps_together(encoder.writer, steps))
        return;
    uint32_t packed[GROUP_SYMBOLS]; /* a copy for the loop, so that the steps stay in registers */
    UNROLL
    for (uint32_t i = 0; i < GROUP_SYMBOLS; i++)
        packed[i] = steps.each[i].passed | steps.each[i].shifts;
#pragma unroll 1
    for (const uint32_t step : packed) {
        encoder.writer.low += step >> 16;
        shift_out(&encoder.writer, step & 0xFFFF);
        drain_digits(&encoder.writer);
    }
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
    const uint32_t *ends = memory.progress->pass_ends;
    const uint32_t refinement_end = ends[PASS_REFINEMENT], cleanup_end = ends[PASS_CLEANUP];
    const uint32_t last_pass = min_u32(pass_in_plane(plane, PASS_CLEANUP), shape.passes - 1U);
    const uint32_t last_group = max_u32(ends[kind_of_pass(last_pass)], 1) - 1;
    uint32_t pass = plane ? pass_in_plane(plane, PASS_SIGNIFICANCE) : 0;
    uint32_t pass_end = plane ? ends[PASS_SIGNIFICANCE] : cleanup_end;
    bool is_raw = pass_is_raw(shape.style, pass);
    uint4 ahead = ends[kind_of_pass(last_pass)] ? groups[0] : uint4{};
    for (uint32_t group = 0;; group++) {
        while (group == pass_end) {
            memory.marks[pass] = finish_pass(encoder, shape, pass);
            if (pass++ == last_pass)
                return;
            pass_end = pass == pass_in_plane(plane, PASS_CLEANUP) ? cleanup_end : refinement_end;
            is_raw = pass_is_raw(shape.style, pass);
        }
        const uint4 symbols = ahead;
        ahead = groups[min_u32(group + 1, last_group)];
        if (group % 2 == 0)
            prefetch(&groups[min_u32(group + GROUPS_AHEAD, last_group)]);
        if (UNLIKELY(is_raw))
            write_raw_group(encoder.writer, memory.symbols + group * GROUP_SYMBOLS);
        else
            code_group(encoder, symbols);
    }
}

/* For the first `count` seats, the plane that has `planes_left` more to come after it. */
static __global__ void __launch_bounds__(DIGIT_THREADS)
    code_symbols(encode_schedule schedule, uint32_t count, uint32_t planes_left,
                 const mq_tables *published) {
    __shared__ mq_tables tables;
    __shared__ uint32_t contexts[DIGIT_WARPS][(CONTEXT_COUNT + 1) * WARP_SIZE];
    share_tables(&tables, published, offsetof(mq_tables, significance));
    /* Where the more probable symbol is 1, its successor comes second. */
    if (threadIdx.x < STATE_COUNT)
        for (uint32_t decision = 0; decision < 2; decision++)
            tables.successors[threadIdx.x][decision] =
                published->successors[threadIdx.x][!decision];
    __syncthreads();
    const uint32_t seat = blockIdx.x * DIGIT_THREADS + threadIdx.x;
    if (seat >= count)
        return;
    const encode_block block = schedule.blocks[schedule.seats[seat].block];
    const block_memory memory = memory_of(schedule, seat, block);
    const uint32_t plane = coded_planes(&block.shape) - 1 - planes_left;
    block_progress &progress = *memory.progress;
    lane_encoder encoder = {
        contexts_of_lane(contexts[threadIdx.x / WARP_SIZE] + lane_index(), WARP_SIZE, &tables),
        address_of(tables.successors[STATE_COUNT]), plane ? progress.interval : FULL_INTERVAL,
        plane ? progress.writer : writer_for(&block)};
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

#endif
