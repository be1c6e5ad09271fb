/* Decoding many Part 1 blocks at once on one core, a block to each slot of AVX-512.
 *
 * One block's decisions each wait for the one before, so the only way to use a wide register is to
 * give its slots different blocks. They go through the passes and the samples together, and a slot
 * whose block has nothing to decide at a sample idles. That pays where enough blocks of one size
 * have like numbers of passes, which entropy/mq/cpu/slot_groups.h finds out. */
#ifndef ENTROPY_MQ_CPU_SLOTS_H
#define ENTROPY_MQ_CPU_SLOTS_H

#include "entropy/mq/cpu/slot_tables.h"
#include "model/work.h"

typedef struct { /* blocks of one style, each with at least one pass */
    const decode_block *const *blocks;
    uint32_t count;
    uint32_t width, height, passes; /* the largest */
    float nanoseconds;              /* a forecast, by which the groups are ordered */
} slot_group;

/* Only for GPUJ2K_CPU_AVX512. False, with nothing done, if there is no memory to work in. */
bool mq_decode_slots(const slot_group *group);

#endif
