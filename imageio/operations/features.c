#include "imageio/operations/features.h"
#include "imageio/metadata/exif.h"
#include "imageio/metadata/icc.h"

#include <math.h>
#include <string.h>

/* Resizing to whole pixels, or a scanner's calibration, leaves pixels this far from square. */
#define SQUARE_TOLERANCE 0.02

static uint32_t features_of_channel(const channel_description *channel) {
    static const uint32_t of_role[] = {[ROLE_OTHER] = FEATURE_BANDS,
                                       [ROLE_COLOUR] = 0,
                                       [ROLE_INDEX] = FEATURE_PALETTE,
                                       [ROLE_ALPHA] = FEATURE_ALPHA,
                                       [ROLE_PREMULTIPLIED_ALPHA] = FEATURE_PREMULTIPLIED_ALPHA,
                                       [ROLE_MASK] = FEATURE_MASK,
                                       [ROLE_NODATA_MASK] = FEATURE_NODATA};
    return of_role[channel->role] | (nodata_is_sample(channel) ? FEATURE_NODATA : 0U) |
           (has_scale(channel) || channel->unit ? FEATURE_SCALES : 0U) |
           (channel->name || channel->interpretation ? FEATURE_NAMES : 0U) |
           (channel->maximum ? FEATURE_MAXIMUM : 0U);
}

static uint32_t feature_of_attachment(const attachment *item) {
    static const uint32_t of_kind[] = {[ATTACHED_TEXT] = FEATURE_TEXT,
                                       [ATTACHED_COMMENT] = FEATURE_COMMENTS,
                                       [ATTACHED_BINARY_COMMENT] = FEATURE_COMMENTS,
                                       [ATTACHED_BOX] = FEATURE_BOXES,
                                       [ATTACHED_POSITION_BOX] = FEATURE_POSITION,
                                       [ATTACHED_UNREAD] = FEATURE_UNREAD,
                                       [ATTACHED_UNREAD_POSITION] = FEATURE_UNREAD_POSITION,
                                       [ATTACHED_UNREAD_NEEDED] = FEATURE_UNREAD_NEEDED};
    return of_kind[item->kind];
}

static const uint32_t feature_of_block[BLOCK_KINDS] = {[BLOCK_ICC] = FEATURE_PROFILE,
                                                       [BLOCK_XMP] = FEATURE_XMP,
                                                       [BLOCK_EXIF] = FEATURE_EXIF,
                                                       [BLOCK_IPTC] = FEATURE_IPTC,
                                                       [BLOCK_GEOTIFF] = FEATURE_POSITION};

static uint32_t features_of_density(const description *picture) {
    const pixel_density density = density_of(picture);
    if (!(density.x > 0 && density.y > 0))
        return 0;
    const bool is_square = fabs(density.x / density.y - 1) < SQUARE_TOLERANCE;
    return picture->has_no_unit ? FEATURE_ASPECT
                                : FEATURE_RESOLUTION | (is_square ? 0U : FEATURE_ASPECT);
}

uint32_t features_of(const description *picture) {
    uint32_t found = features_of_density(picture) | (picture->joint_nodata ? FEATURE_NODATA : 0U);
    for (uint32_t c = 0; c < picture->channel_count; c++)
        found |= features_of_channel(&picture->channels[c]);
    for (size_t i = 0; i < picture->attachment_count; i++)
        found |= feature_of_attachment(&picture->attachments[i]);
    for (uint32_t kind = 0; kind < BLOCK_KINDS; kind++)
        found |= picture->blocks[kind].size ? feature_of_block[kind] : 0;
    const exif_summary exif = exif_summarise(&picture->blocks[BLOCK_EXIF]);
    found &= exif.has_only_orientation ? ~(uint32_t)FEATURE_EXIF : UINT32_MAX;
    return found | (exif.orientation > 1 ? FEATURE_ORIENTATION : 0U) |
           (picture->colour > COLOUR_RGB ? FEATURE_COLOUR_MODEL : 0U);
}

/* ---- Dropping ------------------------------------------------------------------------------- */

static void keep_of_channel(channel_description *channel, uint32_t kept) {
    if (!(kept & FEATURE_NODATA)) {
        channel->has_nodata = false;
        channel->nodata_mask = 0;
    }
    if (!(kept & FEATURE_SCALES)) {
        channel->scale = 1;
        channel->offset = 0;
        channel->unit = NULL;
    }
    if (!(kept & FEATURE_NAMES))
        channel->name = channel->interpretation = NULL;
    if (!(kept & FEATURE_MAXIMUM))
        channel->maximum = 0;
}

static bool is_not_among(const attachment *item, const void *kept) {
    return !(feature_of_attachment(item) & *(const uint32_t *)kept);
}

bool keep_features(description *picture, uint32_t kept, remarks *notes) {
    for (uint32_t c = 0; c < picture->channel_count; c++)
        keep_of_channel(&picture->channels[c], kept);
    picture->joint_nodata = kept & FEATURE_NODATA ? picture->joint_nodata : NULL;
    detach_if(picture, is_not_among, &kept);
    const pixel_density density = density_of(picture);
    if (!(kept & FEATURE_RESOLUTION)) {
        const bool keeps_aspect = kept & features_of_density(picture) & FEATURE_ASPECT;
        set_density(picture, keeps_aspect ? density.x : 0, density.y, false);
    }
    if (!(kept & FEATURE_PROFILE))
        memset(picture->code_points, 0, sizeof picture->code_points);
    const uint32_t orientation = exif_summarise(&picture->blocks[BLOCK_EXIF]).orientation;
    for (uint32_t kind = 0; kind < BLOCK_KINDS; kind++)
        if (!(kept & feature_of_block[kind]))
            picture->blocks[kind] = (blob){0};
    return kept & FEATURE_EXIF || !(kept & FEATURE_ORIENTATION) || orientation <= 1 ||
           exif_set_only_orientation(picture, orientation, notes);
}

