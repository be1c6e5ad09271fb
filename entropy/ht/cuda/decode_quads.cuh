/* The second step of decoding on the GPU: a warp turns a block's quad_words and MagSgn bits into
 * coefficients, a row of quads at a time and a quad to a lane. */
#ifndef ENTROPY_HT_CUDA_DECODE_QUADS_CUH
#define ENTROPY_HT_CUDA_DECODE_QUADS_CUH

#include <type_traits>

#include "entropy/ht/cuda/magsgn_reader.cuh"
#include "entropy/ht/refinement.h"
#include "quant/quantise.h"

SHARED_INLINE uint32_t word_strips(const block_shape &shape) {
    return strips_along(shape.width) * quads_along(shape.height);
}

struct decoded_quad {
    uint32_t significant; /* a byte for each sample */
    uint32_t values[4];   /* v: twice the magnitude less two, plus the sign; or 0 */
};

/* After damage the values are void, but every shift and address stays in range. */
class quad_decoder {
  public:
    __device__ __forceinline__ quad_decoder(const block_shape &shape, magsgn_reader &reader)
        : magsgn(reader), planes(cleanup_planes(&shape)) {}

    /* `above` has the bits of the four values above the quad, and `padding` marks its samples that
     * lie outside the block. */
    __device__ __forceinline__ decoded_quad decode(uint32_t word, uint32_t above,
                                                   uint32_t padding) {
        const uint32_t significant = quad_significant(word);
        decoded_quad quad = {nibble_to_bytes(significant), {}};
        const uint32_t counted = significant & (significant - 1) ? above : 0;
        const uint32_t wanted = bit_length(counted | 2) - 1 + quad_residual(word);
        const uint32_t bound = min_u32(wanted, planes + 1);
        broken_rules |= (wanted ^ bound) | (significant & padding);
        const uint32_t counts = quad.significant * bound - nibble_to_bytes(quad_known(word));
        const uint32_t ends = counts * 0x01010101, start = magsgn.take(ends >> 24);
        if (UNLIKELY(bound > 16))
            read_deep(start, counts, quad.values);
        else
            read_shallow(start, counts, quad.values);
        const uint32_t top = 1U << (bound - 1), known_ones = nibble_to_bytes(quad_known_ones(word));
        UNROLL
        for (uint32_t j = 0; j < 4; j++) {
            quad.values[j] += byte_of(known_ones, j) * top;
            largest = max_u32(largest, quad.values[j]);
        }
        return quad;
    }

    __device__ __forceinline__ bool is_sound() const {
        return __all_sync(ALL_LANES, !broken_rules && !((largest / 2 + 1) >> planes));
    }

  private:
    __device__ __forceinline__ void read_shallow(uint32_t start, uint32_t counts,
                                                 uint32_t values[4]) const {
        const uint32_t low = magsgn.bits_at(start), high = magsgn.bits_at(start, 1);
        const uint32_t left_count = byte_of(counts * 0x0101, 1);
        const uint32_t columns[2] = {
            low, static_cast<uint32_t>((uint64_t{high} << 32 | low) >> left_count)};
        UNROLL
        for (uint32_t j = 0; j < 4; j += 2) {
            values[j] = low_bits(columns[j / 2], byte_of(counts, j));
            values[j + 1] = low_bits(columns[j / 2] >> byte_of(counts, j), byte_of(counts, j + 1));
        }
    }

    __device__ __forceinline__ void read_deep(uint32_t start, uint32_t counts,
                                              uint32_t values[4]) const {
        UNROLL
        for (uint32_t j = 0; j < 4; j++) {
            const uint32_t count = byte_of(counts, j);
            values[j] = magsgn.bits_at(start) & mask_of(count);
            start += count;
        }
    }

    magsgn_reader &magsgn;
    uint32_t planes;
    uint32_t broken_rules = 0, largest = 0;
};

