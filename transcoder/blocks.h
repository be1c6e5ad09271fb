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
} transcode_slice;

/* Adds whole rows of a band's blocks, whose packets have been read. */
void slice_add(transcode_slice *slice, const band_part *part, const coded_band *band);
/* Codes the blocks again, retains them in the file's group, and empties the slice. */
void slice_flush(transcode_slice *slice);
void slice_free(transcode_slice *slice);

#endif
