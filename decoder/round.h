/* One round of the stages: plans some parts, decodes them together, and waits for the result. */
#ifndef DECODER_ROUND_H
#define DECODER_ROUND_H

#include "decoder/strip.h"

/* Unless the queue fails, each part's outcome goes to its job. After the last round of a chunk,
 * no more work on the caller's pixels follows. */
void decode_round(chunk *work, decode_part *parts, size_t count, bool is_last);

#endif
