/* Samples that a file holds as whole bytes, one after another. */
#include "imageio/drivers.h"

#include <string.h>

enum { SWAP_BUFFER_BYTES = 256 << 10 }; /* stays in the cache between the swap and the write */

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

/* Each returns the largest sample plus bias, so that one pass both copies and checks the range. */
VECTORISED static uint32_t copy_8(uint8_t *restrict to, const uint8_t *restrict from, size_t count,
                                  uint8_t bias) {
    uint8_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t biased = (uint8_t)(from[i] + bias);
        largest = biased > largest ? biased : largest;
        to[i] = from[i];
    }
    return largest;
}

VECTORISED static uint32_t copy_16(uint16_t *restrict to, const uint8_t *restrict from,
                                   size_t count, bool swap, uint16_t bias) {
    uint16_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        uint16_t sample;
        memcpy(&sample, from + i * 2, 2);
        to[i] = swap ? __builtin_bswap16(sample) : sample;
        const uint16_t biased = (uint16_t)(to[i] + bias);
        largest = biased > largest ? biased : largest;
    }
    return largest;
}

static uint32_t copy_32(uint32_t *restrict to, const uint8_t *restrict from, size_t count,
                        bool swap, uint32_t bias) {
    uint32_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t sample;
        memcpy(&sample, from + i * 4, 4);
        to[i] = swap ? __builtin_bswap32(sample) : sample;
        largest = to[i] + bias > largest ? to[i] + bias : largest;
    }
    return largest;
}

static uint32_t copy_samples(void *to, const uint8_t *from, size_t size, const picture_shape *shape,
                             bool swap) {
    const uint32_t bias = shape->is_signed ? 1U << (shape->bits - 1) : 0;
    switch (bytes_for_bits(shape->bits)) {
    case 1:
        return copy_8(to, from, size, (uint8_t)bias);
    case 2:
        return copy_16(to, from, size / 2, swap, (uint16_t)bias);
    default:
        return copy_32(to, from, size / 4, swap, bias);
    }
}

void copy_strided(void *to, size_t to_step, const void *from, size_t from_step, size_t count,
                  uint32_t bytes) {
    for (size_t i = 0; i < count; i++) {
        if (bytes == 1)
            ((uint8_t *)to)[i * to_step] = ((const uint8_t *)from)[i * from_step];
        else if (bytes == 2)
            ((uint16_t *)to)[i * to_step] = ((const uint16_t *)from)[i * from_step];
        else
            ((uint32_t *)to)[i * to_step] = ((const uint32_t *)from)[i * from_step];
    }
}

static bool read_plain(picture_reader *reader, uint8_t *rows, uint32_t count) {
    const plain_layout *layout = reader->state;
    const picture_shape *shape = &reader->shape;
    const size_t row_bytes = shape_row_bytes(shape);
    const uint8_t *from = reader->file->data + layout->offset + reader->next_row * row_bytes;
    const uint32_t largest = copy_samples(rows, from, count * row_bytes, shape, layout->big_endian);
    if (largest <= layout->maximum)
        return true;
    if (shape->is_signed)
        return refuse(reader->notes, "a sample does not fit in %u signed bits", shape->bits);
    return refuse(reader->notes, "a sample is %u, but the stated maximum is %u", largest,
                  layout->maximum);
}

bool start_plain_reader(picture_reader *reader, plain_layout layout) {
    const uint32_t bits = reader->shape.bits, bytes = bytes_for_bits(bits);
    const uint8_t *samples = reader->file->data + layout.offset;
    if (!allocate_state(&reader->state, sizeof layout, reader->notes))
        return false;
    if (!layout.maximum)
        layout.maximum = UINT32_MAX >> (32 - bits);
    *(plain_layout *)reader->state = layout;
    reader->read = read_plain;
    if (layout.maximum == UINT32_MAX >> (32 - 8 * bytes) && (bytes == 1 || !layout.big_endian) &&
        (uintptr_t)samples % bytes == 0)
        reader->samples_in_place = samples;
    return true;
}

static bool write_as_they_are(picture_writer *writer, const uint8_t *rows, uint32_t count) {
    return output_write(writer->file, rows, count * shape_row_bytes(&writer->shape));
}

static bool write_swapped(picture_writer *writer, const uint8_t *rows, uint32_t count) {
    const size_t size = count * shape_row_bytes(&writer->shape);
    for (size_t done = 0; done < size; done += SWAP_BUFFER_BYTES) {
        const size_t piece = size - done < SWAP_BUFFER_BYTES ? size - done : SWAP_BUFFER_BYTES;
        (void)copy_samples(writer->state, rows + done, piece, &writer->shape, true);
        if (!output_write(writer->file, writer->state, piece))
            return false;
    }
    return true;
}

bool start_plain_writer(picture_writer *writer, bool big_endian) {
    const bool swap = big_endian && writer->shape.bits > 8;
    writer->write = swap ? write_swapped : write_as_they_are;
    return !swap || allocate_state(&writer->state, SWAP_BUFFER_BYTES, writer->notes);
}
