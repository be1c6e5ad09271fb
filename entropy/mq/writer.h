/* The encoder's codeword as a plain binary fraction, in digits of 16 bits. Bit stuffing is left for
 * afterwards (stuffing.h), which keeps it out of the loop over decisions. */
#ifndef ENTROPY_MQ_WRITER_H
#define ENTROPY_MQ_WRITER_H

#include "model/passes.h"

enum { DIGIT_BITS = 16, MOST_UNDRAINED_SHIFTS = 32 };

typedef struct {
    uint16_t *digits;
    uint32_t room;    /* for so many digits */
    uint32_t count;   /* the digits so far; may pass the room */
    uint32_t pending; /* the latest of them, not yet stored since a carry may raise it */
    uint32_t shifts;  /* since that digit */
    uint64_t low;     /* C: a carry, then `shifts` bits, then the 15 that line up with Qe */
} digit_writer;

typedef struct {   /* the end of a pass */
    uint32_t bits; /* the shifts so far, counted from the block's first digit */
    uint16_t top;  /* the low 16 bits of C + A */
} pass_mark;

/* The digits lie in the block's output, far enough in that stuffing never overtakes them. */
SHARED_INLINE digit_writer writer_for(const encode_block *block) {
    const uint32_t pairs = min_u32(block->capacity, LENGTH_OVERFLOW) / 2, lead = pairs / 8;
    const digit_writer writer = {
        (uint16_t *)(void *)block->output + lead, pairs - lead, 0, 0, 0, 0};
    return writer;
}

SHARED_INLINE void store_pending(const digit_writer *writer) {
    if (writer->count - 1 >= writer->room)
        return;
    uint32_t at = writer->count - 1;
    writer->digits[at] = (uint16_t)writer->pending;
    if (UNLIKELY(writer->pending >> DIGIT_BITS))
        while (at && ++writer->digits[--at] == 0) {
        }
}

SHARED_INLINE void drain_digits(digit_writer *writer) {
    while (UNLIKELY(writer->shifts >= DIGIT_BITS)) {
        const uint32_t kept = writer->shifts - 1;
        const uint32_t digit = (uint32_t)(writer->low >> kept);
        writer->low -= (uint64_t)digit << kept;
        writer->shifts -= DIGIT_BITS;
        writer->pending += digit >> DIGIT_BITS;
        store_pending(writer);
        writer->pending = digit & 0xFFFF;
        writer->count++;
    }
}

SHARED_INLINE void shift_out(digit_writer *writer, uint32_t shifts) {
    writer->low <<= shifts;
    writer->shifts += shifts;
}

SHARED_INLINE void write_raw_bit(digit_writer *writer, uint32_t bit) {
    shift_out(writer, 1);
    writer->low |= bit << 15;
}

SHARED_INLINE bool pass_is_terminated(const block_shape *shape, uint32_t pass) {
    return pass + 1 == shape->passes || pass_ends_segment(shape->style, pass);
}

/* A segment's digits run on for two after the one in which its last shift ends. */
SHARED_INLINE uint32_t digits_through(uint32_t bits) { return bits / DIGIT_BITS + 2; }

/* Marks the end of a pass. If its segment ends too, writes out all of C, or for a raw segment the
 * padding 0101... of D.6. */
SHARED_INLINE pass_mark end_pass(digit_writer *writer, uint32_t interval, const block_shape *shape,
                                 uint32_t pass) {
    const uint32_t low = (uint32_t)writer->low + (writer->pending << 15 << writer->shifts);
    const pass_mark mark = {writer->count * DIGIT_BITS + writer->shifts,
                            (uint16_t)(low + interval)};
    if (pass_is_terminated(shape, pass)) {
        writer->low |= pass_is_raw(shape->style, pass) ? 0x2AAAU : 0U;
        shift_out(writer, 2 * DIGIT_BITS - writer->shifts);
        drain_digits(writer);
        store_pending(writer);
    }
    return mark;
}

#endif
