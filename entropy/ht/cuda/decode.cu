/* The HT decoding stage on the GPU. docs/ht-blocks.md explains the two kernels. */
#include "entropy/ht/cuda/vlc_reader.cuh"

#include "device/queue_cuda.cuh"
#include "entropy/ht/cuda/decode_halves.cuh"
#include "entropy/ht/cuda/packed_blocks.cuh"
#include "entropy/ht/patterns.h"
#include "entropy/stages.h"

constexpr uint32_t PATTERN_WARPS = 2, PATTERN_THREADS = PATTERN_WARPS * WARP_SIZE;

struct decode_list {
    const decode_block *blocks;
    const uint32_t *offsets; /* of each block's quad_words in `scratch`; its groups follow them */
    quad_strip *scratch;
    const uint32_t *coded; /* the indices of the blocks that have passes */
    uint32_t count, coded_count;
};

static uint32_t scratch_strips(const block_shape &shape) {
    const uint32_t groups = strips_along(shape.width) * groups_along(shape.height);
    return (shape.passes ? word_strips(shape) : 0) + (shape.passes > 1 ? groups : 0);
}

/* A thread to a block: all that is serial. */
static __global__ void __launch_bounds__(PATTERN_THREADS)
    ht_decode_patterns(decode_list list, uint32_t blocks_per_warp,
                       const decode_tables *global_tables) {
    __shared__ __align__(16) decode_tables tables;
    for (uint32_t i = threadIdx.x; i < sizeof tables / sizeof(uint4); i += PATTERN_THREADS)
        reinterpret_cast<uint4 *>(&tables)[i] = reinterpret_cast<const uint4 *>(global_tables)[i];
    __syncthreads();
    const uint32_t warp = blockIdx.x * PATTERN_WARPS + threadIdx.x / WARP_SIZE;
    const uint32_t seat = warp * blocks_per_warp + lane_index();
    if (lane_index() >= blocks_per_warp || seat >= list.coded_count)
        return;
    const uint32_t index = list.coded[seat];
    const decode_block *block = &list.blocks[index];
    const block_shape shape = block->shape;
    const uint32_t suffix = suffix_length(block);
    if (!suffix)
        return;
    quad_strip *words = list.scratch + list.offsets[index];
    pattern_decoder decoder = {&tables, mel_reader_for(block, suffix),
                               vlc_reader_for(block, suffix), 0};
    decode_patterns(&decoder, shape.width, shape.height, words);
    if (shape.passes > 1)
        decode_refinement_groups(block, words,
                                 reinterpret_cast<uint32_t *>(words + word_strips(shape)));
}

template <typename Word>
DEVICE_INLINE void clear_rows(void *target, uint32_t row_bytes, size_t pitch_bytes, uint32_t rows) {
    auto *row = in_global_memory(static_cast<uint8_t *>(target));
    for (uint32_t x = lane_index(); x < row_bytes / sizeof(Word); x += WARP_SIZE)
        for (uint32_t y = 0; y < rows; y++)
            reinterpret_cast<Word *>(row + y * pitch_bytes)[x] = Word{};
}

DEVICE_INLINE void store_zeros(const decode_block &block) {
    const uint32_t size = element_size(block.shape.element), row_bytes = block.crop_width * size;
    const size_t pitch_bytes = size_t{block.pitch} * size;
    if ((reinterpret_cast<uintptr_t>(block.target) | row_bytes | pitch_bytes) % 4)
        clear_rows<uint16_t>(block.target, row_bytes, pitch_bytes, block.crop_height);
    else
        clear_rows<uint32_t>(block.target, row_bytes, pitch_bytes, block.crop_height);
}

struct sample_workspace {
    uint32_t ring[RING_WORDS + REPEATED_WORDS];
    union {
        exponent_rows exponents;
        quad_strip strips[MOST_SHALLOW_STRIPS];
    };
};

