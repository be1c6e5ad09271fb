/* Code-blocks on their way from one block coder to the other, as quantiser indices. */
#ifndef TRANSCODER_BLOCKS_H
#define TRANSCODER_BLOCKS_H

#include "decoder/block_list.h"
#include "encoder/tier1.h"

typedef struct {
    queue *q;
    output_file *file;
    const gpuj2k_source *source;
    arena *retained;
    bool is_ht; /* the output */
    uint64_t samples;
    uint32_t *fault;
    LIST_OF(decode_block) blocks[2]; /* MQ, and HT */
    LIST_OF(uint32_t) places[2];
    copy_list joins;
} pending_blocks;

/* Adds whole rows of a band's blocks, whose packets have been read. */
void pending_add(pending_blocks *pending, const band_region *region, const coded_band *band);
/* Codes the blocks again and retains them in the file's group, so that none is pending. */
void pending_flush(pending_blocks *pending);
void pending_free(pending_blocks *pending);

#endif
