/* The reference grid, its tiles, and the samples that a component has in an area (T.800 annex B).
 */
#ifndef OPENJP2_GRID_H
#define OPENJP2_GRID_H

#include <stdbool.h>

#include "gpuj2k/gpuj2k.h"

typedef struct { /* the ends are exclusive */
    uint32_t x0, y0, x1, y1;
} rect;

typedef struct {
    rect area;
    uint32_t tile_x0, tile_y0, tile_width, tile_height;
} grid;

static inline uint64_t rect_count(rect r) { return (uint64_t)(r.x1 - r.x0) * (r.y1 - r.y0); }

static inline bool rect_holds(rect outer, rect inner) {
    return outer.x0 <= inner.x0 && outer.y0 <= inner.y0 && inner.x1 <= outer.x1 &&
           inner.y1 <= outer.y1;
}

/* The samples that lie in an area, if they are so far apart and are then halved `reduce` times. */
rect samples_in(rect area, uint32_t x_step, uint32_t y_step, uint32_t reduce);

/* The columns and rows of the tiles that an area touches. It lies in the image and is not empty. */
rect tiles_over(const grid *tiling, rect area);
/* The same for one tile, and for all. */
rect tile_cell(const grid *tiling, uint32_t tile);
static inline rect all_tiles(const grid *tiling) { return tiles_over(tiling, tiling->area); }
static inline uint32_t tile_count(const grid *tiling) {
    return (uint32_t)rect_count(all_tiles(tiling));
}
rect area_of_tile(const grid *tiling, uint32_t tile);

uint32_t sample_bytes(const gpuj2k_plane *plane);
/* Gives a plane the size that it has in an area, with its rows packed. */
void plane_fit(gpuj2k_plane *plane, rect area, uint32_t reduce);

#endif
