/* From a description to what the encoder is told. */
#include "imageio/jpeg2000/boxes.h"
#include "imageio/jpeg2000/conventions.h"
#include "imageio/metadata/items.h"

#include <endian.h>
#include <string.h>

#define PIXELS_PER_METRE_AT_72_DPI (72 / METRES_PER_INCH)

const uuid_box uuid_boxes[BOX_KINDS] = {
    [BLOCK_XMP] = {"XMP", "\xBE\x7A\xCF\xCB\x97\xA9\x42\xE8\x9C\x71\x99\x94\x91\xE3\xAF\xAC"},
    [BLOCK_EXIF] = {"EXIF", "JpgTiffExif->JP2"},
    [BLOCK_IPTC] = {"IPTC", "\x33\xC7\xA4\xD2\xB8\x1D\x47\x23\xA0\xBA\xF1\xA3\xE0\x97\xAD\x38"},
    [BLOCK_GEOTIFF] = {"GeoJP2",
                       "\xB1\x4B\xF8\xBD\x08\x3D\x4B\x43\xA5\xAE\x8C\xD7\xD5\xA6\xCE\x03"},
    [BOX_OF_ITEMS] = {"description",
                      "\xF1\xC5\x7B\x3D\x82\x34\x49\xE3\xBC\xDF\xB5\xB9\x80\xE8\x1E\x33"}};

void lab_parameters(uint32_t bits, uint8_t parameters[LAB_PARAMETER_BYTES]) {
    enum { D50 = 0x00443530 };
    /* In 16 bits a step is 1/256, which makes a range of 255.996. */
    const uint32_t range = bits > 8 ? 256 : 255, middle = 1U << (bits - 1);
    const uint32_t fields[] = {100, 0, range, middle, range, middle, D50};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        memcpy(parameters + 4 * i, &(uint32_t){htobe32(fields[i])}, 4);
}

/* ---- Channels ------------------------------------------------------------------------------- */

static gpuj2k_colour_space colour_space_of(const description *described) {
    static const gpuj2k_colour_space spaces[] = {
        [COLOUR_UNSTATED] = GPUJ2K_COLOUR_UNKNOWN, [COLOUR_GREY] = GPUJ2K_COLOUR_GREY,
        [COLOUR_RGB] = GPUJ2K_COLOUR_SRGB,         [COLOUR_SYCC] = GPUJ2K_COLOUR_SYCC,
        [COLOUR_REC709] = GPUJ2K_COLOUR_REC709,    [COLOUR_CMYK] = GPUJ2K_COLOUR_CMYK,
        [COLOUR_LAB] = GPUJ2K_COLOUR_OTHER,        [COLOUR_INKS] = GPUJ2K_COLOUR_GREY,
        [COLOUR_OTHER] = GPUJ2K_COLOUR_OTHER};
    if (described->blocks[BLOCK_ICC].size)
        return GPUJ2K_COLOUR_ICC;
    return described->is_cinema && described->colour == COLOUR_UNSTATED ? GPUJ2K_COLOUR_CINEMA_XYZ
                                                                        : spaces[described->colour];
}

/* Other programs are told that a mask is opacity, if it alone says which pixels there are. */
static bool has_one_mask(const description *described) {
    const uint32_t last = described->channel_count - 1;
    const picture_palette *palette = &described->palette;
    if (palette->columns && palette->channels[palette->columns - 1].alpha)
        return false;
    for (uint32_t c = 0; c < last; c++) {
        const channel_description *channel = &described->channels[c];
        if (role_is_alpha(channel->role) || role_is_mask(channel->role) ||
            (described->channels[last].role == ROLE_NODATA_MASK && channel->nodata_mask != last))
            return false;
    }
    return true;
}

