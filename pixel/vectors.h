/* Vectors of words (see pixel/convert.h), for sources that are built once for each instruction
 * set. A vector is one register, and has a *slot* for each of its 4, 8 or 16 words. The code
 * uses the compilers' vector extensions, and intrinsics stand in where they make poor code of
 * the portable form. */
#ifndef PIXEL_VECTORS_H
#define PIXEL_VECTORS_H

#include "pixel/convert.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

enum { VECTOR_SLOTS = VECTOR_BYTES / 4 };

#define VECTOR_OF(type) type __attribute__((vector_size(VECTOR_SLOTS * sizeof(type))))
typedef VECTOR_OF(uint32_t) word_vector;
typedef VECTOR_OF(int32_t) int_vector;
typedef VECTOR_OF(float) float_vector;
typedef VECTOR_OF(uint16_t) short_vector;
typedef VECTOR_OF(uint8_t) byte_vector;

#define FOUR_SLOTS(f, n, first) f(n, first), f(n, (first) + 1), f(n, (first) + 2), f(n, (first) + 3)
#if VECTOR_BYTES == 64
#define EACH_SLOT(f, n)                                                                            \
    FOUR_SLOTS(f, n, 0), FOUR_SLOTS(f, n, 4), FOUR_SLOTS(f, n, 8), FOUR_SLOTS(f, n, 12)
#define NATIVE(operation) _mm512_##operation
typedef __m512i native_words;
#elif VECTOR_BYTES == 32
#define EACH_SLOT(f, n) FOUR_SLOTS(f, n, 0), FOUR_SLOTS(f, n, 4)
#define NATIVE(operation) _mm256_##operation
typedef __m256i native_words;
#else
#define EACH_SLOT(f, n) FOUR_SLOTS(f, n, 0)
#endif

/* Slot i of the result is slot f(n, i) of a and b laid end to end. */
#ifdef __clang__
#define SHUFFLE(a, b, f, n) __builtin_shufflevector(a, b, EACH_SLOT(f, n))
#else
#define SHUFFLE(a, b, f, n) __builtin_shuffle(a, b, (word_vector){EACH_SLOT(f, n)})
#endif

SHARED_INLINE word_vector load_words(const void *from) {
    word_vector words;
    memcpy(&words, from, sizeof words);
    return words;
}

SHARED_INLINE void store_words(void *to, word_vector words) { memcpy(to, &words, sizeof words); }

SHARED_INLINE word_vector shift_vector_down(word_vector words, int32_t bits) {
    return (word_vector)((int_vector)words >> bits);
}

SHARED_INLINE word_vector choose(int_vector condition, word_vector if_so, word_vector if_not) {
    return ((word_vector)condition & if_so) | (~(word_vector)condition & if_not);
}

/* Zero-extends VECTOR_SLOTS items of 1, 2 or 4 bytes. */
SHARED_INLINE word_vector load_items(const void *from, uint32_t size) {
    if (size == 4)
        return load_words(from);
#if VECTOR_BYTES == 64
    return (word_vector)(size == 1 ? _mm512_cvtepu8_epi32(_mm_loadu_si128(from))
                                   : _mm512_cvtepu16_epi32(_mm256_loadu_si256(from)));
#elif VECTOR_BYTES == 32
    return (word_vector)(size == 1 ? _mm256_cvtepu8_epi32(_mm_loadu_si64(from))
                                   : _mm256_cvtepu16_epi32(_mm_loadu_si128(from)));
#else
    short_vector shorts;
    if (size == 1) {
        byte_vector bytes;
        memcpy(&bytes, from, sizeof bytes);
        shorts = __builtin_convertvector(bytes, short_vector);
    } else {
        memcpy(&shorts, from, sizeof shorts);
    }
    return __builtin_convertvector(shorts, word_vector);
#endif
}

SHARED_INLINE word_vector extend_sign(word_vector items, uint32_t size) {
    const int32_t unused = 32 - 8 * (int32_t)size;
    return shift_vector_down(items << unused, unused);
}

