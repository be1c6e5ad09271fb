/* A warp decodes a deep HT block in the two steps of entropy/ht/cuda/decode.cu. Its first lane does
 * all that is serial, into shared memory. Then the lanes each take a quad of a row, and read its
 * magnitudes from MagSgn, as decode_any_block does with 32 bits. */
#ifndef ENTROPY_WIDE_DECODE_DEEP_CUH
#define ENTROPY_WIDE_DECODE_DEEP_CUH

#include "entropy/ht/cuda/vlc_reader.cuh"

#define READS_EXTENSIONS
#include "entropy/ht/cuda/decode_quads.cuh"
#include "entropy/ht/patterns.h"
#include "quant/wide.h"

struct deep_decoder_workspace { /* the narrowest block has the most strips */
    quad_strip words[MAX_BLOCK_SIDE / 2];
    uint32_t groups[STRIP_PAIRS * MAX_BLOCK_SIDE / GROUP_SIDE];
    uint32_t ring[RING_WORDS + REPEATED_WORDS];
    exponent_rows exponents;
};

struct deep_quad {
    uint32_t significant;
    uint64_t values[4]; /* v: twice the magnitude less two, plus the sign; or 0 */
    bool is_sound;
};

/* `above` is the largest exponent of the four samples above the quad, less one. After damage the
 * values are void, but every shift and address stays in range. */
DEVICE_INLINE deep_quad read_deep_quad(magsgn_reader &magsgn, uint32_t word, uint32_t above,
                                       uint32_t planes) {
    const uint32_t significant = quad_significant(word);
    const uint32_t wanted = predicted_exponent(significant, above + 1) + quad_residual(word);
    const uint32_t bound = min_u32(wanted, planes + 1);
    const uint32_t counts =
        nibble_to_bytes(significant) * bound - nibble_to_bytes(quad_known(word));
    deep_quad quad = {significant, {}, wanted == bound};
    uint32_t start = magsgn.take(counts * 0x01010101 >> 24);
    UNROLL
    for (uint32_t j = 0; j < 4; j++) {
        const uint64_t bits = uint64_t{magsgn.bits_at(start, 1)} << 32 | magsgn.bits_at(start);
        quad.values[j] = (bits & ((uint64_t{1} << byte_of(counts, j)) - 1)) |
                         uint64_t{quad_known_ones(word) >> j & 1} << bound >> 1;
        quad.is_sound &= !((quad.values[j] / 2 + 1) >> planes);
        start += byte_of(counts, j);
    }
    return quad;
}

/* `group` is the word of the quad's group. */
DEVICE_INLINE void store_deep_quad(const decode_block &block, uint32_t x, uint32_t y,
                                   const deep_quad &quad, uint32_t group) {
    UNROLL
    for (uint32_t j = 0; j < 4; j++) {
        const uint32_t own = group >> place_in_group(x, y, j);
        const uint64_t coarse = quad.values[j] / 2 + (quad.significant >> j & 1);
        store_wide_coefficient(&block, 2 * x + j / 2, 2 * y + j % 2,
                               coarse << block.shape.first_plane |
                                   uint64_t{own & 1} << last_plane_of(&block.shape),
                               (quad.values[j] | own >> GROUP_SAMPLES) & 1);
    }
}

DEVICE_INLINE bool decode_deep_quads(const decode_block &block, magsgn_reader &magsgn,
                                     deep_decoder_workspace &shared) {
    const block_shape &shape = block.shape;
    const auto *words = reinterpret_cast<const quad_word *>(shared.words);
    const uint32_t quads = quads_along(shape.width);
    const uint32_t pair_pitch = STRIP_PAIRS * strips_along(shape.width);
    bool is_sound = true;
    for (uint32_t x = lane_index(); x < 2 * quads + 2; x += WARP_SIZE)
        shared.exponents.of[0][x] = shared.exponents.of[1][x] = 0;
    for (uint32_t y = 0; y < quads_along(shape.height); y++) {
        __syncwarp();
        for (uint32_t first = 0; first < quads; first += WARP_SIZE) {
            const uint32_t x = min_u32(first + lane_index(), quads - 1);
            const bool exists = first + lane_index() < quads;
            const uint8_t *above = &shared.exponents.of[y % 2][2 * x];
            const deep_quad quad =
                read_deep_quad(magsgn, exists ? words[2 * y * pair_pitch + x] : 0,
                               max_u32(max_u32(above[0], above[1]), max_u32(above[2], above[3])),
                               cleanup_planes(&shape));
            if (!exists)
                continue;
            is_sound &= quad.is_sound && !(quad.significant & quad_padding(shape, x, y));
            uint8_t *below = &shared.exponents.of[1 - y % 2][2 * x];
            below[1] = static_cast<uint8_t>(wide_bit_length(quad.values[1] / 2));
            below[2] = static_cast<uint8_t>(wide_bit_length(quad.values[3] / 2));
            store_deep_quad(block, x, y, quad,
                            shape.passes > 1 ? shared.groups[y / 2 * pair_pitch + x / 2] : 0);
        }
    }
    return __all_sync(ALL_LANES, is_sound);
}

/* The block has a pass. False if it is damaged. */
DEVICE_INLINE bool decode_deep_block(const decode_block &block, const decode_tables *tables,
                                     deep_decoder_workspace &shared) {
    const uint32_t suffix = suffix_length(&block);
    if (!suffix)
        return false;
    if (lane_index() == 0) {
        pattern_decoder decoder = {tables, mel_reader_for(&block, suffix),
                                   vlc_reader_for(&block, suffix), 0};
        decode_patterns(&decoder, block.shape.width, block.shape.height, shared.words);
        if (block.shape.passes > 1)
            decode_refinement_groups(&block, shared.words, shared.groups);
    }
    __syncwarp();
    magsgn_reader magsgn(block.data, block.cleanup_length - suffix, shared.ring);
    return decode_deep_quads(block, magsgn, shared);
}

#endif
