/* The HT encoding stage on the GPU: a warp to a block. docs/ht-blocks.md explains the kernel. */
#include "device/queue_cuda.cuh"
#include "entropy/ht/cuda/encode_cleanup.cuh"
#include "entropy/ht/cuda/encode_refinement.cuh"
#include "entropy/stages.h"

struct encoder_workspace {
    union {
        cleanup_workspace cleanup;
        refinement_workspace refinement;
    };
    double saved[MAX_BLOCK_PASSES];
};

/* As many as have room in the shared memory of a multiprocessor of Hopper. Some other GPUs
 * hold only 16 blocks, and ptxas refuses a bound above that. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ != 900
constexpr uint32_t WARPS_AT_ONCE = 16;
#else
constexpr uint32_t WARPS_AT_ONCE = 24;
#endif

struct encoder_tables {
    encode_tables codes;
    mel_line mel;
};

static bool is_one_cleanup(const encode_block &block) {
    return block.shape.passes == 1 && !(block.weight > 0.0F);
}

/* False if the magnitudes or the bytes do not fit. */
template <bool only_cleanups>
DEVICE_INLINE bool encode_sets(const encode_block &block, const encoder_tables *tables,
                               encoder_workspace &shared) {
    const fixed_point format = fixed_point_of(&block);
    const block_source source(block, format);
    byte_range output = {in_global_memory(block.output), block.capacity};
    for (uint32_t set = 0; set < (only_cleanups ? 1 : set_count(&block.shape)); set++) {
        const uint32_t bit = cleanup_bit(&block.shape, &format, set);
        const uint32_t passes = passes_of_set(&block.shape, set);
        cleanup_encoder<!only_cleanups> cleanup(block, format, &tables->codes, shared.cleanup,
                                                output);
        const uint32_t magnitude_bits = cleanup.code_samples(source, bit);
        if (overflows(&block, &format, magnitude_bits))
            return false;
        coded_set coded = {};
        if (magnitude_bits >> bit) {
            coded.length[0] = cleanup.finish(&tables->mel);
            coded.removed[0] = cleanup.error_removed_so_far();
            if (!only_cleanups && passes > 1)
                refinement_encoder(block, source, format, bit, shared.refinement)
                    .code(passes, output, coded);
        }
        const uint32_t length = max_u32(coded.length[0], max_u32(coded.length[1], coded.length[2]));
        if (length > output.room)
            return false;
        output = output.from(length);
        if (lane_index() == 0)
            record_set(&block, &format, set, &coded, shared.saved);
    }
    if (!only_cleanups && lane_index() == 0)
        record_slopes(&block, shared.saved);
    return true;
}

/* Lists with no refinement and no slopes get a kernel that needs fewer registers. */
template <bool only_cleanups>
static __global__ void __launch_bounds__(WARP_SIZE, WARPS_AT_ONCE)
    ht_encode_blocks(const encode_block *__restrict__ blocks, const encoder_tables *tables) {
    __shared__ encoder_workspace shared;
    const encode_block &block = blocks[blockIdx.x];
    if (!encode_sets<only_cleanups>(block, tables, shared) && lane_index() == 0)
        record_overflow(&block);
}

void ht_encode_cuda(queue *q, const encode_block *blocks, size_t count) {
    if (!count)
        return;
    const staged_list<encoder_tables> tables = stage_list<encoder_tables>(q, 1);
    if (!tables.host)
        return;
    ht_expand_encode_tables(&tables.host->codes);
    tables.host->mel = lay_mel_line();
    const encode_block *list = publish_list(q, blocks, count);
    bool only_cleanups = true;
    for (size_t i = 0; only_cleanups && i < count; i++)
        only_cleanups = is_one_cleanup(blocks[i]);
    const auto kernel = only_cleanups ? ht_encode_blocks<true> : ht_encode_blocks<false>;
    LAUNCH_LONG(q, kernel, static_cast<uint32_t>(count), WARP_SIZE, 0, list, tables.device);
}
