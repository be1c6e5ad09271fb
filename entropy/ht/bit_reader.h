/* Reads a stuffed stream of either direction, a byte at a time. */
#ifndef ENTROPY_HT_BIT_READER_H
#define ENTROPY_HT_BIT_READER_H

#include "entropy/ht/stuffing.h"

typedef struct {
    const uint8_t *bytes;
    uint32_t length, bytes_read;
    bool is_backward;
    uint32_t filler; /* the byte that follows the last, for ever */
    uint32_t previous;
    uint64_t bits;
    uint32_t bit_count;
} bit_reader;

/* Gives the next 32 bits without taking them. */
SHARED_INLINE uint32_t peek_bits(bit_reader *reader) {
    while (reader->bit_count < 32) {
        const uint32_t index = reader->bytes_read++;
        uint32_t byte = reader->filler;
        if (index < reader->length)
            byte = reader->bytes[reader->is_backward ? reader->length - 1 - index : index];
        const uint32_t width = is_stuffed(reader->is_backward, reader->previous, byte) ? 7 : 8;
        reader->bits |= (uint64_t)low_bits(byte, width) << reader->bit_count;
        reader->bit_count += width;
        reader->previous = byte;
    }
    return (uint32_t)reader->bits;
}

/* Of the bits just peeked at. */
SHARED_INLINE void skip_bits(bit_reader *reader, uint32_t count) {
    reader->bits >>= count;
    reader->bit_count -= count;
}

SHARED_INLINE uint32_t take_bits(bit_reader *reader, uint32_t count) {
    const uint32_t bits = peek_bits(reader) & (uint32_t)((1ULL << count) - 1);
    skip_bits(reader, count);
    return bits;
}

/* VLC begins in the high half of the last byte but one. The low half reads as ones. */
SHARED_INLINE bit_reader vlc_bits_of(const decode_block *block, uint32_t suffix_bytes) {
    const uint8_t *suffix = block->data + block->cleanup_length - suffix_bytes;
    const uint32_t length = suffix_bytes - 2, first = suffix[length] | 0x0FU;
    const uint32_t count = is_stuffed(true, 0xFF, first) ? 3 : 4;
    const bit_reader vlc = {suffix, length, 0, true, 0, first, low_bits(first >> 4, count), count};
    return vlc;
}

/* SigProp reads the refinement segment forward, and MagRef backward. */
SHARED_INLINE bit_reader refinement_bits_of(const decode_block *block, bool is_backward) {
    const uint8_t *segment = block->data + block->cleanup_length;
    const uint32_t length = block->length - block->cleanup_length;
    const bit_reader reader = {segment, length, 0, is_backward, 0, is_backward ? 0xFFU : 0, 0, 0};
    return reader;
}

#endif
