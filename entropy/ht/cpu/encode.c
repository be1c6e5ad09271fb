/* The HT block encoder with a quad to a slot. Streams are written whole, and then stuffed. */
#include "entropy/ht/block_coders.h"
#include "entropy/ht/cpu/cleanup_slots.h"
#include "entropy/ht/group_masks.h"

typedef struct {
    uint8_t magsgn[MAX_BLOCK_AREA * MAX_EXPONENT / 8 + RAW_MARGIN];
    uint8_t vlc[MAX_VLC_BYTES + RAW_MARGIN];
    uint32_t mel[(MAX_MEL_SYMBOLS + 8 * RAW_MARGIN) / 32 + 1];
    uint32_t magsgn_count, vlc_count, mel_count; /* in bits */
} raw_cleanup;

typedef struct {
    const encode_block *job;
    const encode_tables *tables;
    fixed_point format;
    uint32_t bit; /* of the fixed-point magnitudes, where the cleanup ends */
    union {
        raw_cleanup cleanup;
        group_masks masks;
    };
    uint8_t bytes[MAX_SET_BYTES + RAW_MARGIN];
} set_encoder;

/* The element type is a constant, for the compiler to make a loop for each. */
SHARED_INLINE uint32_t code_quads_of(set_encoder *encoder, uint32_t element) {
    block_source source = source_of(encoder->job, &encoder->format);
    source.element = element;
    const encode_tables *tables = encoder->tables;
    const uint32_t bit = encoder->bit;
    raw_cleanup *raw = &encoder->cleanup;
    cleanup_writers writers = {.magsgn = {.next = raw->magsgn},
                               .vlc = {.next = raw->vlc},
                               .mel = {.next = (uint8_t *)raw->mel}};
    append_bits(&writers.vlc, low_bits(UINT32_MAX, SCUP_BITS), SCUP_BITS);
    bottom_row bottoms[2];
    clear_bottom_row(&bottoms[0], source.width);
    clear_bottom_row(&bottoms[1], source.width);
    slots bits = code_quad_row(&source, tables, false, 0, bit, bottoms, &writers);
    for (uint32_t y = 1; y < quads_along(source.height); y++)
        bits |= code_quad_row(&source, tables, true, y, bit, bottoms, &writers);
    raw->magsgn_count = close_raw_bits(&writers.magsgn, raw->magsgn);
    raw->vlc_count = close_raw_bits(&writers.vlc, raw->vlc);
    raw->mel_count = close_raw_bits(&writers.mel, (const uint8_t *)raw->mel);
    uint32_t all = 0;
    for (uint32_t i = 0; i < SLOTS; i++)
        all |= bits[i];
    return all;
}

/* Gives the bits that any magnitude has, below the cleanup's too. */
static __attribute__((noinline)) uint32_t code_quads(set_encoder *encoder) {
    if (encoder->job->shape.element == ELEMENT_INT16)
        return code_quads_of(encoder, ELEMENT_INT16);
    if (encoder->job->shape.element == ELEMENT_INT32)
        return code_quads_of(encoder, ELEMENT_INT32);
    return code_quads_of(encoder, ELEMENT_FLOAT);
}

static uint32_t finish_cleanup(const raw_cleanup *raw, uint8_t *bytes) {
    const stuffed_stream magsgn = stuff(false, 0, raw->magsgn, raw->magsgn_count, bytes);
    uint32_t last = 0;
    const uint32_t prefix = close_magsgn(&magsgn, &last);
    bytes[magsgn.length] = (uint8_t)last;
    uint8_t vlc_bytes[MAX_VLC_BYTES + RAW_MARGIN];
    const stuffed_stream vlc = stuff(true, 0, raw->vlc, raw->vlc_count, vlc_bytes);
    uint32_t length = prefix + write_mel(raw->mel, raw->mel_count, &vlc, bytes + prefix);
    length += copy_reversed(bytes + length, vlc_bytes, vlc.length);
    write_suffix_length(bytes + length, length - prefix);
    return length;
}

/* error_removed, for the slots of the mask. */
SHARED_INLINE pair_slots errors_removed(const fixed_point *format, slots mask, slots magnitudes,
                                        uint32_t bit) {
    const slots value = (magnitudes & mask) >> format->dropped_bits;
    const uint32_t unit = 1U << (max_u32(bit, format->dropped_bits) - format->dropped_bits);
    const slots error = (value & (unit - 1)) - (mask & unit / 2);
    return sums_of_squares(slot_min(value, in_each_slot(format->ceiling))) -
           sums_of_squares(negate_where(mask_of_bit(error, 31), error));
}

/* Adds the flags of a row of quads to their groups, which are the slots two by two. */
SHARED_INLINE void add_to_groups(uint16_t *masks, uint32_t count, slots flags, uint32_t quad_y) {
    const pair_slots groups = ((pair_slots)flags | (pair_slots)flags >> 24) << 2 * (quad_y % 2);
    UNROLL
    for (uint32_t i = 0; i < SLOTS / 2; i++)
        if (i < count)
            masks[i] |= (uint16_t)groups[i];
}

/* Fills in the masks if `is_refined`, and the errors that the cleanup removes, alone and with
 * MagRef. */
