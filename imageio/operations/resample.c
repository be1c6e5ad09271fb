/* Resampling that leaves missing pixels out. The codec's own reductions and filters would blend
 * -9999 into the heights around it, so such pictures are decoded in full and resampled here.
 *
 * Every sample has a weight, which is 0 if it is missing. The weighted samples and the weights go
 * through the same separable filter, and their quotient is the new sample. A new pixel is missing
 * if less than half of its filter fell on valid samples. Filters lose their negative lobes, so a
 * result always lies between the samples that made it. Floats come here too, to be averaged by
 * their values. A NaN among them is always missing. */
#include "imageio/operations/operations.h"

#include <math.h>
#include <string.h>

typedef struct {
    uint32_t first, count;
    double *weights; /* they add up to 1 */
} filter_taps;

typedef struct {
    double sum, weight;
} weighted_sum;

typedef struct {
    bool is_mask, has_nodata;
    int64_t nodata, stand_in;
    uint32_t float_bits; /* 0 for integers */
} validity_rule;

typedef struct {
    uint32_t old_width, height, next_row;
    filter_taps *across, *down;
    uint32_t ring_rows;
    weighted_sum *ring; /* the last old rows, filtered across; then one row of totals */
    uint8_t *is_unmasked;
    double *values; /* of one channel of an old row; NaN where it is missing */
    validity_rule channels[];
} resampling;

/* `t` is the distance from the centre, in new pixels when shrinking and else in old ones. */
static double filter_weight(uint32_t filter, double t) {
    if (filter == GPUJ2K_FILTER_BILINEAR)
        return fmax(1 - t, 0);
    if (filter == GPUJ2K_FILTER_CATMULL_ROM)
        return t < 1 ? 1 + t * t * (1.5 * t - 2.5) : 0;
    return t < 1 ? 2.0 / 3 + t * t * (t / 2 - 1) : pow(fmax(2 - t, 0), 3) / 6;
}

static double filter_radius(uint32_t filter, double step) {
    if (filter == GPUJ2K_FILTER_NEAREST)
        return 0;
    if (filter == FILTER_AVERAGE)
        return step / 2;
    const bool is_spline = filter == GPUJ2K_FILTER_BICUBIC || filter == GPUJ2K_FILTER_FAST_BICUBIC;
    return fmax(step, 1) * (is_spline ? 2 : 1);
}

static void fill_taps(filter_taps *taps, double centre, double step, uint32_t old_size,
                      uint32_t filter) {
    const double radius = filter_radius(filter, step), end = old_size - 1;
    const double first =
        fmin(fmax(radius > 0 ? ceil(centre - radius - 0.5) : floor(centre), 0), end);
    const double last = fmax(fmin(radius > 0 ? floor(centre + radius - 0.5) : first, end), first);
    taps->first = (uint32_t)first;
    taps->count = (uint32_t)(last - first) + 1;
    const bool is_flat = filter == FILTER_AVERAGE || taps->count == 1;
    double total = 0;
    for (uint32_t i = 0; i < taps->count; i++)
        total += taps->weights[i] =
            is_flat ? 1 : filter_weight(filter, fabs(first + i + 0.5 - centre) / fmax(step, 1));
    for (uint32_t i = 0; i < taps->count; i++)
        taps->weights[i] /= total;
}

static uint32_t most_taps(grid_axis axis, uint32_t old_size, uint32_t filter) {
    return (uint32_t)fmin(2 * filter_radius(filter, axis.step) + 2, old_size);
}

static filter_taps *make_taps(conversion *rows, grid_axis axis, uint32_t old_size,
                              uint32_t filter) {
    const size_t most = most_taps(axis, old_size, filter);
    filter_taps *taps = conversion_allocate(rows, axis.size, sizeof *taps);
    double *weights = conversion_allocate(rows, axis.size * most, sizeof *weights);
    if (!taps || !weights)
        return NULL;
    for (uint32_t i = 0; i < axis.size; i++) {
        taps[i].weights = weights + i * most;
        fill_taps(&taps[i], axis.start + (i + 0.5) * axis.step, axis.step, old_size, filter);
    }
    return taps;
}

static weighted_sum *ring_row(const row_step *self, uint32_t place) {
    return ((const resampling *)self->state)->ring + (size_t)place * self->width * self->channels;
}

static double value_of(const validity_rule *rule, int64_t sample) {
    return rule->float_bits ? value_of_float(sample, rule->float_bits) : (double)sample;
}

static void find_values(const validity_rule *rule, const int64_t *from, const resampling *state) {
    const double nodata = rule->has_nodata ? value_of(rule, rule->nodata) : NAN;
    for (size_t x = 0; x < state->old_width; x++) {
        const double value = value_of(rule, from[x]);
        state->values[x] = state->is_unmasked[x] && value != nodata ? value : NAN;
    }
}

