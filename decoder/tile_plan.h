/* Plans one tile's share of a strip: reads its packets (Tier-2), and lists the work for each stage.
 */
#ifndef DECODER_TILE_PLAN_H
#define DECODER_TILE_PLAN_H

#include "decoder/block_list.h"
#include "decoder/strip.h"
#include "entropy/stages.h"

typedef struct {
    const image_strip *strip;
    uint32_t tile;
    spare_memory low_bands; /* the results of the wavelet's inner levels */
    diagnosis why;
    bool is_missing; /* and the view accepts that */
    bool has_wide_elements;
    block_list blocks;
    level_job *levels;
    pixel_job *stores;
    size_t level_count, store_count;
    copy_list before_blocks; /* joins codewords, and restores carried rows */
    copy_list after_blocks;  /* saves rows for the next strip */
} tile_plan;

void plan_tile(const chunk *work, tile_plan *plan);
void tile_plan_free(tile_plan *plan);

#endif
