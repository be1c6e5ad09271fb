/* A caller's description of pixels, checked and resolved into one buffer for each channel. */
#ifndef PIXEL_LAYOUT_H
#define PIXEL_LAYOUT_H

#include "device/cuda.h"
#include "pixel/convert.h"

typedef struct {
    pixel_channel channel; /* its data is the sample at the corner of the area */
    rect area;             /* in the channel's own coordinates */
} channel_buffer;

/* The channel with its data moved to a sample of the area. */
static inline pixel_channel buffer_at(const channel_buffer *buffer, uint32_t x, uint32_t y) {
    pixel_channel channel = buffer->channel;
    channel.data = sample_address(&channel, x - buffer->area.x0, y - buffer->area.y0);
    return channel;
}

/* Whether the pixels pass through read_rows or write_rows. */
static inline bool pixels_are_streamed(const gpuj2k_pixels *pixels) {
    return !pixels->data && !pixels->planes;
}

static inline bool sample_type_is_float(uint32_t type) {
    return type == GPUJ2K_F16 || type == GPUJ2K_F32;
}

static inline gpuj2k_sample_type float_type(uint32_t bits) {
    return bits == 16 ? GPUJ2K_F16 : GPUJ2K_F32;
}

/* The stages move a float channel's bits as this signed integer, and never meet GPUJ2K_F16. */
static inline uint32_t carrier_type(uint32_t type) {
    return type == GPUJ2K_F16 ? GPUJ2K_S16 : type == GPUJ2K_F32 ? GPUJ2K_S32 : type;
}

/* bytes_of_sample, for any type that a caller may name. */
static inline uint32_t bytes_of_type(uint32_t type) { return bytes_of_sample(carrier_type(type)); }

bool sample_type_is_signed(uint32_t type);
bool sample_type_holds(uint32_t type, uint32_t bits, bool is_signed);
gpuj2k_sample_type smallest_sample_type(uint32_t bits, bool is_signed);

bool pixels_read(gpuj2k_pixels *pixels, const gpuj2k_pixels *theirs, diagnosis *why);
/* One channel's own description, or what the pixels say of all their channels. */
bool pixels_plane(const gpuj2k_pixels *pixels, uint32_t index, gpuj2k_plane *plane, diagnosis *why);
/* Sets the data and strides of buffers whose area and type are set, and checks that every sample
 * lies inside the caller's memory. Streamed pixels get strides alone. */
bool pixels_bind(const gpuj2k_pixels *pixels, channel_buffer *buffers, uint32_t count,
                 diagnosis *why);
/* Copies the samples that both have, between buffers in host memory whose types are the same. */
void buffers_copy(const channel_buffer *to, const channel_buffer *from, uint32_t count);
/* Checks bound buffers that are said to be in device memory. */
bool buffers_are_on_device(const channel_buffer *buffers, uint32_t count, device_reach *reach,
                           diagnosis *why);

#endif
