/* The resampling filters, for every back end. Columns are filtered first, into floats, and then
 * rows. Each pass adds its taps in order and divides by the sum of their weights. */
#ifndef PIXEL_FILTERS_H
#define PIXEL_FILTERS_H

#include "pixel/convert.h"
#include "pixel/resize.h"

enum { TEXTURE_ALIGNMENT = 512, TEXTURE_PITCH_ALIGNMENT = 32 };

SHARED_INLINE float filter_weight(uint32_t filter, float distance) {
    const float t = fabsf(distance), rest = t < 2 ? 2 - t : 0;
    if (filter == GPUJ2K_FILTER_BILINEAR)
        return t < 1 ? 1 - t : 0;
    if (filter == GPUJ2K_FILTER_CATMULL_ROM)
        return t < 1 ? (1.5F * t - 2.5F) * t * t + 1 : 0.5F * rest * rest * (1 - t);
    return t < 1 ? (0.5F * t - 1) * t * t + 2.0F / 3 : rest * rest * rest * (1.0F / 6);
}

typedef struct { /* the source samples under one output sample, before clamping */
    int64_t first;
    int32_t count;
    float distance, spacing; /* of the first and between them, in the filter's own units */
} filter_taps;

SHARED_INLINE double source_position(resize_axis axis, uint32_t output) {
    return axis.first + output * axis.step;
}

/* When shrinking, the filter widens to the output's spacing. */
SHARED_INLINE filter_taps find_taps(uint32_t filter, resize_axis axis, uint32_t output) {
    const double centre = source_position(axis, output), width = axis.step > 1 ? axis.step : 1;
    const double reach = filter == GPUJ2K_FILTER_BILINEAR ? width : 2 * width;
    const bool is_nearest = filter == GPUJ2K_FILTER_NEAREST;
    const double first = is_nearest ? floor(centre + 0.5) : floor(centre - reach) + 1;
    const filter_taps taps = {(int64_t)first,
                              is_nearest ? 1 : (int32_t)(floor(centre + reach) - first) + 1,
                              (float)(first - centre) / (float)width, 1 / (float)width};
    return taps;
}

SHARED_INLINE float tap_weight(uint32_t filter, const filter_taps *taps, int32_t tap) {
    return filter_weight(filter, taps->distance + (float)tap * taps->spacing);
}

/* These count from the corner of the source's area. */
SHARED_INLINE uint32_t clamped_index(int64_t position, uint32_t first, uint32_t end) {
    return position < first ? 0 : position < end ? (uint32_t)position - first : end - first - 1;
}

SHARED_INLINE uint32_t source_column(const resize_job *job, int64_t position) {
    return clamped_index(position, job->source_area.x0, job->source_area.x1);
}

SHARED_INLINE uint32_t source_row(const resize_job *job, int64_t position) {
    return clamped_index(position, job->source_area.y0, job->source_area.y1);
}

SHARED_INLINE int32_t read_source(const resize_job *job, uint32_t column, uint32_t row) {
    return (int32_t)read_sample(sample_address(&job->source, column, row), job->source.type);
}

/* From here on, x and y count from the corner of the target's area. */
SHARED_INLINE void write_target(const resize_job *job, uint32_t x, uint32_t y, int32_t sample) {
    uint8_t *at = sample_address(&job->target, x, y);
    if (job->target.type == GPUJ2K_F32)
        *(float *)at = (float)sample * job->scale + job->offset;
    else
        write_sample(at, job->target.type, sample);
}

SHARED_INLINE void write_filtered(const resize_job *job, uint32_t x, uint32_t y, float value) {
    const sample_depth depth = depth_of(&job->target);
    const float centred = rintf(value) - (float)depth.shift;
    write_target(job, x, y, sample_from_word(float_bits(centred), depth, true));
}

/* No float comes between, so this is exact at any depth. */
SHARED_INLINE void copy_nearest(const resize_job *job, uint32_t x, uint32_t y) {
    const int64_t column = find_taps(GPUJ2K_FILTER_NEAREST, job->x, job->area.x0 + x).first;
    const int64_t row = find_taps(GPUJ2K_FILTER_NEAREST, job->y, job->area.y0 + y).first;
    write_target(job, x, y, read_source(job, source_column(job, column), source_row(job, row)));
}

#endif
