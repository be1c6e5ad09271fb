/* The bits of packet headers, with a zero stuffed after each FF byte (T.800 B.10.1). */
#ifndef CONTAINER_HEADER_BITS_H
#define CONTAINER_HEADER_BITS_H

#include "container/bytes.h"
#include "container/source.h"

typedef struct { /* past the end it gives zeros and sets `ran_out` */
    source_reader *reader;
    byte_range range; /* what is still to be read */
    diagnosis *why;
    const uint8_t *next;
    uint64_t viewed; /* bytes at `next` */
    uint32_t byte, bits_left;
    bool ran_out;
} header_reader;

static inline void header_load_byte(header_reader *in) {
    if (UNLIKELY(!in->viewed) && !in->ran_out && in->range.start < in->range.end)
        in->next = reader_view(in->reader, in->range.start, 1, in->range.end, &in->viewed, in->why);
    in->bits_left = in->byte == 0xFF ? 7 : 8;
    if (UNLIKELY(!in->viewed)) {
        in->ran_out = true;
        in->byte = 0;
        return;
    }
    in->byte = *in->next++;
    in->viewed--;
    in->range.start++;
}

static inline uint32_t get_bit(header_reader *in) {
    if (!in->bits_left)
        header_load_byte(in);
    return in->byte >> --in->bits_left & 1;
}

/* `count` is at most 32. */
static inline uint32_t get_bits(header_reader *in, uint32_t count) {
    uint32_t value = 0;
    while (count) {
        if (!in->bits_left)
            header_load_byte(in);
        const uint32_t taken = min_u32(count, in->bits_left);
        in->bits_left -= taken;
        value = value << taken | (in->byte >> in->bits_left & ((1U << taken) - 1));
        count -= taken;
    }
    return value;
}

static inline void header_finish_reading(header_reader *in) {
    if (in->byte == 0xFF)
        header_load_byte(in);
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
    if (writer->pending_bits >= 32)
        header_flush_bytes(writer);
}

static inline void header_finish_writing(header_writer *writer) {
    header_flush_bytes(writer);
    if (writer->pending_bits || writer->follows_ff)
        put_bits(writer, 0, 8U - writer->follows_ff - writer->pending_bits);
    header_flush_bytes(writer);
}

#endif
