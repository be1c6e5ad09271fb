/* The Part 1 block coders for the CPU. Each call codes one block. */
#ifndef ENTROPY_MQ_CODERS_H
#define ENTROPY_MQ_CODERS_H

#include "base/cpu.h"
#include "entropy/mq/tables.h"
#include "model/work.h"

/* The reference: the passes as T.800 annex D words them. */
void mq_decode_plainly(const decode_block *block);
void mq_encode_plainly(const encode_block *block);

typedef void mq_block_decoder(const decode_block *block, const mq_tables *tables);
typedef void mq_block_encoder(const encode_block *block, const mq_tables *tables);

VECTOR_DECLARE(mq_block_decoder, mq_decode_words);
VECTOR_DECLARE(mq_block_encoder, mq_encode_words);
/* The reference takes any element. These take wide ones, and those above all others. */
VECTOR_DECLARE(mq_block_decoder, mq_decode_wide_words);
VECTOR_DECLARE(mq_block_encoder, mq_encode_wide_words);

#endif
