/* Joins the codestreams of single tiles into one file, on its way to the client's stream. */
#ifndef OPENJP2_ENCODE_OUTPUT_H
#define OPENJP2_ENCODE_OUTPUT_H

#include "openjp2/encode/layers.h"
#include "openjp2/stream.h"

typedef struct { /* set the plan, and zero the rest */
    const encode_plan *plan;
    byte_buffer main_header; /* without its comment and TLM */
    byte_buffer listing;     /* the entries of TLM */
    byte_buffer held;        /* tile-parts that wait for the headers */
    uint64_t part_bytes;
    size_t written_header; /* its size, once it has been written */
} output;

/* Takes the main header from a codestream that was coded as the tiles will be. */
overheads output_begin(output *self, const uint8_t *codestream);
/* Tiles come in their order, and the last completes the file. The codestream is changed in place.
 * That of a tile with no samples is NULL. */
bool output_add(output *self, stream *to, uint32_t tile, uint8_t *codestream, size_t size,
                const messages *say);
void output_free(output *self);

#endif
