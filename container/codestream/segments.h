/* Reads the marker segments that the main header and tile-part headers share (T.800 A.4 to A.6). */
#ifndef CONTAINER_CODESTREAM_SEGMENTS_H
#define CONTAINER_CODESTREAM_SEGMENTS_H

#include "container/bytes.h"
#include "container/source.h"
#include "model/parameters.h"

typedef struct {
    uint32_t code;
    uint64_t offset, end; /* of the marker, and of what follows the segment */
    field_reader fields;  /* valid until the reader is used again */
} segment;

/* Reads the segment at `offset`. A delimiter such as SOT or SOD comes back with no fields. */
bool segment_read(source_reader *reader, uint64_t offset, uint64_t end, segment *out,
                  diagnosis *why);

bool parse_image_size(segment *siz, image_size *size, arena *memory, diagnosis *why);

typedef struct { /* NLT (T.801 A.3.10) */
    uint64_t offset;
    bool is_given, complements;
    uint8_t depth; /* BDnlt */
} non_linearity;

typedef struct {
    non_linearity *items; /* NULL, or each component's own and then the one for all */
} non_linearities;

bool parse_non_linearity(segment *nlt, non_linearities *found, const image_size *size,
                         arena *memory, diagnosis *why);
/* Once the main header has ended: sets which components are floats. */
bool mark_floats(image_size *size, const non_linearities *found, diagnosis *why);

typedef struct { /* the coding segments met so far in a main header, or in one tile's headers */
    const image_size *size;
    arena *memory;
    tile_coding coding;           /* starts as what is inherited */
    component_coding defaults;    /* from COD and QCD */
    component_coding *exceptions; /* from COC, QCC and RGN; NULL until there is one */
    bool *has_roi;
    LIST_OF(progression) changes;
} coding_parser;

/* Takes in COD, COC, QCD, QCC, RGN and POC. Refuses extensions, and skips all else. */
bool parse_coding_segment(coding_parser *parser, segment *next, diagnosis *why);
/* Applies the precedence of A.6 and frees the parser's lists. Call it after a failure too. */
bool coding_parser_finish(coding_parser *parser, tile_coding *out, diagnosis *why);

typedef struct {
    uint32_t index;
    size_t start, size;
} indexed_entry;

typedef struct { /* the contents of segments that carry an index: PPM, PPT, TLM and PLT */
    byte_list bytes;
    LIST_OF(indexed_entry) entries;
} indexed_segments;

bool indexed_add(indexed_segments *set, segment *next, diagnosis *why);
/* Puts the segments in index order. */
void indexed_sort(indexed_segments *set);
/* Appends the contents in index order, and empties the set. */
bool indexed_join(indexed_segments *set, byte_list *joined, diagnosis *why);
void indexed_free(indexed_segments *set);

#endif
