/* One tile's packets, read only as far as they are asked for, and remembered. */
#ifndef CONTAINER_PACKETS_TILE_READER_H
#define CONTAINER_PACKETS_TILE_READER_H

#include "container/codestream/tile_headers.h"
#include "container/packets/packet_reader.h"
#include "container/packets/progression.h"

typedef struct located_packet {
    struct located_packet *next;
    byte_range range;
} located_packet;

typedef struct {
    received_band *bands; /* NULL while every packet has been empty */
    located_packet *unread, *last_unread;
    uint32_t layers_located, layers_read;
} received_precinct;

typedef struct {
    uint32_t index;
    arena memory;
    memory_budget own_budget;
    source_reader reader;
    tile_headers headers;
    tile_partition partition;
    received_precinct *precincts;
    piece_list pieces;
    uint32_t warnings;
    /* For a caller that decodes nothing: each block keeps only its last piece that has bytes. */
    bool keeps_last_pieces;

    packet_sequence sequence;
    size_t body, packets_located;
    uint64_t offset, packed_offset; /* of the next packet, and of its packed header */
    uint64_t bytes;                 /* of its packets and packed headers */
    bool met_odd_padding;
    bool ends_early;  /* cleanly, after a layer that is not the last */
    diagnosis stop;   /* why no more packets can be found */
    diagnosis misfit; /* why none can be trusted: they do not fit the tile's bytes */
} tile_reader;

typedef struct { /* a reader that may outlive the codec cannot share its budget */
    memory_budget *shared;
    uint64_t own_bytes;
} tile_budget;

/* Finds packets by PLT if the tile has it, without reading those before them. */
tile_reader *tile_reader_create(codestream *stream, uint32_t index, tile_budget budget,
                                diagnosis *why);
/* PLT only saves reading, so a tile that has failed with it gets a second chance without. Whether
 * that is so: the reader is then a new one, the error is cleared, and the caller asks again. */
bool tile_reader_retry(tile_reader **tile, codestream *stream, tile_budget budget, diagnosis *why);
void tile_reader_destroy(tile_reader *tile);
size_t tile_reader_bytes(const tile_reader *tile);

static inline bool tile_reader_uses_lengths(const tile_reader *tile) {
    return tile->headers.packet_lengths.count > 0;
}

/* The precinct with its first `layers` layers read. After an error it holds what could be read. */
const received_precinct *tile_read_precinct(tile_reader *tile, const precinct_place *place,
                                            uint32_t layers, diagnosis *why);

static inline const codeword_piece *tile_piece(const tile_reader *tile, uint32_t number) {
    return number ? &tile->pieces.items[number - 1] : NULL;
}

#endif
