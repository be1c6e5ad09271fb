/* Thirty-two MQ decoders side by side (T.800 C.3), each in a 16-bit slot of AVX-512's registers.
 * A set of slots is a mask, and so are the decisions that they make.
 *
 * A context's state is a byte: its row of table C.2, under the more probable symbol in bit 7. So a
 * register holds two contexts of every slot, and the table itself fits in four more.
 *
 * Each decision waits for the one before, and an operation on 16-bit slots takes three cycles with
 * a mask and one without. So the coders do without masks. A slot idles by deciding with a Qe of 0,
 * which changes nothing, and choices are made by logic on slots of all ones or all zeros. */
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

SHARED_INLINE __m512i every_byte(int32_t value) { return every_slot(value << 8 | value); }

SHARED_INLINE __m512i look_up(const uint16_t table[SLOT_TABLE_SIZE], __m512i index) {
    return _mm512_permutex2var_epi16(_mm512_load_si512(table), index,
                                     _mm512_load_si512(table + MQ_SLOTS));
}

SHARED_INLINE __m512i look_up_bytes(const uint8_t table[SHUFFLE_BYTES], __m512i index) {
    return _mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_load_si128((const __m128i *)table)),
                               index);
}

/* Each byte becomes the low or the high one of its slot, as bit 0 of its `is_high` says. */
SHARED_INLINE __m512i pick_bytes(__m512i slots, __m512i is_high) {
    const __m512i low_bytes = _mm512_set4_epi32(0x0E0E0C0C, 0x0A0A0808, 0x06060404, 0x02020000);
    return _mm512_shuffle_epi8(slots, low_bytes | (is_high & every_byte(1)));
}

SHARED_INLINE __m512i spread_top_bit(__m512i slots) {
    return _mm512_srai_epi16(slots, SLOT_BITS - 1);
}

/* Any logic of three vectors, as a formula of these names. GCC finds few such by itself. */
enum { FIRST = 0xF0, SECOND = 0xCC, THIRD = 0xAA };
#define LOGIC(formula, first, second, third)                                                       \
    _mm512_ternarylogic_epi32(first, second, third, 0xFF & (formula))

SHARED_INLINE __m512i choose(__m512i where, __m512i chosen, __m512i otherwise) {
    return LOGIC((FIRST & SECOND) | (~FIRST & THIRD), where, chosen, otherwise);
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

/* Sets the top bit of the slots that find the less probable symbol. Qe is below 2^15, so a number
 * is less than Qe where the difference has its top bit and the number has not. */
SHARED_INLINE __m512i split_intervals(slot_codewords *words, slot_registers *live,
                                      __m512i estimate) {
    const __m512i upper = _mm512_sub_epi16(live->interval, estimate);
    const __m512i code_in_upper = _mm512_sub_epi16(live->code, estimate);
    const __m512i is_lower = spread_top_bit(code_in_upper & ~live->code);
    const __m512i part = choose(is_lower, estimate, upper);
    /* Leading zeros are counted only in 32 bits. No part is 0, so the lower half never counts. */
    const __m512i shifts = join_halves(_mm512_lzcnt_epi32(_mm512_slli_epi32(part, SLOT_BITS)),
                                       _mm512_lzcnt_epi32(part));
    live->interval = _mm512_sllv_epi16(part, shifts);
    live->code = choose(is_lower, live->code, code_in_upper);
    shift_codes(words, live, shifts);
    /* The two parts are exchanged where the upper one is the smaller. */
    return LOGIC(FIRST ^ (SECOND & ~THIRD), is_lower, _mm512_sub_epi16(upper, estimate), upper);
}

/* Gives each slot's decision in its top bit. The state is in both bytes of a slot, and so is the
 * `change` that it is to be XORed with. */
SHARED_INLINE __m512i decide_by(const slot_tables *tables, slot_codewords *words,
                                slot_registers *live, __m512i state, __m512i *change) {
    const __m512i estimate = look_up(tables->estimates, state);
    const __m512i stays_large = spread_top_bit(_mm512_sub_epi16(live->interval, estimate));
    /* The more probable symbol changes a state only if it renormalises. */
    const __m512i changes = LOGIC(FIRST & ~(SECOND & THIRD), look_up(tables->changes, state),
                                  stays_large, every_slot(0xFF));
    const __m512i less_probable = split_intervals(words, live, estimate);
    *change = pick_bytes(changes, spread_top_bit(less_probable));
    return less_probable ^ state;
}

/* Likewise, with one of the contexts in `count` pairs. The slot_choice is in both bytes. */
SHARED_INLINE __m512i decide_among(const slot_tables *tables, slot_codewords *words,
                                   slot_registers *live, __m512i *pairs, uint32_t count,
                                   __m512i choice) {
    /* Only the byte that holds the chosen context then names the first choice of its pair. */
    const __m512i as_first_of_pair = choice ^ every_slot(1 << 8);
    __m512i taken[SIGNIFICANCE_PAIRS], pair = _mm512_setzero_si512(), change;
    UNROLL
    for (uint32_t i = 0; i < count; i++) {
        taken[i] = look_up_bytes(tables->takes_pair[i], as_first_of_pair);
        pair = choose(taken[i], pairs[i], pair);
    }
    const __m512i decisions = decide_by(tables, words, live, pick_bytes(pair, choice), &change);
    UNROLL
    for (uint32_t i = 0; i < count; i++)
        pairs[i] ^= change & taken[i];
    return decisions;
}

SHARED_INLINE slot_set decide_uniformly(slot_codewords *words, slot_registers *live,
                                        slot_set slots) {
    return _mm512_movepi16_mask(
        split_intervals(words, live, _mm512_maskz_mov_epi16(slots, every_slot(UNIFORM_ESTIMATE))));
}

SHARED_INLINE slot_set take_raw_bits(slot_codewords *words, slot_registers *live, slot_set slots) {
    const slot_set ones = _mm512_mask_test_epi16_mask(slots, live->code, every_slot(1 << 14));
    shift_codes(words, live, _mm512_maskz_mov_epi16(slots, every_slot(1)));
    return ones;
}

#endif
