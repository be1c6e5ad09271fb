/* The vector coders keep whole streams without stuffing, so that any bit can be found by its
 * position. These functions move 8 bytes at a time: buffers need RAW_MARGIN bytes to spare. */
#ifndef ENTROPY_HT_CPU_RAW_BITS_H
#define ENTROPY_HT_CPU_RAW_BITS_H

#include "entropy/ht/bit_reader.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are read as streams of bytes");

enum { RAW_MARGIN = 16, STEP_BYTES = 7, STEP_BITS = 8 * STEP_BYTES };

static const uint64_t STEP_MASK = UINT64_MAX >> (64 - STEP_BITS);

SHARED_INLINE uint64_t load_bytes(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* At least STEP_BITS of them. */
SHARED_INLINE uint64_t raw_bits_at(const uint8_t *bytes, uint32_t position) {
    return load_bytes(bytes + position / 8) >> position % 8;
}

typedef struct {
    uint8_t *next;
    uint64_t bits; /* of the open byte */
    uint64_t bit_count;
} raw_writer;

/* At most STEP_BITS, with zeros above them. Zeros follow them in the buffer too. */
SHARED_INLINE void append_bits(raw_writer *writer, uint64_t bits, uint64_t count) {
    const uint64_t all = writer->bits | bits << writer->bit_count;
    const uint64_t total = writer->bit_count + count;
    memcpy(writer->next, &all, sizeof all);
    writer->next += total / 8;
    writer->bits = all >> (total & STEP_BITS);
    writer->bit_count = total % 8;
}

/* Ends a stream with a word of zeros, and gives its length in bits. */
SHARED_INLINE uint32_t close_raw_bits(const raw_writer *writer, const uint8_t *start) {
    const uint64_t end[2] = {writer->bits, 0};
    memcpy(writer->next, end, sizeof end);
    return (uint32_t)(8 * (uint64_t)(writer->next - start) + writer->bit_count);
}

/* Appends a vector of a forward stream's bytes, or those up to its first FF. False if it cannot. */
SHARED_INLINE bool append_plain_bytes(raw_writer *writer, bit_reader *reader) {
#ifdef __AVX2__
    if (reader->is_backward || reader->previous == 0xFF || reader->bytes_read < 8 ||
        reader->length - reader->bytes_read < sizeof(__m256i))
        return false;
    const uint8_t *from = reader->bytes + reader->bytes_read;
    const __m256i bytes = _mm256_loadu_si256((const void *)from),
                  before = _mm256_loadu_si256((const void *)(from - 8));
    const __m256i shift = _mm256_set1_epi64x((int64_t)writer->bit_count);
    const uint32_t are_ff =
        (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(-1)));
    const uint32_t count = UNLIKELY(are_ff) ? lowest_bit(are_ff) + 1 : sizeof bytes;
    _mm256_storeu_si256((void *)writer->next,
                        _mm256_sllv_epi64(bytes, shift) | _mm256_srlv_epi64(before, 64 - shift));
    *writer->next = (uint8_t)(writer->bits | (uint64_t)*from << writer->bit_count);
    writer->next += count;
    reader->bytes_read += count;
    reader->previous = from[count - 1];
    writer->bits = reader->previous >> (8 - writer->bit_count);
    return true;
#else
    (void)writer, (void)reader;
    return false;
#endif
}

/* Writes all of a fresh reader's bits, and then its filler up to the end of a byte or further.
 * Gives the end of the bytes written, which is at most RAW_MARGIN beyond the reader's length. */
SHARED_INLINE uint8_t *unstuff(bit_reader reader, uint8_t *raw) {
    raw_writer writer = {raw, reader.bits, reader.bit_count};
    while (reader.length - reader.bytes_read >= 8) {
        if (append_plain_bytes(&writer, &reader))
            continue;
        uint64_t word = reader.is_backward
                            ? __builtin_bswap64(
                                  load_bytes(reader.bytes + reader.length - reader.bytes_read - 8))
                            : load_bytes(reader.bytes + reader.bytes_read);
        word &= STEP_MASK;
        const uint64_t stuffed =
            stuffed_bits(reader.is_backward, reader.previous, word) & STEP_MASK;
        if (UNLIKELY(stuffed)) {
            const uint32_t count = lowest_bit(stuffed);
            append_bits(&writer, word & ((1ULL << count) - 1), count);
            reader.previous = word >> (count - 7) & 0xFF;
            reader.bytes_read += count / 8 + 1;
        } else {
            append_bits(&writer, word, STEP_BITS);
            reader.previous = (uint32_t)(word >> (STEP_BITS - 8));
            reader.bytes_read += STEP_BYTES;
        }
    }
    reader.bits = reader.bit_count = 0;
    for (uint32_t half = 0; half < 2; half++)
        append_bits(&writer, take_bits(&reader, 32), 32);
    return writer.next;
}

/* Makes the whole bytes of a closed stream, in the order of writing. */
SHARED_INLINE stuffed_stream stuff(bool is_backward, uint32_t previous, const uint8_t *raw,
                                   uint32_t count, uint8_t *bytes) {
    stuffed_stream stream = {0, previous, 0, count};
    while (stream.bit_count >= 7) {
        uint64_t word = raw_bits_at(raw, count - stream.bit_count) & STEP_MASK;
        const uint64_t stuffed = stuffed_bits(is_backward, stream.previous, word) & STEP_MASK;
        uint32_t taken = STEP_BITS;
        if (UNLIKELY(stuffed || stream.bit_count < STEP_BITS)) {
            const uint32_t gap = stuffed ? lowest_bit(stuffed) : UINT32_MAX;
            taken = gap <= stream.bit_count ? gap : stream.bit_count & ~7U;
            if (!taken)
                break;
            word &= (1ULL << taken) - 1;
        }
        memcpy(bytes + stream.length, &word, sizeof word);
        stream.previous = (uint32_t)(word >> ((taken - 1) & STEP_BITS));
        stream.length += (taken + 1) / 8;
        stream.bit_count -= taken;
    }
    stream.bits = raw_bits_at(raw, count - stream.bit_count) & 0xFF;
    return stream;
}

/* For decode_patterns. The buffer goes on in zeros for as far as a block can read. */
typedef struct {
    const uint8_t *next;
    uint64_t bits, bit_count;
} vlc_reader;

SHARED_INLINE uint32_t vlc_peek(vlc_reader *vlc) {
    vlc->bits |= load_bytes(vlc->next) << vlc->bit_count;
    vlc->next += (63 - vlc->bit_count) / 8;
    vlc->bit_count |= STEP_BITS;
    return (uint32_t)vlc->bits;
}

SHARED_INLINE void vlc_skip(vlc_reader *vlc, uint32_t count) {
    vlc->bits >>= count;
    vlc->bit_count -= count;
}

#endif
