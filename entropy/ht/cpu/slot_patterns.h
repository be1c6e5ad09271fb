/* entropy/ht/patterns.h for a block in each slot of a vector.
 *
 * The blocks go through their pairs of quads together, and a slot idles where its block is too
 * small to have the quad. Both streams are prepared so that a gather can find any bit by its
 * position. VLC is unstuffed beforehand. MEL is expanded to a bit for each symbol, but only as the
 * need comes, since nothing says where it ends. */
#ifndef ENTROPY_HT_CPU_SLOT_PATTERNS_H
#define ENTROPY_HT_CPU_SLOT_PATTERNS_H

#include "entropy/ht/cpu/raw_bits.h"
#include "entropy/ht/cpu/slot_groups.h"
#include "entropy/ht/mel.h"
#include "entropy/ht/tables.h"

enum {
    SLOT_ROW_PAIRS = MAX_SLOT_SIDE / 4,
    SLOT_PAIRS = SLOT_ROW_PAIRS * MAX_SLOT_SIDE / 2,
    SLOT_VLC_BYTES = SLOT_PAIRS * MAX_PAIR_BITS / 7 + 1, /* the most that a block can read */
    /* A gather at a byte has 25 bits from any position in it, and a pair takes up to 3 symbols. */
    PAIRS_PER_MEL_FETCH = 8,
    SYMBOLS_PER_MEL_FETCH = 3 * PAIRS_PER_MEL_FETCH,
    /* MEL is expanded beyond the need by this share of what has been taken. */
    MEL_LEAD_SHARE = 4,
    SLOT_MEL_BYTES = 2 * (3 * SLOT_PAIRS) / 8 /* twice the most symbols, which holds that lead */
};

typedef struct {
    quad_strip words[SLOT_PAIRS / STRIP_PAIRS]; /* the result, as decode_patterns leaves it */
    uint8_t vlc[SLOT_VLC_BYTES + 2 * RAW_MARGIN];
    uint8_t symbols[SLOT_MEL_BYTES + RAW_MARGIN];
    mel_reader mel;
    raw_writer symbol_writer;
} slot_streams;

typedef uint32_t block_slots __attribute__((vector_size(4 * HT_SLOTS)));

typedef struct {
    slot_streams *streams; /* one for each slot */
    const decode_tables *tables;
    block_slots starts; /* of each slot's streams, in bytes */
    /* Two words of VLC, the bits taken of the first, and the places of the next and the last. */
    block_slots low, high, offset, next, last;
    block_slots symbols, taken, expanded; /* the next symbols of MEL, and counts of them */
    block_slots left;                     /* the last pattern of this row */
} slot_patterns;

SHARED_INLINE block_slots in_every_slot(uint32_t value) { return (block_slots){0} + value; }

SHARED_INLINE __mmask16 slots_with_any(block_slots value, uint32_t bits) {
    return _mm512_test_epi32_mask((__m512i)value, (__m512i)in_every_slot(bits));
}

SHARED_INLINE __mmask16 slots_below(block_slots value, block_slots limit) {
    return _mm512_cmplt_epu32_mask((__m512i)value, (__m512i)limit);
}

SHARED_INLINE block_slots in_slots(__mmask16 active, block_slots chosen, block_slots otherwise) {
    return (block_slots)_mm512_mask_mov_epi32((__m512i)otherwise, active, (__m512i)chosen);
}

SHARED_INLINE block_slots only_in(__mmask16 active, block_slots value) {
    return in_slots(active, value, (block_slots){0});
}

SHARED_INLINE block_slots low_bits_of_slots(block_slots value, block_slots count) {
    return value & ~(in_every_slot(UINT32_MAX) << count);
}

/* These two give 0 in the other slots. */
SHARED_INLINE block_slots words_at(__mmask16 active, const void *bytes, block_slots offsets) {
    return (block_slots)_mm512_mask_i32gather_epi32((__m512i){0}, active, (__m512i)offsets, bytes,
                                                    1);
}

