#include "imageio/metadata/gdal_bands.h"
#include "imageio/metadata/position.h"
#include "imageio/metadata/xml.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const char *const rgb_names[] = {"Red", "Green", "Blue"};

static bool is_called(const channel_description *channel, const char *name) {
    return channel->interpretation && !strcasecmp(channel->interpretation, name);
}

/* Bands in another order, such as blue, green and red, are no RGB that other formats could show. */
static void follow_colours(description *picture) {
    const bool is_rgb = count_role(picture, ROLE_COLOUR) == 3 && picture->colour <= COLOUR_RGB;
    bool says_rgb = picture->channel_count >= 3;
    for (uint32_t c = 0; says_rgb && c < 3; c++)
        says_rgb = is_called(&picture->channels[c], rgb_names[c]) ||
                   (is_rgb && !picture->channels[c].interpretation);
    if (says_rgb && picture->colour == COLOUR_GREY && !picture->was_white_zero &&
        !picture->blocks[BLOCK_ICC].size)
        (void)description_set_colour(picture, COLOUR_RGB, 0);
    if (says_rgb || !is_rgb)
        return;
    for (uint32_t c = 0; c < 3; c++)
        if (!picture->channels[c].interpretation)
            picture->channels[c].interpretation = rgb_names[c];
    (void)description_set_colour(picture, COLOUR_GREY, 0);
}

void follow_interpretations(description *picture) {
    if (!has_palette(picture))
        follow_colours(picture);
    for (uint32_t c = 0; c < picture->channel_count; c++) {
        channel_description *channel = &picture->channels[c];
        const bool is_plain = is_called(channel, "Undefined") || is_called(channel, "Gray");
        if (channel->role == ROLE_OTHER && is_called(channel, "Alpha"))
            channel->role = ROLE_ALPHA;
        else if (channel->role == ROLE_ALPHA && channel->interpretation &&
                 !is_called(channel, "Alpha"))
            channel->role = ROLE_OTHER;
        const bool is_band = channel->role == ROLE_OTHER ||
                             (channel->role == ROLE_COLOUR && picture->colour == COLOUR_GREY);
        if (is_plain || !is_band)
            channel->interpretation = NULL;
    }
}

static bool is_joint_nodata(const attachment *item, const void *unused) {
    (void)unused;
    return item->kind == ATTACHED_TEXT && item->channel == WHOLE_PICTURE && !item->domain &&
           !strcmp(item->name, JOINT_NODATA_ITEM);
}

static bool is_of_polynomials(const attachment *item, const void *unused) {
    (void)unused;
    return item->kind == ATTACHED_TEXT && item->domain && !strcmp(item->domain, "RPC");
}

/* GDAL heeds it only if it has a value for each band. */
static bool take_joint_nodata(description *picture, const char *text, remarks *notes) {
    const size_t count = picture->channel_count;
    double *values = pool_allocate(&picture->memory, count + 1, sizeof *values, notes);
    if (values && xml_numbers(text, values, count + 1) == count && !has_palette(picture))
        picture->joint_nodata = values;
    return values != NULL;
}

/* Into the order of GeoTIFF's field for rational polynomials. */
static void take_polynomial_item(const attachment *item, double values[POLYNOMIAL_VALUES]) {
    enum { SINGLE_VALUES = 12, TERMS = 20 };
    static const char *const names[] = {
        "ERR_BIAS",       "ERR_RAND",       "LINE_OFF",       "SAMP_OFF",
        "LAT_OFF",        "LONG_OFF",       "HEIGHT_OFF",     "LINE_SCALE",
        "SAMP_SCALE",     "LAT_SCALE",      "LONG_SCALE",     "HEIGHT_SCALE",
        "LINE_NUM_COEFF", "LINE_DEN_COEFF", "SAMP_NUM_COEFF", "SAMP_DEN_COEFF"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const size_t count = i < SINGLE_VALUES ? 1 : TERMS;
        double *place =
            values + (i < SINGLE_VALUES ? i : SINGLE_VALUES + (i - SINGLE_VALUES) * TERMS);
        if (!strcmp(item->name, names[i]))
            (void)xml_numbers((const char *)item->value.data, place, count);
    }
}

static bool take_polynomials(description *picture, remarks *notes) {
    double values[POLYNOMIAL_VALUES] = {-1, -1}; /* the errors, which need not be known */
    for (size_t i = 2; i < POLYNOMIAL_VALUES; i++)
        values[i] = NAN;
    for (size_t i = 0; i < picture->attachment_count; i++)
        if (is_of_polynomials(&picture->attachments[i], NULL))
            take_polynomial_item(&picture->attachments[i], values);
    for (size_t i = 0; i < POLYNOMIAL_VALUES; i++)
        if (isnan(values[i]))
            return true;
    detach_if(picture, is_of_polynomials, NULL);
    return position_set(picture, &(stated_position){.polynomials = values}, notes);
}

bool settle_gdal_items(description *picture, remarks *notes) {
    const bool was_rgb = picture->colour == COLOUR_RGB;
    follow_interpretations(picture);
    if (was_rgb && picture->colour != COLOUR_RGB && picture->blocks[BLOCK_ICC].size) {
        picture->blocks[BLOCK_ICC] = (blob){0};
        if (!attach_unread(picture, ATTACHED_UNREAD_NEEDED, notes,
                           "the ICC profile of bands that are not in RGB order"))
            return false;
    }
    for (size_t i = 0; i < picture->attachment_count; i++)
        if (is_joint_nodata(&picture->attachments[i], NULL) &&
            !take_joint_nodata(picture, (const char *)picture->attachments[i].value.data, notes))
            return false;
    if (picture->joint_nodata)
        detach_if(picture, is_joint_nodata, NULL);
    return take_polynomials(picture, notes);
}
