/* Tiles that are written together, with their code-blocks in one array. This is where Tier-1,
 * PCRD and Tier-2 meet: the first fills in the blocks, the second the passes that are sent, and
 * the third reads both. The blocks lie tile by tile and band by band, and an index into the
 * array is called a block's place. */
#ifndef CONTAINER_PACKETS_TILE_GROUP_H
#define CONTAINER_PACKETS_TILE_GROUP_H

#include "model/coded_block.h"
#include "model/partition.h"

typedef struct { /* its blocks lie row by row */
    rect cells;
    uint32_t first_block;
} coded_band;

typedef struct {
    uint32_t index;
    tile_partition partition;
    coded_band **bands; /* [component][band_index] */
    uint32_t first_block, block_count;
} coded_tile;

typedef struct {
    coded_tile *tiles;
    uint32_t tile_count;
    uint32_t layers; /* of the tile that has most */
    coded_block *blocks;
    uint32_t block_count;
    uint8_t *passes_sent; /* [layer][block]: how many passes that layer and the earlier ones hold */
} tile_group;

/* `codings` gives that of each tile of the image, or is NULL. All blocks start out empty. */
bool group_init(tile_group *group, const image_size *size, const tile_coding *main,
                const tile_coding *const *codings, uint32_t first_tile, uint32_t tile_count,
                uint64_t max_work_items, arena *memory, diagnosis *why);

static inline uint8_t *group_layer(const tile_group *group, uint32_t layer) {
    return group->passes_sent + (size_t)layer * group->block_count;
}

static inline uint32_t block_at(const coded_band *band, uint32_t x, uint32_t y) {
    return band->first_block + (y - band->cells.y0) * rect_width(band->cells) + x - band->cells.x0;
}

#endif
