/* Operations on the depth of samples. Files often store them deeper than they are: PNG scales 12
 * bits up to 16, and TIFF keeps 17 in 32. Narrowing undoes that only when the samples themselves
 * show that nothing is lost, and notes the way back. */
#include "imageio/operations/operations.h"

static bool has_claim(const channel_description *channel) {
    return channel->claimed_bits && channel->padding != PADDING_DATA;
}

bool narrowing_needs_survey(const description *picture) {
    if (has_floats(picture))
        return false;
    for (uint32_t c = 0; c < picture->channel_count; c++)
        if (has_claim(&picture->channels[c]) || picture->channels[c].bits > DEEPEST_CODED_BITS)
            return true;
    return false;
}

static uint32_t bits_for_value(int64_t value, bool is_signed) {
    const uint64_t magnitude = (uint64_t)(value < 0 ? ~value : value);
    return magnitude ? 64 - (uint32_t)__builtin_clzll(magnitude) + is_signed : 1;
}

static uint32_t larger(uint32_t a, uint32_t b) { return a > b ? a : b; }

static uint32_t bits_needed(const channel_description *channel, const channel_survey *found,
                            bool spares_nodata) {
    const uint32_t bits = larger(bits_for_value(found->lowest, channel->is_signed),
                                 bits_for_value(found->highest, channel->is_signed));
    const uint32_t for_nodata =
        found->has_missing ? bits_for_value((int64_t)channel->nodata, channel->is_signed) : 1;
    return spares_nodata || for_nodata <= DEEPEST_CODED_BITS ? larger(bits, for_nodata) : bits;
}

/* Whether the low bits follow from the high ones. Values that mean something as they are stay. */
static bool may_drop_low_bits(const channel_description *channel, const channel_survey *found) {
    return found->paddings && !channel->has_nodata && !has_scale(channel);
}

/* Colours of unequal depth would forgo the colour transform, and few programs can show them. */
static bool colours_narrow_alike(const description *picture, const survey *found) {
    for (uint32_t c = 0; c < count_role(picture, ROLE_COLOUR); c++)
        if (picture->channels[c].claimed_bits != picture->channels[0].claimed_bits ||
            !may_drop_low_bits(&picture->channels[c], &found->channels[c]))
            return false;
    return true;
}

static channel_map drop_low_bits(channel_description *channel, uint32_t source,
                                 const channel_survey *found) {
    const channel_map map = {MAP_NARROW, source, .from_bits = channel->bits,
                             .to_bits = channel->claimed_bits};
    const bool is_from_png = channel->padding == PADDING_UNKNOWN;
    const bool is_usual = bytes_for_bits(map.from_bits) == bytes_for_bits(map.to_bits) &&
                          map.from_bits % 8 == 0 && map.to_bits > 4;
    channel->stored_bits = is_from_png && !is_usual ? map.from_bits : 0;
    channel->padding = (sample_padding)__builtin_ctz(found->paddings);
    channel->bits = map.to_bits;
    channel->claimed_bits = 0;
    return map;
}

/* Bands of one width keep one depth, so that they can share a colour transform and a reader. */
static void narrow_wide_integers(description *picture, const survey *found, bool spares_nodata) {
    uint32_t needed = 1;
    for (uint32_t c = 0; c < picture->channel_count; c++)
        if (picture->channels[c].bits > DEEPEST_CODED_BITS)
            needed = larger(needed,
                            bits_needed(&picture->channels[c], &found->channels[c], spares_nodata));
    for (uint32_t c = 0; needed <= DEEPEST_CODED_BITS && c < picture->channel_count; c++) {
        channel_description *channel = &picture->channels[c];
        if (channel->bits > DEEPEST_CODED_BITS) {
            channel->stored_bits = channel->bits;
            channel->padding = PADDING_ABOVE;
            channel->bits = needed;
        }
    }
}

bool narrow(description *picture, conversion *rows, const survey *found, bool spares_nodata) {
    if (!found->channels)
        return true;
    const bool colours_may = colours_narrow_alike(picture, found);
    channel_map *maps = start_maps(rows, picture->channel_count);
    for (uint32_t c = 0; maps && c < picture->channel_count; c++) {
        channel_description *channel = &picture->channels[c];
        const channel_survey *samples = &found->channels[c];
        if (!has_claim(channel))
            continue;
        if (channel->padding == PADDING_ABOVE) {
            if (bits_needed(channel, samples, true) <= channel->claimed_bits)
                channel->bits = channel->claimed_bits;
            channel->claimed_bits = 0;
            channel->padding = PADDING_REPEATED;
        } else if (channel->role == ROLE_COLOUR ? colours_may
                                                : may_drop_low_bits(channel, samples)) {
            maps[c] = drop_low_bits(channel, c, samples);
        } else {
            channel->padding = PADDING_DATA;
        }
    }
    narrow_wide_integers(picture, found, spares_nodata);
    return maps && add_maps(rows, picture, maps);
}

