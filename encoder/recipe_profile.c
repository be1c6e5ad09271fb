/* The digital cinema profiles (T.800 A.10.1, table A.46). */
#include "encoder/recipe.h"

enum { CINEMA_BITS = 12, CINEMA_COMPONENTS = 3, CINEMA_BLOCK_SHIFT = 5 };
enum { LOWEST_PRECINCTS = 0x77, OTHER_PRECINCTS = 0x88 };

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

static const char *coding_fault(const recipe *plan, bool is_4k) {
    const file_plan *file = &plan->file;
    const component_style *style = file->coding.components[0].style;
    if (style->is_reversible || !file->coding.uses_colour_transform)
        return "the 9/7 wavelet and the colour transform";
    if (style->block_style || style->block_x_shift != CINEMA_BLOCK_SHIFT ||
        style->block_y_shift != CINEMA_BLOCK_SHIFT)
        return "plain 32x32 Part 1 code-blocks";
    if (style->levels > 5U + is_4k || style->levels < 1)
        return is_4k ? "1 to 6 wavelet levels" : "1 to 5 wavelet levels";
    for (uint32_t r = 0; r <= style->levels; r++)
        if (style->precincts[r] != (r ? OTHER_PRECINCTS : LOWEST_PRECINCTS))
            return "precincts of 256x256, and of 128x128 in the lowest resolution";
    if (file->coding.layers > 1 || file->coding.order != GPUJ2K_CPRL)
        return "one layer in the order CPRL";
    return file->tile_parts != GPUJ2K_PARTS_BY_COMPONENT || !file->has_part_lengths
               ? "tile-parts by component, and TLM"
               : NULL;
}

/* A 2K decoder reads the first three tile-parts of a 4K frame, and stops. */
static bool put_2k_first(tile_coding *coding, arena *memory, diagnosis *why) {
    const uint32_t top = coding->components[0].style->levels;
    progression *changes = arena_take(memory, 2 * sizeof *changes, why);
    if (!changes)
        return false;
    changes[0] = (progression){0, top, 0, CINEMA_COMPONENTS, 1, GPUJ2K_CPRL};
    changes[1] = (progression){top, top + 1, 0, CINEMA_COMPONENTS, 1, GPUJ2K_CPRL};
    coding->changes = changes;
    coding->change_count = 2;
    return true;
}

bool recipe_apply_profile(recipe *plan, const gpuj2k_coding *coding, arena *memory,
                          diagnosis *why) {
    if (coding->profile == GPUJ2K_PROFILE_NONE)
        return true;
    const bool is_4k = coding->profile == GPUJ2K_PROFILE_CINEMA_4K;
    if (!is_4k && coding->profile != GPUJ2K_PROFILE_CINEMA_2K)
        return fail(why, GPUJ2K_E_UNSUPPORTED, "profile %u is unknown", coding->profile);
    const char *fault = image_fault(&plan->file.size, is_4k);
    fault = fault ? fault : coding_fault(plan, is_4k);
    if (fault)
        return fail(why, GPUJ2K_E_ARGUMENT, "the %cK cinema profile needs %s", is_4k ? '4' : '2',
                    fault);
    plan->file.size.capabilities = coding->profile;
    return !is_4k || put_2k_first(&plan->file.coding, memory, why);
}
