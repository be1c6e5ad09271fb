/* The decoder's parallel kernel: from the masks of a block's planes to its coefficients. Most
 * blocks go by decode_gather_words.cuh. Any other gets a warp, with a lane for each column. The
 * eight lanes of a word each load the mask of one plane, and transpose them together, so that each
 * ends with a byte of each of its four magnitudes. */
#ifndef ENTROPY_MQ_CUDA_DECODE_GATHER_CUH
#define ENTROPY_MQ_CUDA_DECODE_GATHER_CUH

#include "entropy/mq/cuda/decode_gather_words.cuh"
#include "entropy/mq/cuda/kernels.cuh"
#include "entropy/mq/cuda/steps.cuh"

/* A group's blocks share their cache sectors. Some stripes are loaded at once to hide the latency,
 * and the number of groups leaves the compiler the registers for that. */
constexpr uint32_t GATHER_WARPS = 8, GATHER_THREADS = GATHER_WARPS * WARP_SIZE, GATHER_GROUPS = 4;
constexpr uint32_t STRIPES_AT_ONCE = 4;

/* The bits of `lower` change places with those `distance` above them. */
DEVICE_INLINE uint32_t swap_bits(uint32_t bits, uint32_t lower, uint32_t distance) {
    return choose_bits(lower, bits >> distance,
                       choose_bits(lower << distance, bits << distance, bits));
}

/* Which bit of the bytes the mask of a word's lane ends in. */
DEVICE_INLINE uint32_t bit_of_lane(uint32_t lane) { return lane % 2 * 4 + lane % WORD_COLUMNS / 2; }

/* Lanes change places with columns, and then rows with the upper two bits of the lanes. */
DEVICE_INLINE uint32_t bytes_of_column(uint32_t mask) {
    UNROLL
    for (uint32_t distance = 1; distance < WORD_COLUMNS; distance *= 2) {
        const uint32_t shift = STRIPE_ROWS * distance, low = UINT32_MAX / ((1U << shift) + 1);
        const uint32_t other = __shfl_xor_sync(ALL_LANES, mask, static_cast<int32_t>(distance));
        const bool is_high = lane_index() & distance;
        mask = choose_bits(is_high ? ~low : low, mask,
                           __funnelshift_l(other, other, is_high ? 32 - shift : shift));
    }
    return swap_bits(swap_bits(mask, 0x0000CCCC, 14), 0x00AA00AA, 7);
}

DEVICE_INLINE void convert(const reconstruction &rule, uint32_t magnitude, bool negative,
                           float *to) {
    *to = reconstruct_float(&rule, magnitude, negative);
}

template <typename Integer>
DEVICE_INLINE void convert(const reconstruction &rule, uint32_t magnitude, bool negative,
                           Integer *to) {
    *to = static_cast<Integer>(reconstruct_integer(&rule, magnitude, negative));
}

struct column_samples {
    uint32_t magnitudes[STRIPES_AT_ONCE][STRIPE_ROWS]; /* in units of the last plane */
    uint32_t signs[STRIPES_AT_ONCE], places[STRIPES_AT_ONCE];
};

/* Appends one byte to each magnitude. Bytes count up from the last plane. */
DEVICE_INLINE void load_byte(column_samples &column, const word_store &store, uint32_t planes,
                             uint32_t byte) {
    const uint32_t above_last = 8 * byte + bit_of_lane(lane_index());
    uint32_t masks[STRIPES_AT_ONCE];
    UNROLL
    for (uint32_t i = 0; i < STRIPES_AT_ONCE; i++)
        masks[i] =
            above_last < planes
                ? *mask_at(&store, LAYER_FIRST_PLANE + planes - 1 - above_last, column.places[i])
                : 0;
    UNROLL
    for (uint32_t i = 0; i < STRIPES_AT_ONCE; i++) {
        const uint32_t bytes = bytes_of_column(masks[i]);
        UNROLL
        for (uint32_t row = 0; row < STRIPE_ROWS; row++)
            column.magnitudes[i][row] = __byte_perm(column.magnitudes[i][row], bytes, 0x2104 + row);
    }
}

/* The block's last word stands in for any beyond it. Most blocks have only the last byte, whose
 * loads go out together with those of the signs. */
