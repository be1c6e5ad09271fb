#include "kit/planar.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

planar_channel *planar_add(planar *image, planar_channel shape) {
    image->channels = reallocate(image->channels, (image->count + 1) * sizeof shape);
    shape.x_subsampling = larger_of(shape.x_subsampling, 1);
    shape.y_subsampling = larger_of(shape.y_subsampling, 1);
    shape.samples = allocate_zeroed(channel_area(&shape), sizeof *shape.samples);
    image->channels[image->count] = shape;
    return &image->channels[image->count++];
}

static void add_crop(planar *image, const planar_channel *from, uint32_t left, uint32_t top,
                     uint32_t width, uint32_t height) {
    planar_channel shape = *from;
    shape.width = width;
    shape.height = height;
    int32_t *to = planar_add(image, shape)->samples;
    for (size_t y = 0; y < height; y++)
        memcpy(to + y * width, from->samples + (top + y) * from->width + left, width * sizeof *to);
}

planar planar_crop_to_view(const planar *whole, const gpuj2k_coding *coding,
                           const gpuj2k_view *view) {
    planar cropped = {0};
    for (uint32_t c = 0; c < whole->count; c++) {
        const planar_channel *from = &whole->channels[c];
        const uint32_t across = from->x_subsampling << view->reduce;
        const uint32_t down = from->y_subsampling << view->reduce;
        const uint32_t left = sampled_length(coding->x_origin, view->x, across);
        const uint32_t top = sampled_length(coding->y_origin, view->y, down);
        add_crop(&cropped, from, left, top,
                 sampled_length(coding->x_origin, view->x + view->width, across) - left,
                 sampled_length(coding->y_origin, view->y + view->height, down) - top);
    }
    return cropped;
}

void planar_free(planar *image) {
    for (uint32_t c = 0; c < image->count; c++)
        free(image->channels[c].samples);
    free(image->channels);
    *image = (planar){0};
}

static uint32_t type_bytes(uint32_t type) {
    if (type == GPUJ2K_U8 || type == GPUJ2K_S8)
        return 1;
    return type == GPUJ2K_U16 || type == GPUJ2K_S16 || type == GPUJ2K_F16 ? 2 : 4;
}

static int32_t load_sample(const void *from, uint32_t type) {
    switch (type) {
    case GPUJ2K_U8:
        return *(const uint8_t *)from;
    case GPUJ2K_S8:
        return *(const int8_t *)from;
    case GPUJ2K_U16:
        return *(const uint16_t *)from;
    case GPUJ2K_S16:
    case GPUJ2K_F16:
        return *(const int16_t *)from;
    default:
        return *(const int32_t *)from;
    }
}

static void store_sample(void *to, uint32_t bytes, int32_t value) {
    if (bytes == 1)
        *(uint8_t *)to = (uint8_t)value;
    else if (bytes == 2)
        *(uint16_t *)to = (uint16_t)value;
    else
        *(int32_t *)to = value;
}

/* One channel of a description, with every default spelt out. Planes must give their sizes. */
static gpuj2k_plane plane_of(const gpuj2k_pixels *pixels, uint32_t index) {
    gpuj2k_plane plane = {.sample_type = pixels->sample_type,
                          .bits = pixels->bits,
                          .width = pixels->width,
                          .height = pixels->height,
                          .x_stride = pixels->x_stride,
                          .y_stride = pixels->y_stride};
    if (pixels->planes)
        plane = pixels->planes[index];
    const int64_t bytes = type_bytes(plane.sample_type);
    if (!pixels->planes)
        plane.data =
            (uint8_t *)pixels->data + index * (pixels->c_stride ? pixels->c_stride : bytes);
    if (!plane.x_stride)
        plane.x_stride = pixels->planes ? bytes : bytes * pixels->components;
    if (!plane.y_stride)
        plane.y_stride = plane.x_stride * plane.width;
    if (!plane.bits)
        plane.bits = 8 * (uint32_t)bytes;
    return plane;
}

planar planar_from_pixels(const gpuj2k_pixels *pixels) {
    planar image = {.width = pixels->width, .height = pixels->height};
    for (uint32_t c = 0; c < pixels->components; c++) {
        const gpuj2k_plane plane = plane_of(pixels, c);
        const uint32_t type = plane.sample_type;
        const planar_channel shape = {.width = plane.width,
                                      .height = plane.height,
                                      .bits = plane.bits,
                                      .x_subsampling = plane.x_subsampling,
                                      .y_subsampling = plane.y_subsampling,
                                      .is_signed = type_is_signed(type)};
        int32_t *to = planar_add(&image, shape)->samples;
        for (uint32_t y = 0; y < plane.height; y++) {
            const uint8_t *row = (const uint8_t *)plane.data + y * plane.y_stride;
            for (uint32_t x = 0; x < plane.width; x++)
                *to++ = load_sample(row + x * plane.x_stride, type);
        }
    }
    return image;
}

static bool can_interleave(const planar *image) {
    for (uint32_t c = 0; c < image->count; c++) {
        const planar_channel *channel = &image->channels[c];
        if (channel->x_subsampling != 1 || channel->y_subsampling != 1 ||
            channel->bits != image->channels->bits ||
            channel->is_signed != image->channels->is_signed)
            return false;
    }
    return true;
}

