/* PCRD compares errors in different bands, so each must be weighed by what the inverse wavelet
 * and colour transform make of it. This file works those weights out from the synthesis
 * filters. */
#include "encoder/rate/gains.h"

#include <math.h>
#include <stdlib.h>

enum { HALF_TAPS = 5, LAGS = 2 * HALF_TAPS - 1 };

/* The synthesis filters from their centres outwards, as [reversible][high-pass]. */
static const double taps[2][2][HALF_TAPS] = {
    {{1.115087052456994, 0.591271763114247, -0.057543526228500, -0.091271763114249},
     {0.602949018236358, -0.266864118442872, -0.078223266528988, 0.016864118442875,
      0.026748757410810}},
    {{1, 0.5}, {0.75, -0.25, -0.125}}};

static double symmetric_at(const double *half, int32_t count, int32_t index) {
    return abs(index) < count ? half[abs(index)] : 0;
}

static void autocorrelate(const double filter[HALF_TAPS], double lags[LAGS]) {
    for (int32_t lag = 0; lag < LAGS; lag++) {
        lags[lag] = 0;
        for (int32_t i = 1 - HALF_TAPS; i < HALF_TAPS; i++)
            lags[lag] += filter[abs(i)] * symmetric_at(filter, HALF_TAPS, i + lag);
    }
}

static double convolve_at(const double filter[LAGS], const double cascade[LAGS], int32_t at) {
    double sum = 0;
    for (int32_t i = 1 - LAGS; i < LAGS; i++)
        sum += filter[abs(i)] * symmetric_at(cascade, LAGS, at - i);
    return sum;
}

/* `cascade` is the autocorrelation of the low-pass filters so far, at the next level's spacing. */
void wavelet_gains_init(wavelet_gains *gains, bool is_reversible, uint32_t levels) {
    double low[LAGS], high[LAGS], cascade[LAGS] = {1}, next[LAGS];
    autocorrelate(taps[is_reversible][0], low);
    autocorrelate(taps[is_reversible][1], high);
    gains->low[0] = gains->high[0] = 1;
    for (uint32_t level = 1; level <= levels; level++) {
        gains->high[level] = convolve_at(high, cascade, 0);
        for (int32_t lag = 0; lag < LAGS; lag++)
            next[lag] = convolve_at(low, cascade, 2 * lag);
        memcpy(cascade, next, sizeof cascade);
        gains->low[level] = cascade[0];
    }
}

/* The squared lengths of the inverse transforms' columns (G.2, G.3). */
double colour_energy(bool is_reversible, uint32_t component) {
    static const double energies[2][3] = {{3, 3.258414, 2.475594}, {3, 0.6875, 0.6875}};
    return energies[is_reversible][component];
}

double power_of_two(double exponent) {
    const double whole = floor(exponent), natural = (exponent - whole) * 0.6931471805599453;
    double sum = 1;
    for (int32_t term = 18; term > 0; term--)
        sum = 1 + sum * natural / term;
    return ldexp(sum, (int32_t)whole);
}
