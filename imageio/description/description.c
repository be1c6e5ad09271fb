#include "imageio/description/description.h"
#include "imageio/description/samples.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool sample_type_is_signed(uint32_t sample_type) {
    return sample_type == GPUJ2K_S8 || sample_type == GPUJ2K_S16 || sample_type == GPUJ2K_S32 ||
           sample_type_is_float(sample_type);
}

picture_shape shape_of_pixels(const gpuj2k_pixels *pixels) {
    const uint32_t type = pixels->sample_type;
    return (picture_shape){pixels->width,
                           pixels->height,
                           pixels->components,
                           8 * sample_type_bytes(type),
                           sample_type_is_signed(type),
                           sample_type_is_float(type)};
}

static gpuj2k_sample_type sample_type_of(const picture_shape *shape) {
    if (shape->is_float)
        return shape->bits == 16 ? GPUJ2K_F16 : GPUJ2K_F32;
    if (shape->is_signed)
        return shape->bits <= 8 ? GPUJ2K_S8 : shape->bits <= 16 ? GPUJ2K_S16 : GPUJ2K_S32;
    return shape->bits <= 8 ? GPUJ2K_U8 : shape->bits <= 16 ? GPUJ2K_U16 : GPUJ2K_U32;
}

gpuj2k_pixels pixels_of_shape(const picture_shape *shape) {
    return (gpuj2k_pixels){.struct_size = sizeof(gpuj2k_pixels),
                           .sample_type = sample_type_of(shape),
                           .bits = shape->bits,
                           .width = shape->width,
                           .height = shape->height,
                           .components = shape->components,
                           .size = shape_bytes(shape)};
}

/* ---- Channels ------------------------------------------------------------------------------- */

channel_description plain_channel(channel_role role, uint32_t bits) {
    return (channel_description){.role = role, .bits = bits, .scale = 1};
}

channel_description mask_channel(const description *picture) {
    const picture_shape shape = description_shape(picture);
    channel_description mask = plain_channel(ROLE_MASK, shape.is_float ? shape.bits : 1);
    mask.is_signed = mask.is_float = shape.is_float;
    return mask;
}

static channel_description *allocate_channels(description *picture, size_t count, remarks *notes) {
    return pool_allocate(&picture->memory, count, sizeof(channel_description), notes);
}

bool description_start(description *picture, const picture_shape *shape, remarks *notes) {
    picture->width = shape->width;
    picture->height = shape->height;
    picture->channels = allocate_channels(picture, shape->components, notes);
    if (!picture->channels)
        return false;
    picture->channel_count = shape->components;
    for (uint32_t c = 0; c < shape->components; c++) {
        picture->channels[c] = plain_channel(ROLE_OTHER, shape->bits);
        picture->channels[c].is_signed = shape->is_signed;
        picture->channels[c].is_float = shape->is_float;
    }
    return description_set_colour(picture, COLOUR_UNSTATED, 0);
}

void description_free(description *picture) {
    pool_release(&picture->memory);
    *picture = (description){0};
}

bool has_floats(const description *picture) {
    for (uint32_t c = 0; c < picture->channel_count; c++)
        if (picture->channels[c].is_float)
            return true;
    return false;
}

picture_shape shape_of_channel(const description *picture, uint32_t channel) {
    const channel_description *own = &picture->channels[channel];
    return (picture_shape){picture->width, picture->height, 1,
                           own->bits,      own->is_signed,  own->is_float};
}

picture_shape description_shape(const description *picture) {
    picture_shape shape = {.width = picture->width,
                           .height = picture->height,
                           .components = picture->channel_count,
                           .is_float = has_floats(picture)};
    for (uint32_t c = 0; c < picture->channel_count; c++)
        shape.is_signed |= picture->channels[c].is_signed;
    for (uint32_t c = 0; c < picture->channel_count; c++) {
        const channel_description *channel = &picture->channels[c];
        const uint32_t bits =
            channel->bits + (shape.is_signed && !channel->is_signed && !shape.is_float);
        shape.bits = bits > shape.bits ? bits : shape.bits;
    }
    return shape;
}

static bool is_plain(channel_role role) { return role == ROLE_COLOUR || role == ROLE_OTHER; }

