#include "decoder/bands.h"

const char too_many_planes[] = "has more bit-planes than its band";

bool next_band_of_tile(const tile_reader *tile, band_region *band) {
    if (!band->tile) {
        band->tile = tile;
    } else if (band->orientation < last_orientation(band->resolution)) {
        band->orientation++;
    } else {
        const bool is_top =
            band->resolution == tile->headers.coding.components[band->component].style->levels;
        band->component += is_top;
        band->resolution = is_top ? 0 : band->resolution + 1;
        band->orientation = first_orientation(band->resolution);
    }
    if (band->component == tile->partition.size->component_count)
        return false;
    band->area =
        partition_band(&tile->partition, band->component, band->resolution, band->orientation);
    return true;
}

uint16_t band_region_step(const band_region *region, diagnosis *why) {
    uint16_t step;
    if (!band_step(band_coding(region)->steps, region->resolution, region->orientation, &step))
        record_error(why, GPUJ2K_E_CORRUPT, "bad header: a band has no quantisation step");
    return step;
}

static void read_precinct(tile_reader *tile, const precinct_place *place, uint32_t layers,
                          diagnosis *why) {
    diagnosis fault;
    diagnosis_clear(&fault);
    tile_read_precinct(tile, place, layers, &fault);
    diagnosis_merge(why, &fault);
}

/* Only where the data is cut short do later precincts still have something to give. */
static bool can_read_on(const tile_reader *tile, const diagnosis *why) {
    return !failed(why) || why->status == GPUJ2K_E_TRUNCATED ||
           (why->status == GPUJ2K_E_CORRUPT && !tile_reader_uses_lengths(tile));
}

void read_band_packets(tile_reader *tile, const band_region *region, uint32_t layers,
                       diagnosis *why) {
    const rect cells = band_region_precincts(region);
    for (uint32_t y = cells.y0; y < cells.y1; y++)
        for (uint32_t x = cells.x0; x < cells.x1 && can_read_on(tile, why); x++) {
            const precinct_place place =
                partition_precinct(&tile->partition, region->component, region->resolution, x, y);
            read_precinct(tile, &place, layers, why);
        }
}

void read_tile_packets(tile_reader **tile, codestream *stream, tile_budget budget, diagnosis *why) {
    do
        for (band_region band = {0}; next_band_of_tile(*tile, &band);)
            read_band_packets(*tile, &band, MAX_LAYERS, why);
    while (tile_reader_retry(tile, stream, budget, why));
}

void refuse_block(const band_region *region, const codeword_piece *piece, const char *what,
                  diagnosis *why) {
    record_error_at(why, GPUJ2K_E_CORRUPT, piece->offset, "a code-block of tile %u %s",
                    region->tile->index, what);
}

typedef struct {
    const band_region *region;
    uint32_t planes;
    diagnosis *why;
    bool is_complete;
    uint32_t layers_used;
} band_census;

/* An MQ pass counts even with no bytes. Of HT sets only those with bytes do, and as the refinement
 * passes leave out lone samples, it takes a cleanup of the finest plane to complete a block. */
static void count_block(void *context, const received_block *block, uint32_t x, uint32_t y) {
    (void)x, (void)y;
    band_census *census = context;
    const tile_reader *tile = census->region->tile;
    const codeword_piece *first = block ? tile_piece(tile, block->first_piece) : NULL, *last = NULL;
    if (!first)
        return;
    for (const codeword_piece *piece = first; piece; piece = tile_piece(tile, piece->next))
        last = piece->length || block->coder == CODER_MQ ? piece : last;
    const uint32_t most = most_passes(block, census->planes);
    const uint32_t passes = !last                      ? min_u32(block->passes, most)
                            : block->coder == CODER_MQ ? block->passes
                                                       : (uint32_t)last->first_pass + last->passes;
    if (passes > most)
        refuse_block(census->region, last ? last : first, too_many_planes, census->why);
    census->is_complete &= passes == most;
    census->layers_used = max_u32(census->layers_used, last ? last->layer + 1U : 0);
}

static band_census take_census(const band_region *region, diagnosis *why) {
    band_census census = {.region = region,
                          .planes = band_planes(band_coding(region), band_region_step(region, why)),
                          .why = why,
                          .is_complete = true};
    visit_blocks(region, count_block, &census);
    return census;
}

bool band_is_complete(const band_region *region, diagnosis *why) {
    return take_census(region, why).is_complete;
}

void check_band_has_every_layer(const band_region *region, uint32_t layers, diagnosis *why) {
    const tile_reader *tile = region->tile;
    if (layers >= tile->headers.coding.layers && !tile->ends_early)
        return;
    diagnosis damage = {0}; /* is for the decoding to report, if it lies within its layers */
    const band_census census = take_census(region, &damage);
    if (census.layers_used > layers)
        record_error(why, GPUJ2K_E_ARGUMENT,
                     "component %u needs more than %u of its %u layers: a palette's indices, and "
                     "samples that get another sign, must be exact",
                     region->component, layers, tile->headers.coding.layers);
    else if (tile->ends_early && !census.is_complete && coding_is_reversible(band_coding(region)))
        record_error(why, GPUJ2K_E_TRUNCATED,
                     "tile %u lacks layers that component %u needs: a palette's indices, and "
                     "samples that get another sign, must be exact",
                     tile->index, region->component);
}
