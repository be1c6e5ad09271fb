/* The MQ coder's probability states (T.800 table C.2) and the contexts that hold them. */
#ifndef ENTROPY_MQ_STATES_H
#define ENTROPY_MQ_STATES_H

#include "core/portable.h"

/* Qe, the state after the more and after the less probable symbol, and whether the two swap. */
/* clang-format off */
#define MQ_STATES(STATE)                                                                           \
    STATE(0x5601,  1,  1, 1) STATE(0x3401,  2,  6, 0) STATE(0x1801,  3,  9, 0)                     \
    STATE(0x0AC1,  4, 12, 0) STATE(0x0521,  5, 29, 0) STATE(0x0221, 38, 33, 0)                     \
    STATE(0x5601,  7,  6, 1) STATE(0x5401,  8, 14, 0) STATE(0x4801,  9, 14, 0)                     \
    STATE(0x3801, 10, 14, 0) STATE(0x3001, 11, 17, 0) STATE(0x2401, 12, 18, 0)                     \
    STATE(0x1C01, 13, 20, 0) STATE(0x1601, 29, 21, 0) STATE(0x5601, 15, 14, 1)                     \
    STATE(0x5401, 16, 14, 0) STATE(0x5101, 17, 15, 0) STATE(0x4801, 18, 16, 0)                     \
    STATE(0x3801, 19, 17, 0) STATE(0x3401, 20, 18, 0) STATE(0x3001, 21, 19, 0)                     \
    STATE(0x2801, 22, 19, 0) STATE(0x2401, 23, 20, 0) STATE(0x2201, 24, 21, 0)                     \
    STATE(0x1C01, 25, 22, 0) STATE(0x1801, 26, 23, 0) STATE(0x1601, 27, 24, 0)                     \
    STATE(0x1401, 28, 25, 0) STATE(0x1201, 29, 26, 0) STATE(0x1101, 30, 27, 0)                     \
    STATE(0x0AC1, 31, 28, 0) STATE(0x09C1, 32, 29, 0) STATE(0x08A1, 33, 30, 0)                     \
    STATE(0x0521, 34, 31, 0) STATE(0x0441, 35, 32, 0) STATE(0x02A1, 36, 33, 0)                     \
    STATE(0x0221, 37, 34, 0) STATE(0x0141, 38, 35, 0) STATE(0x0111, 39, 36, 0)                     \
    STATE(0x0085, 40, 37, 0) STATE(0x0049, 41, 38, 0) STATE(0x0025, 42, 39, 0)                     \
    STATE(0x0015, 43, 40, 0) STATE(0x0009, 44, 41, 0) STATE(0x0005, 45, 42, 0)                     \
    STATE(0x0001, 45, 43, 0) STATE(0x5601, 46, 46, 0)
/* clang-format on */

enum { STATE_COUNT = 47 };

enum { /* the labels of T.800 tables D.1 to D.4; 0 to 8 code significance */
       CONTEXT_SIGN = 9,
       CONTEXT_REFINE_ALONE = 14,
       CONTEXT_REFINE_BESIDE = 15,
       CONTEXT_REFINE_AGAIN = 16,
       CONTEXT_RUN = 17,
       CONTEXT_UNIFORM = 18,
       CONTEXT_COUNT = 19
};

enum { SEGMENTATION_SYMBOL = 0xA }; /* D.5 */

/* Table D.7. The more probable symbol starts as 0. */
SHARED_INLINE uint32_t initial_state(uint32_t context) {
    return context == 0 ? 4 : context == CONTEXT_RUN ? 3 : context == CONTEXT_UNIFORM ? 46 : 0;
}

#endif
