/* Where a Part 1 block's codeword segments end (T.800 D.4 and table D.9). */
#ifndef MODEL_PASSES_H
#define MODEL_PASSES_H

#include "model/work.h"

enum { FIRST_RAW_PASS = 10 };

SHARED_INLINE bool pass_is_raw(uint32_t style, uint32_t pass) {
    return (style & GPUJ2K_BYPASS) && pass >= FIRST_RAW_PASS && kind_of_pass(pass) != PASS_CLEANUP;
}

SHARED_INLINE bool pass_ends_segment(uint32_t style, uint32_t pass) {
    return (style & GPUJ2K_TERMINATE_ALL) ||
           pass_is_raw(style, pass) != pass_is_raw(style, pass + 1);
}

SHARED_INLINE bool style_has_segments(uint32_t style) {
    return style & (GPUJ2K_BYPASS | GPUJ2K_TERMINATE_ALL);
}

/* How many of `passes` passes from `first` on lie in the segment that holds `first`. */
SHARED_INLINE uint32_t passes_in_segment(uint32_t style, uint32_t first, uint32_t passes) {
    if (!style_has_segments(style))
        return passes;
    uint32_t count = 1;
    while (count < passes && !pass_ends_segment(style, first + count - 1))
        count++;
    return count;
}

#endif
