/* Forecasts the size and the error of an image that is coded down to each bit-plane, before any
 * block is coded.
 *
 * It works from surveys (encoder/rate/survey.h), which count a block's quantiser indices by bit
 * length. The entropy of those counts stands in for the block coder.
 *
 * A coarseness is a plane for the whole image. A band is coded down to that plane less its
 * `lead`, which is larger the more its errors weigh. All sums are integers, so blocks and strips
 * may be added in any order. */
#ifndef ENCODER_RATE_FORECAST_H
#define ENCODER_RATE_FORECAST_H

#include "model/work.h"

enum { COARSENESS_COUNT = 2 * (MAX_MAGNITUDE_PLANES + 1) };

typedef struct {
    uint64_t bits[COARSENESS_COUNT];
} size_forecast;

typedef struct { /* the surveys of many blocks, added up */
    uint64_t count[MAX_MAGNITUDE_PLANES + 1];
} length_histogram;

static inline uint32_t plane_at(uint32_t coarseness, uint32_t lead) {
    return min_u32(coarseness - min_u32(coarseness, lead), MAX_MAGNITUDE_PLANES);
}

/* The lead of a band over the one that weighs least. */
uint32_t lead_of(float weight, float least_weight);
/* The bit length of the block's largest magnitude. */
uint32_t survey_top(const block_survey *survey);

void forecast_add(size_forecast *forecast, const block_survey *survey, uint32_t lead);
/* The coarseness, between whole planes, that is forecast to give this size. 0 if none is so large.
 */
double coarseness_for_bytes(const size_forecast *forecast, double bytes);
/* The reverse. */
double bytes_at_coarseness(const size_forecast *forecast, double coarseness);

/* Within a tenth of log2(count + 1/2), plus a constant. */
static inline float rough_logarithm(uint32_t count) {
    return (float)float_bits((float)count + 0.5F) / (1 << 23);
}

/* About log2 of a block's samples for each that is significant, `finer` of a plane below `plane`.
 */
static inline float survey_rarity(const block_survey *survey, uint32_t area, uint32_t plane,
                                  float finer) {
    uint32_t zeros = 0;
    for (uint32_t length = 0; length < plane; length++)
        zeros += survey->count[length];
    const float at_plane = rough_logarithm(area - zeros - survey->count[plane]);
    return rough_logarithm(area) - at_plane - finer * (rough_logarithm(area - zeros) - at_plane);
}

void histogram_add(length_histogram *histogram, const block_survey *survey);
/* The squared error, in squared indices, that coding down to a plane leaves. */
double histogram_error(const length_histogram *histogram, uint32_t plane, bool is_reversible);

#endif
