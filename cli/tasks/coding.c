/* The part of the coding that depends on the image: byte caps, the origin and the colour transform.
 */
#include "cli/tasks/task.h"

#include <stdlib.h>

/* The masks that stand for NoData were not in the input. */
static double uncompressed_bytes(const task *self) {
    const uint32_t count =
        self->source.components - count_role(&self->loaded.described, ROLE_NODATA_MASK);
    double bits = 0;
    for (uint32_t c = 0; c < count; c++) {
        const gpuj2k_plane plane = channel_of(&self->source, c);
        bits +=
            (double)plane.width * plane.height * (self->coding.xyz_from ? CINEMA_BITS : plane.bits);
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
        if (!caps[i] && self->asked->has_preset_targets && i + 1 < targets->count)
            caps[i] = 1; /* a small image has nothing in its first layers */
        if (!caps[i])
            return refuse(&self->notes, "a ratio of %g leaves not one byte for the file", value);
    }
    self->coding.layer_bytes = targets->count > 1 ? caps : NULL;
    self->coding.target_bytes = caps[targets->count - 1];
    return true;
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

/* A higher effort chooses whatever the coding leaves open, which a stated default must not be. */
static void keep_from_search(const task *self, gpuj2k_coding *coding) {
    enum { USUAL_BLOCK_SIDE = 64 };
    const settings *asked = self->asked;
    if (asked->wants_colour_transform || (asked->needs & GPUJ2K_NEEDS_COLOUR_TRANSFORM) ||
        self->coded.image)
        coding->flags |= GPUJ2K_FIXED_COLOUR_TRANSFORM;
    if ((asked->stated & STATES_BLOCK_STYLE) && !coding->block_width)
        coding->block_width = coding->block_height = USUAL_BLOCK_SIDE;
}

bool fit_to_preset(task *self, const gpuj2k_pixels *image, gpuj2k_coding *coding) {
    const settings *asked = self->asked;
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    return !asked->preset.name ||
           gpuj2k_preset_fit(asked->preset.name, asked->frame_rate, image, coding, &report) ==
               GPUJ2K_OK ||
           refuse(&self->notes, "%s", report.message);
}

bool choose_coding(task *self, const survey *found, gpuj2k_rgb xyz_from) {
    const settings *asked = self->asked;
    gpuj2k_coding *coding = &self->coding;
    *coding = asked->coding;
    coding->xyz_from = xyz_from;
    coding->max_error = error_to_code(&self->loaded.described, found, coding->max_error);
    if (asked->coding.max_error && !coding->max_error)
        coding->wavelet = GPUJ2K_WAVELET_53;
    if (self->decoding.decoded.is_planar)
        keep_origin(coding, self->coded.image);
    if (!asked->wants_colour_transform && !asks_for_cinema(asked) && !suits_colour_transform(self))
        coding->flags |= GPUJ2K_NO_COLOUR_TRANSFORM;
    keep_from_search(self, coding);
    if (asked->target == TARGET_PSNR)
        coding->layer_psnr = asked->targets.values;
    else if (asked->target && !set_byte_caps(self))
        return false;
    return fit_to_preset(self, &self->source, coding);
}