static uint32_t smallest_type(const planar_channel *channel) {
    if (channel->bits <= 8)
        return channel->is_signed ? GPUJ2K_S8 : GPUJ2K_U8;
    if (channel->bits <= 16)
        return channel->is_signed ? GPUJ2K_S16 : GPUJ2K_U16;
    return channel->is_signed ? GPUJ2K_S32 : GPUJ2K_U32;
}

static void interleave(const planar *image, gpuj2k_pixels *pixels) {
    pixels->sample_type = smallest_type(image->channels);
    pixels->bits = image->channels->bits;
    const uint32_t bytes = type_bytes(pixels->sample_type);
    const size_t area = channel_area(image->channels);
    pixels->size = area * image->count * bytes;
    pixels->data = allocate_zeroed(pixels->size, 1);
    uint8_t *to = pixels->data;
    for (size_t i = 0; i < area; i++)
        for (uint32_t c = 0; c < image->count; c++, to += bytes)
            store_sample(to, bytes, image->channels[c].samples[i]);
}

static gpuj2k_channel *describe_channels(const planar *image) {
    gpuj2k_channel *channels = allocate_zeroed(image->count, sizeof *channels);
    bool has_exact = false;
    for (uint32_t c = 0; c < image->count; c++) {
        const planar_channel *channel = &image->channels[c];
        channels[c] = (gpuj2k_channel){.struct_size = sizeof *channels,
                                       .bits = channel->bits,
                                       .flags = (channel->is_signed ? GPUJ2K_CHANNEL_SIGNED : 0U) |
                                                (channel->is_exact ? GPUJ2K_CHANNEL_EXACT : 0U)};
        has_exact |= channel->is_exact;
    }
    if (has_exact)
        return channels;
    free(channels);
    return NULL;
}

packed planar_pack(const planar *image) {
    packed result = {.pixels = GPUJ2K_INIT(gpuj2k_pixels)};
    result.pixels.width = image->width;
    result.pixels.height = image->height;
    result.pixels.components = image->count;
    result.pixels.channels = result.channels = describe_channels(image);
    if (can_interleave(image)) {
        interleave(image, &result.pixels);
        return result;
    }
    result.pixels.planes = result.planes = allocate_zeroed(image->count, sizeof *result.planes);
    for (uint32_t c = 0; c < image->count; c++) {
        const planar_channel *channel = &image->channels[c];
        result.planes[c] =
            (gpuj2k_plane){.struct_size = sizeof(gpuj2k_plane),
                           .sample_type = channel->is_signed ? GPUJ2K_S32 : GPUJ2K_U32,
                           .bits = channel->bits,
                           .x_subsampling = channel->x_subsampling,
                           .y_subsampling = channel->y_subsampling,
                           .data = channel->samples,
                           .size = channel_area(channel) * sizeof(int32_t)};
    }
    return result;
}

void packed_free(packed *image) {
    free(image->pixels.data);
    free(image->planes);
    free(image->channels);
    *image = (packed){0};
}

uint64_t planar_raw_bytes(const planar *image) {
    uint64_t bits = 0;
    for (uint32_t c = 0; c < image->count; c++)
        bits += channel_area(&image->channels[c]) * image->channels[c].bits;
    return bits / 8;
}

distance channel_distance(const planar_channel *a, const planar_channel *b) {
    const size_t area = channel_area(a);
    uint32_t peak = 0;
    double sum = 0;
    for (size_t i = 0; i < area; i++) {
        const uint32_t error = (uint32_t)llabs((int64_t)a->samples[i] - b->samples[i]);
        peak = larger_of(peak, error);
        sum += (double)error * error;
    }
    return (distance){peak, area ? sum / (double)area : 0};
}

static phrase describe_channel(const planar_channel *channel) {
    return phrase_of("%ux%u %c%u", channel->width, channel->height, channel->is_signed ? 's' : 'u',
                     channel->bits);
}

bool channel_has_shape(const planar_channel *channel, const planar_channel *shape, phrase *why) {
    return (channel->width == shape->width && channel->height == shape->height &&
            channel->bits == shape->bits && channel->is_signed == shape->is_signed) ||
           fail_because(why, "%s, not %s", describe_channel(channel).chars,
                        describe_channel(shape).chars);
}

bool planar_matches(const planar *found, const planar *expected, uint32_t tolerance, phrase *why) {
    if (found->count != expected->count)
        return fail_because(why, "%u channels, not %u", found->count, expected->count);
    for (uint32_t c = 0; c < found->count; c++) {
        const planar_channel *a = &found->channels[c], *b = &expected->channels[c];
        if (!channel_has_shape(a, b, why))
            return fail_because(why, "channel %u is %s", c, why->chars);
        const distance error = channel_distance(a, b);
        const uint32_t allowed = b->is_exact ? 0 : tolerance;
        if (error.peak > allowed)
            return fail_because(why, "channel %u is off by up to %u (allowed: %u), MSE %.4g", c,
                                error.peak, allowed, error.mean_square);
    }
    return true;
}

double planar_psnr(const planar *a, const planar *b) {
    double sum = 0, samples = 0;
    for (uint32_t c = 0; c < a->count; c++) {
        const double area = (double)channel_area(&a->channels[c]);
        sum += channel_distance(&a->channels[c], &b->channels[c]).mean_square * area;
        samples += area;
    }
    const double range = (double)((1U << a->channels->bits) - 1);
    return sum > 0 ? 10 * log10(range * range * samples / sum) : INFINITY;
}
