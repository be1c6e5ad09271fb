/* Between a codeword as a binary fraction and its bytes, where only 7 bits follow each 0xFF
 * (T.800 C.2.7, C.3.4 and D.6). A decoder takes the bits after the last byte to be ones. */
#ifndef ENTROPY_MQ_STUFFING_H
#define ENTROPY_MQ_STUFFING_H

#include "entropy/mq/writer.h"

/* ---- Decoding ---- */

/* No block needs a longer segment (see mq_capacity), so bytes after these count as missing. */
enum { LONGEST_SEGMENT = 36 << 10, LOWEST_MARKER = 0x90 };

SHARED_INLINE uint32_t unstuffed_words(uint32_t length) {
    return min_u32(length, LONGEST_SEGMENT) / 4 + 2;
}

typedef struct {
    uint32_t *words;
    uint32_t count, held; /* the words stored, and the bits not yet */
    uint64_t bits;
} word_packer;

/* `value` may have one bit more than `width`, as a carry into what came before. */
SHARED_INLINE void pack_unstuffed(word_packer *packer, uint32_t value, uint32_t width) {
    packer->bits = (packer->bits << width) + value;
    packer->held += width;
    if (packer->held < 32)
        return;
    packer->held -= 32;
    const uint64_t word = packer->bits >> packer->held;
    packer->bits -= word << packer->held;
    if (UNLIKELY(word >> 32))
        for (uint32_t at = packer->count; at && ++packer->words[--at] == 0;) {
        }
    packer->words[packer->count++] = (uint32_t)word;
}

SHARED_INLINE bool has_ff_byte(uint32_t four) {
    return ((four & 0x7F7F7F7F) + 0x01010101) & four & 0x80808080;
}

typedef struct {
    const uint8_t *bytes;
    uint32_t length; /* at most LONGEST_SEGMENT */
    bool is_raw;
} stuffed_segment;

/* The first in the top byte. Fewer than four read as 0xFF, so that they are taken one by one. */
SHARED_INLINE uint32_t four_bytes_at(const stuffed_segment *segment, uint32_t at) {
    if (at + 4 > segment->length)
        return 0xFF;
    const uint8_t *next = segment->bytes + at;
    return (uint32_t)next[0] << 24 | (uint32_t)next[1] << 16 | (uint32_t)next[2] << 8 | next[3];
}

/* Packs the byte at `at`, and after 0xFF the next one too. Returns where to go on. Other encoders
 * leave carries in the stuffed bits of an arithmetic codeword. */
SHARED_INLINE uint32_t unstuff_byte(word_packer *packer, const stuffed_segment *segment,
                                    uint32_t at) {
    const uint32_t byte = segment->bytes[at++];
    pack_unstuffed(packer, byte, 8);
    if (byte != 0xFF)
        return at;
    if (at == segment->length || segment->bytes[at] >= LOWEST_MARKER)
        return segment->length;
    pack_unstuffed(packer, segment->bytes[at] & (segment->is_raw ? 0x7FU : 0xFFU), 7);
    return at + 1;
}

/* Returns the index of the last word, which is all ones. */
SHARED_INLINE uint32_t finish_unstuffing(word_packer *packer) {
    pack_unstuffed(packer, UINT32_MAX >> packer->held, 32 - packer->held);
    packer->words[packer->count] = UINT32_MAX;
    return packer->count;
}

/* Fills at most unstuffed_words(length) words, and returns the index of the last. */
SHARED_INLINE uint32_t unstuff(stuffed_segment segment, uint32_t *words) {
    word_packer packer = {words, 0, 0, 0};
    for (uint32_t at = 0; at < segment.length;) {
        const uint32_t four = four_bytes_at(&segment, at);
        if (has_ff_byte(four)) {
            at = unstuff_byte(&packer, &segment, at);
        } else {
            pack_unstuffed(&packer, four, 32);
            at += 4;
        }
    }
    return finish_unstuffing(&packer);
}

/* ---- Encoding ---- */

/* The 16 bits from bit `from` of the digits on. */
SHARED_INLINE uint32_t digit_window(const uint16_t *digits, uint32_t from) {
    const uint16_t *pair = digits + from / DIGIT_BITS;
    return ((uint32_t)pair[0] << DIGIT_BITS | pair[1]) << from % DIGIT_BITS >> DIGIT_BITS;
}

/* How many bits of the codeword, with ones after them, stay below the top of a pass's interval:
 * those up to the first in which the two differ. `start` is where the segment begins. */
