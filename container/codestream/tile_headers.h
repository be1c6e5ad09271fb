/* Reads all the tile-part headers of one tile (T.800 A.4.2, A.7.3 and A.7.5). */
#ifndef CONTAINER_CODESTREAM_TILE_HEADERS_H
#define CONTAINER_CODESTREAM_TILE_HEADERS_H

#include "container/codestream/codestream.h"

typedef struct {
    tile_coding coding;
    LIST_OF(byte_range) bodies; /* what follows each SOD, as far as the data goes */
    bool has_packed_headers;    /* from PPM or PPT */
    byte_list packed_headers;
    LIST_OF(uint64_t) packet_lengths; /* from PLT; empty unless they account for every body */
    bool may_be_cut;                  /* the codestream ends early, so packets may be missing */
    bool lacks_parts;                 /* TNsot or TPsot tells of more tile-parts than there are */
    diagnosis lost_header;            /* why a later tile-part could not be read */
} tile_headers;

/* Free them after a failure too. */
bool tile_headers_read(tile_headers *headers, codestream *stream, uint32_t tile,
                       source_reader *reader, arena *memory, diagnosis *why);
void tile_headers_free(tile_headers *headers);

#endif
