/* What a tile's packets hold of its bands: reading them (Tier-2), and asking whether they are
 * whole. */
#ifndef DECODER_BANDS_H
#define DECODER_BANDS_H

#include "container/packets/tile_reader.h"

typedef struct { /* a rectangle of one band */
    const tile_reader *tile;
    uint32_t component, resolution, orientation;
    rect area;
} band_region;

static inline const resolution_partition *band_grid(const band_region *region) {
    return &region->tile->partition.components[region->component][region->resolution];
}

static inline const component_coding *band_coding(const band_region *region) {
    return &region->tile->headers.coding.components[region->component];
}

static inline rect band_region_blocks(const band_region *region) {
    return rect_cells(region->area, band_grid(region)->block_x_shift,
                      band_grid(region)->block_y_shift);
}

static inline rect band_region_precincts(const band_region *region) {
    return partition_precincts_over(band_grid(region), region->resolution, region->area);
}

/* Steps through a tile's whole bands, from a region that is zeroed. False after the last. */
bool next_band_of_tile(const tile_reader *tile, band_region *band);
/* The band's exponent and mantissa, beside an error if the header has none. */
uint16_t band_region_step(const band_region *region, diagnosis *why);

/* Reads the packets that hold the region. A failure leaves what could be read. */
void read_band_packets(tile_reader *tile, const band_region *region, uint32_t layers,
                       diagnosis *why);
/* Reads those of every band. As in tile_reader_retry, the reader may be replaced, and `why` too. */
void read_tile_packets(tile_reader **tile, codestream *stream, tile_budget budget, diagnosis *why);

/* Takes a block and its cell. The block is NULL while its precinct's packets have been empty. */
typedef void block_visitor(void *context, const received_block *block, uint32_t x, uint32_t y);

SHARED_INLINE void visit_precinct(const band_region *region, const precinct_place *place,
                                  block_visitor *visit, void *context) {
    const received_band *bands = region->tile->precincts[place->number].bands;
    const received_band *band =
        bands ? &bands[region->orientation - first_orientation(region->resolution)] : NULL;
    const rect all =
        band ? band->cells : partition_blocks(&region->tile->partition, place, region->orientation);
    const rect cells = rect_intersect(all, band_region_blocks(region));
    for (uint32_t row = cells.y0; row < cells.y1; row++)
        for (uint32_t column = cells.x0; column < cells.x1; column++) {
            const size_t index = (size_t)(row - all.y0) * rect_width(all) + column - all.x0;
            visit(context, band ? &band->blocks[index] : NULL, column, row);
        }
}

/* Inline, so that the visitor is too: a frame has thousands of blocks. */
SHARED_INLINE void visit_blocks(const band_region *region, block_visitor *visit, void *context) {
    const rect cells = band_region_precincts(region);
    for (uint32_t y = cells.y0; y < cells.y1; y++)
        for (uint32_t x = cells.x0; x < cells.x1; x++) {
            const precinct_place place = partition_precinct(
                &region->tile->partition, region->component, region->resolution, x, y);
            visit_precinct(region, &place, visit, context);
        }
}

/* How many passes a block has, placeholders included, once it reaches the band's finest plane. */
static inline uint32_t most_passes(const received_block *block, uint32_t planes) {
    return block->zero_planes < planes ? 3 * (planes - block->zero_planes) - 2 : 0;
}

extern const char too_many_planes[];
void refuse_block(const band_region *region, const codeword_piece *piece, const char *what,
                  diagnosis *why);

/* Whether no block stops short of its last pass. One that no packet includes is all zeros. */
bool band_is_complete(const band_region *region, diagnosis *why);
/* For samples that must be exact: an error if the region needs more than its first `layers` layers,
 * or layers that the tile lacks. All of its packets must have been read. */
void check_band_has_every_layer(const band_region *region, uint32_t layers, diagnosis *why);

#endif
