#include "imageio/metadata/items.h"
#include "imageio/metadata/gdal_bands.h"
#include "imageio/metadata/xml.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define OWN_ELEMENT "gpuj2k"

static const char *const padding_names[] = {"repeated", "scaled", "zeros", "above", "data"};

/* ---- Reading -------------------------------------------------------------------------------- */

static bool read_real(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && !end[strspn(end, " \t\r\n")];
}

static bool read_whole(const char *text, uint32_t low, uint32_t high, uint32_t *number) {
    double value;
    const bool fits = read_real(text, &value) && value >= low && value <= high;
    *number = fits ? (uint32_t)value : *number;
    return fits;
}

static bool read_padding(const char *text, sample_padding *padding) {
    for (uint32_t i = 0; i < COUNT_OF(padding_names); i++) {
        if (!strcmp(text, padding_names[i])) {
            *padding = (sample_padding)i;
            return true;
        }
    }
    return false;
}

static bool may_be_mask(const channel_description *channel) {
    return channel->bits == 1 && !channel->is_signed && channel->role != ROLE_COLOUR &&
           channel->role != ROLE_INDEX;
}

static bool read_nodata_mask(description *picture, channel_description *channel, const char *text) {
    channel->nodata_mask = NO_PIXEL_IS_MISSING;
    if (!strcmp(text, "none"))
        return true;
    if (!read_whole(text, 1, picture->channel_count - 1, &channel->nodata_mask) ||
        !may_be_mask(&picture->channels[channel->nodata_mask]))
        return false;
    picture->channels[channel->nodata_mask].role = ROLE_NODATA_MASK;
    return true;
}

static bool read_channel_field(description *picture, channel_description *channel, const char *name,
                               const char *text) {
    const bool is_float_band = channel->is_float && channel->role != ROLE_COLOUR;
    if (!strcmp(name, "mask") && (may_be_mask(channel) || is_float_band)) {
        channel->role = ROLE_MASK;
        return true;
    }
    if (!strcmp(name, "alpha") && channel->role == ROLE_OTHER) {
        channel->role = strcmp(text, "premultiplied") ? ROLE_ALPHA : ROLE_PREMULTIPLIED_ALPHA;
        return true;
    }
    if (!strcmp(name, "nodata"))
        return channel->has_nodata = read_real(text, &channel->nodata);
    if (channel->is_float) /* the rest is about integers */
        return !strcmp(name, "sample");
    if (!strcmp(name, "nodata_mask"))
        return read_nodata_mask(picture, channel, text);
    if (!strcmp(name, "maximum"))
        return read_whole(text, 1, (uint32_t)highest_sample(channel), &channel->maximum);
    if (!strcmp(name, "significant_bits"))
        return read_whole(text, 1, channel->bits - 1, &channel->claimed_bits);
    if (!strcmp(name, "stored_bits"))
        return read_whole(text, channel->bits, 32, &channel->stored_bits);
    if (!strcmp(name, "two_levels"))
        return channel->is_exact = true;
    if (!strcmp(name, "padding"))
        return read_padding(text, &channel->padding);
    return !strcmp(name, "sample");
}

static bool read_picture_field(description *picture, const char *name, const char *text) {
    uint32_t inks = 0;
    double points[4];
    if (!strcmp(name, "inks"))
        return !has_palette(picture) && read_whole(text, 1, picture->channel_count, &inks) &&
               description_set_colour(picture, COLOUR_INKS, inks);
    if (!strcmp(name, "white_was_zero"))
        return picture->was_white_zero = !has_floats(picture);
    if (!strcmp(name, "aspect_only"))
        return picture->has_no_unit = true;
    if (!strcmp(name, "palette_padding"))
        return read_padding(text, &picture->palette.padding);
    if (strcmp(name, "cicp") != 0 || xml_numbers(text, points, 4) != 4)
        return false;
    for (size_t i = 0; i < 4; i++)
        picture->code_points[i] = (uint8_t)fmin(fmax(points[i], 0), UINT8_MAX);
    return true;
}

static bool read_fields(description *picture, const xml_element *element,
                        channel_description *channel, remarks *notes) {
    for (const char **pair = element->attributes; *pair; pair += 2)
        if (!(channel ? read_channel_field(picture, channel, pair[0], pair[1])
                      : read_picture_field(picture, pair[0], pair[1])) &&
            !attach_unread(picture, ATTACHED_UNREAD_NEEDED, notes,
                           "the field \"%s\" of its description, which does not fit it,", pair[0]))
            return false;
    return true;
}

static bool read_band_property(channel_description *channel, const char *role, const char *text) {
    if (!strcasecmp(role, "scale"))
        return read_real(text, &channel->scale);
    if (!strcasecmp(role, "offset"))
        return read_real(text, &channel->offset);
    if (!strcasecmp(role, "description"))
        channel->name = *text ? text : NULL;
    else if (!strcasecmp(role, "unittype"))
        channel->unit = *text ? text : NULL;
    else if (!strcasecmp(role, "colorinterp"))
        channel->interpretation = text;
    else
        return false;
    return true;
}

