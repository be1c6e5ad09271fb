/* How a sample's neighbours choose its contexts (T.800 D.3). */
#ifndef ENTROPY_MQ_CONTEXTS_H
#define ENTROPY_MQ_CONTEXTS_H

#include "entropy/mq/states.h"
#include "model/geometry.h"

/* Table D.1, from the numbers of significant neighbours. */
SHARED_INLINE uint32_t significance_context(uint32_t orientation, uint32_t horizontal,
                                            uint32_t vertical, uint32_t diagonal) {
    if (orientation == BAND_HH) {
        const uint32_t straight = horizontal + vertical;
        if (diagonal >= 2)
            return diagonal > 2 ? 8 : 6 + min_u32(straight, 1);
        return 3 * diagonal + min_u32(straight, 2);
    }
    const uint32_t along = orientation == BAND_HL ? vertical : horizontal;
    const uint32_t across = orientation == BAND_HL ? horizontal : vertical;
    if (along)
        return along == 2 ? 8 : across ? 7 : 5 + min_u32(diagonal, 1);
    return across ? 2 + across : min_u32(diagonal, 2);
}

/* Tables D.2 and D.3, from sums in which a significant neighbour counts as its sign. The result is
 * twice the context, plus the bit that the sign is XORed with. */
SHARED_INLINE uint32_t sign_rule(int32_t horizontal, int32_t vertical) {
    const int32_t lean =
        3 * max_i32(min_i32(horizontal, 1), -1) + max_i32(min_i32(vertical, 1), -1);
    return 2 * (CONTEXT_SIGN + (uint32_t)(lean < 0 ? -lean : lean)) + (lean < 0);
}

#endif
