/* The Part 1 block coders for the CPU. Each call codes one block. */
#ifndef ENTROPY_MQ_CODERS_H
#define ENTROPY_MQ_CODERS_H

#include "core/work.h"

typedef void mq_block_decoder(const decode_block *block);
typedef void mq_block_encoder(const encode_block *block);

/* The reference: the passes as T.800 annex D words them. */
mq_block_decoder mq_decode_plainly;
mq_block_encoder mq_encode_plainly;

#endif
