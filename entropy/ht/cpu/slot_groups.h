/* Which HT blocks are decoded together, a block to each slot of a vector.
 *
 * A group takes as long as its largest block, however few and however empty its blocks are. So
 * small blocks keep apart, and a group must save more than it costs. */
#ifndef ENTROPY_HT_CPU_SLOT_GROUPS_H
#define ENTROPY_HT_CPU_SLOT_GROUPS_H

#include "entropy/ht/quads.h"

enum { HT_SLOTS = 16, MAX_SLOT_SIDE = 64 };

typedef struct {
    const decode_block *blocks[HT_SLOTS];
    uint32_t count;
} ht_slot_group;

SHARED_INLINE bool suits_ht_slot(const decode_block *block) {
    return block->shape.passes && block->shape.width <= MAX_SLOT_SIDE &&
           block->shape.height <= MAX_SLOT_SIDE && suffix_length(block);
}

/* Rough measures of time, counted in the samples of a dense block that is decoded alone. An emptier
 * block takes less, in step with its bytes of VLC, and the emptiest would only waste a slot. */
enum { SAMPLES_PER_VLC_BYTE = 16, GROUP_TIME_IN_BLOCKS = 3, LEAST_SHARE_FOR_SLOT = 4 };

SHARED_INLINE uint32_t area_of(const decode_block *block) {
    return (uint32_t)block->shape.width * block->shape.height;
}

SHARED_INLINE bool is_small_block(const decode_block *block) {
    return area_of(block) <= MAX_BLOCK_AREA / 4;
}

SHARED_INLINE uint32_t time_alone(const decode_block *block) {
    return min_u32(area_of(block), SAMPLES_PER_VLC_BYTE * suffix_length(block));
}

SHARED_INLINE bool is_worth_a_slot(const decode_block *block) {
    return time_alone(block) >= area_of(block) / LEAST_SHARE_FOR_SLOT;
}

SHARED_INLINE bool is_worth_a_group(const ht_slot_group *group) {
    uint32_t alone = 0, largest = 0;
    for (uint32_t slot = 0; slot < group->count; slot++) {
        alone += time_alone(group->blocks[slot]);
        largest = max_u32(largest, area_of(group->blocks[slot]));
    }
    return alone > GROUP_TIME_IN_BLOCKS * largest;
}

#endif
