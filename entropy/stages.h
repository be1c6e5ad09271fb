/* The block coders' stages, between codeword bytes and coefficients in the band layout. */
#ifndef ENTROPY_STAGES_H
#define ENTROPY_STAGES_H

#include "device/queue.h"
#include "model/work.h"

BEGIN_C_DECLARATIONS

typedef void block_decode_stage(queue *q, const decode_block *blocks, size_t count);
typedef void block_encode_stage(queue *q, const encode_block *blocks, size_t count);

block_decode_stage mq_decode_cpu, mq_decode_cuda, ht_decode_cpu, ht_decode_cuda;
block_encode_stage mq_encode_cpu, mq_encode_cuda, ht_encode_cpu, ht_encode_cuda;

/* For wide elements alone: see entropy/wide/stages.h. */
block_decode_stage mq_decode_wide_cpu, mq_decode_wide_cuda;
block_encode_stage mq_encode_wide_cpu, mq_encode_wide_cuda;

/* An encode_block's capacity that any block of this shape fits in. */
uint32_t mq_capacity(const block_shape *shape);
uint32_t ht_capacity(const block_shape *shape);

typedef struct { /* back-end memory, 256-byte aligned, that only later stages need */
    uint8_t *data;
    uint64_t size;
} spare_memory;

typedef struct {
    const spare_memory *items;
    size_t count;
} spare_list;

/* Takes its working memory from the spare, as far as that goes. */
typedef void spare_decode_stage(queue *q, const decode_block *blocks, size_t count,
                                spare_list spare);
spare_decode_stage mq_decode_in_spare_cuda;

END_C_DECLARATIONS
#endif
