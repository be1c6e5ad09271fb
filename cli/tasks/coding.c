/* The part of the coding that depends on the image: byte caps, and the rules of presets. */
#include "cli/tasks/task.h"

#include <stdlib.h>

enum { USUAL_LEVELS = 5 };
/* The DCI profiles allow 250 Mbit/s in all and 200 for a component, but no more than at 24 fps. */
enum { CINEMA_BYTE_RATE = 250000000 / 8, COMPONENT_BYTE_RATE = 200000000 / 8, CINEMA_FPS = 24 };
enum { CINEMA_BITS = 12, CINEMA_PRECINCT = 256 };

/* The masks that stand for NoData were not in the input. */
static double uncompressed_bytes(const task *self) {
    const uint32_t count =
        self->source.components - count_role(&self->loaded.described, ROLE_NODATA_MASK);
    double bits = 0;
    for (uint32_t c = 0; c < count; c++) {
        const gpuj2k_plane plane = channel_of(&self->source, c);
        bits += (double)plane.width * plane.height * plane.bits;
    }
    return bits / 8;
}

static bool set_byte_caps(task *self) {
    const number_list *targets = &self->asked->targets;
    const bool by_ratio = self->asked->target == TARGET_RATIO;
    uint64_t *caps = self->layer_bytes = calloc(targets->count, sizeof *caps);
    if (!caps)
        return refuse_memory(&self->notes);
    for (uint32_t i = 0; i < targets->count; i++) {
        const double value = targets->values[i];
        if (by_ratio && value == 1)
            break; /* all that remains */
        caps[i] = (uint64_t)(by_ratio ? uncompressed_bytes(self) / value : value);
        if (!caps[i])
            return refuse(&self->notes, "a ratio of %g leaves not one byte for the file", value);
    }
    self->coding.layer_bytes = targets->count > 1 ? caps : NULL;
    self->coding.target_bytes = caps[targets->count - 1];
    return true;
}

static bool check_cinema_input(const preset *rules, const gpuj2k_pixels *source, remarks *notes) {
    if (source->components != 3)
        return refuse(notes, "%s needs three components, but it has %u", rules->name,
                      source->components);
    for (uint32_t c = 0; c < source->components; c++) {
        const gpuj2k_plane plane = channel_of(source, c);
        const bool is_signed = sample_type_is_signed(plane.sample_type);
        if (plane.bits != CINEMA_BITS || is_signed)
            return refuse(notes,
                          "%s needs unsigned 12-bit samples, or 16-bit ones as in a DCDM, but it "
                          "has %s%u-bit ones",
                          rules->name, is_signed ? "signed " : "", plane.bits);
        if (plane.width != source->width || plane.height != source->height)
            return refuse(notes, "%s allows no subsampling", rules->name);
    }
    if (source->width > rules->max_width || source->height > rules->max_height)
        return refuse(notes, "at %ux%u it is too large for %s, which allows %ux%u", source->width,
                      source->height, rules->name, rules->max_width, rules->max_height);
    return true;
}

static void apply_cinema_rules(gpuj2k_coding *coding, const settings *asked) {
    const uint32_t frame_rate = asked->frame_rate > CINEMA_FPS ? asked->frame_rate : CINEMA_FPS;
    if (!coding->target_bytes || coding->target_bytes > CINEMA_BYTE_RATE / frame_rate)
        coding->target_bytes = CINEMA_BYTE_RATE / frame_rate;
    coding->component_bytes = COMPONENT_BYTE_RATE / frame_rate;
    if (asked->states_precincts)
        return;
    coding->precinct_count = coding->resolutions;
    for (uint32_t i = 0; i < coding->resolutions; i++)
        coding->precinct_widths[i] = coding->precinct_heights[i] =
            i + 1 < coding->resolutions ? CINEMA_PRECINCT : CINEMA_PRECINCT / 2;
}

static uint32_t levels_for_thumbnail(const gpuj2k_pixels *source, uint32_t side) {
    const uint32_t longer = source->width > source->height ? source->width : source->height;
    uint32_t levels = USUAL_LEVELS;
    while ((longer - 1) >> levels >= side)
        levels++;
    return levels;
}

/* The sizes of subsampled planes depend on where the image lies on the grid. */
static void keep_origin(gpuj2k_coding *coding, const gpuj2k_image *image) {
    gpuj2k_coding old = GPUJ2K_INIT(gpuj2k_coding);
    (void)gpuj2k_get_coding(image, &old);
    coding->x_origin = coding->tile_x_origin = old.x_origin;
    coding->y_origin = coding->tile_y_origin = old.y_origin;
}

/* A container such as DICOM says whether its codestream has a colour transform, so JPEG 2000 input
 * keeps its choice. Luma and chroma gain nothing from one. */
static bool suits_colour_transform(const task *self) {
    const colour_model colour = self->loaded.described.colour;
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    gpuj2k_coding old = GPUJ2K_INIT(gpuj2k_coding);
    if (self->coded.image && gpuj2k_get_info(self->coded.image, &info) == GPUJ2K_OK &&
        info.components >= 3 && gpuj2k_get_coding(self->coded.image, &old) == GPUJ2K_OK)
        return !(old.flags & GPUJ2K_NO_COLOUR_TRANSFORM);
    return colour != COLOUR_SYCC && colour != COLOUR_REC709 && colour != COLOUR_LAB;
}

bool choose_coding(task *self) {
    const settings *asked = self->asked;
    const preset *rules = asked->preset;
    gpuj2k_coding *coding = &self->coding;
    *coding = asked->coding;
    if (self->decoding.decoded.is_planar)
        keep_origin(coding, self->coded.image);
    if (!asked->wants_colour_transform && !coding->profile && !suits_colour_transform(self))
        coding->flags |= GPUJ2K_NO_COLOUR_TRANSFORM;
    if (asked->target == TARGET_PSNR)
        coding->layer_psnr = asked->targets.values;
    else if (asked->target && !set_byte_caps(self))
        return false;
    if (rules && rules->thumbnail_side && !coding->resolutions)
        coding->resolutions = levels_for_thumbnail(&self->source, rules->thumbnail_side) + 1;
    if (!rules || !rules->profile)
        return true;
    apply_cinema_rules(coding, asked);
    return check_cinema_input(rules, &self->source, &self->notes);
}
