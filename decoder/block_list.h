/* Turns what Tier-2 has read of a tile's code-blocks into work for Tier-1, the block decoders. */
#ifndef DECODER_BLOCK_LIST_H
#define DECODER_BLOCK_LIST_H

#include "decoder/bands.h"
#include "device/rows.h"

typedef struct { /* bytes of the file that a block needs; a block's ranges are listed in order */
    uint64_t offset;
    uint32_t length, block;
} wanted_range;

typedef struct {
    uint32_t block, first_length;
} segmented_block;

typedef struct { /* bytes of the file, and where they lie in back-end memory */
    byte_range range;
    const uint8_t *data;
} byte_run;

typedef struct {
    decode_block *blocks; /* MQ blocks fill it from the front, and HT blocks from the back */
    uint32_t capacity, mq_count, ht_count;
    /* If this has data, all of the tile's packets are there already. Blocks that come in one piece
     * then point into it at once, and list no range. */
    byte_run packets;
    LIST_OF(wanted_range) ranges;
    LIST_OF(uint32_t) segment_lengths;
    LIST_OF(segmented_block) segmented;
} block_list;

typedef struct {
    uint32_t layers;
    uint32_t *fault;
    bool as_indices;
} block_options;

/* Most coefficients of a lossy image are small, and moving them as floats takes longer than
 * decoding them. Where this is true, the 9/7's band may be decoded into int16 elements instead,
 * which count half steps of the quantiser. Multiplying them by band_half_step gives the very same
 * floats. */
bool band_fits_half_steps(const band_region *region);
float band_half_step(const band_region *region);

/* Lists the region's blocks, to be decoded into `target`. One that breaks a rule is listed with its
 * last sound layer, beside the error. The list must have room. */
void list_band_blocks(block_list *list, const band_region *region, const plane_rows *target,
                      const block_options *options, diagnosis *why);
/* Frees what was needed to find the blocks' bytes. The blocks themselves stay. */
void block_list_free_ranges(block_list *list);

#endif
