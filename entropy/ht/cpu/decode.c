/* The HT block decoder with a quad to a slot. MEL, VLC and the refinement passes are serial, and
 * come first; then each row of quads finds its MagSgn bits by a prefix sum. Most blocks
 * take the shorter way of decode_halves.h. */
#include "entropy/ht/block_coders.h"
#include "entropy/ht/cpu/decode_halves.h"
#include "entropy/ht/refinement.h"
#include "quant/quantise.h"

enum { MAX_STRIPS = MAX_BLOCK_SIDE / 2 }; /* of the tallest block, which has the most */

typedef struct {
    slots significant[4]; /* masks */
    slots values[4];      /* v: twice the magnitude less two, plus the sign; or 0 */
} quad_slots;

static pattern_decoder begin_patterns(const decode_block *block, uint32_t suffix,
                                      const decode_tables *tables, uint8_t *raw) {
    uint8_t *end = unstuff(vlc_bits_of(block, suffix), raw);
    const uint32_t quads = quads_along(block->shape.width) * quads_along(block->shape.height);
    const uint8_t *reach = raw + quads * MAX_PAIR_BITS / 2 / 8 + 1 + RAW_MARGIN;
    if (end < reach)
        memset(end, 0, (size_t)(reach - end));
    return (pattern_decoder){tables, mel_reader_for(block, suffix), {raw, 0, 0}, 0};
}

static __attribute__((noinline)) void read_patterns(pattern_decoder decoder,
                                                    const block_shape *shape, quad_strip *words) {
    decode_patterns(&decoder, shape->width, shape->height, words);
}

/* After damage the values are void, but every shift and address stays in range. */
SHARED_INLINE quad_slots decode_quads(magsgn_decoder *decoder, slots words, slots above) {
    const slots significant = (words | words >> 4) & 15, known_ones = words >> 4 & ~words;
    const slots wanted = predicted_exponents(significant, above) + (words >> 8);
    const slots bound = slot_min(wanted, decoder->bound_limit);
    decoder->largest_bound = slot_max(decoder->largest_bound, wanted);
    quad_slots quads;
    slots counts[4], bits[4];
    UNROLL
    for (uint32_t j = 0; j < 4; j++) {
        quads.significant[j] = mask_of_bit(significant, j);
        counts[j] = (bound & quads.significant[j]) + mask_of_bit(words, 4 + j);
    }
    read_magsgn(decoder, bound, counts, bits);
    const slots top = in_each_slot(1) << (bound - 1);
    UNROLL
    for (uint32_t j = 0; j < 4; j++) {
        const slots kept = (in_each_slot(2) << ((counts[j] - 1) & 31)) - 1;
        quads.values[j] =
            (bits[j] & kept & quads.significant[j]) | (top & mask_of_bit(known_ones, j));
        decoder->largest_value = slot_max(decoder->largest_value, quads.values[j]);
    }
    return quads;
}

/* doubled_midpoint. */
SHARED_INLINE slots doubled_midpoints(const reconstruction *rule, slots magnitude) {
    const slots unit = in_each_slot(rule->midpoint << rule->last_plane);
    const slots half = unit + (unit & (slots)(magnitude >= rule->coarse_from));
    const slots doubled = (2 * magnitude + half) & (slots)(magnitude != 0);
    if (!UNLIKELY(rule->roi_shift))
        return doubled;
    const slots descaled = magnitude >> rule->roi_shift;
    return choose((slots)(descaled == 0), doubled,
                  2 * descaled + slot_max(half >> rule->roi_shift, in_each_slot(1)));
}

/* The group words of a vector of quads, shifted so that sample 0 of each quad is in bit 0. */
SHARED_INLINE slots load_refinement(const uint32_t *groups, uint32_t quad_y) {
    slots words = {0};
    memcpy(&words, groups, sizeof words / 2);
    return __builtin_shufflevector(words, words, LOW_SLOTS_IN_TURN) >>
           (((slots){SLOT_NUMBERS} & 1) * place_in_group(1, 0, 0) + place_in_group(0, quad_y, 0));
}

/* Gives the bits of the elements. A block that `is_bare` has one pass, midpoints and no ROI. */
SHARED_INLINE slots coefficients(const block_shape *shape, const reconstruction *rule, bool is_bare,
                                 const quad_slots *quads, slots refinement, uint32_t j) {
    slots doubled, sign = quads->values[j];
    if (is_bare) {
        doubled = (((quads->values[j] | 1) + 2) & quads->significant[j]) << shape->first_plane;
    } else {
        const slots flags = refinement >> place_in_group(0, 0, j);
        const slots coarse = quads->values[j] / 2 - quads->significant[j];
        doubled =
            doubled_midpoints(rule, coarse << shape->first_plane | (flags & 1) << rule->last_plane);
        sign |= flags >> GROUP_SAMPLES;
    }
    if (shape->element != ELEMENT_FLOAT)
        return negate_where(mask_of_bit(sign, 0), doubled >> 1);
    const float_slots magnitude = UNLIKELY(shape->magnitude_planes == MAX_MAGNITUDE_PLANES)
                                      ? __builtin_convertvector(doubled, float_slots)
                                      : __builtin_convertvector((signed_slots)doubled, float_slots);
    return (slots)(magnitude * rule->half_step) ^ sign << 31;
}

