/* Tier-2 of EBCOT, for reading: turns packet headers into what is known of a precinct's code-
 * blocks (T.800 B.10, T.814 B).
 *
 * A block's bytes are spread over the packets of many layers, and none are read here. A header
 * only announces pieces: where they lie in the file, and which passes they hold. A block's
 * pieces form a chain in one array of the tile, from which the decoder later takes the layers
 * that it wants. */
#ifndef CONTAINER_PACKETS_PACKET_READER_H
#define CONTAINER_PACKETS_PACKET_READER_H

#include "container/packets/header_bits.h"
#include "container/packets/tag_tree.h"
#include "model/partition.h"

typedef enum {
    CODER_UNDECIDED, /* HT or mixed mode, until a length is not zero */
    CODER_MQ,
    CODER_HT
} block_coder;

typedef struct received_block received_block;

typedef struct { /* what one packet holds of one codeword segment */
    union {
        received_block *owner; /* while it is only announced: the header's end is not known yet */
        uint64_t offset;
    };
    uint32_t length;
    uint32_t next; /* the block's next piece, counting from 1; 0 for none */
    uint16_t layer;
    uint8_t first_pass, passes;
    uint8_t coder; /* block_coder */
} codeword_piece;

struct received_block {
    uint32_t first_piece, last_piece; /* counting from 1; 0 for none */
    uint8_t zero_planes, passes;
    uint8_t length_bits; /* Lblock; 0 until the block is first included */
    uint8_t coder;       /* block_coder */
};

typedef struct { /* what is known of a node of a tag tree */
    uint16_t at_least;
    uint16_t is_known;
} tag_state;

typedef struct {
    rect cells;
    received_block *blocks;
    tag_state *inclusion, *zero_planes;
} received_band;

typedef LIST_OF(codeword_piece) piece_list;

/* One band for resolution 0, and otherwise three. NULL on failure. */
received_band *received_bands_create(const tile_partition *tile, const precinct_place *place,
                                     arena *memory, diagnosis *why);

/* Reads the rest of a header whose first bit was 1, and appends the pieces that its body holds.
 * Gives what is wrong with it, or NULL. Check `in->ran_out` and `in->why` first. */
const char *packet_read_header(header_reader *in, received_band *bands, uint32_t band_count,
                               uint32_t style, uint32_t layer, piece_list *pieces, arena *payer);

#endif
