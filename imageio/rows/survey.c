#include "imageio/rows/survey.h"

#include <string.h>

static void survey_values(channel_survey *found, const channel_description *channel,
                          const int64_t *samples, size_t count) {
    const int64_t nodata = nodata_is_sample(channel) ? nodata_sample(channel) : INT64_MIN;
    for (size_t i = 0; !found->has_valid && i < count; i++) {
        found->has_valid = samples[i] != nodata;
        found->first = found->lowest = found->highest = found->has_valid ? samples[i] : 0;
    }
    int64_t lowest = found->lowest, highest = found->highest;
    bool has_missing = false;
    for (size_t i = 0; i < count; i++) {
        const int64_t sample = samples[i] == nodata ? lowest : samples[i];
        has_missing |= samples[i] == nodata;
        lowest = sample < lowest ? sample : lowest;
        highest = sample > highest ? sample : highest;
    }
    found->has_missing |= has_missing;
    found->lowest = lowest;
    found->highest = highest;
}

static void survey_padding(channel_survey *found, const channel_description *channel,
                           const int64_t *samples, int64_t *scratch, size_t count) {
    const uint32_t wide = channel->bits, narrow = channel->claimed_bits;
    for (sample_padding padding = PADDING_REPEATED; padding <= PADDING_ZEROS; padding++) {
        if (!(found->paddings & 1U << padding))
            continue;
        map_samples(&(channel_map){MAP_NARROW, .from_bits = wide, .to_bits = narrow}, samples,
                    scratch, count);
        map_samples(
            &(channel_map){MAP_WIDEN, .from_bits = narrow, .to_bits = wide, .padding = padding},
            scratch, scratch, count);
        if (memcmp(samples, scratch, count * sizeof *samples) != 0)
            found->paddings &= ~(1U << padding);
    }
}

static bool holes_match(const description *picture, const int64_t *row, uint32_t a, uint32_t b) {
    const int64_t *left = row + (size_t)a * picture->width,
                  *right = row + (size_t)b * picture->width;
    const int64_t left_nodata = nodata_sample(&picture->channels[a]);
    const int64_t right_nodata = nodata_sample(&picture->channels[b]);
    bool match = true;
    for (size_t x = 0; x < picture->width; x++)
        match &= (left[x] == left_nodata) == (right[x] == right_nodata);
    return match;
}

static bool survey_row(row_step *self, const int64_t *from, uint32_t y) {
    (void)y;
    survey *found = *(survey **)self->state;
    const description *picture = found->picture;
    const size_t width = self->width;
    for (uint32_t c = 0, last_with_nodata = UINT32_MAX; c < self->channels; c++) {
        const channel_description *channel = &picture->channels[c];
        survey_values(&found->channels[c], channel, from + c * width, width);
        survey_padding(&found->channels[c], channel, from + c * width, self->row, width);
        if (!nodata_is_sample(channel))
            continue;
        if (last_with_nodata < c && !found->holes_differ)
            found->holes_differ = !holes_match(picture, from, last_with_nodata, c);
        last_with_nodata = c;
    }
    return true;
}

static uint32_t paddings_to_try(const channel_description *channel) {
    if (!channel->claimed_bits || channel->is_signed)
        return 0;
    if (channel->padding == PADDING_UNKNOWN)
        return 1U << PADDING_REPEATED | 1U << PADDING_SCALED | 1U << PADDING_ZEROS;
    return channel->padding <= PADDING_ZEROS ? 1U << channel->padding : 0;
}

bool survey_start(survey *found, const description *picture, uint64_t max_bytes, remarks *notes) {
    *found = (survey){.picture = picture};
    conversion_start(&found->rows, picture, max_bytes, notes);
    row_step *step = conversion_add(&found->rows, picture, survey_row, sizeof(survey *));
    found->channels =
        conversion_allocate(&found->rows, picture->channel_count, sizeof *found->channels);
    if (!step || !found->channels)
        return false;
    *(survey **)step->state = found;
    for (uint32_t c = 0; c < picture->channel_count; c++)
        found->channels[c].paddings = paddings_to_try(&picture->channels[c]);
    return true;
}

void survey_free(survey *found) {
    conversion_free(&found->rows);
    *found = (survey){0};
}
