/* Operations on which channels there are, and on what they are called. */
#include "imageio/metadata/gdal_bands.h"
#include "imageio/metadata/icc.h"
#include "imageio/operations/features.h"
#include "imageio/operations/operations.h"

#include <string.h>

static bool state_colour(description *picture, uint32_t space, remarks *notes) {
    const colour_model colour = space == GPUJ2K_COLOUR_SRGB   ? COLOUR_RGB
                                : space == GPUJ2K_COLOUR_GREY ? COLOUR_GREY
                                : space == GPUJ2K_COLOUR_SYCC ? COLOUR_SYCC
                                                              : COLOUR_REC709;
    if (!icc_forget(picture, notes))
        return false;
    if (has_palette(picture))
        return colour == picture->colour ||
               refuse(notes, "--colour-space does not fit the colours of its palette");
    return description_set_colour(picture, colour, 0) ||
           refuse(notes, "--colour-space names three colours, but it has fewer");
}

static bool state_alpha(description *picture, remarks *notes) {
    channel_description *last = &picture->channels[picture->channel_count - 1];
    if (last->role == ROLE_OTHER)
        last->role = ROLE_ALPHA;
    return role_is_alpha(last->role) || role_is_mask(last->role) ||
           refuse(notes, "--alpha needs a channel after the colours, but it has none");
}

bool relabel(description *picture, const corrections *known, remarks *notes) {
    return (!known->colour_space || state_colour(picture, known->colour_space, notes)) &&
           (!known->last_is_alpha || state_alpha(picture, notes)) &&
           (!known->ignores_nodata ||
            keep_features(picture, FEATURES_ALL & ~FEATURE_NODATA, notes));
}

bool reinterpret_sign(description *picture, conversion *rows, uint32_t sign) {
    if (!sign)
        return true;
    channel_map *maps = start_maps(rows, picture->channel_count);
    for (uint32_t c = 0; maps && c < picture->channel_count; c++) {
        channel_description *channel = &picture->channels[c];
        const bool is_value = channel->role == ROLE_COLOUR || channel->role == ROLE_OTHER;
        if (!is_value || channel->bits == 1 || channel->is_signed == (sign == GPUJ2K_SIGNED))
            continue;
        if (channel->is_float)
            return refuse(rows->notes,
                          "its samples are floats, which cannot be given another sign");
        if (channel->padding == PADDING_ABOVE &&
            channel->stored_bits) /* whose top bit is the sign */
            channel->bits = channel->stored_bits;
        const bool moves_nodata = nodata_is_sample(channel);
        int64_t nodata = moves_nodata ? (int64_t)channel->nodata : 0;
        channel->is_signed = !channel->is_signed;
        channel->maximum = channel->claimed_bits = 0;
        maps[c] =
            (channel_map){MAP_WRAP, c, .to_bits = channel->bits, .value = lowest_sample(channel)};
        map_samples(&maps[c], &nodata, &nodata, 1);
        channel->nodata = moves_nodata ? (double)nodata : channel->nodata;
    }
    return maps && add_maps(rows, picture, maps);
}

/* The old colours, out of their order or without each other, no longer have their meaning. */
static void name_chosen_colours(description *picture, remarks *notes) {
    if (picture->blocks[BLOCK_ICC].size)
        note_warning(notes, "the ICC profile is dropped, as it is for other channels");
    (void)icc_forget(picture, notes); /* which can only lack memory, as the next step would */
    picture->was_white_zero = picture->is_cinema = false;
    if (role_is_alpha(picture->channels[0].role) || role_is_mask(picture->channels[0].role))
        picture->channels[0].role = ROLE_OTHER;
    (void)description_set_colour(picture,
                                 picture->colour == COLOUR_RGB || picture->colour == COLOUR_UNSTATED
                                     ? COLOUR_UNSTATED
                                     : COLOUR_GREY,
                                 0);
}

static bool is_listed(uint32_t channel, const uint32_t *listed, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (listed[i] == channel)
            return true;
    return false;
}

