#ifndef EXAMPLES_HOLOGRAM_HOLOGRAM_H
#define EXAMPLES_HOLOGRAM_HOLOGRAM_H

#include "examples/hologram/optics.h"
#include "examples/support.h"

#include <gpuj2k/gpuj2k.h>
#include <stdbool.h>

typedef struct {
    uint32_t width, height;
    float *brightness, *distance; /* from 0 to 1; a distance of 0 is the nearest */
} scene;

scene scene_generate(void);
scene scene_load(const char *image_path, const char *depth_path);
void scene_free(scene *objects);
/* A grid with room for the scene's light to spread. */
field_grid grid_around(const scene *objects, double pitch, double wavelength);
/* Where a point of the scene lies in a field. */
size_t place_in_field(const scene *objects, field_grid grid, size_t index);

typedef struct {
    uint32_t layers;
    double nearest, farthest, diffusion;
} recording;

/* Gives the field at the hologram's plane, in device memory. */
wave *record_hologram(const optical_bench *bench, const scene *objects, const recording *how);

/* Encodes samples in device memory, under a cap unless that is 0, and decodes them into other
 * device memory. Returns the size of the codestream. */
uint64_t round_trip(gpuj2k_codec *codec, const optical_bench *bench, int16_t *decoded,
                    int16_t *samples, uint32_t components, uint64_t cap);

bool run_checks(gpuj2k_codec *codec);

static inline void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    require(memory != NULL, "hologram", "out of memory");
    return memory;
}

/* A copy on the host, to be freed. */
static inline void *fetch(const optical_bench *bench, const void *field, size_t size) {
    void *copy = allocate(bench->count, size);
    bench_copy(bench, copy, field, size);
    return copy;
}

#endif
