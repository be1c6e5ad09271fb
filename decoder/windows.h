/* The windows that a part has on one tile, and the work that turns their bands into pixels. */
#ifndef DECODER_WINDOWS_H
#define DECODER_WINDOWS_H

#include "decoder/tile_plan.h"

typedef struct { /* upper bounds on what the windows will take */
    uint64_t blocks, levels, stores, bytes;
} window_needs;

/* Reads the packets that the windows need. Missing or damaged data leaves the needs complete. */
window_needs read_windows(const decode_part *part, tile_reader *tile, diagnosis *why);
void plan_windows(queue *q, tile_plan *plan, const tile_reader *tile, const window_needs *needs);

#endif
