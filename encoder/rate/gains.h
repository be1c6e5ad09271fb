/* How errors in coefficients grow on their way to the image. Nothing here calls libm's inexact
 * functions, since the results decide bytes. */
#ifndef ENCODER_RATE_GAINS_H
#define ENCODER_RATE_GAINS_H

#include "model/geometry.h"

typedef struct { /* the energy of a one-dimensional synthesis basis function, by level */
    double low[MAX_LEVELS + 1], high[MAX_LEVELS + 1];
} wavelet_gains;

void wavelet_gains_init(wavelet_gains *gains, bool is_reversible, uint32_t levels);

/* Squared error in the samples per squared error in a band. Level 1 is the finest. */
static inline double band_energy(const wavelet_gains *gains, uint32_t level, uint32_t orientation) {
    return (orientation & 1 ? gains->high : gains->low)[level] *
           (orientation & 2 ? gains->high : gains->low)[level];
}

/* Likewise for a component of the RCT or ICT. */
double colour_energy(bool is_reversible, uint32_t component);
double power_of_two(double exponent);

#endif
