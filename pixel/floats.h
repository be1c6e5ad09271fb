/* The non-linearity of type 3 (T.801 annex K), for every back end.
 *
 * A float's bits are a sign and a magnitude. Inverting the magnitude of a negative one gives a
 * two's complement integer that rises with the float, so neighbours stay close for the wavelet. The
 * same step undoes it, and every pattern comes back: both zeros, infinities, and each NaN. */
#ifndef PIXEL_FLOATS_H
#define PIXEL_FLOATS_H

#include "pixel/convert.h"

/* The sample's sign is extended to 32 bits. */
SHARED_INLINE uint32_t complement_negative(uint32_t sample, uint32_t bits) {
    return sample ^ (shift_down(sample, 31) >> (33 - bits));
}

/* Exact, and in integers, so that a NaN keeps its payload and stays quiet or signalling. */
SHARED_INLINE uint32_t single_from_half(uint32_t half) {
    enum { FRACTION = 10, MORE_FRACTION = 23 - FRACTION, MORE_BIAS = 127 - 15, INFINITE = 0x7C00 };
    const uint32_t sign = half >> 15 << 31, magnitude = half & INT16_MAX;
    if (magnitude >= INFINITE)
        return sign | 0x7F800000 | magnitude << MORE_FRACTION;
    if (!magnitude)
        return sign;
    const uint32_t raised = FRACTION + 1 - min_u32(bit_length(magnitude), FRACTION + 1);
    return sign | ((magnitude << raised << MORE_FRACTION) + ((MORE_BIAS - raised) << 23));
}

/* `type` is that of both channels, apart so that it can be a constant. */
SHARED_INLINE void convert_float(const float_job *job, uint32_t type, uint32_t x, uint32_t y) {
    const uint32_t bits =
        complement_negative(read_sample(sample_address(&job->from, x, y), type), job->from.bits);
    write_sample(sample_address(&job->to, x, y), type,
                 (int32_t)(type == GPUJ2K_S32 && job->widens ? single_from_half(bits) : bits));
}

#endif
