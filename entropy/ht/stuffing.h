/* The two rules of bit stuffing (T.814 7.1). In a stream that runs forward, the byte after an FF
 * carries only its low seven bits. In one that runs backward, so does a byte whose low seven bits
 * are ones, if the byte before it is above 8F. */
#ifndef ENTROPY_HT_STUFFING_H
#define ENTROPY_HT_STUFFING_H

#include "entropy/ht/quads.h"

SHARED_INLINE bool is_stuffed(bool is_backward, uint32_t previous, uint32_t byte) {
    return is_backward ? previous > 0x8F && (byte & 0x7F) == 0x7F : previous == 0xFF;
}

/* The same for up to eight bytes at once, the first in the low bits. Gives the stuffed bits. */
SHARED_INLINE uint64_t stuffed_bits(bool is_backward, uint32_t previous, uint64_t bytes) {
    const uint64_t each = 0x0101010101010101, before = bytes << 8 | previous;
    const uint64_t seven_ones = ((is_backward ? bytes : before) & 0x7F * each) + each;
    const uint64_t above_8f = is_backward ? (before & 0x70 * each) + 0x70 * each : UINT64_MAX;
    return seven_ones & above_8f & before & 0x80 * each;
}

/* Closes the gaps that the stuffed bits leave. */
SHARED_INLINE uint32_t without_bits(uint32_t word, uint32_t stuffed) {
    for (; stuffed; stuffed = (stuffed & (stuffed - 1)) >> 1) {
        const uint32_t below = ~stuffed & (stuffed - 1);
        word = (word & below) | (word >> 1 & ~below);
    }
    return word;
}

typedef struct {              /* a stream whose whole bytes have been stuffed and written */
    uint32_t length;          /* of those bytes */
    uint32_t previous;        /* the last of them */
    uint32_t bits, bit_count; /* left over */
} stuffed_stream;

/* MagSgn is filled up with ones, and does not end in FF. Gives its length, which counts a byte
 * more than `length` if it needs *last. */
SHARED_INLINE uint32_t close_magsgn(const stuffed_stream *stream, uint32_t *last) {
    *last = (stream->bits | 0xFFU << stream->bit_count) & (stream->previous == 0xFF ? 0x7F : 0xFF);
    if (stream->bit_count)
        return stream->length + (*last != 0xFF);
    return stream->length - (stream->previous == 0xFF);
}

/* Whether SigProp needs its open byte. As a set's last pass it needs some byte, or the decoder
 * would not count it. */
SHARED_INLINE bool sigprop_needs_byte(const stuffed_stream *stream, bool is_last_pass) {
    return stream->bit_count || stream->previous == 0xFF || (is_last_pass && !stream->length);
}

#endif
