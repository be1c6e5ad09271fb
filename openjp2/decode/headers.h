/* All that a file says before its first tile-part, which is what opj_read_header reads. */
#ifndef OPENJP2_DECODE_HEADERS_H
#define OPENJP2_DECODE_HEADERS_H

#include "openjp2/grid.h"
#include "openjp2/messages.h"
#include "openjp2/stream.h"

typedef struct {
    /* A file with no tiles: the boxes that say how to read the samples, the main header without its
     * TLM, and EOC. */
    byte_buffer bytes;
    gpuj2k_image *image; /* of those bytes; NULL until they have been read */
    gpuj2k_info info;
    gpuj2k_coding coding;
    grid tiling;
    byte_buffer markers;      /* an opj_marker_info_t for each segment of the main header */
    byte_buffer part_lengths; /* the TLM segments */
    bool has_packed_headers;  /* PPM, which ties every tile-part to those before it */
    /* In the stream. The end is that of the codestream's box, or UINT64_MAX. */
    uint64_t start, first_part, end;
} file_headers;

/* Free them after a failure too. */
bool headers_read(file_headers *headers, stream *from, bool is_boxed, const messages *say);
void headers_free(file_headers *headers);

/* A component of the codestream, in the smallest type, and sized for an area. */
gpuj2k_plane headers_plane(const file_headers *headers, uint32_t component, rect area,
                           uint32_t reduce);

#endif
