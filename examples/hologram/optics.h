/* Scalar light fields in device memory. Everything runs on the bench's stream, and any failure
 * ends the program. */
#ifndef EXAMPLES_HOLOGRAM_OPTICS_H
#define EXAMPLES_HOLOGRAM_OPTICS_H

#include <cuda_runtime_api.h>
#include <cufft.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef cufftDoubleComplex wave; /* the light's complex amplitude at one point */

typedef struct {
    uint32_t width, height;   /* multiples of 4 */
    double pitch, wavelength; /* in metres, as all lengths are */
} field_grid;

typedef struct {
    field_grid grid;
    size_t count; /* of points in a field */
    cudaStream_t stream;
    cufftHandle plan;
    wave *scratch;
} optical_bench;

optical_bench bench_create(field_grid grid);
void bench_destroy(optical_bench *bench);
/* Zeroed device memory with `size` bytes for each point. Give it back with cudaFree. */
void *bench_allocate(const optical_bench *bench, size_t size);
/* To or from the host, likewise. It waits for the stream. */
void bench_copy(const optical_bench *bench, void *to, const void *from, size_t size);

/* By the angular spectrum. A negative distance goes back. `to` may be `from`. */
void propagate(const optical_bench *bench, wave *to, const wave *from, double distance);

typedef struct {
    float amplitude;
    uint32_t layer;
} scene_point;

/* Adds the light of the layer's points, from `depth` away. Diffusion scales the random phase, from
 * 0 for a mirror to 1 for a matt surface. */
void add_layer(const optical_bench *bench, wave *hologram, const scene_point *scene, uint32_t layer,
               double depth, double diffusion);

/* Single sideband: the middle half of the vertical frequencies moves to the positive side, where
 * the real part alone carries it. from_fringes gives that half back. */
void to_fringes(const optical_bench *bench, wave *field);
void from_fringes(const optical_bench *bench, wave *field);

/* Samples are interleaved: the real part, and with two components the imaginary part. quantise
 * returns the step that makes the largest of them 32767. */
double quantise(const optical_bench *bench, int16_t *samples, const wave *field,
                uint32_t components);
void dequantise(const optical_bench *bench, wave *field, const int16_t *samples,
                uint32_t components, double step);

#ifdef __cplusplus
}
#endif
#endif
