/* Plans one tile's share of a part: reads its packets, and lists the work for each stage. */
#ifndef DECODER_TILE_PLAN_H
#define DECODER_TILE_PLAN_H

#include "decoder/block_list.h"
#include "decoder/strip.h"

typedef struct {
    const decode_part *part;
    uint32_t tile;
    diagnosis why;
    bool is_missing; /* and the view accepts that */
    block_list blocks;
    level_job *levels;
    pixel_job *stores;
    size_t level_count, store_count;
    copy_list before_blocks, after_blocks;
} tile_plan;

/* The cells of the tile grid that a part may need. */
rect tiles_of_part(const decode_part *part);
/* What a tile holds of a component's target. */
rect target_in_tile(const decode_part *part, uint32_t tile, uint32_t component);

void plan_tile(const chunk *work, tile_plan *plan);
void tile_plan_free(tile_plan *plan);

#endif
