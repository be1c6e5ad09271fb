/* A warp codes a deep HT block, 32 pairs of quads at a step as in
 * entropy/ht/cuda/encode_cleanup.cuh. A pair's eight magnitudes would take 16 registers, so all the
 * exponents go to shared memory first, and each magnitude is loaded again when its bits are placed.
 */
#ifndef ENTROPY_WIDE_ENCODE_DEEP_CUH
#define ENTROPY_WIDE_ENCODE_DEEP_CUH

#include "entropy/ht/cuda/encode_cleanup.cuh"
#include "entropy/ht/reference/cleanup.h"

struct deep_encoder_tables {
    encode_tables codes;
    mel_line mel;
};

struct deep_encoder_workspace { /* laid out as a cleanup_workspace */
    union {
        struct {
            bit_buffer<8 + WARP_SIZE * 8 * (MAX_WIDE_PLANES + 1)> magsgn;
            plain_sample samples[MAX_BLOCK_AREA];
        } steps;
        struct {
            uint8_t mel[MAX_MEL_BYTES];
            union {
                mel_workspace for_mel;
                uint8_t vlc[MAX_EXTENDED_VLC_BYTES];
            };
        } suffix;
    };
    bit_buffer<SCUP_BITS + MAX_QUADS *(MAX_PAIR_BITS / 2 + EXTENSION_BITS)> vlc;
    bit_buffer<MAX_MEL_SYMBOLS> mel_symbols;
};

/* Gives where this lane's bits begin, and moves `total` past those of all lanes. */
DEVICE_INLINE uint32_t take_places(uint32_t count, uint32_t &total) {
    const uint32_t end = total + warp_inclusive_sum(count);
    total = __shfl_sync(ALL_LANES, end, WARP_SIZE - 1);
    return end - count;
}

template <typename Buffer>
DEVICE_INLINE void place_long(Buffer &buffer, uint32_t position, uint64_t bits) {
    buffer.place(position, static_cast<uint32_t>(bits), static_cast<uint32_t>(bits >> 32));
}

class deep_encoder {
  public:
    __device__ __forceinline__ deep_encoder(const encode_block &job,
                                            const deep_encoder_tables *codes,
                                            deep_encoder_workspace &workspace)
        : block(job), tables(codes),
          shared(workspace), output{job.output, job.capacity}, samples{job.shape.width,
                                                                       job.shape.height,
                                                                       workspace.steps.samples,
                                                                       nullptr} {}

    /* Gives the length of the segment, or LENGTH_OVERFLOW. */
    __device__ __forceinline__ uint32_t code() {
        shared.steps.magsgn.clear();
        shared.vlc.clear();
        shared.mel_symbols.clear();
        if (load_exponents() > block.shape.magnitude_planes)
            return LENGTH_OVERFLOW;
        if (lane_index() == 0)
            shared.vlc.words[0] = (1U << SCUP_BITS) - 1;
        raster_walk at(pairs_along(block.shape.width));
        for (uint32_t done = 0; done < at.pitch * quads_along(block.shape.height);
             done += WARP_SIZE, at.advance())
            step(static_cast<int32_t>(4 * at.x), static_cast<int32_t>(2 * at.y));
        const uint32_t length =
            finish_cleanup(shared, &tables->mel, output, magsgn, magsgn_held, mel_count, vlc_count);
        return length <= output.room ? length : uint32_t{LENGTH_OVERFLOW};
    }

  private:
    /* Gives the planes that the magnitudes fill. */
    __device__ __forceinline__ uint32_t load_exponents() {
        uint64_t bits = 0;
        for (raster_walk at(block.shape.width); at.y < block.shape.height; at.advance()) {
            const uint64_t magnitude = wide_magnitude(wide_coefficient(&block, at.x, at.y));
            samples.samples[at.y * at.pitch + at.x] = sample_of(magnitude, false);
            bits |= magnitude;
        }
        __syncwarp();
        return warp_max(wide_bit_length(bits));
    }

    __device__ __forceinline__ void step(int32_t x, int32_t y) {
        __syncwarp();
        const planned_pair pair = plan_pair(&samples, &tables->codes, x, y);
        shared.mel_symbols.place(take_places(pair.mel.count, mel_count), pair.mel.bits);
        place_long(shared.vlc, take_places(pair.vlc.count, vlc_count), pair.vlc.bits);
        uint32_t position = take_places((pair.quads[0].counts * 0x01010101 >> 24) +
                                            (pair.quads[1].counts * 0x01010101 >> 24),
                                        magsgn_held);
        UNROLL
        for (int32_t i = 0; i < 8; i++) {
            const uint32_t count = magsgn_count(&pair, i);
            const int64_t value = count ? wide_coefficient(&block, static_cast<uint32_t>(x + i / 2),
                                                           static_cast<uint32_t>(y + i % 2))
                                        : 0;
            place_long(shared.steps.magsgn, position,
                       magsgn_bits(wide_magnitude(value), value < 0, count));
            position += count;
        }
        stuff_bits<false>(shared.steps.magsgn.words, magsgn_held, output, magsgn);
        shared.steps.magsgn.clear();
        if (lane_index() == 0)
            shared.steps.magsgn.words[0] = magsgn.bits;
        magsgn_held = magsgn.bit_count;
    }

    const encode_block &block;
    const deep_encoder_tables *tables;
    deep_encoder_workspace &shared;
    byte_range output;
    plain_ht_block samples;
    uint32_t magsgn_held = 0, vlc_count = SCUP_BITS, mel_count = 0; /* bits in the buffers */
    stuffed_stream magsgn = {};
};

#endif
