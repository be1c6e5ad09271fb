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

precinct_place partition_precinct(const tile_partition *tile, uint32_t component,
                                  uint32_t resolution, uint32_t x, uint32_t y);
rect partition_band(const tile_partition *tile, uint32_t component, uint32_t resolution,
                    uint32_t orientation);
/* The cells of the band's code-block grid that lie in a precinct. */
rect partition_blocks(const tile_partition *tile, const precinct_place *place,
                      uint32_t orientation);
/* The cells of the precinct grid that hold an area of a band. */
rect partition_precincts_over(const resolution_partition *grid, uint32_t resolution, rect area);

#endif
