/* A warp's bit stream in shared memory. Lanes place their bits side by side without stuffing, which
 * is added afterwards, 128 bytes at a time or up to the next stuffed bit. */
#ifndef ENTROPY_HT_CUDA_BIT_BUFFER_CUH
#define ENTROPY_HT_CUDA_BIT_BUFFER_CUH

#include "entropy/ht/cuda/lanes.cuh"
#include "entropy/ht/stuffing.h"

/* Zeros, for bits to be placed in. Placing and stuffing may touch three words beyond the last. */
template <uint32_t capacity_bits> struct alignas(16) bit_buffer {
    static constexpr uint32_t VECTORS = (capacity_bits + 127) / 128 + 1;
    uint32_t words[4 * VECTORS];

    __device__ __forceinline__ void clear() {
        UNROLL
        for (uint32_t first = 0; first < VECTORS; first += WARP_SIZE)
            if (first + lane_index() < VECTORS)
                reinterpret_cast<uint4 *>(words)[first + lane_index()] = uint4{};
    }

    __device__ __forceinline__ void place(uint32_t position, uint32_t low, uint32_t high = 0) {
        const uint32_t parts[3] = {__funnelshift_l(0, low, position),
                                   __funnelshift_l(low, high, position),
                                   __funnelshift_l(high, 0, position)};
        UNROLL
        for (uint32_t i = 0; i < 3; i++)
            if (parts[i])
                atomicOr(&words[position / 32 + i], parts[i]);
    }
};

struct byte_range { /* bytes that do not fit are counted but not stored */
    uint8_t *bytes;
    uint32_t room;

    __device__ __forceinline__ void store(uint32_t at, uint32_t byte) const {
        if (at < room)
            bytes[at] = static_cast<uint8_t>(byte);
    }
    __device__ __forceinline__ byte_range from(uint32_t at) const {
        return {bytes + min_u32(at, room), room - min_u32(at, room)};
    }
};

DEVICE_INLINE uint32_t buffered_bits(const uint32_t *words, uint32_t position) {
    return __funnelshift_r(words[position / 32], words[position / 32 + 1], position);
}

/* Appends the whole bytes that the first `count` bits make to a stream, in the order of writing,
 * and leaves the rest as its open byte. Where a stuffed bit falls depends on all those before it,
 * so each step guesses that there is none, and keeps the bytes up to the first that proves wrong.
 */
template <bool is_backward>
DEVICE_INLINE void stuff_bits(const uint32_t *words, uint32_t count, byte_range output,
                              stuffed_stream &stream) {
    const uint32_t lane = lane_index();
    uint32_t position = 0;
    __syncwarp();
    while (count - position >= 7) {
        const uint32_t left = count - position;
        uint32_t word = 32 * lane < left ? buffered_bits(words, position + 32 * lane) : 0;
        const uint32_t before = __shfl_up_sync(ALL_LANES, word, 1) >> 24;
        const auto stuffed =
            static_cast<uint32_t>(stuffed_bits(is_backward, lane ? before : stream.previous, word));
        const uint32_t first_stuffed = stuffed & (0U - stuffed);
        const uint32_t gap =
            ~warp_max(stuffed ? ~(32 * lane + 31 - leading_zeros(first_stuffed)) : 0);
        const uint32_t taken = gap <= left ? gap : min_u32(left & ~7U, 32 * WARP_SIZE);
        const uint32_t bytes = (taken + 1) / 8;
        if (!bytes)
            break;
        word ^= word & first_stuffed;
        const uint32_t at = stream.length + 4 * lane;
        const uint32_t end = min_u32(stream.length + bytes, output.room);
        UNROLL
        for (uint32_t i = 0; i < 4; i++)
            if (at + i < end)
                output.bytes[size_t{at} + i] = static_cast<uint8_t>(word >> 8 * i);
        const uint32_t last = __shfl_sync(ALL_LANES, word, static_cast<int32_t>((bytes - 1) / 4));
        stream.previous = last >> 8 * ((bytes - 1) % 4) & 0xFF;
        stream.length += bytes;
        position += taken;
    }
    stream.bits = buffered_bits(words, position) & 0xFF;
    stream.bit_count = count - position;
    __syncwarp();
}

DEVICE_INLINE void copy_reversed(byte_range output, const uint8_t *bytes, uint32_t length) {
    for (uint32_t i = lane_index(); i < length; i += WARP_SIZE)
        output.store(i, bytes[length - 1 - i]);
}

#endif
