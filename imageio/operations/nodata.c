/* NoData through lossy coding. A value such as -9999 does not survive it: it comes back as a
 * height, and the cliff beside it spoils the real heights. So before coding, the missing pixels are
 * written into a mask of one bit, which is coded exactly, and their samples are replaced by ones
 * that continue the surroundings. After decoding, the mask puts the NoData value back. */
#include "imageio/operations/operations.h"

#include <string.h>

bool has_nodata_samples(const description *picture) {
    for (uint32_t c = 0; c < picture->channel_count; c++)
        if (nodata_is_sample(&picture->channels[c]) && !picture->channels[c].nodata_mask)
            return true;
    return false;
}

typedef struct {
    uint32_t mask; /* as channel_description.nodata_mask */
    int64_t nodata;
    /* Filling: what lies above the first row. Restoring: the next valid value. Masking: the mark
     * of a valid pixel. */
    int64_t stand_in;
} hole_rule;

typedef struct {
    uint32_t count; /* of the channels before the masks */
    hole_rule channels[];
} hole_rules;

static bool has_mask(const hole_rule *rule) {
    return rule->mask && rule->mask != NO_PIXEL_IS_MISSING;
}

/* A straight line joins the valid samples on either side. Further from them, the row above counts
 * for more, so that the filling is smooth in both directions. `to` holds that row on entry. */
static void fill_gap(int64_t *to, size_t start, size_t end, size_t width, const int64_t *from) {
    if (start == 0 && end == width)
        return;
    const double left = (double)from[start ? start - 1 : end];
    const double right = (double)from[end < width ? end : start - 1];
    for (size_t x = start; x < end; x++) {
        const size_t behind = start ? x - start : width, ahead = end < width ? end - 1 - x : width;
        const double distance = (double)(behind < ahead ? behind : ahead);
        const double line =
            left + (right - left) * (double)(x - start + 1) / (double)(end - start + 1);
        to[x] += (int64_t)((line - (double)to[x]) / (1 + distance));
    }
}

static void fill_channel(const hole_rule *rule, const int64_t *from, int64_t *to, int64_t *mask,
                         size_t width) {
    for (size_t x = 0; x < width;) {
        const size_t start = x;
        for (; x < width && from[x] == rule->nodata; x++)
            mask[x] = 0;
        if (x > start)
            fill_gap(to, start, x, width, from);
        for (; x < width && from[x] != rule->nodata; x++) {
            mask[x] = 1;
            to[x] = from[x];
        }
    }
}

static bool fill_row(row_step *self, const int64_t *from, uint32_t y) {
    const hole_rules *rules = self->state;
    const size_t width = self->width;
    for (size_t c = 0; c < rules->count; c++) {
        const hole_rule *rule = &rules->channels[c];
        int64_t *to = self->row + c * width;
        for (size_t x = 0; y == 0 && x < width; x++)
            to[x] = rule->stand_in;
        if (has_mask(rule))
            fill_channel(rule, from + c * width, to, self->row + rule->mask * width, width);
        else
            memcpy(to, from + c * width, width * sizeof *to);
    }
    return step_give(self, y);
}

static hole_rules *add_rules(conversion *rows, const description *picture, uint32_t count,
                             bool take(row_step *self, const int64_t *from, uint32_t y)) {
    row_step *step =
        conversion_add(rows, picture, take, sizeof(hole_rules) + count * sizeof(hole_rule));
    hole_rules *rules = step ? step->state : NULL;
    if (rules)
        rules->count = count;
    return rules;
}

static int64_t clamp_to_channel(int64_t sample, const channel_description *channel) {
    const int64_t lowest = lowest_sample(channel), highest = highest_sample(channel);
    return sample < lowest ? lowest : sample > highest ? highest : sample;
}

bool mask_nodata(description *picture, conversion *rows, const survey *found, bool is_lossy) {
    const uint32_t count = picture->channel_count;
    if (!found->channels)
        return true;
    uint32_t masks = 0;
    for (uint32_t c = 0; c < count; c++) {
        channel_description *channel = &picture->channels[c];
        if (!channel->has_nodata || channel->nodata_mask)
            continue;
        if (found->channels[c].has_missing && (is_lossy || !nodata_is_sample(channel))) {
            masks += found->holes_differ || !masks;
            channel->nodata_mask = count + masks - 1;
        } else if (is_lossy && nodata_is_sample(channel)) {
            channel->nodata_mask = NO_PIXEL_IS_MISSING;
        }
    }
    if (!masks)
        return true;
    if (!add_channels(picture, plain_channel(ROLE_NODATA_MASK, 1), masks, rows->notes))
        return false;
    hole_rules *rules = add_rules(rows, picture, count, fill_row);
    for (uint32_t c = 0; rules && c < count; c++) {
        const channel_description *channel = &picture->channels[c];
        if (channel->nodata_mask >= count) /* and not one that the input had */
            rules->channels[c] = (hole_rule){channel->nodata_mask, (int64_t)channel->nodata,
                                             clamp_to_channel(found->channels[c].first, channel)};
    }
    return rules != NULL;
}

