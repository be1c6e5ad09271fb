/* --check: the optics against theory, and the lossless path against its input. */
#include "examples/hologram/hologram.h"

#include <math.h>
#include <string.h>

#define PITCH 8e-6
#define WAVELENGTH 532e-9

static const recording usual = {.layers = 9, .nearest = 0.01, .farthest = 0.02, .diffusion = 1};

static bool verdict(const char *claim, double error, double tolerance) {
    const bool holds = error <= tolerance;
    printf("%-6s %s: error %.3g, at most %g\n", holds ? "ok" : "FAILED", claim, error, tolerance);
    return holds;
}

static double relative_error(const optical_bench *bench, const wave *field, const wave *wanted) {
    wave *got = fetch(bench, field, sizeof *got);
    double error = 0, energy = 0;
    for (size_t i = 0; i < bench->count; i++) {
        error += pow(cuCabs(cuCsub(got[i], wanted[i])), 2);
        energy += pow(cuCabs(wanted[i]), 2);
    }
    free(got);
    return sqrt(error / energy);
}

static double amplitude_at(const optical_bench *bench, const wave *field, size_t place) {
    wave *got = fetch(bench, field, sizeof *got);
    const double amplitude = cuCabs(got[place]);
    free(got);
    return amplitude;
}

static bool check_there_and_back(const optical_bench *bench, wave *field) {
    wave *before = fetch(bench, field, sizeof *before);
    propagate(bench, field, field, 0.05);
    propagate(bench, field, field, -0.05);
    const double error = relative_error(bench, field, before);
    free(before);
    return verdict("propagating forward and back returns the field", error, 1e-9);
}

static bool check_fringes(const optical_bench *bench, wave *field) {
    to_fringes(bench, field); /* once, to leave only the band that is kept */
    from_fringes(bench, field);
    wave *before = fetch(bench, field, sizeof *before);
    to_fringes(bench, field);
    from_fringes(bench, field);
    const double error = relative_error(bench, field, before);
    free(before);
    return verdict("real fringes hold their half of the band", error, 1e-9);
}

static bool check_lossless(gpuj2k_codec *codec, const optical_bench *bench, const wave *field) {
    const size_t size = 2 * sizeof(int16_t);
    int16_t *samples = bench_allocate(bench, size), *decoded = bench_allocate(bench, size);
    (void)quantise(bench, samples, field, 2);
    (void)round_trip(codec, bench, decoded, samples, 2, 0);
    int16_t *wanted = fetch(bench, samples, size), *got = fetch(bench, decoded, size);
    int error = 0, largest = 0;
    for (size_t i = 0; i < 2 * bench->count; i++) {
        error = abs(got[i] - wanted[i]) > error ? abs(got[i] - wanted[i]) : error;
        largest = abs(wanted[i]) > largest ? abs(wanted[i]) : largest;
    }
    free(wanted);
    free(got);
    (void)cudaFree(samples);
    (void)cudaFree(decoded);
    return verdict("the samples use their whole range", INT16_MAX - largest, 0) &&
           verdict("the lossless path returns the quantised field", error, 0);
}

static bool check_point_source(const optical_bench *bench, scene *objects, wave *refocused) {
    const size_t point = 70 * objects->width + 190;
    const double depth = 0.0175, step = 0.00025;
    memset(objects->brightness, 0, (size_t)objects->width * objects->height * sizeof(float));
    objects->brightness[point] = 1;
    objects->distance[point] = 0.75F;
    wave *hologram = record_hologram(bench, objects, &usual);
    double best_depth = 0, best = 0;
    for (int i = 0; i <= 40; i++) {
        propagate(bench, refocused, hologram, -(usual.nearest + i * step));
        const double amplitude =
            amplitude_at(bench, refocused, place_in_field(objects, bench->grid, point));
        best_depth = amplitude > best ? usual.nearest + i * step : best_depth;
        best = fmax(best, amplitude);
    }
    (void)cudaFree(hologram);
    return verdict("a point refocuses at its own depth", fabs(best_depth - depth), 1e-12) &&
           verdict("it has all of its amplitude there", fabs(best - 1), 1e-9);
}

/* After its Rayleigh range, a Gaussian beam has half the intensity on its axis. */
static bool check_gaussian_beam(const optical_bench *bench, wave *field) {
    const field_grid grid = bench->grid;
    const double waist = 10 * PITCH;
    const size_t centre = (size_t)(grid.height / 2) * grid.width + grid.width / 2;
    wave *beam = allocate(bench->count, sizeof *beam);
    for (uint32_t y = 0; y < grid.height; y++)
        for (uint32_t x = 0; x < grid.width; x++)
            beam[(size_t)y * grid.width + x].x =
                exp(-pow(hypot(x - grid.width / 2.0, y - grid.height / 2.0) * PITCH / waist, 2));
    bench_copy(bench, field, beam, sizeof *beam);
    free(beam);
    propagate(bench, field, field, M_PI * waist * waist / WAVELENGTH);
    return verdict("a Gaussian beam spreads as theory says",
                   fabs(amplitude_at(bench, field, centre) - sqrt(0.5)), 1e-4);
}

/* On a fine grid, only a disc of a point's flat spectrum can travel. */
static bool check_evanescent_waves(void) {
    optical_bench fine = bench_create((field_grid){256, 128, WAVELENGTH / 4, WAVELENGTH});
    wave *source = allocate(fine.count, sizeof *source);
    wave *field = bench_allocate(&fine, sizeof *field);
    source[0].x = 1;
    bench_copy(&fine, field, source, sizeof *source);
    propagate(&fine, field, field, 0);
    const double error = fabs(amplitude_at(&fine, field, 0) - M_PI / 16);
    free(source);
    (void)cudaFree(field);
    bench_destroy(&fine);
    return verdict("evanescent waves are masked", error, 1e-3);
}

bool run_checks(gpuj2k_codec *codec) {
    scene objects = scene_generate();
    optical_bench bench = bench_create(grid_around(&objects, PITCH, WAVELENGTH));
    wave *field = record_hologram(&bench, &objects, &usual);
    bool passed = check_there_and_back(&bench, field);
    passed &= check_lossless(codec, &bench, field);
    passed &= check_fringes(&bench, field);
    passed &= check_point_source(&bench, &objects, field);
    passed &= check_gaussian_beam(&bench, field);
    passed &= check_evanescent_waves();
    (void)cudaFree(field);
    bench_destroy(&bench);
    scene_free(&objects);
    return passed;
}
