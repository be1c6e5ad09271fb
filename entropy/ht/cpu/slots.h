/* Decoding many HT blocks at once on one core, with AVX-512.
 *
 * A block's MEL and VLC are serial, and take most of its time. So that step takes a block in each
 * slot of a vector (slot_patterns.h). The blocks' MagSgn streams then follow one after the other,
 * most of them a whole row of quads at a time (decode_whole_rows.h). */
#ifndef ENTROPY_HT_CPU_SLOTS_H
#define ENTROPY_HT_CPU_SLOTS_H

#include "entropy/ht/cpu/slot_groups.h"
#include "entropy/ht/tables.h"

/* Only for GPUJ2K_CPU_AVX512, and for blocks that suit. Each bit of *damaged is for one slot, whose
 * target may then hold anything. False, with nothing done, if there is no memory to work in. */
bool ht_decode_slots(const ht_slot_group *group, const decode_tables *tables, uint32_t *damaged);

#endif
