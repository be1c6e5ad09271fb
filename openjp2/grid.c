#include "openjp2/grid.h"

#include "openjp2/bytes.h"

static uint32_t divide_up(uint64_t value, uint64_t divisor) {
    return (uint32_t)((value + divisor - 1) / divisor);
}

rect samples_in(rect area, uint32_t x_step, uint32_t y_step, uint32_t reduce) {
    const uint64_t across = (uint64_t)LARGER(x_step, 1) << reduce;
    const uint64_t down = (uint64_t)LARGER(y_step, 1) << reduce;
    return (rect){divide_up(area.x0, across), divide_up(area.y0, down), divide_up(area.x1, across),
                  divide_up(area.y1, down)};
}

rect tiles_over(const grid *tiling, rect area) {
    return (rect){(area.x0 - tiling->tile_x0) / tiling->tile_width,
                  (area.y0 - tiling->tile_y0) / tiling->tile_height,
                  divide_up(area.x1 - tiling->tile_x0, tiling->tile_width),
                  divide_up(area.y1 - tiling->tile_y0, tiling->tile_height)};
}

rect tile_cell(const grid *tiling, uint32_t tile) {
    const uint32_t across = all_tiles(tiling).x1;
    return (rect){tile % across, tile / across, tile % across + 1, tile / across + 1};
}

rect area_of_tile(const grid *tiling, uint32_t tile) {
    const rect cell = tile_cell(tiling, tile), image = tiling->area;
    const uint32_t x = tiling->tile_x0 + cell.x0 * tiling->tile_width;
    const uint32_t y = tiling->tile_y0 + cell.y0 * tiling->tile_height;
    return (rect){LARGER(x, image.x0), LARGER(y, image.y0),
                  x + SMALLER(tiling->tile_width, image.x1 - x),
                  y + SMALLER(tiling->tile_height, image.y1 - y)};
}

uint32_t sample_bytes(const gpuj2k_plane *plane) {
    const uint32_t type = plane->sample_type;
    return type == GPUJ2K_U8 || type == GPUJ2K_S8     ? 1
           : type == GPUJ2K_U16 || type == GPUJ2K_S16 ? 2
                                                      : 4;
}

void plane_fit(gpuj2k_plane *plane, rect area, uint32_t reduce) {
    const rect samples = samples_in(area, plane->x_subsampling, plane->y_subsampling, reduce);
    plane->width = samples.x1 - samples.x0;
    plane->height = samples.y1 - samples.y0;
    /* No memory is as large as the bound, and a sum of such sizes does not wrap. */
    plane->size = SMALLER(rect_count(samples), 1ULL << 46) * sample_bytes(plane);
}
