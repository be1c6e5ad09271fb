/* The order of a tile's packets (T.800 B.12), for reading and for writing. */
#ifndef CONTAINER_PACKETS_PROGRESSION_H
#define CONTAINER_PACKETS_PROGRESSION_H

#include "base/list.h"
#include "model/partition.h"

typedef struct {
    uint64_t key[2];
    precinct_place place;
} ranked_precinct;

/* Each progression sorts its precincts once. The layer loop then goes round a group of them: all
 * of them for LRCP, one resolution's for RLCP, and a single precinct for the other orders. */
typedef struct {
    const tile_partition *tile;
    uint32_t *next_layer; /* by precinct number; a later progression skips what was sent */
    uint64_t steps_left;
    uint32_t progressions_started;
    progression current;
    LIST_OF(ranked_precinct) ranked;
    size_t group_start, group_end, position;
    uint32_t layer;
} packet_sequence;

/* Free it after a failure too. */
bool sequence_init(packet_sequence *sequence, const tile_partition *tile, uint64_t max_work_items,
                   diagnosis *why);
void sequence_free(packet_sequence *sequence);
/* False at the end, or with an error. */
bool sequence_next(packet_sequence *sequence, precinct_place *place, uint32_t *layer,
                   diagnosis *why);

#endif
