/* A warp codes a cleanup pass, 32 pairs of quads at a step. All that a pair sends depends on the
 * samples alone, so one prefix sum places its bits in each of the three streams. */
#ifndef ENTROPY_HT_CUDA_ENCODE_CLEANUP_CUH
#define ENTROPY_HT_CUDA_ENCODE_CLEANUP_CUH

#include "entropy/ht/cuda/block_source.cuh"
#include "entropy/ht/cuda/encode_mel.cuh"
#include "entropy/ht/pairs.h"

constexpr uint32_t STEP_MAGSGN_BITS = WARP_SIZE * 8 * MAX_EXPONENT; /* at most */
constexpr uint32_t HELD_MAGSGN_BITS = 8192; /* more than this are stuffed before the next step */
constexpr uint32_t EXPONENT_RING = 512;     /* holds a row of pairs and a step */

struct cleanup_workspace {
    union {
        struct {
            bit_buffer<HELD_MAGSGN_BITS + STEP_MAGSGN_BITS> magsgn;
            uint32_t exponents[EXPONENT_RING]; /* of each pair's bottom row, a byte each */
        } steps;
        struct {
            uint8_t mel[MAX_MEL_BYTES];
            union {
                mel_workspace for_mel;
                uint8_t vlc[MAX_VLC_BYTES];
            };
        } suffix;
    };
    bit_buffer<SCUP_BITS + MAX_QUADS * MAX_PAIR_BITS / 2> vlc;
    bit_buffer<MAX_MEL_SYMBOLS> mel_symbols;
};

struct source_quad {
    uint32_t odd[4]; /* twice the magnitude less one, whose length is the exponent; or 0 */
    uint32_t signs[4];
    uint32_t significant;
};

struct coded_quad {
    uint32_t code, residual, bound;
    uint32_t counts; /* of each sample's MagSgn bits, a byte each */
    uint32_t context;
};

DEVICE_INLINE source_quad quad_of(const four_samples (&rows)[2], uint32_t column, uint32_t bit) {
    source_quad quad = {};
    UNROLL
    for (uint32_t j = 0; j < 4; j++) {
        const uint32_t magnitude = rows[j % 2].magnitudes[column + j / 2] >> bit;
        const uint32_t is_significant = min_u32(magnitude, 1);
        quad.odd[j] = 2 * magnitude - is_significant;
        quad.signs[j] = rows[j % 2].signs[column + j / 2];
        quad.significant += is_significant << j;
    }
    return quad;
}

/* `above` has the exponents of the four samples above, a byte each. */
DEVICE_INLINE uint32_t quad_context(bool is_later_row, uint32_t above, uint32_t left) {
    return (above & 0xFFFF ? 1U : 0) | (above >> 16 ? 4U : 0) |
           context_from_left(is_later_row, left);
}

DEVICE_INLINE coded_quad code_quad(const encode_tables *tables, bool is_later_row,
                                   const source_quad &quad, uint32_t above, uint32_t context) {
    const uint32_t largest_above = max_u32(max_u32(byte_of(above, 0), byte_of(above, 1)),
                                           max_u32(byte_of(above, 2), byte_of(above, 3)));
    const uint32_t prediction = predicted_exponent(quad.significant, largest_above);
    const uint32_t bound =
        max_u32(prediction, bit_length(quad.odd[0] | quad.odd[1] | quad.odd[2] | quad.odd[3]));
    uint32_t peaks = 0;
    UNROLL
    for (uint32_t j = 0; j < 4; j++)
        peaks += quad.odd[j] >> (bound - 1) << j;
    const uint32_t code = __ldg(&tables->patterns[code_index(
        is_later_row, context, quad.significant, bound > prediction ? peaks : 0)]);
    return {code, bound - prediction, bound,
            nibble_to_bytes(quad.significant) * bound - nibble_to_bytes(code & 15), context};
}

/* Before it is cut to its length. */
DEVICE_INLINE uint32_t magsgn_value(const source_quad &quad, uint32_t j) {
    return quad.odd[j] - 1 + (quad.signs[j] >> 31);
}

template <typename Buffer>
DEVICE_INLINE void place_magsgn(Buffer &buffer, uint32_t position, const source_quad &quad,
                                const coded_quad &coded) {
    if (UNLIKELY(coded.bound > 16)) {
        UNROLL
        for (uint32_t j = 0; j < 4; j++) {
            const uint32_t count = byte_of(coded.counts, j);
            buffer.place(position, magsgn_value(quad, j) & mask_of(count));
            position += count;
        }
        return;
    }
    uint32_t columns[2];
    UNROLL
    for (uint32_t j = 0; j < 4; j += 2)
        columns[j / 2] = low_bits(magsgn_value(quad, j), byte_of(coded.counts, j)) |
                         low_bits(magsgn_value(quad, j + 1), byte_of(coded.counts, j + 1))
                             << byte_of(coded.counts, j);
    const uint64_t right = uint64_t{columns[1]} << byte_of(coded.counts * 0x0101, 1);
    buffer.place(position, columns[0] | static_cast<uint32_t>(right),
                 static_cast<uint32_t>(right >> 32));
}

