/* Tier-2 of EBCOT, for writing: makes packets, or only measures them (T.800 B.9 and B.10, T.814
 * B.3).
 *
 * A packet holds one layer of one precinct. Its header says which blocks add passes, how many,
 * and in how many bytes, and its body is those bytes. A header is coded against what the
 * precinct's earlier packets have said. All of that state is one array, so rate control
 * can try a layer, copy the array back and try again. Bodies are not copied: they become pieces
 * of a file_layout. */
#ifndef CONTAINER_PACKETS_PACKET_WRITER_H
#define CONTAINER_PACKETS_PACKET_WRITER_H

#include "container/file_layout.h"
#include "container/packets/tile_group.h"

typedef struct precinct precinct;
typedef struct node_state node_state;

typedef struct {
    const tile_group *group;
    size_t **first_nodes;            /* [tile][precinct] */
    node_state *states, *checkpoint; /* what the packets so far have told a decoder */
    size_t node_count;
    uint8_t *tree_values;     /* of the same nodes, in one tag tree and then in the other */
    const uint8_t *no_passes; /* what is sent before the first layer */
    precinct *last_precinct;
} packet_writer;

bool packet_writer_init(packet_writer *writer, const tile_group *group, arena *memory,
                        diagnosis *why);
/* Goes back to before the first packet. */
void packet_writer_rewind(packet_writer *writer);
/* Trials of a layer each start from the checkpoint that the layer before it left. */
void packet_writer_save(packet_writer *writer);
void packet_writer_restore(packet_writer *writer);

/* Gives the packet's size, markers included. `number` counts the tile's packets, for SOP.
 * With no layout it only measures. */
uint64_t packet_write(packet_writer *writer, const coded_tile *tile, const precinct_place *place,
                      uint32_t layer, uint32_t number, file_layout *layout);

/* How many bytes PLT takes to give this length. */
static inline uint32_t packet_length_bytes(uint64_t length) {
    uint32_t bytes = 1;
    while (length >>= 7)
        bytes++;
    return bytes;
}

/* Measures all packets of a layer, with their entries in PLT, and adds them up by component. */
void packets_measure(packet_writer *writer, uint32_t layer, bool has_lengths,
                     uint64_t *component_bytes);

#endif