SHARED_INLINE uint32_t bits_to_decode(const uint16_t *digits, uint32_t start, pass_mark mark) {
    const bool has_shifted = mark.bits > start;
    const uint32_t codeword = digit_window(digits, mark.bits - has_shifted) >> !has_shifted;
    if (mark.top <= codeword) /* they differ before these 16 bits */
        return mark.bits - has_shifted;
    return mark.bits + leading_zeros(codeword ^ mark.top) - DIGIT_BITS;
}

typedef struct {
    const uint16_t *digits;
    uint8_t *output;
    uint32_t bits, length; /* read and written so far */
    uint32_t last;         /* byte of this segment, or 0 */
} byte_stuffer;

/* `to` is aligned. */
SHARED_INLINE void store_big_endian(uint8_t *to, uint32_t four) {
#ifdef __CUDA_ARCH__
    *(uint32_t *)to = __byte_perm(four, 0, 0x0123);
#else
    for (uint32_t i = 0; i < 4; i++)
        to[i] = (uint8_t)(four >> (24 - 8 * i));
#endif
}

/* Copies the next four bytes if none of them is 0xFF. */
SHARED_INLINE bool copy_four(byte_stuffer *stuffer) {
    const uint32_t four = digit_window(stuffer->digits, stuffer->bits) << DIGIT_BITS |
                          digit_window(stuffer->digits, stuffer->bits + DIGIT_BITS);
    if (has_ff_byte(four))
        return false;
    store_big_endian(stuffer->output + stuffer->length, four);
    stuffer->bits += 32;
    stuffer->length += 4;
    stuffer->last = four & 0xFF;
    return true;
}

SHARED_INLINE void stuff_through(byte_stuffer *stuffer, uint32_t bits) {
    while (stuffer->bits < bits) {
        if (stuffer->length % 4 == 0 && stuffer->last != 0xFF && stuffer->bits + 24 < bits &&
            copy_four(stuffer))
            continue;
        const uint32_t width = stuffer->last == 0xFF ? 7 : 8;
        stuffer->last = digit_window(stuffer->digits, stuffer->bits) >> (DIGIT_BITS - width);
        stuffer->bits += width;
        stuffer->output[stuffer->length++] = (uint8_t)stuffer->last;
    }
}

/* Stuffs the segment of passes `first` to `last`, and sets their points. It ends with the byte that
 * holds its last shift, which is the predictable termination of D.4.2 and as short as any. */
SHARED_INLINE void stuff_segment(byte_stuffer *stuffer, const encode_block *block, pass_mark *marks,
                                 uint32_t first, uint32_t last) {
    const bool is_raw = pass_is_raw(block->shape.style, first);
    const uint32_t end = marks[last].bits;
    for (uint32_t pass = first; pass < last && !is_raw; pass++)
        marks[pass].bits =
            min_u32(bits_to_decode(stuffer->digits, stuffer->bits, marks[pass]), end);
    for (uint32_t pass = first; pass <= last; pass++) {
        stuff_through(stuffer, marks[pass].bits);
        if (pass == last && is_raw && (block->shape.style & GPUJ2K_PREDICTABLE))
            stuff_through(stuffer, stuffer->bits + (stuffer->last == 0xFF));
        const coding_point point = {(uint16_t)(stuffer->length - (stuffer->last == 0xFF)), 0};
        block->points[pass] = point;
    }
    stuffer->length = block->points[last].length;
    stuffer->bits = digits_through(end) * DIGIT_BITS;
    stuffer->last = 0;
}

/* Turns a coded block's digits into its bytes and lengths. False if the block overflowed. */
SHARED_INLINE bool stuff_block(const encode_block *block, const digit_writer *writer,
                               pass_mark *marks, bool magnitudes_fit) {
    const uint32_t passes = block->shape.passes;
    if (!magnitudes_fit || writer->count > writer->room) {
        const coding_point overflow = {LENGTH_OVERFLOW, 0};
        for (uint32_t pass = 0; pass < passes; pass++)
            block->points[pass] = overflow;
        return false;
    }
    byte_stuffer stuffer = {writer->digits, block->output, 0, 0, 0};
    for (uint32_t first = 0, count; first < passes; first += count) {
        count = passes_in_segment(block->shape.style, first, passes - first);
        stuff_segment(&stuffer, block, marks, first, first + count - 1);
    }
    return true;
}

#endif
