/* Loads a block's coefficients as fixed-point magnitudes and signs, four of a row at a time. */
#ifndef ENTROPY_HT_CUDA_BLOCK_SOURCE_CUH
#define ENTROPY_HT_CUDA_BLOCK_SOURCE_CUH

#include "device/simt.cuh"
#include "entropy/ht/sets.h"

struct four_samples {
    uint32_t magnitudes[4];
    uint32_t signs[4]; /* in the top bit */
};

class block_source {
  public:
    __device__ __forceinline__ block_source(const encode_block &block, const fixed_point &fixed)
        : first(in_global_memory(block.source)), pitch(block.pitch), width(block.shape.width),
          height(block.shape.height), element(block.shape.element), format(fixed) {
        const uintptr_t address = reinterpret_cast<uintptr_t>(first);
        const bool is_aligned = address % (4 * element_size(element)) == 0 && pitch % 4 == 0;
        aligned_width = is_aligned ? width & ~3U : 0;
    }

    __device__ __forceinline__ uint32_t index_at(uint32_t x, uint32_t y) const {
        return load_fixed(first, size_t{y} * pitch + x, element, &format);
    }

    /* From a column that is a multiple of four. Samples outside the block are zeros. */
    template <uint32_t count>
    __device__ __forceinline__ void load_rows(uint32_t x, uint32_t y,
                                              four_samples (&rows)[count]) const {
        if (UNLIKELY(x >= aligned_width || y + count > height))
            load_edge(x, y, rows);
        else if (element == ELEMENT_INT16)
            load_aligned<int16_t>(x, y, rows);
        else if (element == ELEMENT_INT32)
            load_aligned<int32_t>(x, y, rows);
        else
            load_aligned<float>(x, y, rows);
    }

  private:
    template <typename Element, uint32_t count>
    __device__ __forceinline__ void load_aligned(uint32_t x, uint32_t y,
                                                 four_samples (&rows)[count]) const {
        const Element *row = static_cast<const Element *>(first) + (size_t{y} * pitch + x);
        UNROLL
        for (uint32_t r = 0; r < count; r++, row += pitch) {
            const auto four = *reinterpret_cast<const aligned_run<Element, 4> *>(row);
            UNROLL
            for (uint32_t i = 0; i < 4; i++)
                convert(four.items[i], rows[r].magnitudes[i], rows[r].signs[i]);
        }
    }

    template <uint32_t count>
    __device__ __forceinline__ void load_edge(uint32_t x, uint32_t y,
                                              four_samples (&rows)[count]) const {
        UNROLL
        for (uint32_t i = 0; i < 4 * count; i++) {
            const bool is_inside = x + i % 4 < width && y + i / 4 < height;
            const uint32_t index = is_inside ? index_at(x + i % 4, y + i / 4) : 0;
            rows[i / 4].magnitudes[i % 4] = index & ~SIGN_BIT;
            rows[i / 4].signs[i % 4] = index;
        }
    }

    __device__ __forceinline__ void convert(float value, uint32_t &magnitude,
                                            uint32_t &sign) const {
        magnitude = fixed_magnitude(&format, value);
        sign = float_bits(value);
    }

    DEVICE_INLINE void convert(int32_t value, uint32_t &magnitude, uint32_t &sign) {
        magnitude = min_u32(integer_magnitude(value), INT32_MAX);
        sign = static_cast<uint32_t>(value);
    }

    const void *first;
    uint32_t pitch, width, height, aligned_width, element;
    const fixed_point &format;
};

/* For the samples that have a one from `cleanup_end` up, once they are known down to `bit`. */
DEVICE_INLINE uint64_t error_removed_from(const fixed_point &format, const four_samples (&rows)[2],
                                          uint32_t cleanup_end, uint32_t bit) {
    uint64_t sum = 0;
    UNROLL
    for (uint32_t i = 0; i < 8; i++) {
        const uint32_t magnitude = rows[i / 4].magnitudes[i % 4];
        const uint64_t removed = error_removed(&format, magnitude, bit);
        sum += magnitude >> cleanup_end ? removed : 0;
    }
    return sum;
}

/* A lane's place in a raster whose items go to the lanes in turn, 32 at a step. */
struct raster_walk {
    uint32_t x, y, pitch, x_step, y_step;

    __device__ __forceinline__ explicit raster_walk(uint32_t items_across)
        : x(lane_index() % items_across), y(lane_index() / items_across), pitch(items_across),
          x_step(WARP_SIZE % items_across), y_step(WARP_SIZE / items_across) {}

    __device__ __forceinline__ void advance() {
        x += x_step, y += y_step;
        if (x >= pitch)
            x -= pitch, y++;
    }
};

#endif
