/* One pixel of a render job, for every back end. */
#ifndef PIXEL_RENDER_H
#define PIXEL_RENDER_H

#include "pixel/convert.h"

SHARED_INLINE uint32_t nearest_index(uint32_t position, uint32_t first, uint32_t end) {
    return min_u32(max_u32(position, first), end - 1) - first;
}

/* The source's area is not empty. */
SHARED_INLINE const int32_t *source_row_at(const render_source *source, uint32_t y) {
    const uint64_t row = nearest_index(y / source->y_step, source->area.y0, source->area.y1);
    return source->samples + row * rect_width(source->area);
}

SHARED_INLINE int32_t source_sample(const render_source *source, uint32_t x, uint32_t y) {
    const rect area = source->area;
    return rect_is_empty(area)
               ? 0
               : source_row_at(source, y)[nearest_index(x / source->x_step, area.x0, area.x1)];
}

SHARED_INLINE int32_t value_of_sample(const render_source *source, int32_t value) {
    if (source->palette)
        value =
            source->palette[nearest_index((uint32_t)max_i32(value, 0), 0, source->palette_size)];
    if (!source->reread_bits)
        return value;
    const uint32_t spare = 32U - source->reread_bits, raised = (uint32_t)value << spare;
    return (int32_t)(source->is_signed ? shift_down(raised, spare) : raised >> spare);
}

SHARED_INLINE int32_t source_value(const render_source *source, uint32_t x, uint32_t y) {
    return value_of_sample(source, source_sample(source, x, y));
}

SHARED_INLINE void write_clipped(const pixel_channel *channel, uint32_t x, uint32_t y,
                                 int64_t value) {
    if (!channel->data)
        return;
    const sample_depth depth = depth_of(channel);
    const int64_t low = depth.shift - depth.half, high = (int64_t)depth.shift + depth.half - 1;
    const int64_t raised = value > low ? value : low;
    write_sample(sample_address(channel, x, y), channel->type,
                 (int32_t)(raised < high ? raised : high));
}

SHARED_INLINE int64_t apply_matrix(const colour_matrix *matrix, uint32_t row, int64_t first,
                                   int64_t second, int64_t third) {
    const int64_t *weights = matrix->weights[row];
    return (matrix->offsets[row] + weights[0] * first + weights[1] * second + weights[2] * third) >>
           MATRIX_FRACTION_BITS;
}

/* The column and row count from the corner of the job's area. */
SHARED_INLINE void render_pixel(const render_job *job, uint32_t column, uint32_t row) {
    const uint32_t x = job->area.x0 + column, y = job->area.y0 + row;
    const int32_t first = source_value(&job->sources[0], x, y);
    if (!job->has_matrix) {
        write_clipped(&job->channels[0], column, row, first);
        return;
    }
    const int32_t second = source_value(&job->sources[1], x, y);
    const int32_t third = source_value(&job->sources[2], x, y);
    write_clipped(&job->channels[0], column, row,
                  apply_matrix(&job->matrix, 0, first, second, third));
    write_clipped(&job->channels[1], column, row,
                  apply_matrix(&job->matrix, 1, first, second, third));
    write_clipped(&job->channels[2], column, row,
                  apply_matrix(&job->matrix, 2, first, second, third));
}

SHARED_INLINE bool needs_blanking(const blank_job *job) {
    return job->channel.data && (*job->fault & job->fault_mask);
}

#endif
