#include "bench/frames.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "conformance/support/load.h"
#include "imageio/formats.h"

gpuj2k_pixels picture_from_file(const char *path) {
    planar image = load_image(path);
    const packed loaded = planar_pack(&image);
    planar_free(&image);
    if (loaded.planes || loaded.pixels.bits > 16)
        give_up("%s does not have like channels of up to 16 bits", path);
    return loaded.pixels;
}

gpuj2k_pixels picture_cut(const gpuj2k_pixels *source, uint32_t x, uint32_t y, uint32_t width,
                          uint32_t height) {
    const size_t pixel_bytes = source->components * sample_bytes(source);
    gpuj2k_pixels cut = *source;
    cut.width = width;
    cut.height = height;
    cut.size = pixel_bytes * width * height;
    uint8_t *to = cut.data = reallocate(NULL, cut.size);
    for (size_t row = 0; row < height; row++) {
        const uint8_t *from = (const uint8_t *)source->data +
                              (y + row) % source->height * source->width * pixel_bytes;
        for (uint32_t done = 0, run = 0; done < width; done += run, to += run * pixel_bytes) {
            const uint32_t column = (x + done) % source->width;
            run = smaller_of(width - done, source->width - column);
            memcpy(to, from + column * pixel_bytes, run * pixel_bytes);
        }
    }
    return cut;
}

gpuj2k_pixels picture_frame(const gpuj2k_pixels *source, size_t index) {
    const uint32_t across = divide_up(source->width, 2), down = divide_up(source->height, 2);
    const uint32_t x = (uint32_t)(37 * index % across);
    const uint32_t y = (uint32_t)((11 * index + index / across) % down);
    return picture_cut(source, 2 * x + 1, 2 * y + 1, source->width, source->height);
}

void picture_to_file(const gpuj2k_pixels *image, const char *path) {
    const picture_shape shape = {.width = image->width,
                                 .height = image->height,
                                 .components = image->components,
                                 .bits = image->bits,
                                 .is_signed = sample_type_is_signed(image->sample_type)};
    remarks notes = {0};
    if (!picture_save(path, OUTPUT_OVERWRITES, &shape, image->data, &notes))
        give_up("%s: %s", path, notes.error);
}

void picture_reorder(const gpuj2k_pixels *shape, uint8_t *to, const uint8_t *from, bool to_planes) {
    const size_t bytes = sample_bytes(shape), area = (size_t)shape->width * shape->height;
    const size_t pixel_bytes = shape->components * bytes;
    for (size_t offset = 0; offset < pixel_bytes; offset++) {
        const size_t in_planes = offset / bytes * area * bytes + offset % bytes;
        if (to_planes)
            for (size_t i = 0; i < area; i++)
                to[in_planes + i * bytes] = from[offset + i * pixel_bytes];
        else
            for (size_t i = 0; i < area; i++)
                to[offset + i * pixel_bytes] = from[in_planes + i * bytes];
    }
}

static int32_t sample_at(const void *samples, uint32_t type, size_t index) {
    if (type == GPUJ2K_U8)
        return ((const uint8_t *)samples)[index];
    return type == GPUJ2K_S16 ? ((const int16_t *)samples)[index]
                              : ((const uint16_t *)samples)[index];
}

distance picture_distance(const gpuj2k_pixels *expected, const void *samples) {
    if (memcmp(expected->data, samples, expected->size) == 0)
        return (distance){0};
    const size_t count = expected->size / sample_bytes(expected);
    const uint32_t type = expected->sample_type;
    uint32_t peak = 0;
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t error =
            (uint32_t)abs(sample_at(expected->data, type, i) - sample_at(samples, type, i));
        peak = larger_of(peak, error);
        sum += (uint64_t)error * error;
    }
    return (distance){peak, (double)sum / (double)count};
}

double picture_psnr(const gpuj2k_pixels *expected, distance error) {
    const double range = (1U << expected->bits) - 1;
    return error.peak ? 10 * log10(range * range / error.mean_square) : INFINITY;
}
