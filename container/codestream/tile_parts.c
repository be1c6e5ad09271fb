#include "container/codestream/tile_parts.h"

/* How far to look for the next marker, and how much padding may follow EOC. */
enum { MOST_STRAY_BYTES = 4096 };
/* Zeros at the end of a part are its last packets, if those are empty. A run this long that also
 * covers the place of the next marker is filling. */
enum { MOST_ZEROS_IN_DATA = 16 };
enum { FIRST_SEARCH_BYTES = 1 << 10, MOST_SEARCH_BYTES = 1 << 20 };

bool parse_tile_part(const uint8_t bytes[SOT_BYTES], uint64_t offset, tile_part *part) {
    *part = (tile_part){.offset = offset,
                        .length = load_big_endian(bytes + 6, 4),
                        .tile = (uint16_t)load_big_endian(bytes + 4, 2),
                        .number = bytes[10],
                        .declared_count = bytes[11]};
    return load_big_endian(bytes, 4) == ((uint64_t)MARKER_SOT << 16 | (SOT_BYTES - 2));
}

enum { CODESTREAM_START_BYTES = 42 };

/* SOC, and SIZ with a possible length. Csiz ends the fixed fields, and each component adds three
 * bytes to Lsiz (table A.9). */
static bool starts_codestream(const uint8_t bytes[CODESTREAM_START_BYTES]) {
    const uint64_t fixed_fields = CODESTREAM_START_BYTES - 4;
    return load_big_endian(bytes, 4) == ((uint64_t)MARKER_SOC << 16 | MARKER_SIZ) &&
           load_big_endian(bytes + 4, 2) >=
               fixed_fields + 3 * load_big_endian(bytes + CODESTREAM_START_BYTES - 2, 2);
}

bool find_codestream(source_reader *reader, byte_range *range, diagnosis *why) {
    for (uint64_t reach = FIRST_SEARCH_BYTES; range->start + CODESTREAM_START_BYTES <= range->end;
         reach = min_u64(2 * reach, MOST_SEARCH_BYTES)) {
        const size_t size = min_u64(reach, range->end - range->start);
        const uint8_t *bytes = reader_view(reader, range->start, size, range->end, NULL, why);
        if (!bytes)
            return false;
        const uint8_t *end = bytes + size - CODESTREAM_START_BYTES + 1, *at = bytes;
        while ((at = memchr(at, 0xFF, (size_t)(end - at))) && !starts_codestream(at))
            at++;
        range->start += (uint64_t)((at ? at : end) - bytes);
        if (at)
            return true;
    }
    return false;
}