/* ---- Deciding ------------------------------------------------------------------------------- */

static const char *colour_model_name(const description *picture) {
    static const char *const names[] = {
        [COLOUR_SYCC] = "sYCC colour space", [COLOUR_REC709] = "Rec. 709 Y'CbCr colour space",
        [COLOUR_CMYK] = "CMYK colour space", [COLOUR_LAB] = "CIE Lab colour space",
        [COLOUR_INKS] = "set of inks",       [COLOUR_OTHER] = "JPX colour space"};
    return names[picture->colour];
}

static const char *feature_name(const description *picture, uint32_t bit) {
    static const char *const names[] = {NULL,
                                        "ICC profile",
                                        "alpha channel",
                                        "premultiplied alpha",
                                        "band that is neither colour nor alpha",
                                        "mask",
                                        "NoData value",
                                        "palette",
                                        "orientation",
                                        NULL,
                                        "scale of the samples",
                                        "name of a band",
                                        "maxval",
                                        "aspect of the pixels",
                                        "resolution",
                                        "georeferencing",
                                        NULL,
                                        "XMP data",
                                        "EXIF data",
                                        "IPTC data"};
    return bit == FEATURE_COLOUR_MODEL ? colour_model_name(picture) : names[__builtin_ctz(bit)];
}

static const char *way_out(const description *picture, const format_capacity *format,
                           uint32_t bit) {
    if (bit & (FEATURE_NODATA | FEATURE_MASK))
        return format->is_coded ? "write .jp2 or .jph, or give --nodata none"
                                : "write TIFF, or give --nodata none";
    if (format->is_coded)
        return "write .jp2 or .jph, or give --samples-only if a container will say it";
    if (bit == FEATURE_ALPHA)
        return "write TIFF, or choose the other channels with --components";
    if (bit == FEATURE_BANDS)
        return "write TIFF, choose with --components, or give --alpha if the last one is alpha";
    if (bit == FEATURE_COLOUR_MODEL && picture->colour == COLOUR_OTHER)
        return "give --samples-only for the samples as they are stored";
    return "write TIFF, or give --samples-only for the samples without it";
}

static void note_attachments(const description *picture, const char *format, uint32_t bit,
                             remarks *notes) {
    for (size_t i = 0; i < picture->attachment_count; i++) {
        const attachment *item = &picture->attachments[i];
        if (feature_of_attachment(item) != bit)
            continue;
        if (bit & FEATURES_UNREAD)
            note_loss(notes, "%s is not carried", item->name);
        else if (bit == FEATURE_COMMENTS)
            note_loss(notes, "a comment is dropped, as %s cannot hold it", format);
        else
            note_loss(notes, "%s \"%s\" is dropped, as %s cannot hold it",
                      bit == FEATURE_BOXES ? "a box of type" : "the text", item->name, format);
    }
}

static bool refuse_feature(const description *picture, const format_capacity *format, uint32_t bit,
                           remarks *notes) {
    for (size_t i = 0; bit == FEATURE_UNREAD_NEEDED && i < picture->attachment_count; i++)
        if (picture->attachments[i].kind == ATTACHED_UNREAD_NEEDED)
            return refuse(notes, "%s cannot be carried; --samples-only goes on without it",
                          picture->attachments[i].name);
    return refuse(notes, "%s cannot hold %s %s; %s", format->name,
                  bit == FEATURE_BANDS ? "a" : "its", feature_name(picture, bit),
                  way_out(picture, format, bit));
}

bool carry_features(description *picture, const format_capacity *format, remarks *notes) {
    const uint32_t lost = features_of(picture) & ~format->held & ~format->waived;
    uint32_t needed = lost & FEATURES_OF_STRIPPED;
    /* Every format is taken to be sRGB unless it says otherwise. */
    const bool is_srgb = lost & FEATURE_PROFILE && icc_is_like_srgb(&picture->blocks[BLOCK_ICC]);
    needed &= is_srgb ? ~(uint32_t)FEATURE_PROFILE : UINT32_MAX;
    const uint32_t refused = format->is_mute ? 0 : needed & FEATURES_ESSENTIAL;
    if (refused)
        return refuse_feature(picture, format, refused & -refused, notes);
    for (uint32_t left = lost; left; left &= left - 1) {
        const uint32_t bit = left & -left;
        if (bit >= FEATURE_TEXT || bit & FEATURES_UNREAD)
            note_attachments(picture, format->name, bit, notes);
        else if (bit == FEATURE_PROFILE && is_srgb)
            note_warning(notes, "the ICC profile is dropped, but it is only sRGB's");
        else
            note_loss(notes, "the %s is dropped, as %s cannot hold it", feature_name(picture, bit),
                      format->name);
    }
    notes->has_needed_loss |= needed != 0;
    /* A NoData value that no sample can take is no feature, and stays where it can. */
    return keep_features(picture, format->held, notes);
}