/* Ends the three streams, of which the workspace holds so many bits, and gives the length of the
 * segment. */
template <typename Workspace>
DEVICE_INLINE uint32_t finish_cleanup(Workspace &shared, const mel_line *line, byte_range output,
                                      stuffed_stream &magsgn, uint32_t magsgn_count,
                                      uint32_t mel_count, uint32_t vlc_count) {
    stuff_bits<false>(shared.steps.magsgn.words, magsgn_count, output, magsgn);
    uint32_t last = 0;
    const uint32_t prefix = close_magsgn(&magsgn, &last);
    if (prefix > magsgn.length && lane_index() == 0)
        output.store(magsgn.length, last);
    mel_writer mel = mel_encoder(line, shared.suffix.for_mel)
                         .code(shared.mel_symbols.words, mel_count, shared.suffix.mel);
    stuffed_stream vlc = {};
    stuff_bits<true>(shared.vlc.words, vlc_count, {shared.suffix.vlc, sizeof shared.suffix.vlc},
                     vlc);
    if (lane_index() == 0)
        mel_close(&mel, vlc.bits, vlc.bit_count, vlc.length == 1);
    const uint32_t mel_length = __shfl_sync(ALL_LANES, mel.length, 0);
    __syncwarp();
    for (uint32_t i = lane_index(); i < mel_length; i += WARP_SIZE)
        output.store(prefix + i, shared.suffix.mel[i]);
    copy_reversed(output.from(prefix + mel_length), shared.suffix.vlc, vlc.length);
    const uint32_t length = prefix + mel_length + vlc.length;
    __syncwarp();
    if (length <= output.room && lane_index() == 0)
        write_suffix_length(output.bytes + length, length - prefix);
    return length;
}