static void survey_groups(set_encoder *encoder, bool is_refined, coded_set *set) {
    const block_shape shape = encoder->job->shape;
    const fixed_point format = encoder->format;
    const block_source source = source_of(encoder->job, &format);
    const uint32_t bit = encoder->bit, next_bit = bit - is_refined;
    const uint32_t across = groups_along(shape.width);
    const bool is_weighed = encoder->job->weight > 0.0F;
    group_masks *masks = memset(&encoder->masks, 0, sizeof *masks);
    pair_slots alone = {0}, with_magref = {0};
    for (uint32_t y = 0; y < quads_along(shape.height); y++) {
        for (uint32_t x = 0; x < quads_along(shape.width); x += SLOTS) {
            const source_slots samples = load_quads(&source, x, y);
            if (!any_slot(all_magnitude_bits(&samples) >> next_bit))
                continue;
            slots significant = {0}, ones = {0}, negative = {0};
            UNROLL
            for (uint32_t j = 0; j < 4; j++) {
                const slots magnitudes = samples.magnitudes[j];
                const slots is_significant = mask_if_above(magnitudes >> bit, (slots){0});
                const uint32_t flag = 1U << place_in_group(0, 0, j);
                significant |= is_significant & flag;
                ones |= mask_of_bit(magnitudes, next_bit) & flag;
                negative |= mask_of_bit(samples.signs[j], 31) & flag;
                if (is_weighed)
                    alone += errors_removed(&format, is_significant, magnitudes, bit);
                if (is_weighed && is_refined)
                    with_magref += errors_removed(&format, is_significant, magnitudes, next_bit);
            }
            if (is_refined) {
                const uint32_t group = y / 2 * across + x / 2, count = across - x / 2;
                add_to_groups(&masks->significant[framed_place(&shape, x / 2, y / 2)], count,
                              significant, y);
                add_to_groups(&masks->ones[group], count, ones, y);
                add_to_groups(&masks->negative[group], count, negative, y);
            }
        }
    }
    for (uint32_t i = 0; i < SLOTS / 2; i++)
        set->removed[0] += alone[i], set->removed[2] += with_magref[i];
}

/* Gives the error that SigProp removes. */
static uint64_t code_groups(set_encoder *encoder, raw_writer *sigprop, raw_writer *magref) {
    const encode_block job = *encoder->job;
    group_masks *masks = &encoder->masks;
    uint64_t removed = 0;
    for (uint32_t y = 0, group = 0; y < groups_along(job.shape.height); y++) {
        for (uint32_t x = 0; x < groups_along(job.shape.width); x++, group++) {
            const uint32_t place = framed_place(&job.shape, x, y);
            const uint32_t significant = masks->significant[place], ones = masks->ones[group];
            const uint32_t members = propagate_members(
                near_significant(masks, &job.shape, place) | near_found(masks, &job.shape, place),
                group_inside(&job.shape, x, y) & ~significant, ones);
            masks->found[place] = (uint16_t)(members & ones);
            const bit_string bits = sigprop_bits(members, ones, masks->negative[group]);
            append_bits(sigprop, bits.bits, bits.count);
            append_bits(magref, gather_bits(ones, significant), count_ones(significant));
            if (job.weight > 0.0F)
                removed += error_removed_by_found(&job, &encoder->format, x, y, members & ones,
                                                  encoder->bit - 1);
        }
    }
    return removed;
}

static void code_refinement(set_encoder *encoder, uint32_t passes, coded_set *set) {
    uint8_t raw[2][MAX_REFINEMENT_BYTES + RAW_MARGIN];
    raw_writer writers[2] = {{.next = raw[0]}, {.next = raw[1]}};
    const uint64_t by_sigprop = code_groups(encoder, &writers[0], &writers[1]);
    set->removed[1] = set->removed[0] + by_sigprop;
    set->removed[2] += by_sigprop;
    uint8_t *bytes = encoder->bytes + set->length[0];
    const stuffed_stream sigprop =
        stuff(false, 0, raw[0], close_raw_bits(&writers[0], raw[0]), bytes);
    bytes[sigprop.length] = (uint8_t)sigprop.bits;
    set->length[1] = set->length[0] + sigprop.length + sigprop_needs_byte(&sigprop, passes == 2);
    uint8_t *backward = raw[0];
    const stuffed_stream magref =
        stuff(true, 0xFF, raw[1], close_raw_bits(&writers[1], raw[1]), backward);
    backward[magref.length] = (uint8_t)magref.bits;
    set->length[2] = set->length[1] + copy_reversed(encoder->bytes + set->length[1], backward,
                                                    magref.length + (magref.bit_count > 0));
}

bool VECTOR_NAME(ht_encode_vector)(const encode_block *block, const encode_tables *tables) {
    set_encoder encoder;
    encoder.job = block, encoder.tables = tables, encoder.format = fixed_point_of(block);
    double saved[MAX_BLOCK_PASSES] = {0};
    for (uint32_t set = 0, used = 0; set < set_count(&block->shape); set++) {
        const uint32_t passes = passes_of_set(&block->shape, set);
        encoder.bit = cleanup_bit(&block->shape, &encoder.format, set);
        const uint32_t magnitude_bits = code_quads(&encoder);
        if (overflows(block, &encoder.format, magnitude_bits))
            return false;
        coded_set coded = {{0}, {0}};
        if (magnitude_bits >> encoder.bit) {
            coded.length[0] = finish_cleanup(&encoder.cleanup, encoder.bytes);
            if (passes > 1 || block->weight > 0.0F)
                survey_groups(&encoder, passes > 1, &coded);
            if (passes > 1)
                code_refinement(&encoder, passes, &coded);
        }
        if (!store_set(block, encoder.bytes, coded.length[passes - 1], &used))
            return false;
        record_set(block, &encoder.format, set, &coded, saved);
    }
    record_slopes(block, saved);
    return true;
}
