/* Scenes, and the recording of their light. */
#include "examples/hologram/hologram.h"
#include "imageio/formats.h"

#include <math.h>

enum { GENERATED_SIDE = 256 };

static scene empty_scene(uint32_t width, uint32_t height) {
    const size_t count = (size_t)width * height;
    return (scene){width, height, allocate(count, sizeof(float)), allocate(count, sizeof(float))};
}

/* A chequered square in front, a disc of rings in the middle and a striped triangle behind. */
static void paint(int x, int y, float *brightness, float *distance) {
    const double radius = hypot(x - 186, y - 72);
    if (abs(x - 68) < 48 && abs(y - 72) < 48) {
        *brightness = (x / 8 + y / 8) % 2 ? 0.9F : 0.1F;
    } else if (radius < 52) {
        *brightness = (int)(radius / 6) % 2 ? 0.1F : 0.9F;
        *distance = 0.5F;
    } else if (y < 236 && abs(x - 128) < y - 140) {
        *brightness = x / 5 % 2 ? 0.9F : 0.1F;
        *distance = 1;
    }
}

scene scene_generate(void) {
    const scene made = empty_scene(GENERATED_SIDE, GENERATED_SIDE);
    for (int i = 0; i < GENERATED_SIDE * GENERATED_SIDE; i++)
        paint(i % GENERATED_SIDE, i / GENERATED_SIDE, &made.brightness[i], &made.distance[i]);
    return made;
}

static picture load(const char *path) {
    remarks notes = {0};
    picture loaded;
    require(picture_load(path, NULL, &loaded, &notes), path, notes.error);
    require(loaded.pixels.sample_type == GPUJ2K_U8 || loaded.pixels.sample_type == GPUJ2K_U16, path,
            "it must have unsigned samples of up to 16 bits");
    return loaded;
}

/* The mean of the colours. */
static void take_grey(float *to, const gpuj2k_pixels *from) {
    const uint32_t colours = from->components < 3 ? 1 : 3;
    const float full = (float)(((1U << from->bits) - 1) * colours);
    for (size_t i = 0; i < (size_t)from->width * from->height; i++) {
        uint32_t sum = 0;
        for (size_t at = i * from->components; at < i * from->components + colours; at++)
            sum += from->bits <= 8 ? ((uint8_t *)from->data)[at] : ((uint16_t *)from->data)[at];
        to[i] = (float)sum / full;
    }
}

scene scene_load(const char *image_path, const char *depth_path) {
    picture image = load(image_path), depth = load(depth_path);
    require(image.pixels.width == depth.pixels.width && image.pixels.height == depth.pixels.height,
            depth_path, "its size is not the image's");
    const scene made = empty_scene(image.pixels.width, image.pixels.height);
    take_grey(made.brightness, &image.pixels);
    take_grey(made.distance, &depth.pixels);
    picture_free(&image);
    picture_free(&depth);
    return made;
}

void scene_free(scene *objects) {
    free(objects->brightness);
    free(objects->distance);
}

field_grid grid_around(const scene *objects, double pitch, double wavelength) {
    return (field_grid){(objects->width + 1) / 2 * 4, (objects->height + 1) / 2 * 4, pitch,
                        wavelength};
}

size_t place_in_field(const scene *objects, field_grid grid, size_t index) {
    const size_t x = index % objects->width + (grid.width - objects->width) / 2;
    const size_t y = index / objects->width + (grid.height - objects->height) / 2;
    return y * grid.width + x;
}

wave *record_hologram(const optical_bench *bench, const scene *objects, const recording *how) {
    const float last_layer = (float)(how->layers - 1);
    scene_point *points = allocate(bench->count, sizeof *points);
    for (size_t i = 0; i < (size_t)objects->width * objects->height; i++)
        points[place_in_field(objects, bench->grid, i)] = (scene_point){
            objects->brightness[i], (uint32_t)lroundf(objects->distance[i] * last_layer)};
    scene_point *on_device = bench_allocate(bench, sizeof *points);
    bench_copy(bench, on_device, points, sizeof *points);

    wave *hologram = bench_allocate(bench, sizeof *hologram);
    const double spacing = how->layers > 1 ? (how->farthest - how->nearest) / last_layer : 0;
    for (uint32_t layer = 0; layer < how->layers; layer++)
        add_layer(bench, hologram, on_device, layer, how->nearest + layer * spacing,
                  how->diffusion);
    (void)cudaFree(on_device);
    free(points);
    return hologram;
}