SHARED_INLINE void store_elements(void *to, uint32_t element, slots even, slots odd) {
    if (element == ELEMENT_INT16) {
        store_slots(to, (even & 0xFFFF) | odd << 16);
    } else {
        store_slots(to, __builtin_shufflevector(even, odd, LOW_SLOTS_IN_TURN));
        store_slots((uint32_t *)to + SLOTS, __builtin_shufflevector(even, odd, HIGH_SLOTS_IN_TURN));
    }
}

/* Stores as much of a row of samples from (x, y) as the crop holds. */
SHARED_INLINE void store_row(const decode_block *block, uint32_t x, uint32_t y, slots even,
                             slots odd) {
    const uint32_t element = block->shape.element, row = y - block->crop_y;
    const uint32_t first = max_u32(x, block->crop_x);
    const uint32_t end = min_u32(x + 2 * SLOTS, (uint32_t)block->crop_x + block->crop_width);
    if (row >= block->crop_height || first >= end)
        return;
    const size_t size = element_size(element);
    uint8_t *to =
        (uint8_t *)block->target + ((size_t)row * block->pitch + first - block->crop_x) * size;
    if (UNLIKELY(end - first < 2 * SLOTS)) {
        uint8_t whole[2 * sizeof(slots)];
        store_elements(whole, element, even, odd);
        memcpy(to, whole + (first - x) * size, (end - first) * size);
    } else {
        store_elements(to, element, even, odd);
        prefetch_next_block(to, block->crop_width * size);
    }
}

/* The element type and `is_bare` are constants, for the compiler to make a loop for each. */
SHARED_INLINE bool decode_rows(decode_block block, uint32_t element, bool is_bare,
                               const quad_strip *strips, const uint32_t *groups,
                               magsgn_decoder decoder) {
    block.shape.element = (uint8_t)element;
    const reconstruction rule = reconstruction_of(&block);
    const uint32_t pitch = STRIP_PAIRS * strips_along(block.shape.width);
    bottom_row bottoms[2];
    clear_bottom_row(&bottoms[0], block.shape.width);
    clear_bottom_row(&bottoms[1], block.shape.width);
    for (uint32_t y = 0; y < quads_along(block.shape.height); y++) {
        const bottom_row *above = &bottoms[y % 2];
        for (uint32_t x = 0; x < quads_along(block.shape.width); x += SLOTS) {
            const slots words = load_short_slots((const uint32_t *)strips + y * pitch + x / 2);
            slots refinement = {0}, samples[4] = {{0}};
            if (!is_bare && block.shape.passes > 1)
                refinement = load_refinement(&groups[y / 2 * pitch + x / 2], y);
            if (any_slot(words | refinement)) {
                const quad_slots quads =
                    decode_quads(&decoder, words, above_edge(above, x) | above_edge(above, x + 1));
                store_bottoms(&bottoms[1 - y % 2], x, quads.values[1], quads.values[3]);
                UNROLL
                for (uint32_t j = 0; j < 4; j++)
                    samples[j] = coefficients(&block.shape, &rule, is_bare, &quads, refinement, j);
            } else {
                store_bottoms(&bottoms[1 - y % 2], x, words, words);
            }
            store_row(&block, 2 * x, 2 * y, samples[0], samples[2]);
            store_row(&block, 2 * x, 2 * y + 1, samples[1], samples[3]);
        }
    }
    return is_sound(&decoder, cleanup_planes(&block.shape));
}

bool VECTOR_NAME(ht_decode_samples)(const decode_block *block, const quad_strip *words) {
    uint8_t raw[MAX_MAGSGN_BYTES + RAW_MARGIN + FILLER_BYTES];
    uint32_t groups[MAX_STRIPS / 2 * STRIP_PAIRS];
    const magsgn_decoder decoder = begin_magsgn(block, raw, FILLER_BYTES);
    if (block->shape.passes > 1)
        decode_refinement_groups(block, words, groups);
    if (block->shape.passes > 1 || block->roi_shift || block->as_indices)
        return decode_rows(*block, block->shape.element, false, words, groups, decoder);
    if (block->shape.element == ELEMENT_INT16)
        return decode_rows(*block, ELEMENT_INT16, true, words, groups, decoder);
    if (block->shape.element == ELEMENT_INT32)
        return decode_rows(*block, ELEMENT_INT32, true, words, groups, decoder);
    return decode_rows(*block, ELEMENT_FLOAT, true, words, groups, decoder);
}

bool VECTOR_NAME(ht_decode_vector)(const decode_block *block, const cpu_decode_tables *tables) {
    const uint32_t suffix = suffix_length(block);
    if (!suffix)
        return false;
    quad_strip words[MAX_STRIPS];
    uint8_t raw_vlc[MAX_SUFFIX_BYTES + RAW_MARGIN];
    const pattern_decoder patterns = begin_patterns(block, suffix, &tables->common, raw_vlc);
    if (is_shallow_block(block) && block->shape.width % STRIP_WIDTH == 0)
        return decode_shallow_block(block, tables, &patterns, words) &&
               !has_significant_padding(&block->shape, words);
    read_patterns(patterns, &block->shape, words);
    return !has_significant_padding(&block->shape, words) &&
           VECTOR_NAME(ht_decode_samples)(block, words);
}