static bool read_item(description *picture, const xml_element *item, remarks *notes) {
    const char *name = xml_attribute(item, "name"), *sample = xml_attribute(item, "sample");
    const char *role = xml_attribute(item, "role"), *domain = xml_attribute(item, "domain");
    const char *text = xml_unescape(item->text, &picture->memory);
    uint32_t c = WHOLE_PICTURE;
    if (!text)
        return refuse_memory(notes);
    const bool is_own = xml_is(item, OWN_ELEMENT);
    if (!(name || is_own) || (sample && !read_whole(sample, 0, picture->channel_count - 1, &c)))
        return attach_unread(picture, ATTACHED_UNREAD, notes, "a metadata item of no known band");
    channel_description *channel = sample ? &picture->channels[c] : NULL;
    if (is_own)
        return read_fields(picture, item, channel, notes);
    if (domain && !strcmp(domain, "IMAGE_STRUCTURE")) /* how that one file was compressed */
        return true;
    if (channel && role && read_band_property(channel, role, text))
        return true;
    return attach(
        picture,
        (attachment){ATTACHED_TEXT, name, domain, role, c, {(uint8_t *)text, strlen(text)}}, notes);
}

/* Operations rely on NoData masks that come last, and on channels that name only such masks. */
static bool masks_are_sound(const description *picture) {
    const uint32_t first_mask = picture->channel_count - count_role(picture, ROLE_NODATA_MASK);
    for (uint32_t c = 0; c < picture->channel_count; c++) {
        const channel_description *channel = &picture->channels[c];
        if ((channel->role == ROLE_NODATA_MASK) != (c >= first_mask) ||
            (channel->nodata_mask &&
             (channel->nodata_mask < first_mask || c >= first_mask || !channel->has_nodata)))
            return false;
    }
    return true;
}

bool items_read(description *picture, const void *xml, size_t size, remarks *notes) {
    memory_pool tree = {0};
    const xml_element *root = xml_parse(xml, size, &tree);
    bool worked = root || attach_unread(picture, ATTACHED_UNREAD_NEEDED, notes,
                                        "its damaged GDAL metadata, which may hold scales,");
    for (const xml_element *item = root ? root->child : NULL; worked && item; item = item->next)
        worked = read_item(picture, item, notes);
    pool_release(&tree);
    return worked &&
           (masks_are_sound(picture) || refuse(notes, "the description of its masks is damaged"));
}

bool nodata_read(description *picture, const void *text, size_t size, remarks *notes) {
    const char *number = pool_copy(&picture->memory, text, size, notes);
    double value;
    if (!number || !*number)
        return number != NULL;
    if (!read_real(number, &value))
        return attach_unread(picture, ATTACHED_UNREAD_NEEDED, notes,
                             "its NoData value \"%.40s\", which is no number,", number);
    for (uint32_t c = 0; c < picture->channel_count; c++) {
        channel_description *channel = &picture->channels[c];
        channel->has_nodata = !role_is_alpha(channel->role) && !role_is_mask(channel->role);
        channel->nodata = value;
    }
    return true;
}

/* ---- Writing -------------------------------------------------------------------------------- */

/* GDAL escapes the values twice, and so unescapes them twice. */
static void write_item(FILE *out, const attachment *item, const char *text) {
    if (!text)
        return;
    (void)fputs("<Item", out);
    xml_write_attribute(out, "name", item->name);
    if (item->channel != WHOLE_PICTURE)
        (void)fprintf(out, " sample=\"%u\"", item->channel);
    xml_write_attribute(out, "role", item->role);
    xml_write_attribute(out, "domain", item->domain);
    (void)fputc('>', out);
    xml_write_text(out, text, 2);
    (void)fputs("</Item>\n", out);
}

static void write_property(FILE *out, const char *name, const char *role, uint32_t c,
                           const char *text) {
    write_item(out, &(attachment){.name = name, .role = role, .channel = c}, text);
}

typedef struct {
    char text[32];
} numeral;

static numeral numeral_of(double value) {
    numeral written;
    (void)snprintf(written.text, sizeof written.text, "%.17g", value);
    return written;
}

typedef struct { /* an element that is written only if it gets a field */
    FILE *out;
    uint32_t channel;
    bool is_open;
} own_element;

static void write_field(own_element *element, const char *name, bool is_wanted, const char *text) {
    if (!is_wanted)
        return;
    if (!element->is_open)
        (void)fputs("<" OWN_ELEMENT, element->out);
    if (!element->is_open && element->channel != WHOLE_PICTURE)
        xml_write_attribute(element->out, "sample", numeral_of(element->channel).text);
    element->is_open = true;
    xml_write_attribute(element->out, name, text);
}