SHARED_INLINE block_slots entries_at(__mmask16 active, const uint32_t *table, block_slots indices) {
    return (block_slots)_mm512_mask_i32gather_epi32((__m512i){0}, active, (__m512i)indices, table,
                                                    4);
}

/* ---- The streams ---- */

/* Gives the place of a word of zeros that follows all the VLC bits. */
static uint32_t begin_slot_streams(slot_streams *streams, const decode_block *block) {
    const uint32_t suffix = suffix_length(block);
    bit_reader vlc = vlc_bits_of(block, suffix);
    const uint32_t beyond_reach = vlc.length - min_u32(vlc.length, SLOT_VLC_BYTES);
    vlc.bytes += beyond_reach, vlc.length -= beyond_reach;
    uint8_t *end = memset(unstuff(vlc, streams->vlc), 0, 2 * sizeof(uint32_t));
    streams->mel = mel_reader_for(block, suffix);
    streams->symbol_writer = (raw_writer){streams->symbols, 0, 0};
    return (uint32_t)round_up((uint64_t)(end - streams->vlc), sizeof(uint32_t));
}

SHARED_INLINE block_slots vlc_at_hand(const slot_patterns *decoder) {
    return decoder->low >> decoder->offset |
           (block_slots)_mm512_sllv_epi32((__m512i)decoder->high, (__m512i)(32 - decoder->offset));
}

/* The next word is fetched whether it is needed or not, which keeps it out of the serial path. */
SHARED_INLINE void skip_vlc(slot_patterns *decoder, __mmask16 active, block_slots count) {
    const block_slots word = words_at(active, decoder->streams->vlc, decoder->next);
    const __mmask16 moves_on = slots_with_any(decoder->offset + count, 32);
    decoder->offset = (decoder->offset + count) % 32;
    decoder->low = in_slots(moves_on, decoder->high, decoder->low);
    decoder->high = in_slots(moves_on, word, decoder->high);
    decoder->next = in_slots(moves_on & slots_below(decoder->next, decoder->last),
                             decoder->next + (uint32_t)sizeof(uint32_t), decoder->next);
}

/* Gives the number of symbols that there now are. */
static uint32_t expand_mel(slot_streams *streams, uint32_t wanted) {
    mel_reader mel = streams->mel;
    raw_writer writer = streams->symbol_writer;
    uint32_t count = 0;
    while (count < wanted) {
        mel_fill(&mel);
        const uint32_t waiting = 63 - (uint32_t)__builtin_clzll(mel.symbols);
        append_bits(&writer, mel.symbols ^ 1ULL << waiting, waiting);
        mel.symbols = 1;
        count = (uint32_t)(8 * (uint64_t)(writer.next - streams->symbols) + writer.bit_count);
    }
    streams->mel = mel;
    streams->symbol_writer = writer;
    return count;
}

SHARED_INLINE void fetch_symbols(slot_patterns *decoder, __mmask16 active) {
    const block_slots needed = decoder->taken + SYMBOLS_PER_MEL_FETCH;
    const block_slots wanted = needed + decoder->taken / MEL_LEAD_SHARE;
    for (uint32_t rest = active & slots_below(decoder->expanded, needed); rest; rest &= rest - 1) {
        const uint32_t slot = lowest_bit(rest);
        decoder->expanded = in_slots(
            (__mmask16)(1U << slot),
            in_every_slot(expand_mel(&decoder->streams[slot], wanted[slot])), decoder->expanded);
    }
    decoder->symbols =
        words_at(active, decoder->streams->symbols, decoder->starts + decoder->taken / 8) >>
        decoder->taken % 8;
}

/* Takes a symbol in these slots, and gives those in which it is a one. */
SHARED_INLINE __mmask16 take_symbols(slot_patterns *decoder, __mmask16 active) {
    const __mmask16 ones = active & slots_with_any(decoder->symbols, 1);
    decoder->symbols = in_slots(active, decoder->symbols >> 1, decoder->symbols);
    decoder->taken = in_slots(active, decoder->taken + 1, decoder->taken);
    return ones;
}

