/* A warp's reader of a MagSgn stream. The lanes unstuff 128 bytes at a time into a ring in shared
 * memory, where each can then find its quad's bits by their position. */
#ifndef ENTROPY_HT_CUDA_MAGSGN_READER_CUH
#define ENTROPY_HT_CUDA_MAGSGN_READER_CUH

#include "entropy/ht/cuda/lanes.cuh"
#include "entropy/ht/stuffing.h"

/* Room for 32 quads of the greatest depth, and for the refill that completes them. */
constexpr uint32_t RING_WORDS = 256;
/* The first words are repeated after the last, so that a quad's bits never wrap. */
constexpr uint32_t REPEATED_WORDS = 2;

class magsgn_reader {
  public:
    /* The bytes between the aligned address and the start count as zeros that have been read. */
    __device__ __forceinline__ magsgn_reader(const uint8_t *bytes, uint32_t length,
                                             uint32_t *shared_ring)
        : ring(shared_ring) {
        const uint32_t head = reinterpret_cast<uintptr_t>(bytes) % 4;
        next = reinterpret_cast<const uint32_t *>(bytes - head) + lane_index();
        bytes_left = static_cast<int32_t>(length + head - 4 * lane_index());
        position = 8 * head;
        load();
        if (lane_index() == 0) {
            loaded &= UINT32_MAX << position;
            ring[0] = 0;
        }
        __syncwarp();
    }

    /* Takes each lane's count of bits, in the order of the lanes. Gives where the caller's begin.
     */
    __device__ __forceinline__ uint32_t take(uint32_t count) {
        const uint32_t end = position + warp_inclusive_sum(count);
        position = __shfl_sync(ALL_LANES, end, WARP_SIZE - 1);
        while (filled < position)
            refill();
        return end - count;
    }

    /* The 32 bits from a position, or from a word after it. */
    __device__ __forceinline__ uint32_t bits_at(uint32_t bit, uint32_t words = 0) const {
        const uint32_t *from = &word_at(bit, 0) + words;
        return __funnelshift_r(from[0], from[1], bit);
    }

  private:
    __device__ __forceinline__ uint32_t &word_at(uint32_t bit, uint32_t words) const {
        return ring[(bit / 32 + words) % RING_WORDS];
    }

    __device__ __forceinline__ void load() { loaded = bytes_left > 0 ? __ldg(next) : 0; }

    __device__ __forceinline__ void refill() {
        const bool is_past_end = bytes_left <= 0;
        uint32_t word = loaded;
        if (bytes_left < 4)
            word |= UINT32_MAX << 8 * max_i32(bytes_left, 0);
        bytes_left -= 4 * WARP_SIZE;
        next += WARP_SIZE;
        load();
        const uint32_t before = item_before(word, last_word);
        const uint32_t stuffed =
            is_past_end ? 0 : static_cast<uint32_t>(stuffed_bits(false, before >> 24, word));
        word = without_bits(word, stuffed);
        const uint32_t count = 32 - count_ones(stuffed), end = filled + warp_inclusive_sum(count);
        __syncwarp();
        word_at(filled, 1 + lane_index()) = 0;
        __syncwarp();
        const uint32_t start = end - count;
        atomicOr(&word_at(start, 0), __funnelshift_l(0, word, start));
        atomicOr(&word_at(start, 1), __funnelshift_l(word, 0, start));
        filled = __shfl_sync(ALL_LANES, end, WARP_SIZE - 1);
        __syncwarp();
        if (lane_index() < REPEATED_WORDS)
            ring[RING_WORDS + lane_index()] = ring[lane_index()];
        __syncwarp();
    }

    uint32_t *ring;
    const uint32_t *next; /* this lane's word of the next refill, */
    int32_t bytes_left;   /* the stream's bytes from there on, */
    uint32_t loaded = 0;  /* and its value */
    uint32_t last_word = 0;
    uint32_t position, filled = 0; /* in bits */
};

#endif
