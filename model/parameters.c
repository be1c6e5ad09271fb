#include "model/parameters.h"

const char *image_size_finish(image_size *size) {
    const rect area = size->area;
    if (area.x1 <= area.x0 || area.y1 <= area.y0)
        return "the image has no area";
    if (!size->tile_width || !size->tile_height)
        return "the tiles have no area";
    if (size->tile_x0 > area.x0 || size->tile_y0 > area.y0 ||
        area.x0 - size->tile_x0 >= size->tile_width || area.y0 - size->tile_y0 >= size->tile_height)
        return "the first tile does not hold the image's corner";
    size->tiles_across = ceil_divide(area.x1 - size->tile_x0, size->tile_width);
    size->tiles_down = ceil_divide(area.y1 - size->tile_y0, size->tile_height);
    if ((uint64_t)size->tiles_across * size->tiles_down > MAX_TILES)
        return "there are more than 65,535 tiles";
    return NULL;
}

rect tile_area(const image_size *size, uint32_t tile) {
    const uint32_t x = size->tile_x0 + tile % size->tiles_across * size->tile_width;
    const uint32_t y = size->tile_y0 + tile / size->tiles_across * size->tile_height;
    const rect cell = {x, y, x + min_u32(size->tile_width, UINT32_MAX - x),
                       y + min_u32(size->tile_height, UINT32_MAX - y)};
    return rect_intersect(cell, size->area);
}

bool has_colour_triple(const image_size *size) {
    const component_size *c = size->components;
    return size->component_count >= 3 && c[0].x_step == c[1].x_step && c[0].x_step == c[2].x_step &&
           c[0].y_step == c[1].y_step && c[0].y_step == c[2].y_step;
}

bool has_subsampled_chroma(const image_size *size) {
    const component_size *c = size->components;
    return size->component_count >= 3 && c[1].x_step == c[2].x_step && c[1].y_step == c[2].y_step &&
           c[1].x_step * c[1].y_step > c[0].x_step * c[0].y_step;
}

bool style_has_precincts(const component_style *style) {
    for (uint32_t resolution = 0; resolution <= style->levels; resolution++)
        if (style->precincts[resolution] != WHOLE_PRECINCT)
            return true;
    return false;
}

/* The struct is bytes alone, and those past its levels are zero. */
bool styles_agree(const component_style *a, const component_style *b) {
    return a == b || memcmp(a, b, sizeof *a) == 0;
}

bool steps_agree(const quantisation *a, const quantisation *b) {
    return a == b ||
           (a->style == b->style && a->guard_bits == b->guard_bits && a->count == b->count &&
            memcmp(a->steps, b->steps, a->count * sizeof a->steps[0]) == 0);
}
