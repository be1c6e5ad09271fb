/* Puts blocks that will keep in step side by side, and the heaviest first. */
#ifndef ENTROPY_MQ_CUDA_ORDER_H
#define ENTROPY_MQ_CUDA_ORDER_H

#include "model/work.h"

BEGIN_C_DECLARATIONS

typedef struct {
    uint32_t key;
    uint32_t block; /* its index in the caller's list */
} ranked_block;

/* `cost` is any measure of the block's work. */
ranked_block mq_rank(const block_shape *shape, size_t block, uint32_t cost);
/* More passes come first. `ranks` has room for twice `count`. */
void mq_sort_ranks(ranked_block *ranks, size_t count);

END_C_DECLARATIONS
#endif
