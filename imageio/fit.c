/* From what a picture is to what a format can hold: first what can be said in another way without
 * loss, then the format's hard limits, then the decision on each feature, and last the depths. */
#include "imageio/drivers.h"
#include "imageio/metadata/icc.h"
#include "imageio/operations/operations.h"

const format_driver *driver_of(file_format format) {
    static const format_driver *const drivers[FORMAT_COUNT] = {
        [FORMAT_PNG] = &png_driver, [FORMAT_TIFF] = &tiff_driver, [FORMAT_PNM] = &pnm_driver,
        [FORMAT_PBM] = &pbm_driver, [FORMAT_PGM] = &pgm_driver,   [FORMAT_PAM] = &pam_driver,
        [FORMAT_PGX] = &pgx_driver, [FORMAT_RAW] = &raw_driver,   [FORMAT_JPEG] = &jpeg_driver,
        [FORMAT_PFM] = &pfm_driver};
    return drivers[format];
}

uint32_t holds_alpha_after_colours(const description *described) {
    const uint32_t colours = count_role(described, ROLE_COLOUR);
    const uint32_t count = count_role(described, ROLE_ALPHA);
    return !count || (count == 1 && described->channels[colours].role == ROLE_ALPHA) ? FEATURE_ALPHA
                                                                                     : 0;
}

bool format_holds_palette(file_format format, const description *described) {
    return driver_of(format)->holds(described) & FEATURE_PALETTE;
}

static bool comments_become_text(description *described, remarks *notes) {
    for (size_t i = 0, count = described->attachment_count; i < count; i++) {
        const attachment item = described->attachments[i];
        if (item.kind == ATTACHED_COMMENT &&
            !attach_text(described, "Comment", LATIN_1, item.value.data, item.value.size, notes))
            return false;
    }
    detach(described, ATTACHED_COMMENT);
    return true;
}

/* The trade pipes X'Y'Z' through formats that have no profile, so those are not refused. */
static bool mark_cinema_colours(description *described, const format_driver *format,
                                const write_options *options, remarks *notes) {
    if (!has_cinema_colours(described))
        return true;
    if (format->holds(described) & FEATURE_PROFILE)
        return described->blocks[BLOCK_ICC].size || icc_describe_cinema(described, notes);
    if (!options->samples_only)
        note_warning(notes, "%s cannot say that its colours are X'Y'Z'; --srgb converts them",
                     format->name);
    described->blocks[BLOCK_ICC] = (blob){0};
    return true;
}

static bool restate(description *described, conversion *rows, const format_driver *format,
                    remarks *notes) {
    if (has_palette(described) && !(format->holds(described) & FEATURE_PALETTE)) {
        note_expansion(notes, true);
        if (!expand_palette(described, rows, notes))
            return false;
    }
    const uint32_t held = format->holds(described);
    if (!(held & FEATURE_MAXIMUM) && format->most_bits && !scale_to_full_range(described, rows))
        return false;
    if (!(held & FEATURE_MASK))
        mask_becomes_alpha(described);
    if (described->is_chosen && described->colour == COLOUR_GREY && !(held & FEATURE_BANDS) &&
        count_role(described, ROLE_OTHER) >= 2)
        (void)description_set_colour(described, COLOUR_UNSTATED, 0);
    return !(held & FEATURE_TEXT) || comments_become_text(described, notes);
}

static bool check_kinds(const format_driver *format, const description *described, remarks *notes) {
    const picture_shape shape = description_shape(described);
    if (format != &raw_driver && (shape.is_float ? !has_one_depth(described) : shape.bits > 32))
        return refuse(notes, "no one type holds all of its channels; write raw, or choose with "
                             "--components");
    if (shape.is_float && format != &tiff_driver && format != &raw_driver && format != &pfm_driver)
        return refuse(notes, "%s cannot hold floats; use .tif, .pfm or .raw", format->name);
    return shape.is_float || format != &pfm_driver ||
           refuse(notes, "PFM holds floats, and its samples are integers; use .tif or .pnm");
}

static bool check_hard_limits(const format_driver *format, const picture_shape *shape,
                              remarks *notes) {
    const uint32_t count = shape->components;
    if (format->most_bits && shape->is_signed)
        return refuse(notes, "%s cannot hold signed samples; use .tif or .pgx", format->name);
    if (format->most_bits && shape->bits > format->most_bits)
        return refuse(notes, "%s cannot hold %u-bit samples; use .tif or .pgx, or give --bits %u",
                      format->name, shape->bits, format->most_bits);
    if ((format->most_channels && count > format->most_channels) ||
        ((format == &pnm_driver || format == &pfm_driver) && count == 2))
        return refuse(notes, "%s cannot hold %u components; use %s, or choose with --components",
                      format->name, count,
                      shape->is_float ? "TIFF (.tif)"
                      : count <= 4    ? "TIFF (.tif), .png or .pam"
                                      : "TIFF (.tif), .pam or .pgx");
    return true;
}

/* Even samples that are written without their meaning must not turn a picture transparent. */
static bool check_no_false_alpha(const format_driver *format, const description *described,
                                 remarks *notes) {
    const uint32_t count = described->channel_count;
    return format != &png_driver || count % 2 ||
           role_is_alpha(described->channels[count - 1].role) ||
           refuse(notes,
                  "PNG would take the last of its %u channels for alpha; write TIFF, or choose "
                  "with --components",
                  count);
}

bool fit_to_format(description *described, conversion *rows, const write_options *options,
                   remarks *notes) {
    const format_driver *format = driver_of(options->format);
    if (!format)
        return refuse(notes, "the output's format is not one for pictures");
    if (!restate(described, rows, format, notes) ||
        !mark_cinema_colours(described, format, options, notes))
        return false;
    const picture_shape shape = description_shape(described);
    const format_capacity capacity = {.name = format->name,
                                      .held = format->holds(described),
                                      .waived = options->samples_only ? FEATURES_OF_STRIPPED : 0,
                                      .is_mute = format_is_for_samples(options->format)};
    const bool worked = check_kinds(format, described, notes) &&
                        check_hard_limits(format, &shape, notes) &&
                        carry_features(described, &capacity, notes) &&
                        check_no_false_alpha(format, described, notes) &&
                        format->set_depths(described, rows, options);
    conversion_finish(rows, described);
    return worked;
}
