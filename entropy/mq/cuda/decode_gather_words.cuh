/* From the masks of a block's planes to int16 coefficients, for the blocks that most images consist
 * of. A thread takes a word. It transposes eight planes at a time in its own registers, works on
 * two neighbouring samples at once in the halves of a register, and stores each row in one piece.
 */
#ifndef ENTROPY_MQ_CUDA_DECODE_GATHER_WORDS_CUH
#define ENTROPY_MQ_CUDA_DECODE_GATHER_WORDS_CUH

#include "entropy/halves.cuh"
#include "entropy/mq/cuda/schedule.h"
#include "quant/quantise.h"

DEVICE_INLINE bool has_whole_words(const decode_block &block) {
    const block_shape &shape = block.shape;
    return shape.element == ELEMENT_INT16 && shape.first_plane < 15 && !block.roi_shift &&
           block.crop_width == shape.width && block.crop_height == shape.height &&
           (shape.width | block.pitch) % WORD_COLUMNS == 0 &&
           reinterpret_cast<uintptr_t>(block.target) % sizeof(uint4) == 0;
}

/* A byte of each magnitude: that of bit i of a mask is byte i / 8 of item i % 8. */
struct word_bytes {
    uint32_t items[8];
};

/* Bytes count up from the last plane. */
DEVICE_INLINE word_bytes load_bytes(const word_store &store, uint32_t place, uint32_t planes,
                                    uint32_t byte) {
    word_bytes bytes;
    UNROLL
    for (uint32_t bit = 0, above_last = 8 * byte; bit < 8; bit++, above_last++)
        bytes.items[bit] =
            above_last < planes
                ? *mask_at(&store, LAYER_FIRST_PLANE + planes - 1 - above_last, place)
                : 0;
    UNROLL
    for (uint32_t distance = 1; distance < 8; distance *= 2) {
        const uint32_t lower = UINT32_MAX / ((1U << distance) + 1);
        UNROLL
        for (uint32_t i = 0; i < 8; i++) {
            if (i & distance)
                continue;
            const uint32_t first = bytes.items[i], second = bytes.items[i + distance];
            bytes.items[i] = choose_bits(lower, first, second << distance);
            bytes.items[i + distance] = choose_bits(lower, first >> distance, second);
        }
    }
    return bytes;
}

/* reconstruct_integer for magnitudes in units of the last plane, where those from 2 up may have a
 * midpoint of their own. */
class halves_rule {
  public:
    __device__ __forceinline__ explicit halves_rule(const reconstruction &rule)
        : unit(1U << rule.last_plane), from_one(reconstruct_integer(&rule, unit, false) - unit),
          from_two(reconstruct_integer(&rule, 2 * unit, false) - 2 * unit - from_one) {}

    __device__ __forceinline__ uint32_t midpoints(uint32_t magnitudes) const {
        return magnitudes * unit + smaller_halves(magnitudes, BOTH_HALVES) * (from_one - from_two) +
               smaller_halves(magnitudes, 2 * BOTH_HALVES) * from_two;
    }

  private:
    uint32_t unit, from_one, from_two;
};

DEVICE_INLINE uint4 gather_row(const halves_rule &rule, const word_bytes &low,
                               const word_bytes &high, uint32_t negative, uint32_t row) {
    const uint32_t odd_row = row + STRIPE_ROWS; /* the same row in an odd column */
    const uint32_t even_signs = (negative >> row & 0x01010101) * 0xFF;
    const uint32_t odd_signs = (negative >> odd_row & 0x01010101) * 0xFF;
    uint32_t pairs[WORD_COLUMNS / 2];
    UNROLL
    for (uint32_t pair = 0; pair < WORD_COLUMNS / 2; pair++) {
        const uint32_t two_of_each = pair < 2 ? 0x5140 : 0x7362;
        const uint32_t magnitudes =
            __byte_perm(__byte_perm(low.items[row], high.items[row], two_of_each),
                        __byte_perm(low.items[odd_row], high.items[odd_row], two_of_each),
                        pair % 2 ? 0x7632 : 0x5410);
        pairs[pair] = negate_halves(rule.midpoints(magnitudes),
                                    __byte_perm(even_signs, odd_signs, 0x4400 + 0x1111 * pair));
    }
    return {pairs[0], pairs[1], pairs[2], pairs[3]};
}

/* Every `step`th word from `first` on. The store of a block with no passes is not read. */
DEVICE_INLINE void gather_words(const decode_block &block, const word_store &store, uint32_t first,
                                uint32_t step) {
    const block_shape shape = block.shape;
    const uint32_t planes = coded_planes(&shape), across = words_across(&shape);
    const halves_rule rule(planes ? reconstruction_of(&block) : reconstruction{});
    const size_t pitch = block.pitch / WORD_COLUMNS;
#pragma unroll 1
    for (uint32_t word = first; word < words_of(&shape); word += step) {
        const uint32_t place = place_of_word(&store, word), top = word / across * STRIPE_ROWS;
        const uint64_t negative = planes ? store.maps[place].negative : 0;
        const word_bytes low = load_bytes(store, place, planes, 0);
        const word_bytes high = planes > 8 ? load_bytes(store, place, planes, 1) : word_bytes{};
        uint4 *to =
            in_global_memory(static_cast<uint4 *>(block.target)) + top * pitch + word % across;
        UNROLL
        for (uint32_t row = 0; row < STRIPE_ROWS; row++) {
            const uint4 elements = gather_row(rule, low, high, mask_of_map(negative), row);
            if (top + row < shape.height)
                to[row * pitch] = elements;
        }
    }
}

#endif
