/* A warp codes a block's MEL symbols.
 *
 * Lay the full runs of the 13 states end to end. Zeros move the coder along that line, with a bit
 * for each run that they complete, and a one puts it back to the start of the state before. So only
 * its *place* on the line at each one is serial, which takes a sum and a look-up. The lanes then
 * write the codes of 32 ones at a time. */
#ifndef ENTROPY_HT_CUDA_ENCODE_MEL_CUH
#define ENTROPY_HT_CUDA_ENCODE_MEL_CUH

#include "entropy/ht/cuda/bit_buffer.cuh"
#include "entropy/ht/mel.h"

constexpr uint32_t LAST_MEL_PLACE = 53; /* where the last state starts */

struct alignas(4) mel_place {
    uint8_t state, start; /* of the state that it lies in */
    uint8_t after_one;    /* where a one puts the coder */
};

struct mel_line {
    mel_place places[LAST_MEL_PLACE + 1];
};

static inline mel_line lay_mel_line() {
    mel_line line = {};
    for (uint32_t place = 1; place <= LAST_MEL_PLACE; place++) {
        const mel_place before = line.places[place - 1];
        const bool starts_state = place == before.start + (1U << mel_exponent(before.state));
        line.places[place] = starts_state ? mel_place{static_cast<uint8_t>(before.state + 1),
                                                      static_cast<uint8_t>(place), before.start}
                                          : before;
    }
    return line;
}

struct mel_workspace {
    /* Inverted, so that the ones of full runs need no placing. The first bit is the lowest. */
    bit_buffer<8 * MAX_MEL_BYTES> bits;
    uint16_t
        ones[MAX_MEL_SYMBOLS]; /* first each one's index among the symbols, and then its place */
};

class mel_encoder {
  public:
    __device__ __forceinline__ mel_encoder(const mel_line *places, mel_workspace &workspace)
        : line(places->places), shared(workspace) {}

    /* Codes the symbols up to the last one. Lane 0 gets a writer that is ready to be closed. */
    __device__ __forceinline__ mel_writer code(const uint32_t *symbols, uint32_t count,
                                               uint8_t *bytes) {
        shared.bits.clear();
        const uint32_t ones = list_ones(symbols, count);
        mel_writer mel = mel_writer_to(bytes);
        if (lane_index() == 0)
            find_places(ones, count, mel);
        __syncwarp();
        const uint32_t bit_count = place_codes(ones);
        if (lane_index() == 0)
            stuff(bit_count, mel);
        __syncwarp();
        return mel;
    }

  private:
    __device__ __forceinline__ mel_place at(uint32_t place) const {
        return line[min_u32(place, LAST_MEL_PLACE)];
    }

    __device__ __forceinline__ uint32_t list_ones(const uint32_t *symbols, uint32_t count) {
        uint32_t ones = 0;
        for (uint32_t first = 0; first < count; first += 32 * WARP_SIZE) {
            const uint32_t start = first + 32 * lane_index();
            uint32_t word = start < count ? symbols[start / 32] : 0;
            uint32_t end = ones + warp_inclusive_sum(count_ones(word));
            ones = __shfl_sync(ALL_LANES, end, WARP_SIZE - 1);
            while (word) {
                const uint32_t bit = bit_length(word) - 1;
                shared.ones[--end] = static_cast<uint16_t>(start + bit);
                word ^= 1U << bit;
            }
        }
        __syncwarp();
        return ones;
    }

    __device__ __forceinline__ void find_places(uint32_t ones, uint32_t count, mel_writer &mel) {
        uint32_t start = 0, done = 0;
#pragma unroll 4
        for (uint32_t i = 0; i < ones; i++) {
            const uint32_t index = shared.ones[i], place = start + index - done;
            shared.ones[i] = static_cast<uint16_t>(place);
            start = at(place).after_one;
            done = index + 1;
        }
        mel.state = at(start).state;
        mel.zeros = count - done;
    }

    /* Gives the number of bits. */
    __device__ __forceinline__ uint32_t place_codes(uint32_t ones) {
        uint32_t bit_count = 0;
        for (uint32_t first = 0; first < ones; first += WARP_SIZE) {
            const uint32_t i = min_u32(first + lane_index(), ones - 1), place = shared.ones[i];
            const mel_place from = at(i ? at(shared.ones[i - 1]).after_one : 0), to = at(place);
            const uint32_t exponent = mel_exponent(to.state), zeros = place - to.start;
            const uint32_t length = to.state - from.state + (zeros >> exponent) + 1 + exponent;
            const bool has_one = first + lane_index() < ones;
            const uint32_t end = bit_count + warp_inclusive_sum(has_one ? length : 0);
            bit_count = __shfl_sync(ALL_LANES, end, WARP_SIZE - 1);
            if (has_one)
                shared.bits.place(end - 1 - exponent,
                                  __brev(~low_bits(zeros, exponent)) >> (31 - exponent));
        }
        __syncwarp();
        return bit_count;
    }

    __device__ __forceinline__ void stuff(uint32_t bit_count, mel_writer &mel) const {
        for (uint32_t position = 0, width = 8;;) {
            const uint32_t next = __brev(~buffered_bits(shared.bits.words, position));
            if (position + width > bit_count) {
                mel.bits = next >> 24 >> (8 - (bit_count - position));
                mel.bit_count = bit_count - position + 8 - width;
                return;
            }
            const uint32_t byte = next >> (32 - width);
            mel.bytes[mel.length++] = static_cast<uint8_t>(byte);
            position += width;
            width = byte == 0xFF ? 7 : 8;
        }
    }

    const mel_place *line;
    mel_workspace &shared;
};

#endif
