/* Carries a file's quality layers over to the other block coder.
 *
 * Both coders' passes visit the same samples. So what a layer holds of a block is said, whatever
 * the coder, by a *depth*: the number of passes from the band's top plane down to the last one that
 * the block has by then. Part 1 blocks can be cut at every depth, and so can HT blocks that may
 * have several sets, which makes each layer exactly the source's.
 *
 * An HT block with one set cannot. Its set is that of the last layer, and all that is left to
 * choose is the layer in which it comes, whole. The layers then keep their shares of each tile's
 * bytes, and the blocks come in the order of their worth, as the source's own layers show it. */
#ifndef TRANSCODER_LAYERS_H
#define TRANSCODER_LAYERS_H

#include "decoder/bands.h"
#include "encoder/file/output.h"

typedef struct {
    output_file *file; /* its passes_sent hold the depths until the layers are assigned */
    bool has_one_set;  /* the file is HT, with one set for each block */
    /* Only with one set. */
    uint64_t *source_bytes; /* [tile of the group][layer]: of the blocks, up to that layer */
    float *worth;           /* [block]: the distortion that it removes, in its tile's own unit */
} kept_layers;

/* For each group of the file, once it is open. */
bool kept_layers_init(kept_layers *kept, output_file *file, bool has_one_set);
/* For another sweep over the group, once it is laid out. */
void kept_layers_restart(const kept_layers *kept);
/* A tile whose packets have been read comes before any of its rows. */
void kept_layers_add_tile(const kept_layers *kept, const tile_reader *tile);
void kept_layers_add_rows(const kept_layers *kept, const band_region *rows, const coded_band *band);
/* Adds the sets before an HT block's last one that the earlier layers need. */
void kept_layers_add_sets(const kept_layers *kept, uint32_t place, block_shape *shape);
/* Once the group is coded: turns the depths into the passes that are sent. Gives whether an HT
 * block would have several sets. */
bool kept_layers_assign(const kept_layers *kept);

#endif
