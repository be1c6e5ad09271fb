/* PCRD compares errors in different bands, so each must be weighed by what the inverse wavelet
 * and colour transform make of it. The first half of this file works those weights out from the
 * synthesis filters.
 *
 * The second half is a model of rounding, for PSNR targets. A target is met without decoding,
 * yet the decoder rounds its samples to integers, which at high rates changes the error a good
 * deal. The model's margins were set by measurement, and err towards the better image. */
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

/* The mean square of a normal error that is rounded. A large one gains a twelfth. A small one is 1
 * where it passes a half, and that tail is Borjesson and Sundberg's approximation. */
static double rounded_normal(double variance) {
    const double least_large_variance = 0.25; /* a deviation of half a level */
    if (variance > least_large_variance)
        return variance + 1.0 / 12;
    const double square = 0.25 / fmax(variance, 1e-3), octaves_per_neper = 1.4426950408889634;
    const double density = 0.3989422804014327 * power_of_two(-0.5 * square * octaves_per_neper);
    return 2 * density / (0.661 * sqrt(square) + 0.339 * sqrt(square + 5.51));
}

/* Flat areas have no error, so the rest has more than the mean, and blocks end at different passes.
 * Rounding magnifies a variance of 0.2 the most, so no error is taken to gather beyond that. */
static double rounded_unevenly(double error, double busy_share) {
    const double unevenness = 1.1, most_magnified = 0.2;
    const double local = fmax(error, fmin(error * unevenness / busy_share, most_magnified));
    return local > 0 ? error * rounded_normal(local) / local : 0;
}

double error_after_rounding(double error, double busy_share, bool is_colour) {
    /* The inverse ICT's shares for red, green and blue of an error that weighs evenly (G.3). */
    static const double shares[3] = {1.127, 0.576, 1.297};
    if (!is_colour)
        return rounded_unevenly(error, busy_share);
    double sum = 0;
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        sum += rounded_unevenly(error * shares[i], busy_share);
    return sum / 3;
}

/* A lifting step whose inputs are wrong rounds otherwise than the encoder's did. That adds a
 * variance of 1/8 where it halves and 5/32 where it quarters. */
static const double halving_noise = 1.0 / 8, quartering_noise = 5.0 / 32;

/* What the steps of one level add to each sample of the image, once their inputs are all wrong. */
static double level_noise(const wavelet_gains *gains, uint32_t level) {
    const double one_way = (quartering_noise * gains->low[1] + halving_noise) / 2;
    const double both_ways = one_way * (1 + (gains->low[1] + gains->high[1]) / 2);
    return ldexp(both_ways * band_energy(gains, level - 1, 0), 2 - 2 * (int32_t)level);
}

/* A level adds nothing while it is exact. Rate allocation evens out the weighted errors, and losing
 * the last plane costs a coefficient up to 2/3, so a level goes wrong as the error nears 2/3 of
 * the weight of its lightest band. */
static double component_noise(double error, const wavelet_gains *gains, uint32_t first_level,
                              uint32_t levels, double colour) {
    const double inverse_last_plane_cost = 1.5;
    double noise = 0;
    for (uint32_t level = first_level; level <= levels; level++) {
        const double reach =
            fmin(inverse_last_plane_cost * error / (colour * band_energy(gains, level, 3)), 1);
        noise += reach * reach * colour * level_noise(gains, level);
    }
    return noise;
}

/* The first errors fall in the finest level, of the chroma if there is any. While they are sparse,
 * the fractions that a filter would spread become whole errors or none, which magnifies each:
 * an error of 1 in HH costs about 2.3 for its 0.52, and one in the chroma 1.25 for its 0.6875. */
double error_after_lifting(double error, const wavelet_gains *gains, uint32_t levels,
                           bool is_colour) {
    const double lone_in_wavelet = levels ? 4.5 : 1, lone_in_colour = 1.25 / 0.6875;
    const double finest = levels ? level_noise(gains, 1) : 0;
    if (!is_colour)
        return fmin(error * lone_in_wavelet, error + finest) +
               component_noise(error, gains, 2, levels, 1);
    const double luma = colour_energy(true, 0), chroma = colour_energy(true, 1);
    const double first = 2 * chroma * finest / 3 + quartering_noise;
    const double later = component_noise(error, gains, 1, levels, luma) +
                         2 * component_noise(error, gains, 2, levels, chroma);
    return fmin(error * lone_in_wavelet * lone_in_colour, error + first) + later / 3;
}