DEVICE_INLINE uint32_t quad_padding(const block_shape &shape, uint32_t x, uint32_t y) {
    return (2 * x + 1 >= shape.width ? 0xCU : 0) | (2 * y + 1 >= shape.height ? 0xAU : 0);
}

/* Most blocks: a row of quads fits the warp, and all samples are stored with their midpoints. */
DEVICE_INLINE bool is_common_block(const decode_block &block) {
    return block.shape.width <= 2 * WARP_SIZE && !block.roi_shift && !block.as_indices &&
           block.crop_width == block.shape.width && block.crop_height == block.shape.height;
}

/* `group` is the word of the quad's group, shifted to have the quad's first sample in bit 0. */
DEVICE_INLINE uint32_t refined_magnitude(const decoded_quad &quad, uint32_t group, uint32_t j,
                                         uint32_t first_plane, const reconstruction &rule) {
    const uint32_t coarse = quad.values[j] / 2 + byte_of(quad.significant, j);
    return coarse << first_plane | (group >> place_in_group(0, 0, j) & 1) << rule.last_plane;
}

DEVICE_INLINE bool is_negative(const decoded_quad &quad, uint32_t group, uint32_t j) {
    return (quad.values[j] | group >> (GROUP_SAMPLES + place_in_group(0, 0, j))) & 1;
}

/* Stores one column of the quads of a common block, from the top. */
template <typename Element, bool is_refined> class quad_column {
  public:
    __device__ __forceinline__ explicit quad_column(const decode_block &block)
        : target(in_global_memory(static_cast<Element *>(block.target)) + 2 * lane_index()),
          pitch(block.pitch), first_plane(block.shape.first_plane),
          columns(block.shape.width - min_u32(2 * lane_index(), block.shape.width)),
          rule(reconstruction_of(&block)) {
        const uintptr_t first = reinterpret_cast<uintptr_t>(block.target) / sizeof(Element);
        is_paired = (first | block.pitch | block.shape.width) % 2 == 0;
        rule.roi_shift = 0, rule.midpoint = 1;
    }

    __device__ __forceinline__ bool exists() const { return columns; }

    __device__ __forceinline__ Element coefficient(const decoded_quad &quad, uint32_t group,
                                                   uint32_t j) const {
        const uint32_t unit = 1U << first_plane;
        const uint32_t doubled =
            is_refined
                ? doubled_midpoint(&rule, refined_magnitude(quad, group, j, first_plane, rule))
                : (quad.values[j] & ~1U) * unit + byte_of(quad.significant, j) * (3 * unit);
        const uint32_t sign = is_negative(quad, group, j);
        if (!std::is_same<Element, float>::value)
            return static_cast<Element>(sign ? 0 - doubled / 2 : doubled / 2);
        const float magnitude = static_cast<float>(doubled) * rule.half_step;
        return static_cast<Element>(float_from_bits(float_bits(magnitude) + (sign << 31)));
    }

    __device__ __forceinline__ void store(const Element (&samples)[4], bool has_bottom) {
        if (is_paired) {
            if (columns)
                *reinterpret_cast<element_pair *>(target) = {{samples[0], samples[2]}};
            if (columns && has_bottom)
                *reinterpret_cast<element_pair *>(target + pitch) = {{samples[1], samples[3]}};
        } else {
            UNROLL
            for (uint32_t j = 0; j < 4; j++)
                if (j / 2 < columns && (j % 2 == 0 || has_bottom))
                    target[j % 2 * pitch + j / 2] = samples[j];
        }
        target += 2 * pitch;
    }

  private:
    using element_pair = aligned_run<Element, 2>;

    Element *target;
    size_t pitch;
    uint32_t first_plane, columns;
    reconstruction rule;
    bool is_paired; /* the width is even and every quad's rows are aligned */
};

