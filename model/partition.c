#include "model/partition.h"

#include <inttypes.h>

#include "base/checked.h"

static resolution_partition divide(rect component, const component_style *style,
                                   uint32_t resolution) {
    resolution_partition grid = {.extent = rect_reduce(component, style->levels - resolution),
                                 .precinct_x_shift = style->precincts[resolution] & 0x0F,
                                 .precinct_y_shift = style->precincts[resolution] >> 4};
    const uint32_t halved = resolution > 0; /* a detail band is half its resolution's size */
    grid.precincts = rect_cells(grid.extent, grid.precinct_x_shift, grid.precinct_y_shift);
    grid.block_x_shift = (uint8_t)min_u32(style->block_x_shift, grid.precinct_x_shift - halved);
    grid.block_y_shift = (uint8_t)min_u32(style->block_y_shift, grid.precinct_y_shift - halved);
    return grid;
}

static void count_work(work_allowance *total, const resolution_partition *grid, uint32_t resolution,
                       uint32_t layers) {
    const uint64_t packets = checked_multiply(rect_area(grid->precincts), layers);
    total->packets = checked_add(total->packets, packets);
    total->items = checked_add(total->items, checked_add(packets, 1));
    for (uint32_t band = first_orientation(resolution); band <= last_orientation(resolution);
         band++) {
        const rect extent = resolution ? rect_band(grid->extent, band) : grid->extent;
        total->items = checked_add(
            total->items, rect_area(rect_cells(extent, grid->block_x_shift, grid->block_y_shift)));
    }
}

static bool work_is_allowed(work_allowance total, work_allowance allowed, diagnosis *why) {
    const uint64_t items = min_u64(allowed.items, UINT32_MAX);
    if (total.items > items)
        return fail_limit(why, GPUJ2K_LIMIT_WORK_ITEMS,
                          "a tile has more packets and code-blocks than the limit of %" PRIu64,
                          items);
    return total.packets <= allowed.packets ||
           fail_limit(why, GPUJ2K_LIMIT_WORK_ITEMS,
                      "a tile has more packets than the limit of %" PRIu64 " for its size in bytes",
                      allowed.packets);
}

bool partition_init(tile_partition *tile, const image_size *size, const tile_coding *coding,
                    uint32_t index, work_allowance allowed, arena *memory, diagnosis *why) {
    *tile = (tile_partition){.size = size, .coding = coding, .area = tile_area(size, index)};
    tile->components = arena_take_zeroed(memory, size->component_count, sizeof(void *), why);
    work_allowance total = {0};
    for (uint32_t c = 0; tile->components && c < size->component_count; c++) {
        const component_style *style = coding->components[c].style;
        resolution_partition *grids = arena_take(memory, (style->levels + 1U) * sizeof *grids, why);
        if (!grids)
            return false;
        tile->components[c] = grids;
        const rect area = component_area(size, tile->area, c);
        for (uint32_t resolution = 0; resolution <= style->levels; resolution++) {
            grids[resolution] = divide(area, style, resolution);
            count_work(&total, &grids[resolution], resolution, coding->layers);
            if (!work_is_allowed(total, allowed, why))
                return false;
            grids[resolution].first_precinct = tile->precinct_count;
            tile->precinct_count += (uint32_t)rect_area(grids[resolution].precincts);
        }
    }
    tile->work_items = (uint32_t)total.items;
    return tile->components != NULL;
}