/* With `may_weigh`, it also sums the error that the pass removes from a block that has a weight. */
template <bool may_weigh> class cleanup_encoder {
  public:
    __device__ __forceinline__ cleanup_encoder(const encode_block &block, const fixed_point &fixed,
                                               const encode_tables *codes,
                                               cleanup_workspace &workspace, byte_range segment)
        : format(fixed), tables(codes), shared(workspace), output(segment),
          at(pairs_along(block.shape.width)), quads_across(quads_along(block.shape.width)),
          quad_rows(quads_along(block.shape.height)), is_weighed(may_weigh && block.weight > 0.0F) {
    }

    /* Codes the magnitudes down to `bit`. Gives the bits that any of them has, lower ones too. */
    __device__ __forceinline__ uint32_t code_samples(const block_source &source, uint32_t bit) {
        __syncwarp();
        shared.steps.magsgn.clear();
        shared.vlc.clear();
        shared.mel_symbols.clear();
        __syncwarp();
        if (lane_index() == 0)
            shared.vlc.words[0] = (1U << SCUP_BITS) - 1;
        uint32_t first = 0;
        for (; first < at.pitch; first += WARP_SIZE)
            step<true>(source, bit, first + lane_index());
        for (; first < at.pitch * quad_rows; first += WARP_SIZE)
            step<false>(source, bit, first + lane_index());
        return warp_or(magnitude_bits);
    }

    __device__ __forceinline__ uint64_t error_removed_so_far() const {
        return is_weighed ? warp_wide_sum(removed) : 0;
    }

    __device__ __forceinline__ uint32_t finish(const mel_line *line) {
        return finish_cleanup(shared, line, output, magsgn, magsgn_count, mel_count, vlc_count);
    }

  private:
    /* The exponents above a pair and beside those: byte 0 of the first word is for column -1, and
     * of the second for column 1. */
    __device__ __forceinline__ uint2 exchange_exponents(const source_quad (&quads)[2],
                                                        uint32_t pair, bool has_row_above) {
        uint32_t *ring = shared.steps.exponents;
        ring[pair % EXPONENT_RING] =
            bit_length(quads[0].odd[1]) + (bit_length(quads[0].odd[3]) << 8) +
            (bit_length(quads[1].odd[1]) << 16) + (bit_length(quads[1].odd[3]) << 24);
        __syncwarp();
        if (!has_row_above)
            return {0, 0};
        const uint32_t over = pair - at.pitch, middle = ring[over % EXPONENT_RING];
        const uint32_t left = at.x ? ring[(over - 1) % EXPONENT_RING] : 0;
        const uint32_t right = at.x + 1 < at.pitch ? ring[(over + 1) % EXPONENT_RING] : 0;
        return {__funnelshift_l(left, middle, 8), __funnelshift_r(middle, right, 8)};
    }

    template <bool has_first_row>
    __device__ __forceinline__ void step(const block_source &source, uint32_t bit, uint32_t pair) {
        four_samples rows[2];
        source.load_rows(4 * at.x, 2 * at.y, rows);
        uint32_t bits = 0;
        UNROLL
        for (uint32_t i = 0; i < 8; i++)
            bits |= rows[i / 4].magnitudes[i % 4];
        magnitude_bits |= bits;
        const bool has_first = at.y < quad_rows;
        const bool has_second = has_first && 2 * at.x + 1 < quads_across;
        empty_pairs = __any_sync(ALL_LANES, bits >> bit) ? 0 : empty_pairs + WARP_SIZE;
        if (empty_pairs > at.pitch + WARP_SIZE) { /* and so are all their neighbours */
            shared.steps.exponents[pair % EXPONENT_RING] = 0;
            mel_count += warp_sum(uint32_t{has_first} + has_second);
            at.advance();
            return;
        }
        const source_quad quads[2] = {quad_of(rows, 0, bit), quad_of(rows, 2, bit)};
        const bool is_later_row = !has_first_row || at.y > 0;
        const uint2 above = exchange_exponents(quads, pair, is_later_row && has_first);
        const uint32_t left = item_before(quads[1].significant, last_second);
        /* A quad that does not exist is like an empty one in context 0, but for its MEL symbol. */
        const uint32_t contexts[2] = {
            quad_context(is_later_row, above.x, at.x ? left : 0),
            has_second ? quad_context(is_later_row, above.y, quads[0].significant) : 0};
        if (__any_sync(ALL_LANES,
                       contexts[0] | contexts[1] | quads[0].significant | quads[1].significant)) {
            const coded_quad coded[2] = {
                code_quad(tables, is_later_row, quads[0], above.x, contexts[0]),
                code_quad(tables, is_later_row, quads[1], above.y, contexts[1])};
            place_pair(is_later_row, quads, coded, has_first, has_second);
            if (is_weighed)
                removed += error_removed_from(format, rows, bit, bit);
        } else {
            mel_count += warp_sum(uint32_t{has_first} + has_second);
        }
        at.advance();
        if (magsgn_count > HELD_MAGSGN_BITS)
            drain_magsgn();
    }

    __device__ __forceinline__ void place_pair(bool is_later_row, const source_quad (&quads)[2],
                                               const coded_quad (&coded)[2], bool has_first,
                                               bool has_second) {
        const uint32_t codes[2] = {coded[0].code, coded[1].code};
        const uint32_t residuals[2] = {coded[0].residual, coded[1].residual};
        const bit_string vlc = encode_pair(tables, is_later_row, codes, residuals);
        bit_string mel = {0, 0};
        if (has_first && !coded[0].context)
            mel = bits_then(mel, quads[0].significant != 0, 1);
        if (has_second && !coded[1].context)
            mel = bits_then(mel, quads[1].significant != 0, 1);
        if (!is_later_row && residuals[0] && residuals[1])
            mel = bits_then(mel, are_large_residuals(residuals[0], residuals[1]), 1);
        /* The three counts share a word: MEL's 7 bits, under VLC's 10, under MagSgn's 14. */
        const uint32_t first_count = coded[0].counts * 0x01010101 >> 24;
        const uint32_t counts = mel.count + (vlc.count << 7) +
                                ((first_count + (coded[1].counts * 0x01010101 >> 24)) << 17);
        const uint32_t ends = warp_inclusive_sum(counts), starts = ends - counts;
        const uint32_t totals = __shfl_sync(ALL_LANES, ends, WARP_SIZE - 1);
        if (mel.bits)
            shared.mel_symbols.place(mel_count + (starts & 127), mel.bits);
        shared.vlc.place(vlc_count + (starts >> 7 & 1023), vlc.bits);
        const uint32_t position = magsgn_count + (starts >> 17);
        place_magsgn(shared.steps.magsgn, position, quads[0], coded[0]);
        place_magsgn(shared.steps.magsgn, position + first_count, quads[1], coded[1]);
        mel_count += totals & 127;
        vlc_count += totals >> 7 & 1023;
        magsgn_count += totals >> 17;
    }

    __device__ __forceinline__ void drain_magsgn() {
        stuff_bits<false>(shared.steps.magsgn.words, magsgn_count, output, magsgn);
        shared.steps.magsgn.clear();
        if (lane_index() == 0)
            shared.steps.magsgn.words[0] = magsgn.bits;
        magsgn_count = magsgn.bit_count;
    }

    const fixed_point &format;
    const encode_tables *tables;
    cleanup_workspace &shared;
    byte_range output;
    raster_walk at; /* in pairs */
    uint32_t quads_across, quad_rows;
    bool is_weighed;
    uint64_t removed = 0;
    uint32_t magsgn_count = 0, vlc_count = SCUP_BITS, mel_count = 0; /* bits in the buffers */
    stuffed_stream magsgn = {};
    uint32_t last_second = 0, magnitude_bits = 0;
    uint32_t empty_pairs = EXPONENT_RING; /* in the latest steps, or before the first */
};

#endif
