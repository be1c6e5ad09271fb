/* The bits of packet headers, with a zero stuffed after each FF byte (T.800 B.10.1). */
#ifndef CONTAINER_PACKETS_HEADER_BITS_H
#define CONTAINER_PACKETS_HEADER_BITS_H

#include <endian.h>

#include "container/bytes.h"
#include "container/source.h"

enum { WINDOW_BITS = 64 }; /* of which one always stays empty, so that no shift is by 64 */

typedef struct { /* past the end it gives zeros and sets `ran_out` */
    source_reader *reader;
    byte_range range; /* what is still to be loaded */
    diagnosis *why;
    const uint8_t *next;
    uint64_t viewed; /* bytes at `next` */
    uint64_t window; /* loaded bits without their stuffing, from the top down, and then zeros */
    uint32_t window_bits;
    uint32_t were_ff; /* a bit for each loaded byte, the latest in bit 0 */
    bool ran_out;
    bool has_odd_padding; /* once finished: a bit after its last is not the zero of B.10.1 */
} header_reader;

/* Makes sure of `count` bits, at most 32. The source is asked for more only if they are needed. */
void header_fill_window(header_reader *in, uint32_t count);
/* Leaves `range` starting just after the header. */
void header_finish_reading(header_reader *in);

void header_load_viewed_bytes(header_reader *in);

/* Loads as many of the viewed bytes as fit. It is never needed, but after it the next few fields
 * find their bits there, which spares a branch that no CPU can predict. */
SHARED_INLINE void header_top_up(header_reader *in) {
    if (UNLIKELY(in->viewed < sizeof(uint64_t)))
        return;
    const uint32_t count = (WINDOW_BITS - 1 - in->window_bits) / 8;
    uint64_t bytes;
    memcpy(&bytes, in->next, sizeof bytes);
    bytes = be64toh(bytes) & ~(UINT64_MAX >> 8 * count);
    if (UNLIKELY((in->were_ff & 1) |
                 ((~bytes - 0x0101010101010101) & bytes & 0x8080808080808080))) {
        header_load_viewed_bytes(in); /* some byte is FF */
        return;
    }
    in->window |= bytes >> in->window_bits;
    in->window_bits += 8 * count;
    in->were_ff <<= count;
    in->next += count;
    in->viewed -= count;
    in->range.start += count;
}

/* `count` is at most 32. */
SHARED_INLINE uint32_t get_bits(header_reader *in, uint32_t count) {
    if (UNLIKELY(in->window_bits < count))
        header_fill_window(in, count);
    const uint32_t value = (uint32_t)(in->window >> 32 >> (32 - count));
    in->window <<= count;
    in->window_bits -= count;
    return value;
}

SHARED_INLINE uint32_t get_bit(header_reader *in) { return get_bits(in, 1); }

uint32_t header_get_long_run(header_reader *in, bool bit, uint32_t most);

/* Counts bits that equal `bit`, up to `most`. A different bit that ends them is taken too. */
SHARED_INLINE uint32_t get_run(header_reader *in, bool bit, uint32_t most) {
    const uint32_t length = (uint32_t)__builtin_clzll((bit ? ~in->window : in->window) | 1);
    if (UNLIKELY(length >= min_u32(most, in->window_bits)))
        return header_get_long_run(in, bit, most);
    in->window <<= length + 1;
    in->window_bits -= length + 1;
    return length;
}

typedef struct {
    field_writer *out; /* NULL: only count */
    uint64_t bytes, pending;
    uint32_t pending_bits;
    bool follows_ff;
} header_writer;

static inline void header_flush_bytes(header_writer *writer) {
    for (uint32_t width; writer->pending_bits >= (width = 8U - writer->follows_ff);) {
        writer->pending_bits -= width;
        const uint64_t byte = writer->pending >> writer->pending_bits & ((1U << width) - 1);
        writer->follows_ff = byte == 0xFF;
        writer->bytes++;
        if (writer->out)
            put_u8(writer->out, byte);
    }
}

/* `count` is at most 32. */
static inline void put_bits(header_writer *writer, uint32_t value, uint32_t count) {
    writer->pending = writer->pending << count | value;
    writer->pending_bits += count;
    if (writer->pending_bits < 32)
        return;
    const uint32_t four = (uint32_t)(writer->pending >> (writer->pending_bits - 32));
    if (UNLIKELY(writer->follows_ff || (~four - 0x01010101) & four & 0x80808080)) {
        header_flush_bytes(writer); /* some byte is FF */
        return;
    }
    writer->pending_bits -= 32;
    writer->bytes += 4;
    if (writer->out)
        put_u32(writer->out, four);
}

static inline void header_finish_writing(header_writer *writer) {
    header_flush_bytes(writer);
    if (writer->pending_bits || writer->follows_ff)
        put_bits(writer, 0, 8U - writer->follows_ff - writer->pending_bits);
    header_flush_bytes(writer);
}

enum { PACKED_WORDS = 64 };

/* Joins short fields into words for a header_writer, with no branch that depends on them. */
typedef struct {
    header_writer *writer;
    uint32_t *words; /* room for PACKED_WORDS */
    size_t count;
    uint64_t pending;
    uint32_t pending_bits;
} bit_packer;

void header_put_words(header_writer *writer, const uint32_t *words, size_t count);

/* `count` is at most 32. A word that is not full yet is written too, and later again. */
SHARED_INLINE void pack_bits(bit_packer *packer, uint32_t value, uint32_t count) {
    const uint32_t bits = packer->pending_bits + count;
    packer->pending = packer->pending << count | value;
    packer->pending_bits = bits % 32;
    packer->words[packer->count] = (uint32_t)(packer->pending >> packer->pending_bits);
    packer->count += bits / 32;
    if (UNLIKELY(packer->count == PACKED_WORDS)) {
        header_put_words(packer->writer, packer->words, PACKED_WORDS);
        packer->count = 0;
    }
}

SHARED_INLINE void pack_after_zeros(bit_packer *packer, uint32_t zeros, uint32_t bit) {
    for (; UNLIKELY(zeros >= 32); zeros -= 32)
        pack_bits(packer, 0, 32);
    pack_bits(packer, bit, zeros + 1);
}

/* Also finishes the header. */
SHARED_INLINE void packer_finish(const bit_packer *packer) {
    const uint32_t bits = packer->pending_bits;
    header_put_words(packer->writer, packer->words, packer->count);
    put_bits(packer->writer, (uint32_t)packer->pending & ((1U << bits) - 1), bits);
    header_finish_writing(packer->writer);
}

#endif
