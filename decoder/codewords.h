/* Brings the bytes that listed blocks need into back-end memory. The file's own bytes are uploaded
 * as they lie, and only a block that comes in several pieces is joined by copying. */
#ifndef DECODER_CODEWORDS_H
#define DECODER_CODEWORDS_H

#include "decoder/block_list.h"

/* For a tile that is wanted whole, or on the CPU: brings its packets without knowing what they
 * hold, so that they cross the bus while their headers are read. It may leave them to
 * fetch_codewords. */
void fetch_packets(queue *q, block_list *list, const tile_reader *tile, bool is_wanted_whole);
/* Points the blocks at their data. The copies must run before the blocks are decoded. */
void fetch_codewords(queue *q, block_list *list, const gpuj2k_source *source, copy_list *joins,
                     diagnosis *why);

#endif