bool scale_to_full_range(description *picture, conversion *rows) {
    channel_map *maps = start_maps(rows, picture->channel_count);
    for (uint32_t c = 0; maps && c < picture->channel_count; c++) {
        channel_description *channel = &picture->channels[c];
        if (!channel->maximum || channel->has_nodata || channel->bits > 16)
            continue;
        const int64_t white = channel->maximum;
        channel->bits = 8 * bytes_for_bits(channel->bits);
        channel->maximum = channel->claimed_bits = 0;
        int32_t *table = conversion_allocate(rows, (uint64_t)white + 1, sizeof *table);
        if (!table)
            return false;
        for (int64_t sample = 0; sample <= white; sample++)
            table[sample] = (int32_t)((sample * highest_sample(channel) + white / 2) / white);
        maps[c] = (channel_map){MAP_LOOK_UP, c, .value = white, .table = table};
        note_warning(rows->notes,
                     "the samples are scaled, as the output cannot say that %jd is white",
                     (intmax_t)white);
    }
    return maps && add_maps(rows, picture, maps);
}

bool keep_high_bits(description *picture, conversion *rows, uint32_t bits) {
    channel_map *maps = start_maps(rows, picture->channel_count);
    for (uint32_t c = 0; maps && c < picture->channel_count; c++) {
        channel_description *channel = &picture->channels[c];
        maps[c] = (channel_map){MAP_NARROW, c, .from_bits = channel->bits, .to_bits = bits};
        channel->bits = bits;
        channel->claimed_bits = channel->stored_bits = 0;
        channel->padding = PADDING_REPEATED;
    }
    return maps && add_maps(rows, picture, maps);
}

/* Colours are only right beside each other, and beside their alpha, if they have one white. */
static uint32_t bits_of_white(const description *picture) {
    uint32_t bits = 0;
    for (uint32_t c = 0; c < picture->channel_count; c++)
        if (picture->channels[c].role == ROLE_COLOUR || role_is_alpha(picture->channels[c].role))
            bits = larger(bits, picture->channels[c].bits);
    return bits;
}

static uint32_t bits_to_scale_to(const channel_description *channel, uint32_t full, uint32_t white,
                                 widening how) {
    const bool goes_back = channel->padding == PADDING_ABOVE && channel->stored_bits == full;
    if (goes_back || channel->is_signed || channel->role == ROLE_INDEX ||
        channel->role == ROLE_OTHER)
        return channel->bits;
    if (how == WIDEN_COLOURS || role_is_alpha(channel->role))
        return full;
    const bool is_measure = channel->has_nodata || has_scale(channel);
    return is_measure ? channel->bits : white;
}

static void note_way_back(channel_description *channel, uint32_t scaled, uint32_t bits,
                          bool is_signed) {
    if (channel->bits == bits)
        return;
    const bool is_scaled = scaled == bits;
    const bool knows_padding = channel->padding <= PADDING_ZEROS;
    channel->padding = !is_scaled      ? PADDING_ABOVE
                       : knows_padding ? channel->padding
                                       : PADDING_REPEATED;
    channel->claimed_bits = is_scaled ? channel->bits : scaled + (is_signed && !channel->is_signed);
    if (channel->claimed_bits >= bits || (channel->stored_bits == bits && !is_scaled) ||
        channel->role == ROLE_INDEX)
        channel->claimed_bits = 0;
}

bool widen(description *picture, conversion *rows, uint32_t bits, widening how) {
    const bool is_signed = description_shape(picture).is_signed;
    const uint32_t white = bits_of_white(picture);
    channel_map *maps = start_maps(rows, picture->channel_count);
    for (uint32_t c = 0; maps && c < picture->channel_count; c++) {
        channel_description *channel = &picture->channels[c];
        if (channel->role == ROLE_MASK && how == WIDEN_KEEPING_VALUES)
            continue;
        const uint32_t scaled = bits_to_scale_to(channel, bits - is_signed, white, how);
        const bool moves_nodata = scaled > channel->bits && nodata_is_sample(channel);
        note_way_back(channel, scaled, bits, is_signed);
        if (scaled > channel->bits)
            maps[c] =
                (channel_map){MAP_WIDEN, c, channel->bits, scaled, .padding = channel->padding};
        if (moves_nodata) {
            int64_t nodata = (int64_t)channel->nodata;
            map_samples(&maps[c], &nodata, &nodata, 1);
            channel->nodata = (double)nodata;
        }
        channel->bits = bits;
        channel->is_signed = is_signed;
        channel->stored_bits = 0;
    }
    return maps && add_maps(rows, picture, maps);
}
