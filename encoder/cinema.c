#include "encoder/cinema.h"

enum { CINEMA_BITS = 12, CINEMA_BLOCK_SHIFT = 5, MOST_2K_LEVELS = 5 };
enum { LOWEST_PRECINCTS = 0x77, OTHER_PRECINCTS = 0x88 };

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
    if (!is_cinema_profile(coding->profile))
        return fail(why, GPUJ2K_E_UNSUPPORTED, "profile %u is unknown", coding->profile);
    if (coding->progression_count || coding->layer_planes)
        return fail(why, GPUJ2K_E_ARGUMENT, "%s has its own progression and caps",
                    cinema_name(coding->profile));
    coding->target_bytes = within(coding->target_bytes, CINEMA_FRAME_BYTES);
    coding->component_bytes = within(coding->component_bytes, CINEMA_COMPONENT_BYTES);
    /* SMPTE RDD 52 asks for one guard bit in 2K frames, and for the usual two in 4K frames. */
    if (!coding->guard_bits && coding->profile == GPUJ2K_PROFILE_CINEMA_2K)
        coding->guard_bits = 1;
    return true;
}

static const char *image_fault(const image_size *size, bool is_4k) {
    bool has_cinema_samples = size->component_count == CINEMA_COMPONENTS;
    for (uint32_t c = 0; c < size->component_count; c++) {
        const component_size *own = &size->components[c];
        has_cinema_samples &=
            own->bits == CINEMA_BITS && !own->is_signed && own->x_step == 1 && own->y_step == 1;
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
    if (style->block_style & STYLE_HT)
        return "the Part 1 block coder, not HTJ2K";
    if (style->block_style || style->block_x_shift != CINEMA_BLOCK_SHIFT ||
        style->block_y_shift != CINEMA_BLOCK_SHIFT)
        return "32x32 code-blocks with no block style";
    if (style->levels > MOST_2K_LEVELS + is_4k || style->levels < is_4k)
        return is_4k ? "1 to 6 wavelet levels" : "at most 5 wavelet levels";
    for (uint32_t r = 0; r <= style->levels; r++)
        if (style->precincts[r] != (r ? OTHER_PRECINCTS : LOWEST_PRECINCTS))
            return "precincts of 256x256, and of 128x128 in the lowest resolution";
    return NULL;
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
