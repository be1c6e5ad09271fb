/* How a tile divides into resolutions, precincts and code-blocks (T.800 B.5 to B.7). */
#ifndef MODEL_PARTITION_H
#define MODEL_PARTITION_H

#include "base/arena.h"
#include "base/limits.h"
#include "model/parameters.h"

typedef struct {
    rect extent;
    rect precincts;          /* the cells of the precinct grid that it touches */
    uint32_t first_precinct; /* precincts are numbered by component, resolution, row and column */
    uint8_t precinct_x_shift, precinct_y_shift;
    uint8_t block_x_shift, block_y_shift; /* in the bands, where precincts may have cut them down */
} resolution_partition;

typedef struct {
    const image_size *size;
    const tile_coding *coding;
    rect area;
    resolution_partition **components; /* [component][resolution] */
    uint32_t precinct_count;
    uint32_t work_items; /* its code-blocks, packets and resolutions */
} tile_partition;

/* Refuses a tile with more packets or code-blocks than allowed. */
bool partition_init(tile_partition *tile, const image_size *size, const tile_coding *coding,
                    uint32_t index, work_allowance allowed, arena *memory, diagnosis *why);

typedef struct {
    uint32_t number; /* within the tile */
    uint32_t x, y;   /* its cell */
    uint16_t component;
    uint8_t resolution;
} precinct_place;

SHARED_INLINE precinct_place partition_precinct(const tile_partition *tile, uint32_t component,
                                                uint32_t resolution, uint32_t x, uint32_t y) {
    const resolution_partition *grid = &tile->components[component][resolution];
    const rect cells = grid->precincts;
    return (precinct_place){grid->first_precinct + (y - cells.y0) * rect_width(cells) + x -
                                cells.x0,
                            x, y, (uint16_t)component, (uint8_t)resolution};
}

SHARED_INLINE rect partition_band(const tile_partition *tile, uint32_t component,
                                  uint32_t resolution, uint32_t orientation) {
    const rect extent = tile->components[component][resolution].extent;
    return resolution ? rect_band(extent, orientation) : extent;
}

/* The cells of the band's code-block grid that lie in a precinct. */
SHARED_INLINE rect partition_blocks(const tile_partition *tile, const precinct_place *place,
                                    uint32_t orientation) {
    const resolution_partition *grid = &tile->components[place->component][place->resolution];
    const uint32_t halved = place->resolution > 0;
    const rect area = rect_of_cell(
        place->x, place->y, grid->precinct_x_shift - halved, grid->precinct_y_shift - halved,
        partition_band(tile, place->component, place->resolution, orientation));
    return rect_cells(area, grid->block_x_shift, grid->block_y_shift);
}

/* The cells of the precinct grid that hold an area of a band. */
SHARED_INLINE rect partition_precincts_over(const resolution_partition *grid, uint32_t resolution,
                                            rect area) {
    const uint32_t halved = resolution > 0;
    return rect_cells(area, grid->precinct_x_shift - halved, grid->precinct_y_shift - halved);
}

#endif