static int compare_by_tile(const void *first, const void *second) {
    const tile_part *a = first, *b = second;
    if (a->tile != b->tile)
        return a->tile < b->tile ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static int compare_by_number(const void *first, const void *second) {
    return ((const tile_part *)first)->number - ((const tile_part *)second)->number;
}

/* Parts follow their numbers if those are all there, once each, and else the file's order. */
static void order_one_tile(tile_part *parts, size_t count, bool is_cut, diagnosis *why) {
    bool seen[256] = {false};
    bool is_numbered = true, is_counted = true;
    for (size_t i = 0; i < count; i++) {
        is_numbered &= parts[i].number < count && !seen[parts[i].number];
        seen[parts[i].number] = true;
        const size_t declared = parts[i].declared_count;
        is_counted &= !declared || declared == count || (is_cut && declared > count);
    }
    if (is_numbered && count > 1)
        qsort(parts, count, sizeof *parts, compare_by_number);
    if (!is_numbered || !is_counted)
        why->warnings |= GPUJ2K_W_TILE_PART_COUNT;
}

static void sort_by_tile(part_index *index) {
    if (index->parts.count > 1)
        qsort(index->parts.items, index->parts.count, sizeof(tile_part), compare_by_tile);
}

static void order_parts(part_index *index, diagnosis *why) {
    sort_by_tile(index);
    for (size_t first = 0, count = 0; first < index->parts.count; first += count) {
        parts_of_tile(index, index->parts.items[first].tile, &count);
        order_one_tile(&index->parts.items[first], count, index->is_cut, why);
    }
}

typedef enum { FOUND_PART, FOUND_END, FOUND_NEXT_CODESTREAM, FOUND_NOTHING } finding;

static finding identify(const uint8_t *bytes, uint64_t size, uint64_t offset, uint32_t tiles,
                        tile_part *part) {
    if (size >= 2 && load_big_endian(bytes, 2) == MARKER_EOC)
        return FOUND_END;
    if (size >= CODESTREAM_START_BYTES && starts_codestream(bytes))
        return FOUND_NEXT_CODESTREAM;
    return size >= SOT_BYTES && parse_tile_part(bytes, offset, part) && part->tile < tiles &&
                   (part->length == 0 || part->length >= SOT_BYTES)
               ? FOUND_PART
               : FOUND_NOTHING;
}

/* `met_junk` says whether anything but zeros was passed over. */
static finding find_marker(source_reader *reader, byte_range data, uint32_t tiles, tile_part *part,
                           bool *met_junk, diagnosis *why) {
    const uint64_t reaches[] = {SOT_BYTES, MOST_STRAY_BYTES};
    for (size_t attempt = 0; attempt < COUNT_OF(reaches); attempt++) {
        const uint64_t size = min_u64(reaches[attempt], data.end - data.start);
        const uint8_t *bytes = reader_view(reader, data.start, size, data.start + size, NULL, why);
        *met_junk = false;
        for (uint64_t skip = 0; bytes && skip < (attempt ? size : 1); skip++) {
            const finding found =
                identify(bytes + skip, size - skip, data.start + skip, tiles, part);
            if (found != FOUND_NOTHING) {
                why->warnings |= skip && found != FOUND_NEXT_CODESTREAM ? GPUJ2K_W_STRAY_BYTES : 0;
                return found;
            }
            *met_junk |= bytes[skip] && size > SOT_BYTES;
        }
    }
    return FOUND_NOTHING;
}

/* A length of 0 means "up to EOC", which may be followed by padding, or be missing. */
static uint64_t end_of_last_part(source_reader *reader, byte_range data, diagnosis *why) {
    const uint64_t size = min_u64(MOST_STRAY_BYTES, data.end - data.start - SOT_BYTES);
    const uint8_t *tail = reader_view(reader, data.end - size, size, data.end, NULL, why);
    uint64_t used = tail ? size : 0;
    while (used && tail[used - 1] == 0)
        used--;
    const bool has_marker = used >= 2 && load_big_endian(tail + used - 2, 2) == MARKER_EOC;
    return has_marker ? data.end - size + used - 2 : data.end;
}

/* Where the run of zeros that ends the range starts. */
static uint64_t start_of_last_zeros(source_reader *reader, byte_range range, diagnosis *why) {
    for (uint64_t left = 0; !left && range.start < range.end;) {
        const uint64_t size = min_u64(range.end - range.start, MOST_STRAY_BYTES);
        const uint8_t *bytes = reader_view(reader, range.end - size, size, range.end, NULL, why);
        if (!bytes)
            break;
        for (left = size; left && !bytes[left - 1];)
            left--;
        range.end -= size - left;
    }
    return range.end;
}

static void shorten_last_part(part_index *index, uint64_t end) {
    index->last.length = index->parts.items[index->parts.count - 1].length =
        end - index->last.offset;
    index->is_open_ended = true;
}

/* A part that no marker follows may have been cut, and its length filled by what came next. That
 * would pass for data, so the part ends where it starts: at another codestream, ... */
static bool end_at_next_codestream(source_reader *reader, part_index *index, uint64_t data_end,
                                   diagnosis *why) {
    const uint64_t end = index->last.offset + index->last.length;
    byte_range body = {index->last.offset + SOT_BYTES,
                       min_u64(end + CODESTREAM_START_BYTES - 1, data_end)};
    if (!index->parts.count || !find_codestream(reader, &body, why))
        return false;
    shorten_last_part(index, body.start);
    return true;
}

/* ... or at the zeros of a file that was never written to its end. */
static void end_at_zeros(source_reader *reader, part_index *index, uint64_t data_end,
                         diagnosis *why) {
    const uint64_t end = index->last.offset + index->last.length;
    const byte_range body = {index->last.offset + SOT_BYTES, index->is_open_ended ? end : end + 2};
    if (!index->parts.count || body.end > data_end)
        return;
    const uint64_t zeros = start_of_last_zeros(reader, body, why);
    if (zeros + (index->is_open_ended ? MOST_STRAY_BYTES : MOST_ZEROS_IN_DATA) < end)
        shorten_last_part(index, zeros);
}

bool parts_walk(part_index *index, const gpuj2k_source *source, byte_range data, uint32_t tiles,
                diagnosis *why) {
    source_reader reader = {.source = source};
    finding found = FOUND_PART;
    while (found == FOUND_PART && data.start < data.end && !failed(why)) {
        tile_part part;
        bool met_junk = false;
        found = find_marker(&reader, data, tiles, &part, &met_junk, why);
        if (met_junk && end_at_next_codestream(&reader, index, data.end, why))
            found = FOUND_NEXT_CODESTREAM;
        if (found != FOUND_PART)
            break;
        index->is_open_ended = !part.length;
        if (!part.length)
            part.length =
                end_of_last_part(&reader, (byte_range){part.offset, data.end}, why) - part.offset;
        part.sequence = (uint32_t)index->parts.count;
        if (!list_push(&index->parts, part))
            (void)fail_memory(why);
        index->last = part;
        data.start = part.offset + part.length;
    }
    index->is_cut = found != FOUND_END;
    if (index->is_cut && found != FOUND_NEXT_CODESTREAM && !failed(why))
        end_at_zeros(&reader, index, data.end, why);
    reader_close(&reader);
    if (index->is_cut)
        why->warnings |= data.start > data.end ? GPUJ2K_W_TRUNCATED : GPUJ2K_W_MISSING_EOC;
    order_parts(index, why);
    return !failed(why);
}

static bool list_one_segment(part_index *index, field_reader fields, uint64_t *offset,
                             uint32_t tiles) {
    const uint32_t sizes = get_u8(&fields);
    const uint32_t tile_bytes = sizes >> 4 & 3, length_bytes = sizes & 0x40 ? 4 : 2;
    while (fields.left && tile_bytes < 3) {
        const uint32_t sequence = (uint32_t)index->parts.count;
        const uint32_t tile = tile_bytes ? get_field(&fields, tile_bytes) : sequence;
        const tile_part part = {.offset = *offset,
                                .length = get_field(&fields, length_bytes),
                                .sequence = sequence,
                                .tile = (uint16_t)tile};
        if (tile >= tiles || part.length < SOT_BYTES || !list_push(&index->parts, part))
            return false;
        index->last = part;
        *offset += part.length;
    }
    return !fields.left && !fields.overrun;
}

bool parts_from_lengths(part_index *index, indexed_segments *lengths, byte_range data,
                        uint32_t tiles) {
    indexed_sort(lengths);
    uint64_t offset = data.start;
    for (size_t i = 0; i < lengths->entries.count; i++) {
        const indexed_entry entry = lengths->entries.items[i];
        if (!entry.size ||
            !list_one_segment(index,
                              (field_reader){lengths->bytes.items + entry.start, entry.size, false},
                              &offset, tiles))
            return false;
    }
    sort_by_tile(index);
    /* What is left must be too little to hold one more tile-part. */
    return offset + 2 <= data.end && data.end - offset < SOT_BYTES + 2;
}

bool parts_agree(const part_index *a, const part_index *b) {
    bool agree = a->parts.count == b->parts.count;
    for (size_t i = 0; agree && i < a->parts.count; i++) {
        const tile_part *first = &a->parts.items[i], *second = &b->parts.items[i];
        agree = first->offset == second->offset && first->tile == second->tile;
    }
    return agree;
}

static size_t first_at_or_after(const part_index *index, uint32_t tile) {
    size_t low = 0, high = index->parts.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (index->parts.items[middle].tile < tile)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const tile_part *parts_of_tile(const part_index *index, uint32_t tile, size_t *count) {
    const size_t first = first_at_or_after(index, tile);
    *count = first_at_or_after(index, tile + 1) - first;
    return *count ? &index->parts.items[first] : NULL;
}

size_t parts_declared(const tile_part *parts, size_t count) {
    size_t declared = 0;
    for (size_t i = 0; i < count; i++)
        declared = max_u64(declared, parts[i].declared_count);
    return declared;
}