bool choose_channels(description *picture, conversion *rows, const uint32_t *listed, uint32_t count,
                     remarks *notes) {
    const uint32_t available = picture->channel_count, colours = count_role(picture, ROLE_COLOUR);
    uint32_t *sources =
        pool_allocate(&picture->memory, (size_t)count + available, sizeof *sources, notes);
    if (!sources)
        return false;
    bool keeps_colours = count >= colours;
    for (uint32_t i = 0; i < count; i++) {
        if (listed[i] >= available)
            return refuse(notes, "there is no component %u: the image has %u, counted from 0",
                          listed[i], available);
        sources[i] = listed[i];
        keeps_colours &= i >= colours || listed[i] == i;
    }
    for (uint32_t c = 0; c < available; c++)
        if (picture->channels[c].role == ROLE_MASK && !is_listed(c, sources, count))
            sources[count++] = c;
    if (!keep_channels(picture, sources, count, notes))
        return false;
    picture->is_chosen = true;
    if (keeps_colours)
        (void)description_set_colour(picture, picture->colour, colours);
    else
        name_chosen_colours(picture, notes);
    follow_interpretations(picture);
    channel_map *maps = rows ? start_maps(rows, count) : NULL;
    for (uint32_t c = 0; maps && c < count; c++)
        maps[c].source = sources[c];
    return !rows || (maps && add_maps(rows, picture, maps));
}

static channel_description channel_of_column(const gpuj2k_channel *column) {
    channel_description channel = plain_channel(role_of_alpha(column->alpha), column->bits);
    channel.is_signed = column->flags & GPUJ2K_CHANNEL_SIGNED;
    return channel;
}

static bool map_palette(description *picture, conversion *rows, const uint32_t *sources,
                        const channel_description *index) {
    const picture_palette *palette = &picture->palette;
    channel_map *maps = start_maps(rows, picture->channel_count + 1);
    if (!maps)
        return false;
    for (uint32_t c = 0; c < picture->channel_count; c++)
        maps[c] = c >= palette->columns
                      ? (channel_map){.source = sources[c]}
                      : (channel_map){MAP_LOOK_UP, .value = palette->entries - 1,
                                      .table = palette->values + (size_t)c * palette->entries};
    if (nodata_is_sample(index)) {
        maps[picture->channel_count] = (channel_map){MAP_DIFFERS, .value = (int64_t)index->nodata};
        if (!add_channels(picture, plain_channel(ROLE_MASK, 1), 1, rows->notes))
            return false;
    }
    return add_maps(rows, picture, maps);
}

bool expand_palette(description *picture, conversion *rows, remarks *notes) {
    const channel_description index = picture->channels[0];
    const uint32_t columns = picture->palette.columns, count = columns + picture->channel_count - 1;
    uint32_t *sources = pool_allocate(&picture->memory, count, sizeof *sources, notes);
    for (uint32_t c = columns; sources && c < count; c++)
        sources[c] = c - columns + 1;
    if (!sources || !keep_channels(picture, sources, count, notes))
        return false;
    for (uint32_t c = 0; c < columns; c++)
        picture->channels[c] = channel_of_column(&picture->palette.channels[c]);
    if (!description_set_colour(picture, picture->colour, count_role(picture, ROLE_OTHER)) &&
        !description_set_colour(picture, COLOUR_UNSTATED, 0))
        return refuse(notes, "its palette has no colours");
    const bool worked = !rows || map_palette(picture, rows, sources, &index);
    picture->palette = (picture_palette){0};
    forget_sample_claims(picture);
    return worked;
}

void note_expansion(remarks *notes, bool is_loss) {
    note_warning(notes, "its palette is expanded, so the colours are kept and their codes are not");
    notes->has_loss |= is_loss;
    notes->has_needed_loss |= is_loss;
}

void mask_becomes_alpha(description *picture) {
    channel_description *last = &picture->channels[picture->channel_count - 1];
    if (last->role == ROLE_MASK && !count_role(picture, ROLE_ALPHA) &&
        !count_role(picture, ROLE_PREMULTIPLIED_ALPHA))
        last->role = ROLE_ALPHA;
}

bool clamp_to_stated_range(description *picture, conversion *rows) {
    channel_map *maps = start_maps(rows, picture->channel_count);
    for (uint32_t c = 0; maps && c < picture->channel_count; c++) {
        const channel_description *channel = &picture->channels[c];
        const bool is_index = channel->role == ROLE_INDEX;
        const int64_t last = is_index ? picture->palette.entries - 1 : channel->maximum;
        if ((is_index ? !nodata_is_sample(channel) : last > 0) && last < highest_sample(channel))
            maps[c] = (channel_map){MAP_CLAMP, c, .value = last};
    }
    return maps && add_maps(rows, picture, maps);
}
