/* The stage that converts between RGB and digital cinema's X'Y'Z' (SMPTE ST 428-1).
 *
 * Either way a tone curve takes each of three codes to light, a matrix mixes them, and a second
 * curve gives the new codes. The curves are powers. Tables of them would have to be built and
 * uploaded for every frame, and read by gathers. So a power is worked out as 2^(e log2 x), by two
 * short polynomials in floats. Those have no branch and a fixed order, which gives every back end
 * the same bits, and light is right to about one part in a million. */
#ifndef PIXEL_XYZ_H
#define PIXEL_XYZ_H

#include "base/cpu.h"
#include "device/queue.h"
#include "pixel/convert.h"

BEGIN_C_DECLARATIONS

enum { XYZ_CHANNELS = 3, XYZ_BITS = 12, DEEPEST_RGB = 16 };

/* x * slope up to the knee, and (x * inner_gain + inner_offset)^exponent * gain + offset above. */
typedef struct {
    float knee, slope, inner_gain, inner_offset, exponent, gain, offset;
} tone_curve;

typedef struct {
    tone_curve to_light, to_code; /* light runs from 0 to 1 */
    float matrix[XYZ_CHANNELS][XYZ_CHANNELS];
} xyz_conversion;

typedef struct {
    pixel_channel from[XYZ_CHANNELS]; /* unsigned integers of one depth */
    pixel_channel to[XYZ_CHANNELS];   /* may be the same memory, and may lack data */
    uint32_t *fault;                  /* receives FAULT_SAMPLE_RANGE, unless it is NULL */
    uint32_t width, height;
    xyz_conversion how;
} xyz_job;

/* Whether the number is a gpuj2k_rgb that names some RGB. */
static inline bool rgb_is_known(uint32_t rgb) {
    return rgb >= GPUJ2K_RGB_REC709 && rgb <= GPUJ2K_RGB_SRGB;
}

/* To X'Y'Z' of XYZ_BITS, and from X'Y'Z' to RGB of the same depth. */
xyz_conversion conversion_to_xyz(gpuj2k_rgb rgb, uint32_t bits);
xyz_conversion conversion_from_xyz(gpuj2k_rgb rgb, uint32_t bits);

typedef void xyz_stage(queue *q, const xyz_job *jobs, size_t count);
xyz_stage pixel_xyz_cpu, pixel_xyz_cuda;
xyz_stage pixel_xyz; /* whichever of those suits the queue */

typedef void xyz_row_converter(const xyz_job *job, uint32_t y);
VECTOR_DECLARE(xyz_row_converter, xyz_convert_row);

/* ---- One pixel, for every back end ---- */

enum { FLOAT_FRACTION_BITS = 23 };

/* Floats that are not negative are in the order of their bits, and the others are below them all.
 * Compilers vectorise these comparisons of integers, but not those of floats, which may trap. */
SHARED_INLINE int32_t rank_of_float(float value) { return (int32_t)float_bits(value); }

SHARED_INLINE float at_least(float value, float least) {
    return float_from_bits((uint32_t)max_i32(rank_of_float(value), rank_of_float(least)));
}

SHARED_INLINE float at_most(float value, float most) {
    return float_from_bits((uint32_t)min_i32(rank_of_float(value), rank_of_float(most)));
}

/* Here and below, the coefficients interpolate the function at Chebyshev's nodes. */
SHARED_INLINE float binary_logarithm(float value) {
    const int32_t octave =
        (rank_of_float(value) - rank_of_float(0.70710678F)) >> FLOAT_FRACTION_BITS;
    const float x =
        float_from_bits(float_bits(value) - ((uint32_t)octave << FLOAT_FRACTION_BITS)) - 1;
    float sum = -0.14275974F * x + 0.232652575F;
    sum = sum * x - 0.249271825F;
    sum = sum * x + 0.287288874F;
    sum = sum * x - 0.360225171F;
    sum = sum * x + 0.480916709F;
    sum = sum * x - 0.721352935F;
    sum = sum * x + 1.44269502F;
    return sum * x + (float)octave;
}

SHARED_INLINE float binary_power(float exponent) {
    const float rounder = 0x1.8p23F; /* a sum with it has the nearest integer in its low bits */
    const float whole = exponent + rounder, x = exponent - (whole - rounder);
    float sum = 0.00133813021F * x + 0.00966636837F;
    sum = sum * x + 0.0555038117F;
    sum = sum * x + 0.240223497F;
    sum = sum * x + 0.693147182F;
    return float_from_bits(float_bits(sum * x + 1) + (float_bits(whole) << FLOAT_FRACTION_BITS));
}

/* A curve comes in two halves, which the CPU does in loops of their own. */
SHARED_INLINE float logarithm_on_curve(const tone_curve *curve, float x) {
    const float least = 0x1p-48F; /* whose power of 2.6 is still a normal float */
    const float base = at_least(x * curve->inner_gain + curve->inner_offset, least);
    return binary_logarithm(base) * curve->exponent;
}

SHARED_INLINE float finish_curve(const tone_curve *curve, float x, float logarithm) {
    const float power = binary_power(logarithm);
    const uint32_t is_curved = 0U - (rank_of_float(x) > rank_of_float(curve->knee));
    return float_from_bits((float_bits(power * curve->gain + curve->offset) & is_curved) |
                           (float_bits(x * curve->slope) & ~is_curved));
}

SHARED_INLINE float follow_curve(const tone_curve *curve, float x) {
    return finish_curve(curve, x, logarithm_on_curve(curve, x));
}

SHARED_INLINE float mix_lights(const float *weights, float first, float second, float third) {
    return at_most(at_least(weights[0] * first + weights[1] * second + weights[2] * third, 0), 1);
}

/* NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative, and lround does not vectorise */
SHARED_INLINE int32_t nearest_code(float value) { return (int32_t)(value + 0.5F); }

SHARED_INLINE uint32_t highest_code(const xyz_job *job) { return (1U << job->from[0].bits) - 1; }

SHARED_INLINE void xyz_convert_pixel(const xyz_job *job, uint32_t x, uint32_t y) {
    float light[XYZ_CHANNELS];
    uint32_t all_codes = 0;
    UNROLL
    for (uint32_t c = 0; c < XYZ_CHANNELS; c++) {
        const uint32_t code = read_sample(sample_address(&job->from[c], x, y), job->from[c].type);
        all_codes |= code;
        light[c] = follow_curve(&job->how.to_light, (float)(int32_t)(code & highest_code(job)));
    }
    report_excess(job->fault, all_codes & ~highest_code(job));
    UNROLL
    for (uint32_t c = 0; c < XYZ_CHANNELS; c++) {
        const float mixed = mix_lights(job->how.matrix[c], light[0], light[1], light[2]);
        if (job->to[c].data)
            write_sample(sample_address(&job->to[c], x, y), job->to[c].type,
                         nearest_code(follow_curve(&job->how.to_code, mixed)));
    }
}

END_C_DECLARATIONS
#endif