static bool restore_row(row_step *self, const int64_t *from, uint32_t y) {
    const hole_rules *rules = self->state;
    const size_t width = self->width;
    memcpy(self->row, from, rules->count * width * sizeof *from);
    for (size_t c = 0; c < rules->count; c++) {
        const hole_rule rule = rules->channels[c];
        int64_t *to = self->row + c * width;
        for (size_t x = 0; rule.mask && x < width; x++)
            to[x] = to[x] == rule.nodata ? rule.stand_in : to[x];
        for (size_t x = 0; has_mask(&rule) && x < width; x++)
            to[x] = from[rule.mask * width + x] ? to[x] : rule.nodata;
    }
    return step_give(self, y);
}

bool restore_nodata(description *picture, conversion *rows) {
    const uint32_t count = picture->channel_count - count_role(picture, ROLE_NODATA_MASK);
    bool is_needed = count < picture->channel_count;
    for (uint32_t c = 0; c < count; c++)
        is_needed |= picture->channels[c].nodata_mask != 0;
    if (!is_needed)
        return true;
    if (!keep_channels(picture, NULL, count, rows->notes))
        return false;
    hole_rules *rules = add_rules(rows, picture, count, restore_row);
    for (uint32_t c = 0; rules && c < count; c++) {
        channel_description *channel = &picture->channels[c];
        if (!channel->nodata_mask)
            continue;
        if (!nodata_is_sample(channel) && channel->stored_bits > channel->bits)
            channel->bits = channel->stored_bits;
        if (!nodata_is_sample(channel))
            return refuse(rows->notes,
                          "its NoData value does not fit its samples; give --nodata none");
        const int64_t nodata = (int64_t)channel->nodata;
        rules->channels[c] = (hole_rule){channel->nodata_mask, nodata, next_valid_sample(channel)};
        channel->nodata_mask = 0;
    }
    return rules != NULL;
}

static bool mask_joint_row(row_step *self, const int64_t *from, uint32_t y) {
    const hole_rules *rules = self->state;
    const size_t width = self->width;
    int64_t *mask = mempcpy(self->row, from, rules->count * width * sizeof *from);
    memset(mask, 0, width * sizeof *mask);
    for (size_t c = 0; c < rules->count; c++)
        for (size_t x = 0; x < width; x++)
            mask[x] |=
                from[c * width + x] != rules->channels[c].nodata ? rules->channels[c].stand_in : 0;
    return step_give(self, y);
}

/* As in GDAL, a mask that the picture has outranks it, and it outranks each band's own NoData. */
bool mask_joint_nodata(description *picture, conversion *rows) {
    const double *values = picture->joint_nodata;
    const uint32_t count = picture->channel_count;
    picture->joint_nodata = NULL;
    if (!values || count_role(picture, ROLE_MASK) || count_role(picture, ROLE_NODATA_MASK))
        return true;
    if (!add_channels(picture, mask_channel(picture), 1, rows->notes))
        return false;
    hole_rules *rules = add_rules(rows, picture, count, mask_joint_row);
    for (uint32_t c = 0; rules && c < count; c++) {
        channel_description as_given = picture->channels[c];
        as_given.has_nodata = true;
        as_given.nodata = values[c];
        rules->channels[c].nodata =
            nodata_is_sample(&as_given) ? nodata_sample(&as_given) : INT64_MIN;
        rules->channels[c].stand_in = valid_mark(as_given.bits, as_given.is_float);
        picture->channels[c].has_nodata = false;
    }
    return rules != NULL;
}

bool drop_masks(description *picture, conversion *rows) {
    uint32_t count = picture->channel_count;
    while (role_is_mask(picture->channels[count - 1].role))
        count--;
    const channel_map *maps = start_maps(rows, count);
    return maps && keep_channels(picture, NULL, count, rows->notes) &&
           add_maps(rows, picture, maps);
}
