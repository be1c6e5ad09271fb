/* The walk here follows only well-formed tile-parts. At the first *quirk*, such as a length of 0,
 * stray bytes or a cut, it stops for good. Whoever may need more then gets the last tile-part and
 * all the rest of the data as they are, and the library makes of them what it would make of the
 * file itself. */
#include "openjp2/decode/excerpt.h"

#include <stdlib.h>

typedef struct {
    const file_headers *headers;
    part_index *index;
    stream *from;
    excerpt *out;
} fetcher;

static bool is_sot(const uint8_t *bytes) {
    return marker_at(bytes) == MARKER_SOT && segment_size(bytes) == SOT_BYTES;
}

/* ---- One tile, by TLM (A.7.1) ---------------------------------------------------------------- */

/* False unless it is the tile's, as long as was said, and followed by a marker. */
static bool fetch_listed_part(const fetcher *f, uint32_t tile, uint64_t offset, uint64_t size,
                              uint32_t *declared) {
    byte_buffer *bytes = &f->out->bytes;
    if (size < SOT_BYTES ||
        stream_append(f->from, offset, size + MARKER_BYTES, bytes) < size + MARKER_BYTES)
        return false;
    bytes->size -= MARKER_BYTES;
    const uint8_t *sot = bytes->data + bytes->size - size;
    const uint32_t follower = marker_at(sot + size);
    *declared = LARGER(*declared, sot[SOT_COUNT]);
    return is_sot(sot) && part_tile(sot) == tile && part_size(sot) == size &&
           (follower == MARKER_SOT || follower == MARKER_EOC);
}

static bool fetch_listed_tile(const fetcher *f, uint32_t tile) {
    enum { SIZES_FIELD = 5, ENTRIES = 6, HAS_LONG_LENGTHS = 0x40 };
    const byte_buffer *listing = &f->headers->part_lengths;
    uint64_t offset = f->headers->first_part;
    uint32_t sequence = 0, found = 0, declared = 0;
    for (size_t at = 0, end; at + ENTRIES <= listing->size; at = end) {
        const uint32_t sizes = listing->data[at + SIZES_FIELD];
        const uint32_t tile_bytes = sizes >> 4 & 3, size_bytes = sizes & HAS_LONG_LENGTHS ? 4 : 2;
        end = SMALLER(at + segment_size(listing->data + at), listing->size);
        for (at += ENTRIES; at + tile_bytes + size_bytes <= end; at += tile_bytes + size_bytes) {
            const uint64_t owner =
                tile_bytes ? load_number(listing->data + at, tile_bytes) : sequence;
            const uint64_t size = load_number(listing->data + at + tile_bytes, size_bytes);
            if (owner == tile && !fetch_listed_part(f, tile, offset, size, &declared))
                return false;
            found += owner == tile;
            offset += size;
            sequence++;
        }
    }
    return found && found >= declared;
}

/* ---- Any tiles, by a walk -------------------------------------------------------------------- */

static uint32_t part_count(const part_index *index) {
    return (uint32_t)(index->parts.size / sizeof(tile_part));
}

static bool is_wanted(const fetcher *f, uint32_t tile) {
    return rect_holds(f->out->tiles, tile_cell(&f->headers->tiling, tile));
}

static bool is_complete(const part_index *index, uint32_t tile) {
    const tile_entry *entry = &index->tiles[tile];
    return !index->doubts_counts && entry->declared && entry->count >= entry->declared;
}

static void look_ahead(const fetcher *f, uint64_t offset) {
    part_index *index = f->index;
    const uint8_t *bytes = index->ahead;
    index->next = offset;
    index->ahead_size = stream_read(f->from, offset, index->ahead, SOT_BYTES);
    if (index->ahead_size >= MARKER_BYTES && marker_at(bytes) == MARKER_EOC)
        index->state = WALK_MET_END;
    else if (index->ahead_size < SOT_BYTES || !is_sot(bytes) || part_size(bytes) < SOT_BYTES ||
             part_tile(bytes) >= tile_count(&f->headers->tiling))
        index->state = WALK_MET_QUIRK;
}

/* `held` is how many of its first bytes the excerpt has already. */
static void fetch_part(const fetcher *f, tile_part *part, uint32_t held) {
    byte_buffer *bytes = &f->out->bytes;
    const size_t size =
        held + stream_append(f->from, part->offset + held, part->size - held, bytes);
    if (bytes->has_failed)
        return;
    const uint8_t *start = bytes->data + bytes->size - size;
    size_t at = 0;
    while (at + SEGMENT_START_BYTES <= size && marker_at(start + at) != MARKER_SOD)
        at += segment_size(start + at);
    part->header_size = (uint32_t)SMALLER(at, size);
}

static void fetch_known_parts(const fetcher *f, uint32_t first_tile) {
    const part_index *index = f->index;
    if (rect_count(f->out->tiles) == 1) {
        for (uint32_t n = index->tiles[first_tile].first; n; n = index_part(index, n)->next)
            fetch_part(f, index_part(index, n), 0);
        return;
    }
    for (uint32_t n = 1; n <= part_count(index); n++)
        if (is_wanted(f, index_part(index, n)->tile))
            fetch_part(f, index_part(index, n), 0);
}

