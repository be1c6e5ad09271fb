#include "encoder/rate/forecast.h"

#include <math.h>

enum { FRACTION_BITS = 16, ONE = 1 << FRACTION_BITS };
/* From 0 to 1, log2(1 + x) is close to x + 0.3466 x (1 - x). This is that factor, times ONE. */
enum { LOGARITHM_BULGE = 22714 };

/* Magnitudes fall off towards the top of their range, so these mean squares are tuned to lie below
 * those of an even spread: 7/3 from 1 to 2, and 1/3 from 0 to 1. */
static const double octave_energy = 2.15, dead_zone_energy = 0.25;
/* Integers do not reach the top of their octave. With this much off, a lost 1 costs just 1. */
static const double integer_shortfall = 0.535;

uint32_t lead_of(float weight, float least_weight) {
    /* A weight is a square, and a float's bits are close to its logarithm. */
    const uint32_t doubled = float_bits(weight) - float_bits(least_weight);
    return min_u32((doubled + (1U << 23)) >> 24, MAX_MAGNITUDE_PLANES);
}

/* With no branch, since neighbouring blocks differ. */
uint32_t survey_top(const block_survey *survey) {
    int16_t top = 0;
    for (int16_t length = 0; length <= (int16_t)MAX_MAGNITUDE_PLANES; length++) {
        const int16_t filled = survey->count[length] ? length : 0;
        top = filled > top ? filled : top;
    }
    return (uint32_t)top;
}

/* count * log2(count) in fixed point, with a parabola for the logarithm between powers of two. A
 * forecast needs two for each plane of each block, so the compiler works them all out. */
#define OCTAVE(count) (31 - __builtin_clz((count) | 1))
#define FRACTION(count) (((uint64_t)(count) << FRACTION_BITS >> OCTAVE(count)) % ONE)
#define BULGE(fraction) ((fraction) * (ONE - (fraction)) * LOGARITHM_BULGE >> 2 * FRACTION_BITS)
#define WEIGHTED(count)                                                                            \
    (uint32_t)((count) * (OCTAVE(count) * ONE + FRACTION(count) + BULGE(FRACTION(count))))
/* Each of these adds an octal digit to the count. */
#define DIGIT_4(n)                                                                                 \
    WEIGHTED(n##0), WEIGHTED(n##1), WEIGHTED(n##2), WEIGHTED(n##3), WEIGHTED(n##4),                \
        WEIGHTED(n##5), WEIGHTED(n##6), WEIGHTED(n##7)
#define DIGIT_3(n)                                                                                 \
    DIGIT_4(n##0), DIGIT_4(n##1), DIGIT_4(n##2), DIGIT_4(n##3), DIGIT_4(n##4), DIGIT_4(n##5),      \
        DIGIT_4(n##6), DIGIT_4(n##7)
#define DIGIT_2(n)                                                                                 \
    DIGIT_3(n##0), DIGIT_3(n##1), DIGIT_3(n##2), DIGIT_3(n##3), DIGIT_3(n##4), DIGIT_3(n##5),      \
        DIGIT_3(n##6), DIGIT_3(n##7)

static const uint32_t weighted_logarithms[MAX_BLOCK_AREA + 1] = {
    DIGIT_2(00), DIGIT_2(01), DIGIT_2(02), DIGIT_2(03),     DIGIT_2(04),
    DIGIT_2(05), DIGIT_2(06), DIGIT_2(07), WEIGHTED(010000)};

/* The size at a plane is the entropy of the bit lengths, plus signs and the bits below each top. */
void forecast_add(size_forecast *forecast, const block_survey *survey, uint32_t lead) {
    uint16_t area = 0;
    for (size_t length = 0; length < COUNT_OF(survey->count); length++)
        area = (uint16_t)(area + survey->count[length]);
    int64_t fixed = weighted_logarithms[area];
    uint64_t bits = 0, *by_plane = forecast->bits + lead;
    for (size_t plane = survey_top(survey), significant = 0; plane-- > 0;) {
        const size_t count = survey->count[plane + 1];
        significant += count;
        fixed += (int64_t)significant * ONE - weighted_logarithms[count];
        bits = (uint64_t)(fixed - weighted_logarithms[area - significant]) >> FRACTION_BITS;
        by_plane[plane] += bits;
    }
    for (uint32_t coarseness = 0; coarseness < lead; coarseness++)
        forecast->bits[coarseness] += bits;
}

/* Size grows linearly with the plane at high rates and geometrically at low ones; its root is close
 * to linear in both. */
double coarseness_for_bytes(const size_forecast *forecast, double bytes) {
    const double wanted = sqrt(8 * bytes);
    for (uint32_t coarser = COARSENESS_COUNT - 1; coarser > 0; coarser--) {
        const double more = sqrt((double)forecast->bits[coarser - 1]);
        if (more > wanted)
            return coarser - 1 + (more - wanted) / (more - sqrt((double)forecast->bits[coarser]));
    }
    return 0;
}

double bytes_at_coarseness(const size_forecast *forecast, double coarseness) {
    const uint32_t finer = min_u32((uint32_t)coarseness, COARSENESS_COUNT - 2);
    const double more = sqrt((double)forecast->bits[finer]);
    const double root =
        more - (coarseness - finer) * (more - sqrt((double)forecast->bits[finer + 1]));
    return root * root / 8;
}

void histogram_add(length_histogram *histogram, const block_survey *survey) {
    for (size_t length = 0; length < COUNT_OF(survey->count); length++)
        histogram->count[length] += survey->count[length];
}

double histogram_error(const length_histogram *histogram, uint32_t plane, bool is_reversible) {
    const double rounding = is_reversible ? 0 : 1.0 / 12;
    const double step_energy = ldexp(1, 2 * (int32_t)plane);
    const double coded = is_reversible && plane ? (step_energy + 2) / 12 : step_energy * rounding;
    double error = is_reversible ? 0 : (double)histogram->count[0] * dead_zone_energy;
    for (uint32_t length = 1; length < COUNT_OF(histogram->count); length++) {
        const double least = ldexp(1, (int32_t)length - 1);
        const double lost =
            octave_energy * least * (is_reversible ? least - integer_shortfall : least);
        error += (double)histogram->count[length] * (length > plane ? coded : lost);
    }
    return error;
}