bool description_set_colour(description *picture, colour_model colour, uint32_t count) {
    uint32_t leading = 0;
    while (leading < picture->channel_count && is_plain(picture->channels[leading].role))
        leading++;
    if (colour != COLOUR_INKS && colour != COLOUR_OTHER)
        count = colour == COLOUR_GREY || (colour == COLOUR_UNSTATED && leading < 3) ? 1
                : colour == COLOUR_CMYK                                             ? 4
                                                                                    : 3;
    if (count > leading)
        return false;
    for (uint32_t c = 0; c < picture->channel_count; c++)
        if (is_plain(picture->channels[c].role))
            picture->channels[c].role = c < count ? ROLE_COLOUR : ROLE_OTHER;
    picture->colour = colour;
    return true;
}

bool has_one_depth(const description *picture) {
    const channel_description *first = picture->channels;
    for (uint32_t c = 1; c < picture->channel_count; c++)
        if (first[c].bits != first->bits || first[c].is_signed != first->is_signed ||
            first[c].is_float != first->is_float)
            return false;
    return true;
}

uint32_t opacity_channel(const description *picture) {
    const picture_palette *palette = &picture->palette;
    uint32_t c = palette->columns && palette->channels[palette->columns - 1].alpha
                     ? picture->channel_count
                     : 0;
    while (c < picture->channel_count && !role_is_alpha(picture->channels[c].role))
        c++;
    return c;
}

uint32_t count_role(const description *picture, channel_role role) {
    uint32_t count = 0;
    for (uint32_t c = 0; c < picture->channel_count; c++)
        count += picture->channels[c].role == role;
    return count;
}

bool add_channels(description *picture, channel_description each, uint32_t count, remarks *notes) {
    channel_description *more = allocate_channels(picture, picture->channel_count + count, notes);
    if (!more)
        return false;
    picture->channels = memcpy(more, picture->channels, picture->channel_count * sizeof *more);
    while (count--)
        picture->channels[picture->channel_count++] = each;
    return true;
}

static bool is_of_channel(const attachment *item, const void *channel) {
    return item->channel == *(const uint32_t *)channel;
}

bool keep_channels(description *picture, const uint32_t *sources, uint32_t count, remarks *notes) {
    const uint32_t gone = count; /* no channel has this number */
    channel_description *kept = allocate_channels(picture, count, notes);
    uint32_t *places =
        pool_allocate(&picture->memory, picture->channel_count, sizeof *places, notes);
    if (!kept || !places)
        return false;
    for (uint32_t c = 0; c < picture->channel_count; c++)
        places[c] = gone;
    for (uint32_t c = count; c-- > 0;) {
        const uint32_t source = sources ? sources[c] : c;
        kept[c] = picture->channels[source];
        places[source] = c;
    }
    for (size_t i = 0; i < picture->attachment_count; i++)
        if (picture->attachments[i].channel != WHOLE_PICTURE)
            picture->attachments[i].channel = places[picture->attachments[i].channel];
    detach_if(picture, is_of_channel, &gone);
    picture->channels = kept;
    picture->channel_count = count;
    return true;
}

int32_t *start_palette(description *picture, uint32_t entries, uint32_t columns, uint32_t bits,
                       remarks *notes) {
    int32_t *values =
        pool_allocate(&picture->memory, (size_t)entries * columns, sizeof *values, notes);
    gpuj2k_channel *channels = pool_allocate(&picture->memory, columns, sizeof *channels, notes);
    if (!values || !channels || (!entries && !refuse(notes, "its palette is empty")))
        return NULL;
    for (uint32_t c = 0; c < columns; c++)
        channels[c] =
            (gpuj2k_channel){sizeof *channels, bits, .alpha = c == 3 ? GPUJ2K_ALPHA_STRAIGHT : 0};
    (void)description_set_colour(picture, COLOUR_GREY, 0);
    picture->channels->role = ROLE_INDEX;
    picture->colour = COLOUR_RGB;
    picture->palette = (picture_palette){entries, columns, values, .channels = channels};
    return values;
}

/* As in GDAL, a float is missing if it equals the value once that is rounded to its type. */
bool nodata_is_sample(const channel_description *channel) {
    if (channel->is_float)
        return channel->has_nodata;
    return channel->has_nodata && channel->nodata == floor(channel->nodata) &&
           channel->nodata >= (double)lowest_sample(channel) &&
           channel->nodata <= (double)highest_sample(channel);
}

void follow_inversion(description *picture) {
    channel_description *grey = picture->channels;
    const double sum = (double)(lowest_sample(grey) + highest_sample(grey));
    if (picture->joint_nodata)
        picture->joint_nodata[0] = sum - picture->joint_nodata[0];
    if (nodata_is_sample(grey))
        grey->nodata = sum - grey->nodata;
    if (has_scale(grey)) {
        grey->offset += grey->scale * sum;
        grey->scale = -grey->scale;
    }
}

