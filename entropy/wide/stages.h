/* The block coders' stages for lists that may hold wide elements. A wide block is encoded without
 * loss and with no weight, which for HT is one cleanup of plane 0. */
#ifndef ENTROPY_WIDE_STAGES_H
#define ENTROPY_WIDE_STAGES_H

#include "entropy/stages.h"

BEGIN_C_DECLARATIONS

/* These run on either back end, and take blocks of any element. */
block_decode_stage mq_decode_any, ht_decode_any;
block_encode_stage mq_encode_any, ht_encode_any;

/* Sets `largest` in the surveys of the wide blocks, and leaves the others alone. */
void survey_wide_blocks(queue *q, const encode_block *blocks, size_t count, block_survey *surveys);

END_C_DECLARATIONS
#endif
