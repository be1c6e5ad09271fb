#include "encoder/cinema.h"

#include "pixel/xyz.h"

enum { MOST_2K_LEVELS = 5 };

/* A frame that is transcoded to HT and back ends its blocks differently, and was seen to grow by up
 * to 1 part in 8,000. So a little of each cap is left free, for the frame to come back within it.
 */
static uint64_t within(uint64_t cap, uint64_t most) {
    enum { SPARE_PART = 2048 };
    const uint64_t bytes = cap ? min_u64(cap, most) : most;
    return bytes - bytes / SPARE_PART;
}

bool cinema_complete_options(gpuj2k_coding *coding, diagnosis *why) {
    if (coding->profile == GPUJ2K_PROFILE_NONE)
        return true;
    if (!is_cinema_profile(coding->profile) && !GPUJ2K_IS_IMF(coding->profile))
        return fail(why, GPUJ2K_E_UNSUPPORTED, "profile %u is unknown", coding->profile);
    if (coding->progression_count || coding->layer_planes)
        return fail(why, GPUJ2K_E_ARGUMENT, "%s has its own progression and caps",
                    cinema_name(coding->profile));
    if (GPUJ2K_IS_IMF(coding->profile))
        return true;
    coding->target_bytes = within(coding->target_bytes, CINEMA_FRAME_BYTES);
    coding->component_bytes = within(coding->component_bytes, CINEMA_COMPONENT_BYTES);
    /* SMPTE RDD 52 asks for one guard bit in 2K frames, and for the usual two in 4K frames. */
    if (!coding->guard_bits && coding->profile == GPUJ2K_PROFILE_CINEMA_2K)
        coding->guard_bits = 1;
    return true;
}

bool cinema_read_rgb(encode_parameters *parameters, uint32_t rgb, arena *memory, diagnosis *why) {
    const uint32_t space = parameters->pixels.colour_space;
    const component_size *components = parameters->file.size.components;
    if (rgb == GPUJ2K_RGB_NONE)
        return true;
    if (!rgb_is_known(rgb))
        return fail(why, GPUJ2K_E_UNSUPPORTED, "the coding has an unknown kind of RGB");
    bool suits = parameters->pixels.components == XYZ_CHANNELS && !parameters->metadata.palette;
    for (uint32_t c = 0; suits && c < XYZ_CHANNELS; c++)
        suits = components[c].bits == components[0].bits && components[c].bits <= DEEPEST_RGB &&
                !components[c].is_signed && components[c].x_step == 1 &&
                components[c].y_step == 1 && !parameters->alphas[c];
    if (!suits)
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "converting to X'Y'Z' takes just three unsigned colours of one size and depth, "
                    "of up to 16 bits");
    if (parameters->metadata.icc_profile ||
        (space && space != GPUJ2K_COLOUR_SRGB && space != GPUJ2K_COLOUR_CINEMA_XYZ))
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "RGB that becomes X'Y'Z' cannot have a profile or another colour space");
    component_size *coded = arena_take(memory, XYZ_CHANNELS * sizeof *coded, why);
    if (!coded)
        return false;
    for (uint32_t c = 0; c < XYZ_CHANNELS; c++)
        coded[c] = (component_size){.bits = XYZ_BITS, .x_step = 1, .y_step = 1};
    parameters->file.size.components = coded;
    parameters->deepest_lossy_bits = parameters->lossy_samples ? XYZ_BITS : 0;
    parameters->pixels.colour_space = GPUJ2K_COLOUR_CINEMA_XYZ;
    parameters->xyz_from = (gpuj2k_rgb)rgb;
    return true;
}

static const char *image_fault(const image_size *size, bool is_4k) {
    bool has_cinema_samples = size->component_count == CINEMA_COMPONENTS;
    for (uint32_t c = 0; c < size->component_count; c++) {
        const component_size *own = &size->components[c];
        has_cinema_samples &=
            own->bits == XYZ_BITS && !own->is_signed && own->x_step == 1 && own->y_step == 1;
    }
    if (!has_cinema_samples)
        return "three unsigned 12-bit components with no subsampling";
    if (size->area.x1 > 2048U << is_4k || size->area.y1 > 1080U << is_4k)
        return is_4k ? "an image of at most 4096x2160" : "an image of at most 2048x1080";
    return size->area.x0 || size->area.y0 || tile_count(size) > 1 ? "one tile at origin 0" : NULL;
}

static const char *style_fault(const component_style *style, bool is_4k) {
    if (style->is_reversible)
        return "the 9/7 wavelet in every component";
    if (style->levels > MOST_2K_LEVELS + is_4k || style->levels < is_4k)
        return is_4k ? "1 to 6 wavelet levels" : "at most 5 wavelet levels";
    return cinema_blocks_fault(style);
}

static const char *coding_fault(const tile_coding *coding, bool is_4k) {
    for (uint32_t c = 0; c < CINEMA_COMPONENTS; c++) {
        const component_coding *own = &coding->components[c];
        const char *fault = style_fault(own->style, is_4k);
        if (fault)
            return fault;
        if (own->roi_shift || own->style->levels != coding->components[0].style->levels)
            return "the same levels in every component, and no region of interest";
    }
    if (!coding->uses_colour_transform)
        return "the colour transform";
    if (coding->layers > 1 || coding->order != GPUJ2K_CPRL)
        return "one layer in the order CPRL";
    return coding->uses_sop || coding->uses_eph ? "packets without SOP or EPH" : NULL;
}

const char *cinema_fault(const file_plan *file, uint32_t profile) {
    if (GPUJ2K_IS_IMF(profile))
        return imf_fault(file, profile);
    const bool is_4k = profile == GPUJ2K_PROFILE_CINEMA_4K;
    const char *fault = image_fault(&file->size, is_4k);
    fault = fault ? fault : coding_fault(&file->coding, is_4k);
    if (!fault && (file->tile_parts != GPUJ2K_PARTS_BY_COMPONENT || !file->has_part_lengths))
        return "tile-parts by component, and TLM";
    return fault;
}

bool cinema_claim(file_plan *file, uint32_t profile, arena *memory, diagnosis *why) {
    file->size.capabilities = profile;
    if (profile != GPUJ2K_PROFILE_CINEMA_4K)
        return true;
    /* A 2K decoder reads the first three tile-parts of a 4K frame, and stops. */
    const uint32_t top = file->coding.components[0].style->levels;
    progression *changes = arena_take(memory, 2 * sizeof *changes, why);
    if (!changes)
        return false;
    changes[0] = (progression){0, top, 0, CINEMA_COMPONENTS, 1, GPUJ2K_CPRL};
    changes[1] = (progression){top, top + 1, 0, CINEMA_COMPONENTS, 1, GPUJ2K_CPRL};
    file->coding.changes = changes;
    file->coding.change_count = 2;
    return true;
}
