/* One pixel of a render job, for every back end. */
#ifndef PIXEL_RENDER_H
#define PIXEL_RENDER_H

#include "pixel/convert.h"

SHARED_INLINE uint32_t nearest_index(uint32_t position, uint32_t first, uint32_t end) {
    return min_u32(max_u32(position, first), end - 1) - first;
}

SHARED_INLINE int32_t source_sample(const render_source *source, uint32_t x, uint32_t y) {
    const rect area = source->area;
    if (rect_is_empty(area))
        return 0;
    const uint64_t row = nearest_index(y / source->y_step, area.y0, area.y1);
    return source
        ->samples[row * rect_width(area) + nearest_index(x / source->x_step, area.x0, area.x1)];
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

/* The weights of IEC 61966-2-1 amendment 1, in units of 2^-24. */
enum {
    YCC_FRACTION_BITS = 24,
    YCC_RED_FROM_CR = 23521657,    /* 1.402 */
    YCC_GREEN_FROM_CB = -5773644,  /* -0.344136 */
    YCC_GREEN_FROM_CR = -11981214, /* -0.714136 */
    YCC_BLUE_FROM_CB = 29729227    /* 1.772 */
};

SHARED_INLINE int64_t round_weighted(int64_t sum) {
    return (sum + (1 << (YCC_FRACTION_BITS - 1))) >> YCC_FRACTION_BITS;
}

SHARED_INLINE int64_t centred_chroma(const render_job *job, uint32_t c, uint32_t x, uint32_t y) {
    return (int64_t)source_sample(&job->sources[c], x, y) - depth_of(&job->channels[c]).shift;
}

/* The column and row count from the corner of the job's area. */
SHARED_INLINE void render_pixel(const render_job *job, uint32_t column, uint32_t row) {
    const uint32_t x = job->area.x0 + column, y = job->area.y0 + row;
    int32_t first = source_sample(&job->sources[0], x, y);
    if (job->kind == RENDER_PALETTE)
        first = job->palette[nearest_index((uint32_t)max_i32(first, 0), 0, job->palette_size)];
    if (job->kind != RENDER_YCC) {
        write_clipped(&job->channels[0], column, row, first);
        return;
    }
    const int64_t blue = centred_chroma(job, 1, x, y), red = centred_chroma(job, 2, x, y);
    write_clipped(&job->channels[0], column, row, first + round_weighted(YCC_RED_FROM_CR * red));
    write_clipped(&job->channels[1], column, row,
                  first + round_weighted(YCC_GREEN_FROM_CB * blue + YCC_GREEN_FROM_CR * red));
    write_clipped(&job->channels[2], column, row, first + round_weighted(YCC_BLUE_FROM_CB * blue));
}

SHARED_INLINE bool needs_blanking(const blank_job *job) {
    return job->channel.data && (*job->fault & job->fault_mask);
}

#endif
