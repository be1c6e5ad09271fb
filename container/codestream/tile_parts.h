/* Where a codestream's tile-parts lie (T.800 A.4.2).
 *
 * Tile-parts of different tiles may come in any order, so finding one tile takes an index of
 * them all. TLM gives it without a read. Otherwise it comes from a walk from one SOT to the
 * next, which must cope with lengths that are zero or wrong and with files that are cut short.
 * Either way the index is one array, sorted by tile. */
#ifndef CONTAINER_CODESTREAM_TILE_PARTS_H
#define CONTAINER_CODESTREAM_TILE_PARTS_H

#include "container/codestream/segments.h"

typedef struct {
    uint64_t offset, length; /* from SOT, as declared: the data may end sooner */
    uint32_t sequence;       /* its place in the file, which PPM follows */
    uint16_t tile;
    uint8_t number, declared_count; /* TPsot and TNsot; 0 when listed by TLM */
} tile_part;

typedef struct {
    LIST_OF(tile_part) parts; /* by tile, and within a tile in decoding order */
    bool is_cut;              /* the data ends without EOC */
    /* The file's last part, which may reach past the data, and whether a walk found that only its
     * packets can tell where it ends: its length is 0, or is not borne out by what follows. */
    tile_part last;
    bool is_open_ended;
} part_index;

/* `data` runs from the first SOT to the end of the codestream. */
bool parts_walk(part_index *index, const gpuj2k_source *source, byte_range data, uint32_t tiles,
                diagnosis *why);
/* False, with no error, if the lengths do not add up to the data. */
bool parts_from_lengths(part_index *index, indexed_segments *lengths, byte_range data,
                        uint32_t tiles);
bool parts_agree(const part_index *a, const part_index *b);
/* The first of a tile's parts, and their number. */
const tile_part *parts_of_tile(const part_index *index, uint32_t tile, size_t *count);
/* The most parts that any of a tile's parts says that it has, or 0. */
size_t parts_declared(const tile_part *parts, size_t count);

/* Moves the range's start to that of the first codestream in it. False if it holds none. */
bool find_codestream(source_reader *reader, byte_range *range, diagnosis *why);

/* Reads the SOT segment at `bytes`. False if it is not one. */
bool parse_tile_part(const uint8_t bytes[SOT_BYTES], uint64_t offset, tile_part *part);

#endif
