#include "entropy/ht/reference/decode.h"

#include "entropy/ht/block_coders.h"

bool ht_decode_plain(const decode_block *block, const cpu_decode_tables *tables) {
    plain_sample samples[MAX_BLOCK_AREA] = {{0}};
    uint64_t magnitudes[MAX_BLOCK_AREA];
    const plain_ht_block work = {block->shape.width, block->shape.height, samples, magnitudes};
    if (!read_ht_passes(block, &tables->common, &work))
        return false;
    const reconstruction rule = reconstruction_of(block);
    for (uint32_t y = 0, at = 0; y < block->shape.height; y++)
        for (uint32_t x = 0; x < block->shape.width; x++, at++)
            store_coefficient(block, &rule, x, y,
                              (uint32_t)ht_magnitude_at(&work, &block->shape, at),
                              samples[at].is_negative);
    return true;
}