/* ---- A pair of quads, as in entropy/ht/pairs.h ---- */

SHARED_INLINE block_slots decode_slot_pattern(slot_patterns *decoder, bool is_later_row,
                                              __mmask16 active, block_slots above,
                                              block_slots bits) {
    const block_slots context = above | (decoder->left & PATTERN_CONTEXT);
    const block_slots pattern =
        entries_at(active, decoder->tables->patterns[is_later_row], context | (bits & 0x7F));
    const __mmask16 has_context = slots_with_any(context, UINT32_MAX);
    const __mmask16 is_coded = has_context | take_symbols(decoder, active & ~has_context);
    return decoder->left = only_in(is_coded, pattern);
}

/* These two give a pair's entry of decode_tables.residuals. */
SHARED_INLINE block_slots first_residuals(slot_patterns *decoder, __mmask16 active,
                                          const block_slots patterns[2], block_slots bits) {
    const __mmask16 both = slots_with_any(patterns[0] & patterns[1], PATTERN_HAS_RESIDUAL);
    block_slots row =
        (patterns[0] & PATTERN_HAS_RESIDUAL) + 2 * (patterns[1] & PATTERN_HAS_RESIDUAL);
    row = in_slots(both, in_every_slot(FIRST_ROW_SMALL_RESIDUALS << 6), row);
    row = in_slots(take_symbols(decoder, both), in_every_slot(FIRST_ROW_LARGE_RESIDUALS << 6), row);
    return entries_at(active, decoder->tables->residuals, row | (bits & 63));
}

/* Here the entry for both is the sum of those for each alone. One prefix has at most three bits, so
 * their tables fit a register, which is quicker than a gather. */
SHARED_INLINE block_slots later_residuals(const slot_patterns *decoder,
                                          const block_slots patterns[2], block_slots bits) {
    block_slots entry = {0};
    UNROLL
    for (uint32_t i = 0; i < 2; i++)
        entry += (block_slots)_mm512_maskz_permutexvar_epi32(
            slots_with_any(patterns[i], PATTERN_HAS_RESIDUAL),
            (__m512i)(bits >> (entry >> RESIDUAL_PREFIXES_SHIFT & 31)),
            _mm512_loadu_si512(&decoder->tables->residuals[(i + 1) << 6]));
    return entry;
}

/* The `active` slots have the pair's first quad, and those `with_second` both. `edges` says where a
 * sample is significant above its left edge, its middle and its right edge. Gives both quad_words.
 */
SHARED_INLINE block_slots decode_slot_pair(slot_patterns *decoder, bool is_later_row,
                                           __mmask16 active, __mmask16 with_second,
                                           const __mmask16 edges[3]) {
    block_slots bits = vlc_at_hand(decoder), patterns[2];
    UNROLL
    for (uint32_t i = 0; i < 2; i++) {
        const block_slots above = only_in(edges[i], in_every_slot(1 << CONTEXT_SHIFT)) |
                                  only_in(edges[i + 1], in_every_slot(4 << CONTEXT_SHIFT));
        patterns[i] =
            decode_slot_pattern(decoder, is_later_row, i ? with_second : active, above, bits);
        bits >>= patterns[i] & PATTERN_LENGTH;
    }
    const block_slots entry = is_later_row ? later_residuals(decoder, patterns, bits)
                                           : first_residuals(decoder, active, patterns, bits);
    const block_slots length = entry & RESIDUAL_LENGTH;
    skip_vlc(decoder, active, ((patterns[0] + patterns[1]) & PATTERN_LENGTH) + length);
    const block_slots suffixes =
        low_bits_of_slots(bits, length) >> (entry >> RESIDUAL_PREFIXES_SHIFT & 31);
    const block_slots split = entry >> RESIDUAL_FIRST_SUFFIX_SHIFT & 7;
    const block_slots states = patterns[0] >> PATTERN_STATES_SHIFT | (patterns[1] & 0xFF0000);
    return ((entry & 0xFF00FF00) | states) + (low_bits_of_slots(suffixes, split) << 8) +
           (suffixes >> split << 24);
}

