/* One round of the stages, for parts that are each all of their open group. */
#ifndef ENCODER_ROUND_H
#define ENCODER_ROUND_H

#include "encoder/part.h"

/* From pixels to the sinks. After a chunk's last round, no more pixels are read. */
void encode_round(chunk *work, encode_part *parts, size_t count, bool is_last);

/* Assigns the layers. True if the group is to be coded again, at the depth that this sets. */
bool assign_or_correct(encoding *owner);

#endif
