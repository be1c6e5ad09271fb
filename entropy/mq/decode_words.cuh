/* A lane's three decoding passes (T.800 D.3) over one word. Each jumps from one coded sample to the
 * next, and returns the samples that it found to have a one in the plane. */
#ifndef ENTROPY_MQ_DECODE_WORDS_CUH
#define ENTROPY_MQ_DECODE_WORDS_CUH

#include "entropy/mq/decode_decisions.cuh"
#include "entropy/mq/words.h"

struct sample_probe { /* the next sample to decode */
    uint32_t bit;     /* in a mask */
    uint32_t index;   /* of that bit */
    uint32_t shift;   /* from a map to the sample's window */
    uint32_t window;  /* of significance */
    uint32_t context;
};

/* With nothing to do, the probe is of no use but harmless. */
DEVICE_INLINE sample_probe probe_first(const lane_decoder &decoder, const word_maps &maps,
                                       uint32_t todo) {
    const uint32_t bit = todo & (0U - todo), index = index_of_bit(bit);
    const uint32_t shift = multiply_add(index / STRIPE_ROWS, MAP_COLUMN - STRIPE_ROWS, index);
    const uint32_t around = window_of(maps.significant, shift);
    return {bit, index, shift, around,
            load_table_byte(decoder.significance + significance_key(around))};
}

struct open_sign {
    uint32_t flip;
    open_context context;
};

DEVICE_INLINE open_sign fetch_sign(const lane_decoder &decoder, const word_maps &maps,
                                   const sample_probe &at) {
    const uint32_t key = sign_key(at.window, window_of(maps.negative, at.shift));
    const uint32_t entry =
        load_table_byte(decoder.contexts.tables + offsetof(mq_tables, sign) + key);
    return {entry, fetch_context(decoder.contexts, entry & INT8_MAX)};
}

/* Returns the sample's bit in a map, or 0 if it has no one. */
DEVICE_INLINE uint64_t mark_significant(word_maps &maps, const sample_probe &at, bool is_one) {
    const uint64_t sample = uint64_t{is_one ? uint32_t{WINDOW_SELF} : 0U} << at.shift;
    maps.significant = add_bits_if(true, maps.significant, sample);
    return sample;
}

DEVICE_INLINE uint32_t later_neighbours(const sample_probe &at) {
    constexpr uint32_t BY_ROW =
        0x183A3A32; /* for each row, a byte of the mask from the sample on */
    return at.bit * byte_of(BY_ROW, at.index);
}

/* Some lane nearly always has a one here, so every sample goes through the steps of a sign. The
 * next sample's context is looked up meanwhile. */
DEVICE_INLINE uint32_t propagate_word(lane_decoder &decoder, word_maps &maps,
                                      uint32_t insignificant, bool is_raw, uint32_t &visited) {
    uint32_t todo = insignificant & mask_of_map(map_beside(maps.significant)), ones = 0;
    for (sample_probe at = probe_first(decoder, maps, todo); todo; fill_code(decoder)) {
        const open_sign sign = fetch_sign(decoder, maps, at);
        const bool is_one = decode_bit(decoder, is_raw, at.context, true);
        visited += at.bit;
        ones = add_if(is_one, ones, at.bit);
        todo = (todo - at.bit) | (add_if(is_one, 0, later_neighbours(at)) & insignificant);
        const uint64_t sample = mark_significant(maps, at, is_one);
        at = probe_first(decoder, maps, todo);
        const bool is_negative = is_raw ? read_raw_bit(decoder, is_one)
                                        : decode_decision(decoder, sign.context, sign.flip, is_one);
        maps.negative = add_bits_if(is_negative, maps.negative, sample);
    }
    return ones;
}

DEVICE_INLINE uint32_t refine_word(lane_decoder &decoder, const word_maps &maps, uint32_t todo,
                                   uint32_t refined, bool is_raw) {
    const uint32_t beside = mask_of_map(map_beside(maps.significant));
    uint32_t ones = 0;
    for (; todo; fill_code(decoder)) {
        UNROLL
        for (uint32_t turn = 0; turn < 2; turn++) {
            const uint32_t bit = todo & (0U - todo);
            const uint32_t context = refined & bit  ? CONTEXT_REFINE_AGAIN
                                     : beside & bit ? CONTEXT_REFINE_BESIDE
                                                    : CONTEXT_REFINE_ALONE;
            ones = add_if(decode_bit(decoder, is_raw, context, turn == 0 || todo), ones, bit);
            todo -= bit;
        }
    }
    return ones;
}

/* Moves the probe from the top of a run's column to the sample that breaks the run. */
DEVICE_INLINE void decode_run_length(lane_decoder &decoder, sample_probe &at) {
    fill_code(decoder);
    const uint32_t row = decode_uniformly(decoder, 2);
    at.bit <<= row;
    at.shift += row;
}

/* Ones are rare here, so the next sample's context is looked up as if there were none. */
DEVICE_INLINE uint32_t clean_word(lane_decoder &decoder, word_maps &maps, uint32_t todo) {
    uint32_t runs = whole_columns(todo & ~mask_of_map(map_beside(maps.significant))), ones = 0;
    for (sample_probe next = probe_first(decoder, maps, todo); todo; fill_code(decoder)) {
        sample_probe at = next;
        const bool is_run = runs & at.bit;
        const uint32_t covered = is_run ? at.bit * 15 : at.bit;
        todo -= covered;
        next = probe_first(decoder, maps, todo);
        if (!decode_bit(decoder, false, is_run ? uint32_t{CONTEXT_RUN} : at.context, true))
            continue;
        if (is_run) {
            decode_run_length(decoder, at);
            todo |= covered & (0U - 2 * at.bit);
        }
        const open_sign sign = fetch_sign(decoder, maps, at);
        ones += at.bit;
        runs &= ~(at.bit * 0x1E); /* the next column has a neighbour now */
        const uint64_t sample = mark_significant(maps, at, true);
        next = probe_first(decoder, maps, todo);
        maps.negative = add_bits_if(decode_decision(decoder, sign.context, sign.flip, true),
                                    maps.negative, sample);
    }
    return ones;
}

#endif
