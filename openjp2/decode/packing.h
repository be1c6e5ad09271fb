/* From a decoding's planes to the client's tile data, where they lie one after another. */
#ifndef OPENJP2_DECODE_PACKING_H
#define OPENJP2_DECODE_PACKING_H

#include "openjp2/decode/decoding.h"

/* Takes no more threads than the decoding was allowed. */
void pack_planes(uint8_t *to, const decoding *from);

#endif