bool label_pixels(description *described, gpuj2k_pixels *pixels, remarks *notes) {
    gpuj2k_channel *channels =
        pool_allocate(&described->memory, described->channel_count, sizeof *channels, notes);
    const uint32_t last = described->channel_count - 1;
    const uint32_t opacity = role_is_mask(described->channels[last].role) && has_one_mask(described)
                                 ? last
                                 : opacity_channel(described);
    for (uint32_t c = 0; channels && c < described->channel_count; c++) {
        const channel_description *channel = &described->channels[c];
        const channel_role role = channel->role;
        const bool is_exact = channel->is_exact || (channel->bits == 1 && role != ROLE_COLOUR);
        channels[c] = (gpuj2k_channel){.struct_size = sizeof *channels,
                                       .bits = channel->bits,
                                       .alpha = c != opacity ? GPUJ2K_ALPHA_NONE
                                                : role == ROLE_PREMULTIPLIED_ALPHA
                                                    ? GPUJ2K_ALPHA_PREMULTIPLIED
                                                    : GPUJ2K_ALPHA_STRAIGHT,
                                       .flags = (channel->is_signed ? GPUJ2K_CHANNEL_SIGNED : 0U) |
                                                (is_exact ? GPUJ2K_CHANNEL_EXACT : 0U)};
    }
    pixels->channels = channels;
    pixels->colour_space = colour_space_of(described);
    return channels != NULL;
}

/* ---- Comments ------------------------------------------------------------------------------- */

static bool describe_roles(description *described, gpuj2k_comment *comment, remarks *notes) {
    uint32_t count = described->channel_count;
    while (described->channels[count - 1].role == ROLE_OTHER)
        count--;
    const bool looks_like_colours =
        described->colour == COLOUR_GREY && described->channel_count >= 3;
    if (!count_role(described, ROLE_ALPHA) && !looks_like_colours)
        return true;
    char *text =
        pool_allocate(&described->memory, sizeof ROLES_COMMENT + count * sizeof "colour", 1, notes);
    if (!text)
        return false;
    char *to = stpcpy(text, ROLES_COMMENT);
    for (uint32_t c = 0; c < count; c++) {
        const channel_role role = described->channels[c].role;
        to = stpcpy(to, role == ROLE_COLOUR ? "colour," : role == ROLE_ALPHA ? "alpha," : "band,");
    }
    *comment = (gpuj2k_comment){sizeof *comment, true, text, (uint64_t)(to - 1 - text)};
    return true;
}

static bool list_comments(description *described, bool is_boxed, gpuj2k_metadata *metadata,
                          remarks *notes) {
    gpuj2k_comment *comments =
        pool_allocate(&described->memory, described->attachment_count + 1, sizeof *comments, notes);
    if (!comments || (!is_boxed && !describe_roles(described, comments, notes)))
        return false;
    size_t count = comments->size ? 1 : 0;
    for (size_t i = 0; i < described->attachment_count; i++) {
        const attachment *item = &described->attachments[i];
        if (item->kind == ATTACHED_COMMENT || item->kind == ATTACHED_BINARY_COMMENT)
            comments[count++] = (gpuj2k_comment){sizeof *comments, item->kind == ATTACHED_COMMENT,
                                                 item->value.data, item->value.size};
    }
    metadata->comments = count ? comments : NULL;
    metadata->comment_count = count;
    return true;
}

/* ---- Boxes ---------------------------------------------------------------------------------- */

static gpuj2k_box box_of(const char *type, const void *contents, uint64_t size) {
    gpuj2k_box box = {.struct_size = sizeof box, .size = size, .data = contents};
    memcpy(box.type, type, sizeof box.type);
    return box;
}

static bool list_boxes(description *described, gpuj2k_metadata *metadata, remarks *notes) {
    gpuj2k_box *boxes = pool_allocate(&described->memory, BOX_KINDS + described->attachment_count,
                                      sizeof *boxes, notes);
    blob items;
    if (!boxes || !items_write(described, false, &items, notes))
        return false;
    metadata->boxes = boxes;
    for (uint32_t kind = 0; kind < BOX_KINDS; kind++) {
        const blob *block = kind == BOX_OF_ITEMS ? &items : &described->blocks[kind];
        if (!uuid_boxes[kind].uuid || !block->size)
            continue;
        if (kind == BLOCK_XMP && described->has_xmp_as_xml) {
            boxes[metadata->box_count++] = box_of("xml ", block->data, block->size);
            continue;
        }
        uint8_t *contents = pool_allocate(&described->memory, UUID_BYTES + block->size, 1, notes);
        if (!contents)
            return false;
        memcpy(mempcpy(contents, uuid_boxes[kind].uuid, UUID_BYTES), block->data, block->size);
        boxes[metadata->box_count++] = box_of("uuid", contents, UUID_BYTES + block->size);
    }
    for (size_t i = 0; i < described->attachment_count; i++) {
        const attachment *item = &described->attachments[i];
        if (item->kind == ATTACHED_BOX || item->kind == ATTACHED_POSITION_BOX)
            boxes[metadata->box_count++] = box_of(item->name, item->value.data, item->value.size);
    }
    return true;
}

