/* Puts a tile's packets in their order and cuts them into tile-parts (T.800 A.4, A.7.3, B.12). */
#ifndef CONTAINER_PACKETS_TILE_WRITER_H
#define CONTAINER_PACKETS_TILE_WRITER_H

#include "container/codestream/marker_writer.h"
#include "container/packets/packet_writer.h"

enum { PART_HEADER_BYTES = SOT_BYTES + 2, PLT_HEADER_BYTES = 5, LONGEST_PACKET_LENGTH = 10 };

typedef LIST_OF(part_length) part_length_list;

/* How many tile-parts the plan asks for. A part that would pass 4 GiB becomes several. */
bool count_tile_parts(const file_plan *plan, const tile_partition *tile, uint32_t *count,
                      diagnosis *why);
bool write_tile(file_layout *layout, part_length_list *parts, const file_plan *plan,
                packet_writer *packets, const coded_tile *tile, diagnosis *why);

#endif
