/* Thirty-two MQ decoders side by side (T.800 C.3), each in a 16-bit slot of AVX-512's registers.
 * A set of slots is a mask, and so are the decisions that they make.
 *
 * A context's state is a byte: its row of table C.2, under the more probable symbol in bit 7. So a
 * register holds two contexts of every slot, and the table itself fits in four more. */
#ifndef ENTROPY_MQ_CPU_SLOT_DECISIONS_H
#define ENTROPY_MQ_CPU_SLOT_DECISIONS_H

#include <immintrin.h>

#include "entropy/mq/cpu/slot_tables.h"

typedef uint32_t slot_set;

enum { SLOT_BITS = 16, FETCHED_BITS = 25 /* of four bytes, from any bit of the first */ };

typedef struct { /* Gathers take 32-bit slots, so these are for the even slots and the odd ones. */
    __m512i ends[2];   /* the bit of `bytes` after those that were fetched */
    __m512i limits[2]; /* the word of ones that stands for all that follows the segment */
    const uint8_t *bytes;
} slot_codewords;

typedef struct {            /* what a pass keeps in registers */
    __m512i interval, code; /* A and Chigh */
    __m512i ahead, held;    /* the codeword's next bits, and how many of them are good */
} slot_registers;

/* Hidden from the compiler, which would broadcast it anew at each use, on the busiest port. */
SHARED_INLINE __m512i every_slot(int32_t value) {
    __m512i slots = _mm512_set1_epi16((int16_t)value);
    __asm__("" : "+v"(slots));
    return slots;
}

SHARED_INLINE __m512i look_up(const uint16_t table[SLOT_TABLE_SIZE], __m512i index) {
    return _mm512_permutex2var_epi16(_mm512_load_si512(table), index,
                                     _mm512_load_si512(table + MQ_SLOTS));
}

SHARED_INLINE __m512i join_halves(__m512i even, __m512i odd) {
    return _mm512_or_si512(even, _mm512_slli_epi32(odd, SLOT_BITS));
}

/* A slot whose `held` is below 0 has shifted so many zeros into Chigh, in place of bits. */
SHARED_INLINE void fetch_bits(slot_codewords *words, slot_registers *live) {
    const __m512i zero = _mm512_setzero_si512();
    const __m512i big_endian = _mm512_set4_epi32(0x0C0D0E0F, 0x08090A0B, 0x04050607, 0x00010203);
    __m512i missing[2], ahead[2], held[2];
    UNROLL
    for (uint32_t odd = 0; odd < 2; odd++) {
        const __m512i had = _mm512_srai_epi32(
            odd ? live->held : _mm512_slli_epi32(live->held, SLOT_BITS), SLOT_BITS);
        const __m512i unused = _mm512_max_epi32(had, zero), owed = _mm512_sub_epi32(unused, had);
        const __m512i from =
            _mm512_min_epi32(_mm512_sub_epi32(words->ends[odd], unused), words->limits[odd]);
        const __m512i four = _mm512_i32gather_epi32(_mm512_srli_epi32(from, 3), words->bytes, 1);
        const __m512i bits = _mm512_sllv_epi32(_mm512_shuffle_epi8(four, big_endian),
                                               _mm512_and_si512(from, _mm512_set1_epi32(7)));
        missing[odd] = _mm512_srlv_epi32(bits, _mm512_sub_epi32(_mm512_set1_epi32(32), owed));
        ahead[odd] = _mm512_srli_epi32(_mm512_sllv_epi32(bits, owed), SLOT_BITS);
        held[odd] = _mm512_min_epi32(_mm512_sub_epi32(_mm512_set1_epi32(FETCHED_BITS), owed),
                                     _mm512_set1_epi32(SLOT_BITS));
        words->ends[odd] = _mm512_add_epi32(_mm512_add_epi32(from, owed), held[odd]);
    }
    live->code = _mm512_or_si512(live->code, join_halves(missing[0], missing[1]));
    live->ahead = join_halves(ahead[0], ahead[1]);
    live->held = join_halves(held[0], held[1]);
}