static void pass_part(const fetcher *f) {
    part_index *index = f->index;
    tile_part part = {
        .offset = index->next, .size = part_size(index->ahead), .tile = part_tile(index->ahead)};
    if (is_wanted(f, part.tile)) {
        buffer_put(&f->out->bytes, index->ahead, SOT_BYTES);
        fetch_part(f, &part, SOT_BYTES);
    }
    buffer_put(&index->parts, &part, sizeof part);
    f->out->bytes.has_failed |= index->parts.has_failed;
    if (index->parts.has_failed)
        return;
    tile_entry *entry = &index->tiles[part.tile];
    *(entry->last ? &index_part(index, entry->last)->next : &entry->first) = part_count(index);
    entry->last = part_count(index);
    entry->count++;
    entry->declared = LARGER(entry->declared, index->ahead[SOT_COUNT]);
    look_ahead(f, part.offset + part.size);
}

/* Counts the wanted tiles that may have more parts, and those that have none so far. */
static uint32_t count_incomplete(const fetcher *f, uint32_t *unseen) {
    const rect tiles = f->out->tiles;
    const uint32_t across = f->headers->info.tiles_across;
    uint32_t incomplete = *unseen = 0;
    for (uint32_t y = tiles.y0; y < tiles.y1; y++)
        for (uint32_t tile = y * across + tiles.x0; tile < y * across + tiles.x1; tile++) {
            incomplete += !is_complete(f->index, tile);
            *unseen += !f->index->tiles[tile].count;
        }
    return incomplete;
}

static void fetch_rest(const fetcher *f, tile_part *last) {
    const part_index *index = f->index;
    if (last && !is_wanted(f, last->tile))
        fetch_part(f, last, 0);
    const uint64_t at = index->next + index->ahead_size;
    /* A box that the walk has left behind had a wrong length. */
    const uint64_t end = index->next <= f->headers->end ? f->headers->end : UINT64_MAX;
    buffer_put(&f->out->bytes, index->ahead, SMALLER(index->ahead_size, end - index->next));
    if (index->ahead_size == SOT_BYTES && at < end)
        stream_append(f->from, at, end - at, &f->out->bytes);
}

static void fetch_by_walk(const fetcher *f, uint32_t first_tile, bool wants_all) {
    part_index *index = f->index;
    if (!index->next)
        look_ahead(f, f->headers->first_part);
    fetch_known_parts(f, first_tile);
    uint32_t unseen, incomplete = count_incomplete(f, &unseen);
    /* Some writers declare a part too few, so one that follows at once is taken in any case. */
    while (index->state == WALK_GOES_ON && !f->out->bytes.has_failed &&
           (incomplete || is_wanted(f, part_tile(index->ahead)))) {
        const uint32_t tile = part_tile(index->ahead);
        const bool was_awaited = is_wanted(f, tile) && !is_complete(index, tile);
        pass_part(f);
        incomplete += is_wanted(f, tile) && !is_complete(index, tile);
        incomplete -= was_awaited;
    }
    tile_part *last = part_count(index) ? index_part(index, part_count(index)) : NULL;
    if (index->state == WALK_MET_QUIRK &&
        (wants_all || incomplete || !last || is_wanted(f, last->tile)))
        fetch_rest(f, last);
    else
        buffer_put_number(&f->out->bytes, MARKER_EOC, MARKER_BYTES);
    if (index->state == WALK_MET_END)
        count_incomplete(f, &f->out->absent);
}

excerpt excerpt_fetch(const file_headers *headers, part_index *index, stream *from, rect tiles) {
    const rect all = all_tiles(&headers->tiling);
    const bool wants_all = headers->has_packed_headers || rect_holds(tiles, all);
    const uint32_t first_tile = wants_all ? 0 : tiles.y0 * all.x1 + tiles.x0;
    const size_t header_size = headers->bytes.size - MARKER_BYTES;
    excerpt out = {.tiles = wants_all ? all : tiles};
    const fetcher f = {headers, index, from, &out};
    buffer_put(&out.bytes, headers->bytes.data, header_size);
    if (!wants_all && rect_count(tiles) == 1 && from->seek && !index->doubts_counts &&
        fetch_listed_tile(&f, first_tile)) {
        buffer_put_number(&out.bytes, MARKER_EOC, MARKER_BYTES);
        return out;
    }
    out.bytes.size = SMALLER(out.bytes.size, header_size);
    if (!index->tiles)
        index->tiles = calloc(rect_count(all), sizeof *index->tiles);
    from->is_read_once |= wants_all; /* since the excerpt serves every later request */
    if (index->tiles)
        fetch_by_walk(&f, first_tile, wants_all);
    out.bytes.has_failed |= !index->tiles;
    return out;
}

void excerpt_free(excerpt *self) {
    gpuj2k_close(self->image);
    buffer_free(&self->bytes);
    *self = (excerpt){0};
}

void index_free(part_index *index) {
    buffer_free(&index->parts);
    free(index->tiles);
    *index = (part_index){0};
}
