/* Shares a list of blocks out among groups for entropy/mq/cpu/slots.h.
 *
 * A group takes about as long however many slots it fills, and a block by itself takes a time that
 * grows with its bytes. So the blocks are sorted to bring like ones together, and those next to
 * each other become a group wherever that is forecast to be quicker. The others stay alone. */
#ifndef ENTROPY_MQ_CPU_SLOT_GROUPS_H
#define ENTROPY_MQ_CPU_SLOT_GROUPS_H

#include "entropy/mq/cpu/slots.h"

/* `order` and `groups` each need room for `count`. Gives the number of groups, the longest first.
 * One with a single block is for the decoder of words. */
size_t group_for_slots(const decode_block *blocks, size_t count, uint32_t threads,
                       const decode_block **order, slot_group *groups);

#endif
