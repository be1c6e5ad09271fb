/* Finding a block's codeword segments among its bytes. */
#ifndef ENTROPY_MQ_SEGMENTS_H
#define ENTROPY_MQ_SEGMENTS_H

#include "core/passes.h"

typedef struct {
    uint32_t count;      /* of the segments reached so far */
    uint32_t start, end; /* of the latest, in the block's data */
} segment_cursor;

SHARED_INLINE bool pass_begins_segment(uint32_t style, uint32_t pass) {
    return pass == 0 || pass_ends_segment(style, pass - 1);
}

/* A segment never reaches past the block's data, whatever its listed length. */
SHARED_INLINE void next_segment(segment_cursor *cursor, const decode_block *block) {
    const uint32_t left = block->length - cursor->end;
    cursor->start = cursor->end;
    cursor->end +=
        block->segment_lengths ? min_u32(block->segment_lengths[cursor->count], left) : left;
    cursor->count++;
}

#endif
