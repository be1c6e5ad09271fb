#include "entropy/ht/cpu/slots.h"

#include <stdlib.h>

#include "entropy/ht/block_coders.h"
#include "entropy/ht/cpu/decode_whole_rows.h"
#include "entropy/ht/cpu/slot_patterns.h"

bool ht_decode_slots(const ht_slot_group *group, const decode_tables *tables, uint32_t *damaged) {
    slot_streams *streams = malloc(group->count * sizeof *streams);
    if (!streams)
        return false;
    decode_slot_patterns(group, tables, streams);
    *damaged = 0;
    for (uint32_t slot = 0; slot < group->count; slot++) {
        const decode_block *block = group->blocks[slot];
        const quad_strip *words = streams[slot].words;
        const bool is_sound = !has_significant_padding(&block->shape, words) &&
                              (is_shallow_block(block) ? decode_whole_rows(block, words)
                                                       : ht_decode_samples_avx512(block, words));
        *damaged |= (uint32_t)!is_sound << slot;
    }
    free(streams);
    return true;
}
