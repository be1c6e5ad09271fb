/* Brings the bytes that listed blocks need into back-end memory. The file's own bytes are uploaded
 * as they lie, and only a block that comes in several pieces is joined by copying. */
#ifndef DECODER_CODEWORDS_H
#define DECODER_CODEWORDS_H

#include "decoder/block_list.h"

/* Points the blocks at their data. The copies must run before the blocks are decoded. */
void fetch_codewords(queue *q, block_list *list, const gpuj2k_source *source, copy_list *joins,
                     diagnosis *why);

#endif