/* False if the block is damaged. */
DEVICE_INLINE bool decode_samples(const decode_block &block, const quad_strip *strips,
                                  sample_workspace &shared) {
    const uint32_t suffix = suffix_length(&block);
    if (!suffix)
        return false;
    magsgn_reader magsgn(block.data, block.cleanup_length - suffix, shared.ring);
    if (is_shallow_block(block))
        return decode_shallow_block(block, strips, magsgn, shared.strips);
    const auto *words = reinterpret_cast<const quad_word *>(strips);
    const auto *groups = reinterpret_cast<const uint32_t *>(strips + word_strips(block.shape));
    quad_decoder decoder(block.shape, magsgn);
    if (!is_common_block(block))
        decode_any_block(block, words, groups, decoder, shared.exponents);
    else if (block.shape.element == ELEMENT_INT16)
        decode_common_block<int16_t>(block, words, groups, decoder);
    else if (block.shape.element == ELEMENT_INT32)
        decode_common_block<int32_t>(block, words, groups, decoder);
    else
        decode_common_block<float>(block, words, groups, decoder);
    return decoder.is_sound();
}

/* A warp to a block. */
static __global__ void __launch_bounds__(WARP_SIZE) ht_decode_samples(decode_list list) {
    __shared__ sample_workspace shared;
    const decode_block block = list.blocks[blockIdx.x];
    if (block.shape.passes) {
        if (decode_samples(block, list.scratch + list.offsets[blockIdx.x], shared))
            return;
        if (lane_index() == 0)
            raise_flags(block.fault, FAULT_DAMAGED_BLOCK);
        __syncwarp();
    }
    store_zeros(block);
}

/* The threads of a warp wait for each other's branches and loads, so blocks are spread more thinly
 * while the GPU has schedulers to spare. */
static uint32_t blocks_per_warp_for(const queue *q, uint32_t count) {
    constexpr uint32_t WARPS_PER_MULTIPROCESSOR = 4;
    const uint32_t warps = WARPS_PER_MULTIPROCESSOR * q->multiprocessors / max_u32(q->company, 1);
    return min_u32(ceil_divide(count, max_u32(warps, 1)), WARP_SIZE);
}

void ht_decode_cuda(queue *q, const decode_block *blocks, size_t count) {
    if (!count)
        return;
    const staged_list<decode_tables> tables = stage_list<decode_tables>(q, 1);
    const staged_list<uint32_t> offsets = stage_list<uint32_t>(q, count);
    const staged_list<uint32_t> coded = stage_list<uint32_t>(q, count);
    if (!tables.host || !offsets.host || !coded.host)
        return;
    ht_expand_decode_tables(tables.host);
    uint64_t strips = 0;
    uint32_t coded_count = 0;
    for (size_t i = 0; i < count; i++) {
        offsets.host[i] = static_cast<uint32_t>(strips);
        strips += scratch_strips(blocks[i].shape);
        coded.host[coded_count] = static_cast<uint32_t>(i);
        coded_count += blocks[i].shape.passes != 0;
    }
    if (max_u64(strips, count) > INT32_MAX) {
        cuda_queue_check(q, cudaErrorMemoryAllocation, "decoding so many HT blocks at once");
        return;
    }
    const decode_list list = {
        publish_ht_blocks(q, blocks, static_cast<uint32_t>(count)),
        offsets.device,
        static_cast<quad_strip *>(queue_take(q, (strips + 1) * sizeof(quad_strip))),
        coded.device,
        static_cast<uint32_t>(count),
        coded_count};
    const uint32_t per_warp = blocks_per_warp_for(q, coded_count);
    if (coded_count)
        LAUNCH(q, ht_decode_patterns, ceil_divide(coded_count, per_warp * PATTERN_WARPS),
               PATTERN_THREADS, 0, list, per_warp, tables.device);
    LAUNCH(q, ht_decode_samples, list.count, WARP_SIZE, 0, list);
}
