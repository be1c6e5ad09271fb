/* Decodes the next tiles of a client that goes through a file tile by tile, before it asks. */
#ifndef OPENJP2_DECODE_READ_AHEAD_H
#define OPENJP2_DECODE_READ_AHEAD_H

#include "openjp2/decode/decoding.h"

typedef struct {
    const file_headers *headers;
    part_index *index;
    stream *from;
    const decode_manner *manner; /* with no chosen components */
    uint32_t tile;
} tile_request;

typedef struct { /* the tiles that a request's caller is to start */
    uint64_t scan;
    uint32_t first, end;
} tiles_ahead;

/* Notes the request, for which the excerpt has been fetched. If that tile has been started from the
 * very same bytes, this gives its decoding, and swaps the excerpt for the one that it borrows. */
decoding *read_ahead_claim(const tile_request *request, excerpt *fetched, tiles_ahead *next);
void read_ahead_start(const tile_request *request, tiles_ahead next);

#endif