DEVICE_INLINE column_samples load_column(const word_store &store, const block_shape &shape,
                                         uint32_t x, uint32_t stripe) {
    const uint32_t planes = coded_planes(&shape);
    column_samples column = {};
    UNROLL
    for (uint32_t i = 0; i < STRIPES_AT_ONCE; i++) {
        const uint32_t word = (stripe + i) * words_across(&shape) + x / WORD_COLUMNS;
        column.places[i] = place_of_word(&store, min_u32(word, words_of(&shape) - 1));
    }
#pragma unroll 1
    for (uint32_t byte = (planes - 1) / 8; byte > 0; byte--)
        load_byte(column, store, planes, byte);
    UNROLL
    for (uint32_t i = 0; i < STRIPES_AT_ONCE; i++)
        column.signs[i] = window_of(store.maps[column.places[i]].negative,
                                    MAP_ORIGIN + x % WORD_COLUMNS * MAP_COLUMN);
    load_byte(column, store, planes, 0);
    return column;
}

template <typename Element>
DEVICE_INLINE void gather_crop(const decode_block &block, const reconstruction &rule,
                               const word_store &store) {
    const uint32_t right = block.crop_x + block.crop_width,
                   bottom = block.crop_y + block.crop_height;
    for (uint32_t left = block.crop_x / WORD_COLUMNS * WORD_COLUMNS; left < right;
         left += WARP_SIZE) {
        const uint32_t x = left + lane_index(), crop_x = x - block.crop_x;
        const uint32_t rows = crop_x < block.crop_width ? block.crop_height : 0;
        for (uint32_t stripe = block.crop_y / STRIPE_ROWS; stripe * STRIPE_ROWS < bottom;
             stripe += STRIPES_AT_ONCE) {
            const column_samples column = load_column(store, block.shape, x, stripe);
            const uint32_t top = stripe * STRIPE_ROWS - block.crop_y;
            uintptr_t to =
                reinterpret_cast<uintptr_t>(block.target) +
                (int64_t{static_cast<int32_t>(top)} * block.pitch + crop_x) * sizeof(Element);
            UNROLL
            for (uint32_t row = 0; row < STRIPES_AT_ONCE * STRIPE_ROWS;
                 row++, to += uint64_t{block.pitch} * sizeof(Element)) {
                const uint32_t i = row / STRIPE_ROWS;
                Element value;
                convert(rule, column.magnitudes[i][row % STRIPE_ROWS] << rule.last_plane,
                        column.signs[i] >> row % STRIPE_ROWS & 1, &value);
                store_if(top + row < rows, to, value);
            }
        }
    }
}

template <typename Element>
DEVICE_INLINE void gather_block(const decode_block &block, const word_store &store) {
    if (!block.shape.passes) {
        for (uint32_t x = lane_index(); x < block.crop_width; x += WARP_SIZE)
            for (size_t y = 0; y < block.crop_height; y++)
                static_cast<Element *>(block.target)[y * block.pitch + x] = 0;
        return;
    }
    const reconstruction rule = reconstruction_of(&block);
    reconstruction without_roi = rule;
    without_roi.roi_shift = 0; /* a constant, which shortens the usual case */
    if (rule.roi_shift)
        gather_crop<Element>(block, rule, store);
    else
        gather_crop<Element>(block, without_roi, store);
}

DEVICE_INLINE word_store store_of_seat(const decode_schedule &schedule, uint32_t seat) {
    const uint32_t warp = schedule.seats[seat].warp;
    if (warp == schedule.warp_count)
        return {};
    warp_plan plan = schedule.warps[warp];
    plan.memory = in_global_memory(plan.memory);
    return store_of_lane(&plan, seat - plan.first);
}

/* A group has as many seats as warps. For whole words, neighbouring lanes take neighbouring seats,
 * whose masks lie side by side. */
static __global__ void __launch_bounds__(GATHER_THREADS, GATHER_GROUPS)
    gather_planes(const decode_block *blocks, decode_schedule schedule) {
    if (const uint32_t seat = blockIdx.x * GATHER_WARPS + threadIdx.x % GATHER_WARPS;
        seat < schedule.block_count) {
        const decode_block block = blocks[schedule.seats[seat].block];
        if (has_whole_words(block))
            gather_words(block, store_of_seat(schedule, seat), threadIdx.x / GATHER_WARPS,
                         WARP_SIZE);
    }
    const uint32_t seat = uniform_warp_in_grid();
    if (seat >= schedule.block_count)
        return;
    const decode_block block = blocks[schedule.seats[seat].block];
    if (has_whole_words(block))
        return;
    const word_store store = store_of_seat(schedule, seat);
    if (block.shape.element == ELEMENT_FLOAT)
        gather_block<float>(block, store);
    else if (block.shape.element == ELEMENT_INT32)
        gather_block<int32_t>(block, store);
    else
        gather_block<int16_t>(block, store);
}

#endif