static void write_count(own_element *element, const char *name, uint32_t count) {
    write_field(element, name, count > 0, numeral_of(count).text);
}

static void end_element(const own_element *element) {
    if (element->is_open)
        (void)fputs("/>\n", element->out);
}

static void write_channel(FILE *out, const channel_description *channel, uint32_t c,
                          bool is_further_alpha, bool is_for_tiff) {
    if (has_scale(channel)) {
        write_property(out, "OFFSET", "offset", c, numeral_of(channel->offset).text);
        write_property(out, "SCALE", "scale", c, numeral_of(channel->scale).text);
    }
    write_property(out, "UNITTYPE", "unittype", c, channel->unit);
    write_property(out, "DESCRIPTION", "description", c, channel->name);
    write_property(out, "COLORINTERP", "colorinterp", c, channel->interpretation);
    own_element own = {out, .channel = c};
    write_count(&own, "maximum", channel->maximum);
    write_count(&own, "significant_bits", channel->claimed_bits);
    write_count(&own, "stored_bits", channel->stored_bits);
    if (channel->padding != PADDING_REPEATED && channel->padding < COUNT_OF(padding_names))
        write_field(&own, "padding", channel->claimed_bits || !is_for_tiff,
                    padding_names[channel->padding]);
    if (!is_for_tiff) {
        const numeral mask = numeral_of(channel->nodata_mask);
        write_field(&own, "alpha", is_further_alpha,
                    channel->role == ROLE_ALPHA ? "straight" : "premultiplied");
        write_field(&own, "two_levels", channel->is_exact, "yes");
        write_field(&own, "mask", channel->role == ROLE_MASK, "yes");
        write_field(&own, "nodata", channel->has_nodata, numeral_of(channel->nodata).text);
        write_field(&own, "nodata_mask", channel->nodata_mask > 0,
                    channel->nodata_mask == NO_PIXEL_IS_MISSING ? "none" : mask.text);
    }
    end_element(&own);
}

static void write_picture_fields(FILE *out, const description *picture, bool is_for_tiff) {
    const uint8_t *points = picture->code_points;
    char text[16];
    (void)snprintf(text, sizeof text, "%u %u %u %u", points[0], points[1], points[2], points[3]);
    own_element own = {out, .channel = WHOLE_PICTURE};
    write_field(&own, "cicp", points[0] > 0, text);
    if (!is_for_tiff) {
        write_count(&own, "inks",
                    picture->colour == COLOUR_INKS ? count_role(picture, ROLE_COLOUR) : 0);
        write_field(&own, "white_was_zero", picture->was_white_zero, "yes");
        write_field(&own, "aspect_only", picture->has_no_unit, "yes");
        write_field(&own, "palette_padding", picture->palette.padding == PADDING_ZEROS,
                    padding_names[PADDING_ZEROS]);
    }
    end_element(&own);
}

static void write_joint_nodata(FILE *out, const description *picture) {
    if (!picture->joint_nodata)
        return;
    (void)fputs("<Item name=\"" JOINT_NODATA_ITEM "\">", out);
    for (uint32_t c = 0; c < picture->channel_count; c++)
        (void)fprintf(out, "%s%s", c ? " " : "", numeral_of(picture->joint_nodata[c]).text);
    (void)fputs("</Item>\n", out);
}

static void write_items(FILE *out, const description *picture, bool is_for_tiff) {
    write_picture_fields(out, picture, is_for_tiff);
    /* In TIFF a mask is an image of its own, and no band. */
    const uint32_t bands =
        picture->channel_count - (is_for_tiff ? count_role(picture, ROLE_MASK) : 0);
    for (size_t i = 0; i < picture->attachment_count; i++) {
        const attachment *item = &picture->attachments[i];
        if (item->kind == ATTACHED_TEXT &&
            (item->channel == WHOLE_PICTURE || item->channel < bands))
            write_item(out, item, (const char *)item->value.data);
    }
    const uint32_t opacity = opacity_channel(picture);
    for (uint32_t c = 0; c < bands; c++)
        write_channel(out, &picture->channels[c], c,
                      role_is_alpha(picture->channels[c].role) && c != opacity, is_for_tiff);
    write_joint_nodata(out, picture);
}

bool items_write(description *picture, bool is_for_tiff, blob *xml, remarks *notes) {
    xml_document document;
    if (!xml_start(&document, notes))
        return false;
    (void)fputs("<GDALMetadata>\n", document.out);
    const off_t start = ftello(document.out);
    write_items(document.out, picture, is_for_tiff);
    const bool has_items = ftello(document.out) > start;
    (void)fputs("</GDALMetadata>\n", document.out);
    return xml_finish(&document, has_items, &picture->memory, xml, notes);
}
