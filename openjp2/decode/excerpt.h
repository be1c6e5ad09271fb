/* An *excerpt* is a file in memory that has the headers of a client's file, and some of its tiles.
 *
 * The library reads its input from its own threads, whenever it likes, while a client's callbacks
 * may run only on the calling thread. So the bytes are fetched first. GDAL opens a file anew for
 * each tile, so only those of the tiles that are wanted are fetched. */
#ifndef OPENJP2_DECODE_EXCERPT_H
#define OPENJP2_DECODE_EXCERPT_H

#include "openjp2/decode/headers.h"

typedef struct {
    uint64_t offset;
    uint32_t size, tile;
    uint32_t header_size; /* up to SOD; 0 until the part has been fetched */
    uint32_t next;        /* of the same tile, counted from 1 */
} tile_part;

typedef struct {
    uint32_t first, last; /* counted from 1 */
    uint32_t count, declared;
} tile_entry;

typedef enum { WALK_GOES_ON, WALK_MET_END, WALK_MET_QUIRK } walk_state;

typedef struct { /* the tile-parts that a walk from SOT to SOT has passed so far; starts zeroed */
    byte_buffer parts; /* tile_part, in the file's order */
    tile_entry *tiles;
    walk_state state;
    uint64_t next; /* where the walk stands, and the bytes there */
    uint8_t ahead[SOT_BYTES];
    size_t ahead_size;
    bool doubts_counts; /* then only the end of the walk shows that a tile has no more parts */
} part_index;

typedef struct {
    byte_buffer bytes;
    rect tiles;
    uint32_t absent;     /* those of its tiles that a whole codestream does not have */
    gpuj2k_image *image; /* once it has been opened */
} excerpt;

/* It may hold more tiles than were asked for. If memory ran out, its bytes say so. */
excerpt excerpt_fetch(const file_headers *headers, part_index *index, stream *from, rect tiles);
void excerpt_free(excerpt *self);

static inline tile_part *index_part(const part_index *index, uint32_t number) {
    return (tile_part *)(void *)index->parts.data + (number - 1);
}

void index_free(part_index *index);

#endif
