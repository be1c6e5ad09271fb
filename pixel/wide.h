/* The level shift and the RCT (T.800 G.1 and G.2) between samples of up to 32 bits and wide
 * elements, for every back end. Nothing wraps: the sums have room to spare. */
#ifndef PIXEL_WIDE_H
#define PIXEL_WIDE_H

#include "pixel/convert.h"

SHARED_INLINE int64_t half_range(const pixel_channel *channel) {
    return (int64_t)1 << (channel->bits - 1);
}

SHARED_INLINE int64_t level_shift(const pixel_channel *channel) {
    return channel->is_signed ? 0 : half_range(channel);
}

/* Gives whether a sample lies outside its depth. `components` is the job's. */
SHARED_INLINE bool load_wide_pixel(const pixel_job *job, uint32_t components, uint32_t x,
                                   uint32_t y) {
    int64_t pixel[3];
    bool has_excess = false;
    UNROLL
    for (uint32_t c = 0; c < components; c++) {
        const pixel_channel *channel = &job->port.channels[c];
        const uint32_t word = read_sample(sample_address(channel, x, y), channel->type);
        pixel[c] = (channel->type == GPUJ2K_U32 ? (int64_t)word : (int64_t)(int32_t)word) -
                   level_shift(channel);
        has_excess |= pixel[c] < -half_range(channel) || pixel[c] >= half_range(channel);
    }
    if (components == 3) {
        const int64_t red = pixel[0], green = pixel[1], blue = pixel[2];
        pixel[0] = (red + 2 * green + blue) >> 2;
        pixel[1] = blue - green;
        pixel[2] = red - green;
    }
    UNROLL
    for (uint32_t c = 0; c < components; c++)
        ((int64_t *)job->planes[c])[(uint64_t)y * job->width + x] = pixel[c];
    return has_excess;
}

SHARED_INLINE void store_wide_sample(const pixel_channel *channel, uint32_t x, uint32_t y,
                                     int64_t value) {
    const int64_t half = half_range(channel), raised = value > -half ? value : -half;
    const int64_t sample = (raised < half ? raised : half - 1) + level_shift(channel);
    if (channel->type == GPUJ2K_F32)
        *(float *)sample_address(channel, x, y) = (float)sample;
    else
        write_sample(sample_address(channel, x, y), channel->type, (int32_t)sample);
}

SHARED_INLINE void store_wide_pixel(const pixel_job *job, uint32_t components, uint32_t x,
                                    uint32_t y) {
    int64_t pixel[3];
    UNROLL
    for (uint32_t c = 0; c < components; c++)
        pixel[c] = ((const int64_t *)job->planes[c])[(uint64_t)y * job->width + x];
    if (components == 3) {
        const int64_t blue = pixel[1], red = pixel[2], green = pixel[0] - ((blue + red) >> 2);
        pixel[0] = red + green;
        pixel[1] = green;
        pixel[2] = blue + green;
    }
    UNROLL
    for (uint32_t c = 0; c < components; c++)
        if (job->port.channels[c].data)
            store_wide_sample(&job->port.channels[c], x, y, pixel[c]);
}

#endif