/* Keeps the low 1, 2 or 4 bytes of each word. */
SHARED_INLINE void store_items(void *to, uint32_t size, word_vector words) {
    if (size == 4) {
        store_words(to, words);
        return;
    }
#if VECTOR_BYTES == 64
    if (size == 1)
        _mm_storeu_si128(to, _mm512_cvtepi32_epi8((__m512i)words));
    else
        _mm256_storeu_si256(to, _mm512_cvtepi32_epi16((__m512i)words));
#elif VECTOR_BYTES == 32
    const __m256i picks = _mm256_set1_epi64x(size == 1 ? 0x0C0804000C080400 : 0x0D0C090805040100);
    const __m256i halves = _mm256_shuffle_epi8((__m256i)words, picks);
    const __m128i low = _mm256_castsi256_si128(halves), high = _mm256_extracti128_si256(halves, 1);
    if (size == 1)
        _mm_storeu_si64(to, _mm_unpacklo_epi32(low, high));
    else
        _mm_storeu_si128(to, _mm_unpacklo_epi64(low, high));
#else
    const short_vector shorts = __builtin_convertvector(words, short_vector);
    const byte_vector bytes = __builtin_convertvector(shorts, byte_vector);
    if (size == 1)
        memcpy(to, &bytes, sizeof bytes);
    else
        memcpy(to, &shorts, sizeof shorts);
#endif
}

SHARED_INLINE word_vector narrow_vector(word_vector words, uint32_t element) {
    return element == ELEMENT_INT16 ? extend_sign(words, 2) : words;
}

SHARED_INLINE word_vector load_elements(const void *elements, uint64_t index, uint32_t element) {
    const uint32_t size = element_size(element);
    const void *from = (const uint8_t *)elements + index * size;
#if VECTOR_BYTES == 64
    if (element == ELEMENT_INT16)
        return (word_vector)_mm512_cvtepi16_epi32(_mm256_loadu_si256(from));
#elif VECTOR_BYTES == 32
    if (element == ELEMENT_INT16)
        return (word_vector)_mm256_cvtepi16_epi32(_mm_loadu_si128(from));
#endif
    return narrow_vector(load_items(from, size), element);
}

SHARED_INLINE void store_elements(void *elements, uint64_t index, uint32_t element,
                                  word_vector words) {
    const uint32_t size = element_size(element);
    store_items((uint8_t *)elements + index * size, size, words);
}

SHARED_INLINE word_vector clamp_vector(word_vector words, int32_t low, int32_t high) {
    const int_vector lows = (int_vector){0} + low, highs = (int_vector){0} + high;
#ifdef NATIVE
    return (word_vector)NATIVE(min_epi32)(
        NATIVE(max_epi32)((native_words)words, (native_words)lows), (native_words)highs);
#else
    const word_vector raised = choose((int_vector)words > lows, words, (word_vector)lows);
    return choose((int_vector)raised < highs, raised, (word_vector)highs);
#endif
}

/* As integer_from_word does for a float, once the result is clamped to a depth. */
SHARED_INLINE word_vector round_vector(word_vector words) {
#ifdef __SSE2__
    /* What is too low for an int32 becomes INT32_MIN, and so does a NaN, which passes the minimum.
     */
    const float_vector bound = (float_vector){0} + LARGEST_ROUNDED;
#ifdef NATIVE
    return (word_vector)NATIVE(cvtps_epi32)(NATIVE(min_ps)(bound, (float_vector)words));
#else
    return (word_vector)_mm_cvtps_epi32(_mm_min_ps(bound, (float_vector)words));
#endif
#else
    for (uint32_t slot = 0; slot < VECTOR_SLOTS; slot++)
        words[slot] = (uint32_t)integer_from_word(words[slot], true);
    return words;
#endif
}

#define EVERY_OTHER(first, slot) (2 * (slot) + (first))
#define ALTERNATING(half, slot) ((half)*VECTOR_SLOTS / 2 + (slot) / 2 + (slot) % 2 * VECTOR_SLOTS)

/* From samples in their order to the even and the odd ones, and back. */
SHARED_INLINE void split_pairs(word_vector two[2]) {
    const word_vector a = two[0], b = two[1];
    two[0] = SHUFFLE(a, b, EVERY_OTHER, 0);
    two[1] = SHUFFLE(a, b, EVERY_OTHER, 1);
}

