/* A level job along one axis, in the terms that the fast versions work in. */
#ifndef DWT_AXIS_H
#define DWT_AXIS_H

#include "dwt/lifting.h"

/* Positions count from the first sample that is written. In either rectangle, the sample with
 * index i is number i / 2 of its band, whichever band that is. */
typedef struct {
    uint32_t read_length, written_length;
    uint32_t margin;         /* samples that are read before the first that is written */
    uint32_t parity;         /* of position 0's coordinate */
    uint32_t band_length[2]; /* low-pass and high-pass */
} level_axis;

SHARED_INLINE level_axis make_axis(uint32_t read_start, uint32_t read_end, uint32_t written_start,
                                   uint32_t written_end, bool is_inverse) {
    const uint32_t high =
        is_inverse ? read_end / 2 - read_start / 2 : written_end / 2 - written_start / 2;
    const uint32_t both = is_inverse ? read_end - read_start : written_end - written_start;
    const level_axis axis = {read_end - read_start,
                             written_end - written_start,
                             written_start - read_start,
                             written_start % 2,
                             {both - high, high}};
    return axis;
}

SHARED_INLINE level_axis horizontal_axis(const level_job *job, bool is_inverse) {
    const rect read = rect_read(job, is_inverse), written = rect_written(job, is_inverse);
    return make_axis(read.x0, read.x1, written.x0, written.x1, is_inverse);
}

SHARED_INLINE level_axis vertical_axis(const level_job *job, bool is_inverse) {
    const rect read = rect_read(job, is_inverse), written = rect_written(job, is_inverse);
    return make_axis(read.y0, read.y1, written.y0, written.y1, is_inverse);
}

/* The index, in the rectangle that is read, that supplies a position. */
SHARED_INLINE uint32_t read_index(const level_axis *axis, int64_t position) {
    return mirror_index(position + axis->margin, axis->read_length);
}

SHARED_INLINE bool is_written(const level_axis *axis, int64_t position) {
    return position >= 0 && position < axis->written_length;
}

/* How many parts of this even size cover the axis. The first starts at an even coordinate. */
SHARED_INLINE uint32_t parts_along(const level_axis *axis, uint32_t size) {
    return (uint32_t)(((uint64_t)axis->written_length + axis->parity + size - 1) / size);
}

/* A signal of one sample has only one band, which then stands in for the other. What synthesis
 * makes of the stand-in is never written. */
SHARED_INLINE uint32_t band_present(const level_axis *axis, uint32_t parity) {
    return axis->read_length == 1 ? axis->parity : parity;
}

#endif
