/* A caller describes pixels in one of three ways: one buffer with strides, a plane for each
 * channel, or a callback that takes packed rows. Any stride may be left as 0. *Binding* turns
 * each of these into the same thing, an address and two strides for every channel, and checks
 * that the last sample lies inside the caller's buffer. The stages then need to know only that
 * one form, and check no bounds. */
#include "pixel/layout.h"

#include <inttypes.h>

#include "base/checked.h"
#include "base/sized.h"

bool sample_type_is_signed(uint32_t type) {
    return type != GPUJ2K_U8 && type != GPUJ2K_U16 && type != GPUJ2K_U32;
}

bool sample_type_holds(uint32_t type, uint32_t bits, bool is_signed) {
    if (sample_type_is_float(type))
        return type == GPUJ2K_F32;
    const uint32_t room = 8 * bytes_of_sample(type);
    return sample_type_is_signed(type) ? bits + !is_signed <= room : !is_signed && bits <= room;
}

gpuj2k_sample_type smallest_sample_type(uint32_t bits, bool is_signed) {
    if (bits <= 8)
        return is_signed ? GPUJ2K_S8 : GPUJ2K_U8;
    if (bits <= 16)
        return is_signed ? GPUJ2K_S16 : GPUJ2K_U16;
    return is_signed ? GPUJ2K_S32 : GPUJ2K_U32;
}

bool pixels_read(gpuj2k_pixels *pixels, const gpuj2k_pixels *theirs, diagnosis *why) {
    if (!theirs)
        return fail(why, GPUJ2K_E_ARGUMENT, "the job has no pixels");
    if (!sized_read(pixels, sizeof *pixels, theirs, "gpuj2k_pixels", why))
        return false;
    if (pixels->memory > GPUJ2K_DEVICE || pixels->colour_space > GPUJ2K_COLOUR_CINEMA_XYZ)
        return fail(why, GPUJ2K_E_ARGUMENT, "the pixels' memory or colour space is unknown");
    return true;
}

bool pixels_plane(const gpuj2k_pixels *pixels, uint32_t index, gpuj2k_plane *plane,
                  diagnosis *why) {
    if (!pixels->planes)
        *plane = (gpuj2k_plane){.sample_type = pixels->sample_type,
                                .bits = pixels->bits,
                                .alpha = index + 1 == pixels->components ? pixels->alpha : 0};
    else if (!sized_read(plane, sizeof *plane, sized_item(pixels->planes, index), "gpuj2k_plane",
                         why))
        return false;
    if (plane->sample_type > GPUJ2K_F16 || plane->alpha > GPUJ2K_ALPHA_PREMULTIPLIED)
        return fail(why, GPUJ2K_E_ARGUMENT, "channel %u has an unknown sample type or alpha",
                    index);
    return true;
}

static bool is_stride(int64_t stride, uint32_t sample_bytes) {
    return stride >= 0 && stride % sample_bytes == 0;
}

/* `offset` is where the channel starts in the plane's memory, and `spacing` its packed x stride. */
static bool bind_channel(channel_buffer *buffer, const gpuj2k_plane *plane, uint64_t offset,
                         uint64_t spacing, diagnosis *why) {
    const uint32_t width = rect_width(buffer->area), height = rect_height(buffer->area);
    const uint32_t sample_bytes = bytes_of_sample(buffer->channel.type);
    if ((plane->width && plane->width != width) || (plane->height && plane->height != height))
        return fail(why, GPUJ2K_E_ARGUMENT, "the pixels are said to be %ux%u, but must be %ux%u",
                    plane->width, plane->height, width, height);
    if (!is_stride(plane->x_stride, sample_bytes) || !is_stride(plane->y_stride, sample_bytes) ||
        (uintptr_t)plane->data % sample_bytes)
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "the pixels' address and strides must be positive multiples of %u bytes",
                    sample_bytes);
    const uint64_t x_stride = plane->x_stride ? (uint64_t)plane->x_stride : spacing;
    const uint64_t y_stride =
        plane->y_stride ? (uint64_t)plane->y_stride : checked_multiply(x_stride, max_u32(width, 1));
    buffer->channel.x_stride = (int64_t)min_u64(x_stride, INT64_MAX);
    buffer->channel.y_stride = (int64_t)min_u64(y_stride, INT64_MAX);
    if (rect_is_empty(buffer->area))
        return true;
    const uint64_t span =
        checked_add(checked_multiply(x_stride, width - 1), checked_multiply(y_stride, height - 1));
    const uint64_t end = checked_add(checked_add(offset, sample_bytes), span);
    if (end > min_u64(plane->size, INT64_MAX))
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "the pixel buffer has %" PRIu64 " bytes, but needs at least %" PRIu64,
                    plane->size, end);
    buffer->channel.data = plane->data ? (uint8_t *)plane->data + offset : NULL;
    return true;
}

static bool bind_planes(const gpuj2k_pixels *pixels, channel_buffer *buffers, uint32_t count,
                        diagnosis *why) {
    for (uint32_t c = 0; c < count; c++) {
        gpuj2k_plane plane;
        if (!pixels_plane(pixels, c, &plane, why))
            return false;
        if (!plane.data && !rect_is_empty(buffers[c].area))
            return fail(why, GPUJ2K_E_ARGUMENT, "plane %u has no data", c);
        if (!bind_channel(&buffers[c], &plane, 0, bytes_of_sample(buffers[c].channel.type), why))
            return false;
    }
    return true;
}

