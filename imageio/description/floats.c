#include "imageio/description/floats.h"

#include <math.h>
#include <string.h>

enum { /* IEEE 754's binary16 */
       HALF_FRACTION_BITS = 10,
       HALF_ONE = 1 << HALF_FRACTION_BITS,
       HALF_LEAST_POWER = -24,
       HALF_INFINITY = 0x7C00,
       HALF_NAN = 0x7E00
};

double value_of_float(int64_t sample, uint32_t bits) {
    if (bits == 32) {
        float value;
        memcpy(&value, &(int32_t){(int32_t)sample}, sizeof value);
        return value;
    }
    const int32_t magnitude = (int32_t)(sample & INT16_MAX);
    const int32_t raised = magnitude < HALF_ONE ? 0 : magnitude / HALF_ONE - 1;
    const double size = magnitude > HALF_INFINITY ? NAN
                        : magnitude == HALF_INFINITY
                            ? INFINITY
                            : ldexp(magnitude - raised * HALF_ONE, raised + HALF_LEAST_POWER);
    return sample < 0 ? -size : size;
}

int64_t float_of_value(double value, uint32_t bits) {
    if (bits == 32) {
        int32_t sample;
        memcpy(&sample, &(float){isnan(value) ? NAN : (float)value}, sizeof sample);
        return sample;
    }
    if (isnan(value))
        return HALF_NAN;
    /* In units of the least float. Past the largest one, it comes out as infinity. */
    const double units = fmin(ldexp(fabs(value), -HALF_LEAST_POWER), 0x1p40);
    const int32_t raised = units < HALF_ONE ? 0 : ilogb(units) - HALF_FRACTION_BITS;
    const int64_t magnitude = (int64_t)raised * HALF_ONE + llrint(ldexp(units, -raised));
    return signbit(value) ? INT16_MIN + magnitude : magnitude;
}
