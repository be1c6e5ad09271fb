/* A warp codes SigProp and MagRef and sums the error that they remove, a 4x4 group to a lane. */
#ifndef ENTROPY_HT_CUDA_ENCODE_REFINEMENT_CUH
#define ENTROPY_HT_CUDA_ENCODE_REFINEMENT_CUH

#include "entropy/ht/cuda/bit_buffer.cuh"
#include "entropy/ht/cuda/block_source.cuh"
#include "entropy/ht/group_masks.h"

struct refinement_workspace {
    group_masks masks;
    bit_buffer<2 * MAX_BLOCK_AREA> sigprop;
    bit_buffer<MAX_BLOCK_AREA> magref;
    uint8_t magref_bytes[MAX_REFINEMENT_BYTES / 2];
};

class refinement_encoder {
  public:
    /* The cleanup has coded the magnitudes down to `cleanup_end`. */
    __device__ __forceinline__ refinement_encoder(const encode_block &job,
                                                  const block_source &samples,
                                                  const fixed_point &fixed, uint32_t cleanup_end,
                                                  refinement_workspace &workspace)
        : block(job), shape(job.shape), source(samples), format(fixed), shared(workspace),
          bit(cleanup_end), across(groups_along(shape.width)), down(groups_along(shape.height)),
          is_weighed(job.weight > 0.0F) {}

    /* Completes a set whose cleanup is in `output` and is entered in `set`. */
    __device__ __forceinline__ void code(uint32_t passes, byte_range output, coded_set &set) {
        __syncwarp();
        shared.sigprop.clear();
        shared.magref.clear();
        for (uint32_t i = lane_index(); i < framed_groups(&shape); i += WARP_SIZE)
            shared.masks.significant[i] = shared.masks.found[i] = 0;
        __syncwarp();
        survey(is_weighed && passes > 2);
        raster_walk at(across);
        for (uint32_t first = 0; first < across * down; first += WARP_SIZE, at.advance())
            code_groups(at, passes > 2);
        const uint64_t by_sigprop = warp_wide_sum(removed_by_sigprop);
        set.removed[1] = set.removed[0] + by_sigprop;
        set.removed[2] = warp_wide_sum(removed_with_magref) + by_sigprop;
        set.length[1] = set.length[0] + write_sigprop(output.from(set.length[0]), passes == 2);
        if (passes > 2)
            set.length[2] = set.length[1] + write_magref(output.from(set.length[1]));
    }

  private:
    __device__ __forceinline__ void survey(bool weighs_magref) {
        const uint32_t next_bit = max_u32(bit, 1) - 1;
        for (raster_walk at(across); at.y < down; at.advance()) {
            uint32_t significant = 0, ones = 0, negative = 0;
            for (uint32_t row = 0; row < GROUP_SIDE; row += 2) {
                four_samples rows[2];
                source.load_rows(GROUP_SIDE * at.x, GROUP_SIDE * at.y + row, rows);
                UNROLL
                for (uint32_t i = 0; i < 8; i++) {
                    const uint32_t magnitude = rows[i % 2].magnitudes[i / 2];
                    const uint32_t flag = 1U << (GROUP_SIDE * (i / 2) + i % 2) << row;
                    significant |= magnitude >> bit ? flag : 0;
                    ones |= magnitude >> next_bit & 1 ? flag : 0;
                    negative |= rows[i % 2].signs[i / 2] >> 31 ? flag : 0;
                }
                if (weighs_magref)
                    removed_with_magref += error_removed_from(format, rows, bit, next_bit);
            }
            const uint32_t group = at.y * across + at.x;
            shared.masks.significant[framed_place(&shape, at.x, at.y)] =
                static_cast<uint16_t>(significant);
            shared.masks.ones[group] = static_cast<uint16_t>(ones);
            shared.masks.negative[group] = static_cast<uint16_t>(negative);
        }
        __syncwarp();
    }

    /* A one that SigProp codes makes members of later samples, in the groups of other lanes too.
     * Members are only ever added, so the lanes repeat until none finds another one. */
    __device__ __forceinline__ uint32_t find_members(uint32_t place, uint32_t insignificant,
                                                     uint32_t ones) {
        uint32_t members = near_significant(&shared.masks, &shape, place);
        for (uint32_t published = 0;;) {
            members = propagate_members(members | near_found(&shared.masks, &shape, place),
                                        insignificant, ones);
            const bool has_news = (members & ones) != published;
            if (!__any_sync(ALL_LANES, has_news))
                return members;
            published = members & ones;
            __syncwarp();
            if (has_news)
                shared.masks.found[place] = static_cast<uint16_t>(published);
            __syncwarp();
        }
    }

    /* Lanes beyond the last group look at the first stripe, but have no samples. */
    __device__ __forceinline__ void code_groups(const raster_walk &at, bool has_magref) {
        const uint32_t y = at.y < down ? at.y : 0,
                       inside = at.y < down ? group_inside(&shape, at.x, y) : 0;
        const uint32_t place = framed_place(&shape, at.x, y), group = y * across + at.x;
        const uint32_t significant = shared.masks.significant[place] & inside;
        const uint32_t ones = shared.masks.ones[group];
        const uint32_t members = find_members(place, inside & ~significant, ones);
        const bit_string sigprop = sigprop_bits(members, ones, shared.masks.negative[group]);
        const uint32_t counts = sigprop.count + (count_ones(significant) << 16);
        const uint32_t ends = written + warp_inclusive_sum(counts), starts = ends - counts;
        written = __shfl_sync(ALL_LANES, ends, WARP_SIZE - 1);
        shared.sigprop.place(starts & 0xFFFF, sigprop.bits);
        if (has_magref)
            shared.magref.place(starts >> 16, gather_bits(ones, significant));
        if (is_weighed)
            removed_by_sigprop +=
                error_removed_by_found(&block, &format, at.x, y, members & ones, bit - 1);
    }

    __device__ __forceinline__ uint32_t write_sigprop(byte_range output, bool is_last_pass) {
        stuffed_stream stream = {};
        stuff_bits<false>(shared.sigprop.words, written & 0xFFFF, output, stream);
        const bool needs_byte = sigprop_needs_byte(&stream, is_last_pass);
        if (needs_byte && lane_index() == 0)
            output.store(stream.length, stream.bits);
        return stream.length + needs_byte;
    }

    __device__ __forceinline__ uint32_t write_magref(byte_range output) {
        stuffed_stream stream = {0, 0xFF, 0, 0};
        stuff_bits<true>(shared.magref.words, written >> 16,
                         {shared.magref_bytes, sizeof shared.magref_bytes}, stream);
        const bool needs_byte = stream.bit_count;
        if (needs_byte && lane_index() == 0)
            output.store(0, stream.bits);
        copy_reversed(output.from(needs_byte), shared.magref_bytes, stream.length);
        return stream.length + needs_byte;
    }

    const encode_block &block;
    const block_shape shape;
    const block_source &source;
    const fixed_point &format;
    refinement_workspace &shared;
    uint32_t bit, across, down;
    bool is_weighed;
    uint32_t written = 0; /* SigProp's bits in the low half, MagRef's in the high */
    uint64_t removed_by_sigprop = 0, removed_with_magref = 0;
};

#endif
