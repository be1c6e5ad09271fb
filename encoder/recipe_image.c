/* The image's size, components and tiles, from the pixels and the coding options. */
#include "encoder/recipe.h"

uint32_t deepest_component(const image_size *size) {
    uint32_t bits = 0;
    for (uint32_t c = 0; c < size->component_count; c++)
        bits = max_u32(bits, size->components[c].bits);
    return bits;
}

static bool read_grid(image_size *size, const gpuj2k_pixels *pixels, const gpuj2k_coding *coding,
                      diagnosis *why) {
    if (pixels->width > UINT32_MAX - coding->x_origin ||
        pixels->height > UINT32_MAX - coding->y_origin)
        return fail(why, GPUJ2K_E_ARGUMENT, "the image reaches past the end of the reference grid");
    size->area = (rect){coding->x_origin, coding->y_origin, coding->x_origin + pixels->width,
                        coding->y_origin + pixels->height};
    size->tile_x0 = coding->tile_x_origin;
    size->tile_y0 = coding->tile_y_origin;
    size->tile_width = coding->tile_width ? coding->tile_width : size->area.x1 - size->tile_x0;
    size->tile_height = coding->tile_height ? coding->tile_height : size->area.y1 - size->tile_y0;
    const char *fault = image_size_finish(size);
    return !fault || fail(why, GPUJ2K_E_ARGUMENT, "%s", fault);
}

static bool read_component(const gpuj2k_plane *plane, uint32_t index, component_size *size,
                           diagnosis *why) {
    if (!plane->sample_type || plane->sample_type == GPUJ2K_F32)
        return fail(why, GPUJ2K_E_ARGUMENT, "encoding needs an integer sample type");
    const uint32_t room = 8 * bytes_of_sample(plane->sample_type);
    const uint32_t bits = plane->bits ? plane->bits : room;
    if (bits > room)
        return fail(why, GPUJ2K_E_ARGUMENT, "the sample type of component %u cannot hold %u bits",
                    index, bits);
    if (bits > MAX_SAMPLE_BITS)
        return fail(why, GPUJ2K_E_UNSUPPORTED, "component %u has %u bits; the limit is %d", index,
                    bits, MAX_SAMPLE_BITS);
    if (plane->x_subsampling > UINT8_MAX || plane->y_subsampling > UINT8_MAX)
        return fail(why, GPUJ2K_E_ARGUMENT, "subsampling is at most %d", UINT8_MAX);
    *size = (component_size){(uint8_t)bits, sample_type_is_signed(plane->sample_type),
                             (uint8_t)max_u32(plane->x_subsampling, 1),
                             (uint8_t)max_u32(plane->y_subsampling, 1)};
    return true;
}

bool recipe_read_image(recipe *plan, const gpuj2k_coding *coding, uint8_t **alphas, arena *memory,
                       diagnosis *why) {
    image_size *size = &plan->file.size;
    const uint32_t count = size->component_count = plan->pixels.components;
    if (!count || count > MAX_COMPONENTS)
        return fail(why, GPUJ2K_E_ARGUMENT, "an image has 1 to %d components", MAX_COMPONENTS);
    component_size *components = arena_take(memory, count * sizeof *components, why);
    size->components = components;
    plan->inputs = arena_take(memory, count * sizeof(channel_buffer), why);
    *alphas = arena_take(memory, count, why);
    if (!components || !plan->inputs || !*alphas || !read_grid(size, &plan->pixels, coding, why))
        return false;
    for (uint32_t c = 0; c < count; c++) {
        gpuj2k_plane plane;
        if (!pixels_plane(&plan->pixels, c, &plane, why) ||
            !read_component(&plane, c, &components[c], why))
            return false;
        (*alphas)[c] = (uint8_t)plane.alpha;
        plan->inputs[c] = (channel_buffer){{.type = (uint8_t)plane.sample_type,
                                            .bits = components[c].bits,
                                            .is_signed = components[c].is_signed},
                                           component_area(size, size->area, c)};
        plan->samples = checked_add(plan->samples, rect_area(plan->inputs[c].area));
    }
    return plan->samples || fail(why, GPUJ2K_E_ARGUMENT, "subsampling leaves the image no samples");
}
