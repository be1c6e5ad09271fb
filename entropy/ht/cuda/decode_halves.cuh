/* decode_quads.cuh for the blocks that most images consist of: a single pass, and int16 elements.
 * All their values fit 16 bits, so a lane keeps each row of its quad in the two halves of one word,
 * with the left sample in the low half, and every step serves two samples. */
#ifndef ENTROPY_HT_CUDA_DECODE_HALVES_CUH
#define ENTROPY_HT_CUDA_DECODE_HALVES_CUH

#include "entropy/halves.cuh"
#include "entropy/ht/cuda/decode_quads.cuh"

/* A bound is at most one more than the planes, and a column of a quad must be under 32 bits. */
constexpr uint32_t MOST_SHALLOW_PLANES = 14;
constexpr uint32_t MOST_SHALLOW_STRIPS = 128; /* of a block of 64 x 64, or 32 x 128 */

DEVICE_INLINE bool is_shallow_block(const decode_block &block) {
    const block_shape &shape = block.shape;
    const uintptr_t first = reinterpret_cast<uintptr_t>(block.target) / sizeof(int16_t);
    return is_common_block(block) && shape.element == ELEMENT_INT16 && shape.passes == 1 &&
           shape.magnitude_planes < 16 && cleanup_planes(&shape) <= MOST_SHALLOW_PLANES &&
           word_strips(shape) <= MOST_SHALLOW_STRIPS &&
           (first | block.pitch | shape.width) % 2 == 0;
}

/* From a byte for each of a quad's samples to a half for each of one row's. */
DEVICE_INLINE uint32_t halves_of_row(uint32_t bytes, uint32_t row) {
    return __byte_perm(bytes, 0, 0x4240 + 0x0101 * row);
}

/* After damage the elements are void, but every shift and address stays in range. */
class shallow_decoder {
  public:
    __device__ __forceinline__ shallow_decoder(const block_shape &shape, magsgn_reader &reader)
        : magsgn(reader), planes(cleanup_planes(&shape)), unit(1U << shape.first_plane) {}

    /* Gives the elements of the quad's two rows. */
    __device__ __forceinline__ uint2 decode(uint32_t word) {
        if (!__any_sync(ALL_LANES, word)) {
            above = 0;
            return {0, 0};
        }
        const uint32_t known = nibble_to_bytes(quad_known(word));
        const uint32_t others = nibble_to_bytes(word % 16), significant = known | others;
        const uint32_t counted = significant & (significant - 1) ? above : 0;
        const uint32_t wanted = bit_length(counted | 2) - 1 + quad_residual(word);
        const uint32_t bound = min_u32(wanted, planes + 1), top = 1U << (bound - 1);
        const uint2 bits = read_rows(significant * bound - known);
        largest_bound = max_u32(largest_bound, wanted);
        uint32_t elements[2];
        UNROLL
        for (uint32_t row = 0; row < 2; row++) {
            const uint32_t is_significant = halves_of_row(significant, row);
            const uint32_t mask =
                halves_of_row(2 * significant - known, row) * top - is_significant;
            const uint32_t values =
                ((row ? bits.y : bits.x) & mask) + halves_of_row(known & ~others, row) * top;
            largest_values = larger_halves(largest_values, values);
            elements[row] = reconstruct(values, is_significant);
            if (row)
                keep_bottom(values);
        }
        return {elements[0], elements[1]};
    }

    __device__ __forceinline__ bool is_sound() const {
        const uint32_t largest = max_u32(largest_values & 0xFFFF, largest_values >> 16);
        return largest_bound <= planes + 1 && !((largest / 2 + 1) >> planes);
    }

  private:
    /* Each half starts with its sample's bits. A funnel shift takes only the low bits of a count.
     */
    __device__ __forceinline__ uint2 read_rows(uint32_t counts) {
        const uint32_t ends = counts * 0x01010101, start = magsgn.take(ends >> 24);
        const uint32_t left = magsgn.bits_at(start);
        const uint32_t right = __funnelshift_r(left, magsgn.bits_at(start, 1), ends >> 8);
        return {__byte_perm(left, right, 0x5410),
                __byte_perm(__funnelshift_r(left, 0, counts),
                            __funnelshift_r(right, 0, counts >> 16), 0x5410)};
    }

    __device__ __forceinline__ uint32_t reconstruct(uint32_t values,
                                                    uint32_t is_significant) const {
        const uint32_t signs = values & BOTH_HALVES;
        const uint32_t magnitudes = (values - signs) / 2 * unit + is_significant * (3 * unit / 2);
        return negate_halves(magnitudes, signs * 0xFFFF);
    }

    __device__ __forceinline__ void keep_bottom(uint32_t values) {
        const uint32_t beside = __byte_perm(__shfl_up_sync(ALL_LANES, values, 1),
                                            __shfl_down_sync(ALL_LANES, values, 1), 0x5432);
        above = ((values | beside) | (values | beside) << 16) >> 16;
    }

    magsgn_reader &magsgn;
    uint32_t planes, unit;
    uint32_t above = 0; /* the bits of the four values above this lane's next quad */
    uint32_t largest_bound = 0, largest_values = 0;
};

/* False if the block is damaged. Its words come to shared memory all at once, as an empty row is
 * too short to hide the load of the next. */
DEVICE_INLINE bool decode_shallow_block(const decode_block &block, const quad_strip *strips,
                                        magsgn_reader &magsgn, quad_strip *shared_strips) {
    const block_shape shape = block.shape;
    UNROLL
    for (uint32_t first = 0; first < MOST_SHALLOW_STRIPS; first += WARP_SIZE)
        if (first + lane_index() < word_strips(shape))
            shared_strips[first + lane_index()] = strips[first + lane_index()];
    __syncwarp();
    const bool exists = 2 * lane_index() < shape.width;
    const uint32_t word_pitch = 2 * STRIP_PAIRS * strips_along(shape.width);
    const auto *words = reinterpret_cast<const quad_word *>(shared_strips);
    uint32_t *target = static_cast<uint32_t *>(block.target);
    shallow_decoder decoder(shape, magsgn);
    uint32_t word = 0, index = lane_index();
#pragma unroll 1
    for (int32_t rows_left = shape.height;;
         rows_left -= 2, index += word_pitch, target += block.pitch) {
        word = exists ? words[index] : 0;
        const uint2 rows = decoder.decode(word);
        if (exists)
            in_global_memory(target)[lane_index()] = rows.x;
        if (exists && rows_left > 1)
            in_global_memory(target)[lane_index() + block.pitch / 2] = rows.y;
        if (rows_left <= 2)
            break;
    }
    const uint32_t padding = quad_padding(shape, 0, quads_along(shape.height) - 1);
    return __all_sync(ALL_LANES, decoder.is_sound() && !(quad_significant(word) & padding));
}

#endif