static void filter_across(const row_step *self, const int64_t *from, weighted_sum *to) {
    const resampling *state = self->state;
    const size_t old_width = state->old_width;
    memset(state->is_unmasked, 1, old_width);
    for (size_t c = 0; c < self->channels; c++)
        for (size_t x = 0; state->channels[c].is_mask && x < old_width; x++)
            state->is_unmasked[x] &= from[c * old_width + x] != 0;
    for (size_t c = 0; c < self->channels; c++, from += old_width) {
        find_values(&state->channels[c], from, state);
        for (const filter_taps *taps = state->across; taps < state->across + self->width; taps++) {
            weighted_sum total = {0};
            for (size_t i = 0, x = taps->first; i < taps->count; i++, x++) {
                const bool counts = !isnan(state->values[x]) && taps->weights[i] > 0;
                total.sum += counts ? taps->weights[i] * state->values[x] : 0;
                total.weight += counts ? taps->weights[i] : 0;
            }
            *to++ = total;
        }
    }
}

static int64_t sample_of(weighted_sum total, const validity_rule *rule) {
    const double half = 0.5 - 1e-9; /* the weights' rounding must not decide a tie */
    if (total.weight < half)
        return rule->has_nodata                     ? rule->nodata
               : rule->float_bits && !rule->is_mask ? float_of_value(NAN, rule->float_bits)
                                                    : 0;
    const double mean = total.sum / total.weight;
    const int64_t sample =
        rule->float_bits ? float_of_value(mean, rule->float_bits) : (int64_t)floor(mean + 0.5);
    return rule->has_nodata && sample == rule->nodata && !isnan(mean) ? rule->stand_in : sample;
}

static void filter_down(row_step *self, const filter_taps *taps) {
    const resampling *state = self->state;
    const size_t count = (size_t)self->width * self->channels;
    weighted_sum *totals = memset(ring_row(self, state->ring_rows), 0, count * sizeof *totals);
    for (uint32_t i = 0; i < taps->count; i++) {
        const weighted_sum *row = ring_row(self, (taps->first + i) % state->ring_rows);
        for (size_t at = 0; at < count; at++) {
            totals[at].sum += taps->weights[i] * row[at].sum;
            totals[at].weight += taps->weights[i] * row[at].weight;
        }
    }
    for (size_t c = 0, at = 0; c < self->channels; c++)
        for (size_t x = 0; x < self->width; x++, at++)
            self->row[at] = sample_of(totals[at], &state->channels[c]);
}

static bool resample_row(row_step *self, const int64_t *from, uint32_t y) {
    resampling *state = self->state;
    state->next_row = y ? state->next_row : 0;
    if (state->next_row < state->height && y >= state->down[state->next_row].first)
        filter_across(self, from, ring_row(self, y % state->ring_rows));
    for (; state->next_row < state->height; state->next_row++) {
        const filter_taps *taps = &state->down[state->next_row];
        if (taps->first + taps->count > y + 1)
            break;
        filter_down(self, taps);
        if (!step_give(self, state->next_row))
            return false;
    }
    return true;
}

bool resample_valid(description *picture, conversion *rows, grid_axis across, grid_axis down,
                    uint32_t filter) {
    const uint32_t old_width = picture->width, old_height = picture->height;
    const uint32_t count = picture->channel_count;
    filter = has_palette(picture) ? GPUJ2K_FILTER_NEAREST : filter;
    picture->width = across.size;
    picture->height = down.size;
    row_step *step = conversion_add(rows, picture, resample_row,
                                    sizeof(resampling) + count * sizeof(validity_rule));
    if (!step)
        return false;
    resampling *state = step->state;
    *state = (resampling){.old_width = old_width,
                          .height = down.size,
                          .across = make_taps(rows, across, old_width, filter),
                          .down = make_taps(rows, down, old_height, filter),
                          .ring_rows = most_taps(down, old_height, filter),
                          .is_unmasked = conversion_allocate(rows, old_width, 1),
                          .values = conversion_allocate(rows, old_width, sizeof(double))};
    state->ring = conversion_allocate(rows, (uint64_t)state->ring_rows + 1,
                                      (size_t)across.size * count * sizeof *state->ring);
    for (uint32_t c = 0; c < count; c++) {
        const channel_description *channel = &picture->channels[c];
        state->channels[c].is_mask = channel->role == ROLE_MASK;
        if (nodata_is_sample(channel))
            state->channels[c] = (validity_rule){.has_nodata = true,
                                                 .nodata = nodata_sample(channel),
                                                 .stand_in = next_valid_sample(channel)};
        state->channels[c].float_bits = channel->is_float ? channel->bits : 0;
    }
    return state->across && state->down && state->is_unmasked && state->values && state->ring;
}