static bool bind_together(const gpuj2k_pixels *pixels, channel_buffer *buffers, uint32_t count,
                          diagnosis *why) {
    const uint32_t sample_bytes = bytes_of_sample(buffers[0].channel.type);
    const gpuj2k_plane shared = {.width = pixels->width,
                                 .height = pixels->height,
                                 .data = pixels->data,
                                 .size = pixels->data ? pixels->size : INT64_MAX,
                                 .x_stride = pixels->x_stride,
                                 .y_stride = pixels->y_stride};
    if (!is_stride(pixels->c_stride, sample_bytes))
        return fail(why, GPUJ2K_E_ARGUMENT, "c_stride must be a positive multiple of %u bytes",
                    sample_bytes);
    const uint64_t c_stride = pixels->c_stride ? (uint64_t)pixels->c_stride : sample_bytes;
    const uint64_t spacing = (uint64_t)sample_bytes * (c_stride == sample_bytes ? count : 1);
    for (uint32_t c = 0; c < count; c++) {
        if (rect_width(buffers[c].area) != rect_width(buffers[0].area) ||
            rect_height(buffers[c].area) != rect_height(buffers[0].area))
            return fail(why, GPUJ2K_E_ARGUMENT,
                        "the channels differ in size, so the pixels need a plane for each");
        if (!pixels->data && !rect_equals(buffers[c].area, buffers[0].area))
            return fail(why, GPUJ2K_E_ARGUMENT,
                        "rows for a callback need channels of one sampling");
        if (!bind_channel(&buffers[c], &shared, checked_multiply(c_stride, c), spacing, why))
            return false;
    }
    return true;
}

bool pixels_bind(const gpuj2k_pixels *pixels, channel_buffer *buffers, uint32_t count,
                 diagnosis *why) {
    if (pixels->components && pixels->components != count)
        return fail(why, GPUJ2K_E_ARGUMENT, "the pixels have %u channels, but must have %u",
                    pixels->components, count);
    if (pixels_are_streamed(pixels) &&
        (pixels->memory != GPUJ2K_HOST || pixels->x_stride || pixels->y_stride || pixels->c_stride))
        return fail(why, GPUJ2K_E_ARGUMENT, "rows for a callback are packed and in host memory");
    return (pixels->planes ? bind_planes : bind_together)(pixels, buffers, count, why);
}

static bool are_interleaved(const channel_buffer *buffers, uint32_t count) {
    const pixel_channel *first = &buffers[0].channel;
    const size_t size = bytes_of_sample(first->type);
    bool are = (size_t)first->x_stride == count * size;
    for (uint32_t c = 1; are && c < count; c++) {
        const pixel_channel *channel = &buffers[c].channel;
        are = rect_equals(buffers[c].area, buffers[0].area) && channel->type == first->type &&
              (uintptr_t)channel->data == (uintptr_t)first->data + c * size &&
              channel->x_stride == first->x_stride && channel->y_stride == first->y_stride;
    }
    return are;
}

/* A constant size makes each copy one instruction. */
SHARED_INLINE void copy_row(const pixel_channel *to, const pixel_channel *from, uint32_t width,
                            size_t size) {
    for (int64_t x = 0; x < width; x++)
        memcpy(to->data + x * to->x_stride, from->data + x * from->x_stride, size);
}

/* `size` is that of a sample, or of a whole pixel if the channels lie side by side. */
static void copy_channel(const channel_buffer *to, const channel_buffer *from, size_t size) {
    const rect area = rect_intersect(to->area, from->area);
    for (uint32_t y = area.y0; !rect_is_empty(area) && y < area.y1; y++) {
        const pixel_channel target = buffer_at(to, area.x0, y),
                            source = buffer_at(from, area.x0, y);
        if ((size_t)target.x_stride == size && (size_t)source.x_stride == size)
            memcpy(target.data, source.data, size * rect_width(area));
        else if (size == sizeof(uint8_t))
            copy_row(&target, &source, rect_width(area), sizeof(uint8_t));
        else if (size == sizeof(uint16_t))
            copy_row(&target, &source, rect_width(area), sizeof(uint16_t));
        else
            copy_row(&target, &source, rect_width(area), sizeof(uint32_t));
    }
}

void buffers_copy(const channel_buffer *to, const channel_buffer *from, uint32_t count) {
    const uint32_t together =
        are_interleaved(to, count) && are_interleaved(from, count) ? count : 1;
    for (uint32_t c = 0; c < count; c += together)
        copy_channel(&to[c], &from[c], (size_t)together * bytes_of_sample(to[c].channel.type));
}

bool buffers_are_on_device(const channel_buffer *buffers, uint32_t count, device_reach *reach,
                           diagnosis *why) {
    for (const channel_buffer *buffer = buffers; buffer < buffers + count; buffer++)
        if (!rect_is_empty(buffer->area) && !cuda_check_pixels(reach, buffer->channel.data, why))
            return false;
    return true;
}