template <typename Element, bool is_refined>
DEVICE_INLINE void decode_common_block(const decode_block &block, const quad_word *words,
                                       const uint32_t *groups, quad_decoder &decoder) {
    const block_shape shape = block.shape;
    const uint32_t x = lane_index(), pair_pitch = STRIP_PAIRS * strips_along(shape.width);
    quad_column<Element, is_refined> column(block);
    words += x;
    uint32_t next_word = column.exists() ? *words : 0, above = 0;
    for (uint32_t y = 0; y < quads_along(shape.height); y++) {
        const uint32_t word = next_word;
        words += 2 * pair_pitch;
        if (column.exists() && y + 1 < quads_along(shape.height))
            next_word = *words;
        uint32_t group = 0;
        if (is_refined && column.exists())
            group = groups[y / 2 * pair_pitch + x / 2] >> place_in_group(x, y, 0);
        Element samples[4] = {};
        if (__any_sync(ALL_LANES, word | group)) {
            const decoded_quad quad = decoder.decode(word, above, quad_padding(shape, x, y));
            const uint32_t right = __shfl_down_sync(ALL_LANES, quad.values[1], 1);
            above = __shfl_up_sync(ALL_LANES, quad.values[3], 1) | quad.values[1] | quad.values[3] |
                    right;
            UNROLL
            for (uint32_t j = 0; j < 4; j++)
                samples[j] = column.coefficient(quad, group, j);
        } else {
            above = 0;
        }
        column.store(samples, 2 * y + 1 < shape.height);
    }
}

template <typename Element>
DEVICE_INLINE void decode_common_block(const decode_block &block, const quad_word *words,
                                       const uint32_t *groups, quad_decoder &decoder) {
    if (block.shape.passes > 1)
        decode_common_block<Element, true>(block, words, groups, decoder);
    else
        decode_common_block<Element, false>(block, words, groups, decoder);
}

/* The exponents, less one, of the last two bottom rows of quads, with a zero at either end. */
struct exponent_rows {
    uint8_t of[2][MAX_BLOCK_SIDE + 4];
};

DEVICE_INLINE void store_quad(const decode_block &block, const reconstruction &rule, uint32_t x,
                              uint32_t y, const decoded_quad &quad, uint32_t group) {
    group >>= place_in_group(x, y, 0);
    UNROLL
    for (uint32_t j = 0; j < 4; j++)
        store_coefficient(&block, &rule, 2 * x + j / 2, 2 * y + j % 2,
                          refined_magnitude(quad, group, j, block.shape.first_plane, rule),
                          is_negative(quad, group, j));
}

DEVICE_INLINE void decode_any_block(const decode_block &block, const quad_word *words,
                                    const uint32_t *groups, quad_decoder &decoder,
                                    exponent_rows &exponents) {
    const uint32_t quads = quads_along(block.shape.width);
    const uint32_t pair_pitch = STRIP_PAIRS * strips_along(block.shape.width);
    const reconstruction rule = reconstruction_of(&block);
    for (uint32_t x = lane_index(); x < 2 * quads + 2; x += WARP_SIZE)
        exponents.of[0][x] = exponents.of[1][x] = 0;
    for (uint32_t y = 0; y < quads_along(block.shape.height); y++) {
        __syncwarp();
        for (uint32_t first = 0; first < quads; first += WARP_SIZE) {
            const uint32_t x = first + lane_index();
            uint32_t word = 0, group = 0, exponent = 0;
            if (x < quads) {
                const uint8_t *above = &exponents.of[y % 2][2 * x];
                exponent = max_u32(max_u32(above[0], above[1]), max_u32(above[2], above[3]));
                word = words[2 * y * pair_pitch + x];
                group = block.shape.passes > 1 ? groups[y / 2 * pair_pitch + x / 2] : 0;
            }
            const decoded_quad quad =
                decoder.decode(word, 1U << exponent, quad_padding(block.shape, x, y));
            if (x < quads) {
                uint8_t *below = &exponents.of[1 - y % 2][2 * x];
                below[1] = static_cast<uint8_t>(bit_length(quad.values[1] / 2));
                below[2] = static_cast<uint8_t>(bit_length(quad.values[3] / 2));
                store_quad(block, rule, x, y, quad, group);
            }
        }
    }
}

#endif