SHARED_INLINE void shift_codes(slot_codewords *words, slot_registers *live, __m512i shifts) {
    live->code = _mm512_or_si512(
        _mm512_sllv_epi16(live->code, shifts),
        _mm512_srlv_epi16(live->ahead, _mm512_sub_epi16(every_slot(SLOT_BITS), shifts)));
    live->ahead = _mm512_sllv_epi16(live->ahead, shifts);
    live->held = _mm512_sub_epi16(live->held, shifts);
    if (UNLIKELY(_mm512_movepi16_mask(live->held)))
        fetch_bits(words, live);
}

/* Gives the slots that find the less probable symbol. `shifts` is 0 where none is needed. */
SHARED_INLINE slot_set split_intervals(slot_codewords *words, slot_registers *live, slot_set slots,
                                       __m512i estimate, __m512i *shifts) {
    const __m512i upper = _mm512_sub_epi16(live->interval, estimate);
    const slot_set above = _mm512_mask_cmpge_epu16_mask(slots, live->code, estimate);
    const slot_set in_order = _mm512_mask_cmpge_epu16_mask(slots, upper, estimate);
    const __m512i part =
        _mm512_mask_mov_epi16(_mm512_mask_mov_epi16(live->interval, slots, estimate), above, upper);
    /* Leading zeros are counted only in 32 bits. No part is 0, so the lower half never counts. */
    *shifts = join_halves(_mm512_lzcnt_epi32(_mm512_slli_epi32(part, SLOT_BITS)),
                          _mm512_lzcnt_epi32(part));
    live->interval = _mm512_sllv_epi16(part, *shifts);
    live->code = _mm512_mask_sub_epi16(live->code, above, live->code, estimate);
    shift_codes(words, live, *shifts);
    return above ^ in_order;
}

/* Decides by the state in each slot's low byte, and gives the bits in which that state changes. */
SHARED_INLINE slot_set decide_by(const slot_tables *tables, slot_codewords *words,
                                 slot_registers *live, slot_set slots, __m512i state,
                                 __m512i *change) {
    __m512i shifts;
    const slot_set less_probable =
        split_intervals(words, live, slots, look_up(tables->estimates, state), &shifts);
    const __m512i changes = look_up(tables->changes, state);
    const __m512i after_more = _mm512_maskz_mov_epi16(_mm512_test_epi16_mask(shifts, shifts),
                                                      _mm512_and_si512(changes, every_slot(0xFF)));
    *change = _mm512_mask_srli_epi16(after_more, less_probable, changes, 8);
    return less_probable ^
           _mm512_mask_test_epi16_mask(slots, state, every_slot(SLOT_MORE_PROBABLE));
}

/* Each slot takes one of the contexts in `count` pairs, which its `choice` names (see slot_choice).
 */
SHARED_INLINE slot_set decide_among(const slot_tables *tables, slot_codewords *words,
                                    slot_registers *live, slot_set slots, __m512i *pairs,
                                    uint32_t count, __m512i choice) {
    slot_set takers[SIGNIFICANCE_PAIRS];
    __m512i pair = pairs[0], change;
    UNROLL
    for (uint32_t i = 0; i < count; i++) {
        takers[i] = _mm512_test_epi16_mask(choice, every_slot((int32_t)slot_choice(2 * i)));
        pair = _mm512_mask_mov_epi16(pair, takers[i], pairs[i]);
    }
    const __m512i place = _mm512_and_si512(choice, every_slot(SLOT_HIGH_BYTE));
    const slot_set ones =
        decide_by(tables, words, live, slots, _mm512_srlv_epi16(pair, place), &change);
    pair = _mm512_xor_si512(pair, _mm512_sllv_epi16(change, place));
    UNROLL
    for (uint32_t i = 0; i < count; i++)
        pairs[i] = _mm512_mask_mov_epi16(pairs[i], takers[i], pair);
    return ones;
}

SHARED_INLINE slot_set decide_uniformly(slot_codewords *words, slot_registers *live,
                                        slot_set slots) {
    __m512i shifts;
    return split_intervals(words, live, slots, every_slot(UNIFORM_ESTIMATE), &shifts);
}

SHARED_INLINE slot_set take_raw_bits(slot_codewords *words, slot_registers *live, slot_set slots) {
    const slot_set ones = _mm512_mask_test_epi16_mask(slots, live->code, every_slot(1 << 14));
    shift_codes(words, live, _mm512_maskz_mov_epi16(slots, every_slot(1)));
    return ones;
}

#endif
