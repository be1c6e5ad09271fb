/* What the encoder's kernels hand one another for each block. */
#ifndef ENTROPY_MQ_CUDA_ENCODE_MEMORY_CUH
#define ENTROPY_MQ_CUDA_ENCODE_MEMORY_CUH

#include "entropy/mq/cuda/kernels.cuh"
#include "entropy/mq/cuda/steps.cuh"
#include "entropy/mq/distortion.h"
#include "entropy/mq/writer.h"

/* A symbol is a byte: a decision in the top bit, over its context. An idle one codes nothing. A
 * pass's symbols fill whole groups. */
constexpr uint32_t SYMBOL_DECISION = 0x80, SYMBOL_CONTEXT = 0x1F, IDLE_SYMBOL = CONTEXT_COUNT;
constexpr uint32_t GROUP_SYMBOLS = sizeof(uint4), PASS_KINDS = 3, EACH_BYTE = 0x01010101;

/* A column that breaks a run at once takes three decisions, four signs and three more decisions. */
constexpr uint32_t WORD_SAMPLES = WORD_COLUMNS * STRIPE_ROWS, MOST_WORD_SYMBOLS = 10 * WORD_COLUMNS;
constexpr uint32_t MOST_IDLE_SYMBOLS = 128;

struct __align__(16) block_progress {
    uint32_t pass_ends[PASS_KINDS]; /* among the groups of the current plane */
    uint32_t interval;
    digit_writer writer;
    uint32_t contexts[CONTEXT_COUNT];
    bool magnitudes_fit;
};

struct encode_seat {
    uint32_t block;
    uint32_t line; /* where its memory begins */
};

struct encode_schedule {
    const encode_block *blocks;
    const encode_seat *seats;
    uint8_t *memory;
};

constexpr uint32_t LINE_BYTES = 128;

struct block_layout { /* in bytes from its block_progress */
    uint32_t symbols, marks, saved, masks, size;
};

SHARED_INLINE block_layout layout_of(const encode_block &block) {
    const uint32_t words = words_of(&block.shape), passes = block.shape.passes;
    block_layout layout;
    layout.symbols = sizeof(block_progress);
    layout.marks = layout.symbols + MOST_WORD_SYMBOLS * words + MOST_IDLE_SYMBOLS;
    layout.saved = layout.marks + passes * uint32_t{sizeof(pass_mark)};
    layout.masks = layout.saved + passes * uint32_t{sizeof(double)};
    layout.size = layout.masks + (3 + sliced_planes(&block)) * words * uint32_t{sizeof(uint32_t)};
    return layout;
}

struct block_memory {
    block_progress *progress;
    uint8_t *symbols; /* of one plane */
    pass_mark *marks;
    double *saved;
    /* These have a mask for each word. */
    uint32_t *signs;
    uint32_t *significant; /* after the latest even plane, and after the latest odd one */
    uint32_t *planes;
};

DEVICE_INLINE block_memory memory_of(const encode_schedule &schedule, uint32_t seat,
                                     const encode_block &block) {
    uint8_t *start = schedule.memory + size_t{schedule.seats[seat].line} * LINE_BYTES;
    const block_layout layout = layout_of(block);
    auto *masks = reinterpret_cast<uint32_t *>(start + layout.masks);
    return {reinterpret_cast<block_progress *>(start),
            start + layout.symbols,
            reinterpret_cast<pass_mark *>(start + layout.marks),
            reinterpret_cast<double *>(start + layout.saved),
            masks,
            masks + words_of(&block.shape),
            masks + 3 * words_of(&block.shape)};
}

/* The pass of a kind in a block's plane, counted from its first. It may be one that the block does
 * not have: then it is at least the block's number of passes. */
DEVICE_INLINE uint32_t pass_in_plane(uint32_t plane, uint32_t kind) {
    return PASS_KINDS * plane + kind - PASS_CLEANUP;
}

/* Within each run of Count bits, bit j of item i changes places with bit i of item j. */
template <uint32_t Count> DEVICE_INLINE void transpose_bits(uint32_t (&items)[Count]) {
    UNROLL
    for (uint32_t distance = Count / 2; distance; distance /= 2) {
        const uint32_t low = UINT32_MAX / ((1U << distance) + 1);
        UNROLL
        for (uint32_t i = 0; i < Count; i++) {
            if (i & distance)
                continue;
            const uint32_t first = items[i], second = items[i + distance];
            items[i] = choose_bits(low, first, second << distance);
            items[i + distance] = choose_bits(low, first >> distance, second);
        }
    }
}

#endif