/* ---- Rows ---- */

typedef struct {
    block_slots quads, rows, pitch; /* of each block; the pitch is in pairs */
    uint32_t most_rows, most_pairs;
} slot_sizes;

/* `above` holds the words of the row before, with a zero after them, and then those of this one. */
SHARED_INLINE void decode_slot_row(slot_patterns *decoder, const slot_sizes *sizes,
                                   bool is_later_row, uint32_t y, block_slots *above) {
    enum { BOTTOM_LEFT = 0x22, BOTTOM_RIGHT = 0x88 }; /* the bits of these samples in a quad_word */
    const __mmask16 has_row = slots_below(in_every_slot(y), sizes->rows);
    const block_slots quads = only_in(has_row, sizes->quads),
                      pitch = only_in(has_row, sizes->pitch);
    const block_slots first_words = decoder->starts / (uint32_t)sizeof(uint32_t) + y * pitch;
    __mmask16 edges[3] = {0, 0, slots_with_any(above[0], BOTTOM_LEFT)};
    decoder->left = (block_slots){0};
    for (uint32_t x = 0; x < sizes->most_pairs; x++) {
        if (x % PAIRS_PER_MEL_FETCH == 0)
            fetch_symbols(decoder, has_row);
        edges[0] = edges[2];
        edges[1] = slots_with_any(above[x], BOTTOM_RIGHT | BOTTOM_LEFT << 16);
        edges[2] = slots_with_any(above[x], BOTTOM_RIGHT << 16) |
                   slots_with_any(above[x + 1], BOTTOM_LEFT);
        above[x] = decode_slot_pair(decoder, is_later_row, slots_below(in_every_slot(2 * x), quads),
                                    slots_below(in_every_slot(2 * x + 1), quads), edges);
        _mm512_mask_i32scatter_epi32((uint32_t *)decoder->streams->words + x,
                                     slots_below(in_every_slot(x), pitch), (__m512i)first_words,
                                     (__m512i)above[x], 4);
    }
}

static void decode_slot_patterns(const ht_slot_group *group, const decode_tables *tables,
                                 slot_streams *streams) {
    slot_sizes sizes = {0};
    block_slots starts = {0}, last = {0};
    for (uint32_t slot = 0; slot < group->count; slot++) {
        const block_shape *shape = &group->blocks[slot]->shape;
        starts[slot] = slot * (uint32_t)sizeof *streams;
        last[slot] = begin_slot_streams(&streams[slot], group->blocks[slot]);
        sizes.quads[slot] = quads_along(shape->width);
        sizes.rows[slot] = quads_along(shape->height);
        sizes.pitch[slot] = STRIP_PAIRS * strips_along(shape->width);
        sizes.most_rows = max_u32(sizes.most_rows, sizes.rows[slot]);
        sizes.most_pairs = max_u32(sizes.most_pairs, sizes.pitch[slot]);
    }
    /* Unstuffing leaves at least two words, so the third is at most the last. */
    const __mmask16 active = (__mmask16)((1U << group->count) - 1);
    slot_patterns decoder = {.streams = streams,
                             .tables = tables,
                             .starts = starts,
                             .low = words_at(active, streams->vlc, starts),
                             .high = words_at(active, streams->vlc + sizeof(uint32_t), starts),
                             .next = starts + 2 * (uint32_t)sizeof(uint32_t),
                             .last = starts + last};
    block_slots above[SLOT_ROW_PAIRS + 1] = {{0}};
    decode_slot_row(&decoder, &sizes, false, 0, above);
    for (uint32_t y = 1; y < sizes.most_rows; y++)
        decode_slot_row(&decoder, &sizes, true, y, above);
}

#endif