/* ---- Metadata ------------------------------------------------------------------------------- */

void set_density(description *picture, double x, double y, bool has_unit) {
    const bool says_something = x > 0 && y > 0 && isfinite(x * y) && (has_unit || x != y);
    picture->display = says_something ? (pixel_density){x, y} : (pixel_density){0};
    picture->capture = has_unit ? picture->display : (pixel_density){0};
    picture->has_no_unit = says_something && !has_unit;
}

aspect_ratio aspect_ratio_of(pixel_density density) {
    enum { LARGEST_TERM = 10000 };
    const double tolerance =
        1e-6; /* a little more than the rounding of TIFF's and JP2's fractions */
    const double ratio =
        fmin(fmax(density.x, density.y) / fmin(density.x, density.y), LARGEST_TERM);
    uint32_t smaller = 1;
    while (smaller < LARGEST_TERM &&
           fabs(round(ratio * smaller) / (ratio * smaller) - 1) > tolerance)
        smaller++;
    const uint32_t larger = (uint32_t)round(ratio * smaller);
    return density.x > density.y ? (aspect_ratio){larger, smaller}
                                 : (aspect_ratio){smaller, larger};
}

size_t description_metadata_bytes(const description *picture) {
    size_t size = 0;
    for (uint32_t kind = 0; kind < BLOCK_KINDS; kind++)
        size += picture->blocks[kind].size;
    for (size_t i = 0; i < picture->attachment_count; i++)
        size += picture->attachments[i].value.size;
    return size;
}

bool set_block(description *picture, block_kind kind, const void *data, size_t size,
               remarks *notes) {
    /* Some writers store the terminator of their string, which is no part of any XML. */
    const uint8_t *end = kind == BLOCK_XMP && size ? memchr(data, '\0', size) : NULL;
    const size_t text_size = end ? (size_t)(end - (const uint8_t *)data) : size;
    if (end && is_all_padding(end, size - text_size))
        size = text_size;
    picture->blocks[kind] = (blob){pool_copy(&picture->memory, data, size, notes), size};
    return picture->blocks[kind].data != NULL;
}

static bool copy_name(description *picture, const char **name, remarks *notes) {
    return !*name || (*name = pool_copy(&picture->memory, *name, strlen(*name), notes));
}

bool attach(description *picture, attachment item, remarks *notes) {
    const size_t count = picture->attachment_count;
    if (count == picture->attachment_capacity) {
        attachment *more = pool_allocate(&picture->memory, 2 * count + 4, sizeof item, notes);
        if (!more)
            return false;
        picture->attachments =
            count ? memcpy(more, picture->attachments, count * sizeof item) : more;
        picture->attachment_capacity = 2 * count + 4;
    }
    item.value.data = pool_copy(&picture->memory, item.value.data, item.value.size, notes);
    if (!item.value.data || !copy_name(picture, &item.name, notes) ||
        !copy_name(picture, &item.domain, notes) || !copy_name(picture, &item.role, notes))
        return false;
    picture->attachments[picture->attachment_count++] = item;
    return true;
}

bool attach_text(description *picture, const char *name, const char *encoding, const void *value,
                 size_t size, remarks *notes) {
    const blob key = convert_text(UTF_8, LATIN_1, name, strlen(name));
    const blob text = convert_text(UTF_8, encoding, value, size);
    const bool worked = key.data && text.data
                            ? attach(picture,
                                     (attachment){ATTACHED_TEXT, (const char *)key.data, NULL, NULL,
                                                  WHOLE_PICTURE, text},
                                     notes)
                            : attach_unread(picture, ATTACHED_UNREAD, notes,
                                            "the text \"%s\", which is not %s,", name, encoding);
    free(key.data);
    free(text.data);
    return worked;
}

bool attach_unread(description *picture, attachment_kind kind, remarks *notes, const char *format,
                   ...) {
    char what[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    return attach(picture, (attachment){.kind = kind, .name = what, .channel = WHOLE_PICTURE},
                  notes);
}

void detach_if(description *picture, bool goes(const attachment *item, const void *key),
               const void *key) {
    size_t kept = 0;
    for (size_t i = 0; i < picture->attachment_count; i++)
        if (!goes(&picture->attachments[i], key))
            picture->attachments[kept++] = picture->attachments[i];
    picture->attachment_count = kept;
}

static bool is_of_kind(const attachment *item, const void *kind) {
    return item->kind == *(const attachment_kind *)kind;
}

void detach(description *picture, attachment_kind kind) { detach_if(picture, is_of_kind, &kind); }
