/* The encoder's way from intervals and raw bits to bytes: stuffing, carries, termination, and the
 * lengths at which a block may be cut (T.800 C.2, D.4 and D.6). Every back end shares it. */
#ifndef ENTROPY_MQ_WRITER_H
#define ENTROPY_MQ_WRITER_H

#include "core/passes.h"

enum { HALF_INTERVAL = 0x8000, CARRY_BIT = 27 };

typedef struct {
    uint8_t *output;
    uint32_t capacity;
    uint32_t interval;  /* A */
    uint32_t low;       /* C; in a raw segment, the bits of the unfinished byte */
    uint32_t countdown; /* CT: the shifts, or raw bits, until the next byte */
    uint32_t pending;   /* B: the latest byte, which a carry may still raise */
    uint32_t length;    /* the bytes so far, that one included; may pass the capacity */
} byte_writer;

typedef struct { /* the writer at the end of a pass; the pass's point holds its length */
    uint32_t low;
    uint16_t interval;
    uint8_t countdown, pending;
} writer_mark;

/* `pending` is the last byte of the segment before, or 0. It is never 0xFF, and no carry comes. */
SHARED_INLINE void begin_segment(byte_writer *writer, bool is_raw) {
    writer->interval = HALF_INTERVAL;
    writer->low = 0;
    writer->countdown = is_raw ? 8 : 12;
}

SHARED_INLINE byte_writer writer_for(const encode_block *block) {
    const byte_writer writer = {
        block->output, min_u32(block->capacity, LENGTH_OVERFLOW - 1), HALF_INTERVAL, 0, 12, 0, 0};
    return writer;
}

SHARED_INLINE void store_pending(const byte_writer *writer) {
    if (writer->length - 1 < writer->capacity)
        writer->output[writer->length - 1] = (uint8_t)writer->pending;
}

SHARED_INLINE void push_byte(byte_writer *writer, uint32_t byte) {
    store_pending(writer);
    writer->pending = byte;
    writer->length++;
}

/* BYTEOUT (figure C.9). After 0xFF, a carry stays in the stuffed bit of the next byte. */
SHARED_INLINE void emit_byte(byte_writer *writer) {
    if (writer->pending != 0xFF) {
        writer->pending += writer->low >> CARRY_BIT;
        writer->low &= (1U << CARRY_BIT) - 1;
    }
    writer->countdown = writer->pending == 0xFF ? 7 : 8;
    const uint32_t kept = CARRY_BIT - writer->countdown;
    push_byte(writer, writer->low >> kept);
    writer->low &= (1U << kept) - 1;
}

SHARED_INLINE void shift_out(byte_writer *writer, uint32_t shift) {
    while (shift >= writer->countdown) {
        shift -= writer->countdown;
        writer->low <<= writer->countdown;
        emit_byte(writer);
    }
    writer->low <<= shift;
    writer->countdown -= shift;
}

SHARED_INLINE void write_raw_bit(byte_writer *writer, uint32_t bit) {
    writer->low = writer->low << 1 | bit;
    if (--writer->countdown)
        return;
    push_byte(writer, writer->low);
    writer->countdown = writer->low == 0xFF ? 7 : 8;
    writer->low = 0;
}

SHARED_INLINE bool raw_byte_is_begun(uint32_t countdown, uint32_t pending) {
    return countdown < (pending == 0xFF ? 7U : 8U);
}

/* D.6: the last byte is filled with 0101... */
SHARED_INLINE void flush_raw(byte_writer *writer, bool is_predictable) {
    if (raw_byte_is_begun(writer->countdown, writer->pending) ||
        (is_predictable && writer->pending == 0xFF))
        push_byte(writer, writer->low << writer->countdown | 0x55U >> (8 - writer->countdown));
}

/* FLUSH (figure C.11), or the predictable termination of D.4.2. */
SHARED_INLINE void flush_interval(byte_writer *writer, bool is_predictable) {
    if (is_predictable) {
        for (int32_t left = 12 - (int32_t)writer->countdown; left > 0;
             left -= (int32_t)writer->countdown)
            shift_out(writer, writer->countdown);
        return;
    }
    const uint32_t ones = writer->low | 0xFFFF;
    writer->low = ones < writer->low + writer->interval ? ones : ones - HALF_INTERVAL;
    shift_out(writer, writer->countdown);
    shift_out(writer, writer->countdown);
}

