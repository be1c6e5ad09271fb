/* Samples scaled to a smaller depth, for a copy to look at. The ends of the range stay its ends. */
#include "imageio/operations/operations.h"

typedef struct {
    double factor;
    int64_t old_lowest, new_lowest, new_highest;
    bool has_nodata;
    int64_t old_nodata, nodata, stand_in;
} depth_rule;

static int64_t scale_sample(const depth_rule *rule, int64_t sample) {
    const int64_t scaled =
        rule->new_lowest + (int64_t)((double)(sample - rule->old_lowest) * rule->factor + 0.5);
    return scaled < rule->new_highest ? scaled : rule->new_highest;
}

static bool scale_row(row_step *self, const int64_t *from, uint32_t y) {
    const size_t width = self->width;
    int64_t *to = self->row;
    for (uint32_t c = 0; c < self->channels; c++, from += width, to += width) {
        const depth_rule rule = ((const depth_rule *)self->state)[c];
        for (size_t x = 0; x < width; x++)
            to[x] = scale_sample(&rule, from[x]);
        for (size_t x = 0; rule.has_nodata && x < width; x++)
            to[x] = to[x] == rule.nodata && from[x] != rule.old_nodata ? rule.stand_in : to[x];
    }
    return step_give(self, y);
}

static depth_rule scale_channel(channel_description *channel, uint32_t bits) {
    const int64_t lowest = lowest_sample(channel);
    const int64_t white = channel->maximum ? channel->maximum : highest_sample(channel);
    depth_rule rule = {1, lowest, lowest, .new_highest = highest_sample(channel)};
    if (channel->bits <= bits || channel->role == ROLE_INDEX)
        return rule;
    rule.has_nodata = nodata_is_sample(channel);
    channel->bits = bits;
    channel->maximum = channel->claimed_bits = 0;
    channel->padding = PADDING_REPEATED;
    rule.new_lowest = lowest_sample(channel);
    rule.new_highest = highest_sample(channel);
    rule.factor = (double)(rule.new_highest - rule.new_lowest) / (double)(white - lowest);
    if (has_scale(channel) || channel->unit) { /* a sample goes on standing for the same amount */
        channel->offset +=
            channel->scale * ((double)lowest - (double)rule.new_lowest / rule.factor);
        channel->scale /= rule.factor;
    }
    if (rule.has_nodata) {
        rule.old_nodata = (int64_t)channel->nodata;
        channel->nodata = (double)(rule.nodata = scale_sample(&rule, rule.old_nodata));
        rule.stand_in = next_valid_sample(channel);
    }
    return rule;
}

static bool has_deeper_palette(const description *picture, uint32_t bits) {
    for (uint32_t c = 0; c < picture->palette.columns; c++)
        if (picture->palette.channels[c].bits > bits)
            return true;
    return has_palette(picture) && picture->channels->bits > bits;
}

bool scale_to_fewer_bits(description *picture, conversion *rows, uint32_t bits) {
    if (has_floats(picture))
        return refuse(rows->notes, "--bits scales integers, and its samples are floats");
    if (has_deeper_palette(picture, bits) && !expand_palette(picture, rows, rows->notes))
        return false;
    bool is_needed = false;
    for (uint32_t c = 0; c < picture->channel_count; c++) {
        channel_description *channel = &picture->channels[c];
        const bool goes_back = channel->padding == PADDING_ABOVE && channel->stored_bits > bits;
        channel->stored_bits = 0;
        channel->padding = goes_back ? PADDING_REPEATED : channel->padding;
        is_needed |= channel->bits > bits;
        /* The depth of such samples follows from their values, so like pictures would differ. */
        if (channel->bits > bits && (goes_back || channel->bits > DEEPEST_CODED_BITS))
            return refuse(rows->notes, "--bits scales a whole range, and its wide integers are "
                                       "measurements that seldom fill theirs; scale them first");
    }
    if (!is_needed)
        return true;
    row_step *step =
        conversion_add(rows, picture, scale_row, picture->channel_count * sizeof(depth_rule));
    for (uint32_t c = 0; step && c < picture->channel_count; c++)
        ((depth_rule *)step->state)[c] = scale_channel(&picture->channels[c], bits);
    forget_statistics(picture);
    return step != NULL;
}
