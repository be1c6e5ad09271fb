/* Finding a block's codeword segments among its bytes. */
#ifndef ENTROPY_MQ_SEGMENTS_H
#define ENTROPY_MQ_SEGMENTS_H

#include "entropy/mq/stuffing.h"

typedef struct {
    uint32_t count, end; /* the segments read so far, and where they end in the block's data */
} segment_cursor;

SHARED_INLINE bool pass_begins_segment(uint32_t style, uint32_t pass) {
    return pass == 0 || pass_ends_segment(style, pass - 1);
}

enum { SEGMENTATION_SYMBOL = 0xA, SEGMENTATION_BITS = 4 }; /* D.5 */

SHARED_INLINE bool pass_has_symbol(uint32_t style, uint32_t pass) {
    return (style & GPUJ2K_SEGMENT_SYMBOLS) && kind_of_pass(pass) == PASS_CLEANUP;
}

/* A wrong segmentation symbol is no fault at the end of a block that was cut short: OpenJPEG cuts
 * some too tightly for it. */
SHARED_INLINE bool symbol_must_hold(const block_shape *shape, uint32_t pass) {
    return pass + 1 < shape->passes || planes_below_first(pass) == shape->first_plane;
}

/* A segment never reaches past the block's data, whatever its listed length. */
SHARED_INLINE stuffed_segment next_segment(segment_cursor *cursor, const decode_block *block,
                                           bool is_raw) {
    const uint32_t start = cursor->end, left = block->length - start;
    const uint32_t length =
        block->segment_lengths ? min_u32(block->segment_lengths[cursor->count], left) : left;
    cursor->count++;
    cursor->end += length;
    const stuffed_segment segment = {length ? block->data + start : block->data,
                                     min_u32(length, LONGEST_SEGMENT), is_raw};
    return segment;
}

#endif
