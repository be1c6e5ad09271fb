#include "container/packets/tile_group.h"

static bool number_blocks(coded_tile *tile, uint32_t component, uint64_t *count, arena *memory,
                          diagnosis *why) {
    const uint32_t levels = tile->partition.coding->components[component].style->levels;
    coded_band *bands = tile->bands[component] =
        arena_take(memory, (3 * levels + 1) * sizeof *bands, why);
    for (uint32_t r = 0; bands && r <= levels; r++) {
        const resolution_partition *grid = &tile->partition.components[component][r];
        for (uint32_t o = first_orientation(r); o <= last_orientation(r); o++) {
            const rect cells = rect_cells(partition_band(&tile->partition, component, r, o),
                                          grid->block_x_shift, grid->block_y_shift);
            bands[band_index(r, o)] = (coded_band){cells, (uint32_t)*count};
            *count += rect_area(cells);
        }
    }
    return bands && (*count < UINT32_MAX ||
                     fail(why, GPUJ2K_E_UNSUPPORTED, "the image has 2^32 code-blocks or more"));
}

static bool add_tile(coded_tile *tile, uint32_t *block_count, arena *memory, diagnosis *why) {
    const uint32_t components = tile->partition.size->component_count;
    uint64_t count = tile->first_block = *block_count;
    tile->bands = arena_take(memory, components * sizeof(void *), why);
    for (uint32_t c = 0; c < components; c++)
        if (!tile->bands || !number_blocks(tile, c, &count, memory, why))
            return false;
    *block_count = (uint32_t)count;
    tile->block_count = *block_count - tile->first_block;
    return true;
}

static void label_components(const tile_group *group, const coded_tile *tile) {
    uint32_t end = tile->first_block + tile->block_count;
    for (uint32_t c = tile->partition.size->component_count; c-- > 1;) {
        for (uint32_t block = tile->bands[c][0].first_block; block < end; block++)
            group->blocks[block].component = (uint16_t)c;
        end = tile->bands[c][0].first_block;
    }
}

bool group_init(tile_group *group, const image_size *size, const tile_coding *main,
                const tile_coding *const *codings, uint32_t first_tile, uint32_t tile_count,
                uint64_t max_work_items, arena *memory, diagnosis *why) {
    *group = (tile_group){.tiles = arena_take_zeroed(memory, tile_count, sizeof(coded_tile), why),
                          .tile_count = tile_count};
    const work_allowance allowed = {max_work_items, max_work_items};
    for (uint32_t i = 0; group->tiles && i < tile_count; i++) {
        coded_tile *tile = &group->tiles[i];
        tile->index = first_tile + i;
        if (!partition_init(&tile->partition, size, codings ? codings[tile->index] : main,
                            tile->index, allowed, memory, why) ||
            !add_tile(tile, &group->block_count, memory, why))
            return false;
        group->layers = max_u32(group->layers, tile->partition.coding->layers);
    }
    group->blocks = arena_take_zeroed(memory, group->block_count, sizeof(coded_block), why);
    group->passes_sent = arena_take_zeroed(memory, group->block_count, group->layers, why);
    if (!group->tiles || !group->blocks || !group->passes_sent)
        return false;
    for (uint32_t i = 0; i < tile_count; i++)
        label_components(group, &group->tiles[i]);
    return true;
}
