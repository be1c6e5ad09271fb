/* The MQ coder's probability states (T.800 table C.2) and the contexts that hold them. */
#ifndef ENTROPY_MQ_STATES_H
#define ENTROPY_MQ_STATES_H

#include "base/portable.h"

BEGIN_C_DECLARATIONS

enum { STATE_COUNT = 47, HALF_INTERVAL = 0x8000, UNIFORM_ESTIMATE = 0x5601 };

typedef struct {
    uint16_t estimate;              /* Qe */
    uint8_t after_more, after_less; /* the state after the more and the less probable symbol */
    uint8_t swaps;                  /* whether the latter makes the two change places */
} probability_state;

extern const probability_state mq_states[STATE_COUNT];

/* The labels of T.800 tables D.1 to D.4; 0 to 8 code significance. */
enum {
    CONTEXT_SIGN = 9,
    CONTEXT_REFINE_ALONE = 14,
    CONTEXT_REFINE_BESIDE = 15,
    CONTEXT_REFINE_AGAIN = 16,
    CONTEXT_RUN = 17,
    CONTEXT_UNIFORM = 18,
    CONTEXT_COUNT = 19
};

/* Table D.7. The more probable symbol starts as 0. */
SHARED_INLINE uint32_t initial_state(uint32_t context) {
    return context == 0 ? 4 : context == CONTEXT_RUN ? 3 : context == CONTEXT_UNIFORM ? 46 : 0;
}

END_C_DECLARATIONS
#endif
