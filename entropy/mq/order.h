/* Puts blocks that will keep in step side by side, and the heaviest first. */
#ifndef ENTROPY_MQ_ORDER_H
#define ENTROPY_MQ_ORDER_H

#include "model/work.h"

BEGIN_C_DECLARATIONS

enum { COST_CLASSES = 256 }; /* steps of a sixteenth of an octave of decisions */

typedef struct {
    uint32_t key;
    uint32_t block; /* its index in the caller's list */
} ranked_block;

ranked_block mq_rank(const block_shape *shape, size_t block, uint32_t decisions);
/* More passes come first. `ranks` has room for twice `count`. */
void mq_sort_ranks(ranked_block *ranks, size_t count);

SHARED_INLINE uint32_t class_of_rank(ranked_block rank) { return ~rank.key % COST_CLASSES; }
/* The decisions that a class stands for; it may lie beyond the last. */
float mq_cost_of_class(uint32_t cost_class);

END_C_DECLARATIONS
#endif