static bool state_colours(description *described, gpuj2k_metadata *metadata, remarks *notes) {
    const blob *profile = &described->blocks[BLOCK_ICC];
    metadata->icc_profile = profile->size ? profile->data : NULL;
    metadata->icc_size = profile->size;
    if (described->colour == COLOUR_LAB) {
        uint8_t parameters[LAB_PARAMETER_BYTES];
        lab_parameters(described->channels->bits, parameters);
        described->enumerated_colour = ENUMERATED_LAB;
        described->colour_parameters = (blob){
            pool_copy(&described->memory, parameters, sizeof parameters, notes), sizeof parameters};
        if (!described->colour_parameters.data)
            return false;
    }
    if (colour_space_of(described) == GPUJ2K_COLOUR_OTHER) {
        metadata->enumerated_colour_space = described->enumerated_colour;
        metadata->colour_parameters = described->colour_parameters.data;
        metadata->colour_parameter_bytes = (uint32_t)described->colour_parameters.size;
    }
    const picture_palette *own = &described->palette;
    const gpuj2k_palette palette = {sizeof palette, own->entries, own->columns, 0,
                                    own->channels,  own->values};
    return !has_palette(described) ||
           (metadata->palette = pool_copy(&described->memory, &palette, sizeof palette, notes));
}

bool metadata_of(description *described, bool is_boxed, gpuj2k_metadata *metadata, remarks *notes) {
    *metadata = GPUJ2K_INIT(gpuj2k_metadata);
    if (!is_boxed)
        return list_comments(described, false, metadata, notes);
    /* Archives look for the capture resolution, and viewers for the display resolution. That has
     * no form without a unit, so an aspect alone is given at the size that viewers assume. */
    pixel_density display = described->display;
    if (described->has_no_unit && display.x > 0 && display.y > 0) {
        const double scale =
            PIXELS_PER_METRE_AT_72_DPI / (display.x < display.y ? display.x : display.y);
        display = (pixel_density){display.x * scale, display.y * scale};
    }
    metadata->capture_x = described->capture.x;
    metadata->capture_y = described->capture.y;
    metadata->display_x = display.x;
    metadata->display_y = display.y;
    return state_colours(described, metadata, notes) && list_boxes(described, metadata, notes) &&
           list_comments(described, true, metadata, notes);
}

bool metadata_for_transcoding(description *described, const coded_file *coded, bool is_boxed,
                              gpuj2k_metadata *metadata, remarks *notes) {
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    (void)gpuj2k_get_info(coded->image, &info);
    /* What a bare input said in a comment stays there, as no header box is made from it. */
    return metadata_of(described, is_boxed, metadata, notes) &&
           (info.brand[0] || list_comments(described, false, metadata, notes));
}

static bool same_bytes(const void *a, uint64_t a_size, const void *b, uint64_t b_size) {
    return a_size == b_size && (!a_size || !memcmp(a, b, a_size));
}

bool coded_has_metadata(const coded_file *coded, const gpuj2k_metadata *wanted) {
    gpuj2k_metadata stored = GPUJ2K_INIT(gpuj2k_metadata);
    (void)gpuj2k_get_metadata(coded->image, &stored);
    uint32_t found = 0;
    for (uint32_t i = 0; i < stored.box_count && found < wanted->box_count; i++) {
        const blob contents = box_contents(coded, &stored.boxes[i]);
        found += same_bytes(contents.data, contents.size, wanted->boxes[found].data,
                            wanted->boxes[found].size);
    }
    const gpuj2k_palette *ours = wanted->palette, *theirs = stored.palette;
    return found == wanted->box_count &&
           (!wanted->icc_size || same_bytes(stored.icc_profile, stored.icc_size,
                                            wanted->icc_profile, wanted->icc_size)) &&
           (!ours ||
            (theirs &&
             same_bytes(ours->values, sizeof(int32_t) * ours->entries * ours->columns,
                        theirs->values, sizeof(int32_t) * theirs->entries * theirs->columns)));
}