SHARED_INLINE void merge_pairs(word_vector two[2]) {
    const word_vector even = two[0], odd = two[1];
    two[0] = SHUFFLE(even, odd, ALTERNATING, 0);
    two[1] = SHUFFLE(even, odd, ALTERNATING, 1);
}

/* VECTOR_SLOTS has no factor of 3, so across three vectors of interleaved pixels each channel meets
 * each slot once. Two blends collect a channel in one vector, and one shuffle puts it in order. */
#define SLOT_OF_PIXEL(channel, pixel) ((3 * (pixel) + (channel)) % VECTOR_SLOTS)
#define PIXEL_IN_SLOT(channel, slot)                                                               \
    (((slot) + ((channel) + 2 * (slot)) * VECTOR_SLOTS % 3 * VECTOR_SLOTS) / 3)
/* Takes the second vector in the slots where interleaved vector `n / 3` has channel `n % 3`. */
#define WHERE_HELD(n, slot)                                                                        \
    ((slot) + VECTOR_SLOTS * (((n) / 3 * VECTOR_SLOTS + (slot)) % 3 == (n) % 3))
#define BLEND_THREE(three, second, third)                                                          \
    SHUFFLE(SHUFFLE((three)[0], (three)[1], WHERE_HELD, second), (three)[2], WHERE_HELD, third)

SHARED_INLINE void split_triples(word_vector three[3]) {
    const word_vector first = BLEND_THREE(three, 3, 6), second = BLEND_THREE(three, 4, 7),
                      third = BLEND_THREE(three, 5, 8);
    three[0] = SHUFFLE(first, first, SLOT_OF_PIXEL, 0);
    three[1] = SHUFFLE(second, second, SLOT_OF_PIXEL, 1);
    three[2] = SHUFFLE(third, third, SLOT_OF_PIXEL, 2);
}

SHARED_INLINE void merge_triples(word_vector three[3]) {
    const word_vector spread[3] = {SHUFFLE(three[0], three[0], PIXEL_IN_SLOT, 0),
                                   SHUFFLE(three[1], three[1], PIXEL_IN_SLOT, 1),
                                   SHUFFLE(three[2], three[2], PIXEL_IN_SLOT, 2)};
    three[0] = BLEND_THREE(spread, 1, 2);
    three[1] = BLEND_THREE(spread, 4, 5);
    three[2] = BLEND_THREE(spread, 7, 8);
}

#ifdef NATIVE
/* Clips three channels to a depth of up to 8 bits, and stores them interleaved. Packing saturates,
 * and leaves four pixels in each 16 bytes. */
SHARED_INLINE void store_byte_triples(uint8_t *to, const word_vector three[3], sample_depth depth) {
#define WORD_OF_TRIPLES(unused, slot) (((slot) + (slot) / 3) % VECTOR_SLOTS)
#define PICK_BYTES(unused, slot)                                                                   \
    (const uint32_t[]){0x01080400, 0x06020905, 0x0B07030A, 0}[(slot) % 4]
    const native_words last = (native_words)three[2];
    native_words bytes =
        NATIVE(packs_epi16)(NATIVE(packs_epi32)((native_words)three[0], (native_words)three[1]),
                            NATIVE(packs_epi32)(last, last));
    bytes = NATIVE(max_epi8)(bytes, NATIVE(set1_epi8)((char)-depth.half));
    bytes = NATIVE(min_epi8)(bytes, NATIVE(set1_epi8)((char)(depth.half - 1)));
    bytes = NATIVE(add_epi8)(bytes, NATIVE(set1_epi8)((char)depth.shift));
    const word_vector fours = (word_vector)NATIVE(shuffle_epi8)(
        bytes, (native_words)(word_vector){EACH_SLOT(PICK_BYTES, 0)});
    const word_vector joined = SHUFFLE(fours, fours, WORD_OF_TRIPLES, 0);
#if VECTOR_BYTES == 64
    _mm512_mask_storeu_epi32(to, 0x0FFF, (native_words)joined);
#else
    _mm_storeu_si128((void *)to, _mm256_castsi256_si128((native_words)joined));
    _mm_storeu_si64(to + 16, _mm256_extracti128_si256((native_words)joined, 1));
#endif
}
#endif

#endif
