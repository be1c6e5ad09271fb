/* Samples that are IEEE floats of 16 or 32 bits. They travel as the signed integers that have their
 * bits, so that nothing changes a NaN. Only what must compute with them looks at their values. */
#ifndef IMAGEIO_DESCRIPTION_FLOATS_H
#define IMAGEIO_DESCRIPTION_FLOATS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

double value_of_float(int64_t sample, uint32_t bits);
/* The nearest, with ties to even. Any NaN becomes the usual quiet one. */
int64_t float_of_value(double value, uint32_t bits);

#ifdef __cplusplus
}
#endif
#endif