/* A last 0xFF is left out, since decoders supply it. */
SHARED_INLINE void end_segment(byte_writer *writer, bool is_raw, bool is_predictable) {
    if (is_raw)
        flush_raw(writer, is_predictable);
    else
        flush_interval(writer, is_predictable);
    store_pending(writer);
    if (writer->pending != 0xFF || writer->length > writer->capacity)
        return;
    writer->length--;
    writer->pending = writer->length ? writer->output[writer->length - 1] : 0;
}

/* A decoder reads ones after a cut. This is the first cut, from the mark's pending byte on and
 * after `start`, at which that puts the codeword inside the mark's interval. */
SHARED_INLINE uint32_t cut_for_interval(const uint8_t *bytes, uint32_t start, uint32_t end,
                                        uint32_t length, writer_mark mark) {
    enum { GUARD_BITS = 24 }; /* lets the bytes run on below the register's last bit */
    int32_t weight = CARRY_BIT + GUARD_BITS - mark.countdown;
    int64_t low = (int64_t)mark.low << GUARD_BITS;
    if (length > start) {
        low += (int64_t)mark.pending << weight;
    } else {
        length++;
        weight -= 8;
    }
    for (; length < end && weight >= 0; length++) {
        const uint32_t byte = bytes[length - 1];
        low -= (int64_t)byte << weight;
        const int64_t above_low = ((int64_t)1 << weight) - low;
        if (byte != 0xFF && above_low > 0 && above_low <= (int64_t)mark.interval << GUARD_BITS)
            return length;
        weight -= byte == 0xFF ? 7 : 8;
    }
    return end;
}

SHARED_INLINE uint32_t cut_for_raw_bits(const uint8_t *bytes, uint32_t end, uint32_t length,
                                        writer_mark mark) {
    const uint32_t cut = min_u32(length + raw_byte_is_begun(mark.countdown, mark.pending), end);
    return cut - (cut && bytes[cut - 1] == 0xFF);
}

/* Notes where a pass ended, and terminates its segment if it is the last of it. */
SHARED_INLINE void end_pass(byte_writer *writer, const encode_block *block, uint32_t pass,
                            writer_mark *marks) {
    const uint32_t style = block->shape.style;
    const writer_mark mark = {writer->low, (uint16_t)writer->interval, (uint8_t)writer->countdown,
                              (uint8_t)writer->pending};
    marks[pass] = mark;
    if (pass + 1 == block->shape.passes || pass_ends_segment(style, pass)) {
        end_segment(writer, pass_is_raw(style, pass), style & GPUJ2K_PREDICTABLE);
        begin_segment(writer, pass_is_raw(style, pass + 1));
    }
    const coding_point point = {
        (uint16_t)(writer->length > writer->capacity ? (uint32_t)LENGTH_OVERFLOW : writer->length),
        0};
    block->points[pass] = point;
}

/* Turns what end_pass noted into lengths to cut at. False if the block overflowed. */
SHARED_INLINE bool settle_lengths(const encode_block *block, const writer_mark *marks,
                                  bool magnitudes_fit) {
    coding_point *points = block->points;
    const uint32_t passes = block->shape.passes, style = block->shape.style;
    if (!magnitudes_fit || points[passes - 1].length == LENGTH_OVERFLOW) {
        const coding_point overflow = {LENGTH_OVERFLOW, 0};
        for (uint32_t pass = 0; pass < passes; pass++)
            points[pass] = overflow;
        return false;
    }
    for (uint32_t pass = 0, start = 0; pass < passes; pass++) {
        const uint32_t last = pass + passes_in_segment(style, pass, passes - pass) - 1;
        const uint32_t end = points[last].length;
        for (; pass < last; pass++) {
            const uint32_t length = points[pass].length;
            points[pass].length =
                (uint16_t)(pass_is_raw(style, pass)
                               ? cut_for_raw_bits(block->output, end, length, marks[pass])
                               : cut_for_interval(block->output, start, end, length, marks[pass]));
        }
        start = end;
    }
    return true;
}

#endif
