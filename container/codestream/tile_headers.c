#include "container/codestream/tile_headers.h"

typedef struct {
    tile_headers *headers;
    codestream *stream;
    source_reader *reader;
    coding_parser coding;
    indexed_segments packed_headers, packet_lengths;
    byte_list joined_lengths;
    bool lengths_are_complete, has_bad_coding;
} tile_parser;

/* Lengths come seven bits at a time, the top bit saying that more follow (table A.36). */
static bool add_packet_lengths(tile_parser *parser, uint64_t body_bytes, diagnosis *why) {
    const bool has_lengths = parser->packet_lengths.entries.count;
    parser->joined_lengths.count = 0;
    if (!indexed_join(&parser->packet_lengths, &parser->joined_lengths, why))
        return false;
    uint64_t length = 0;
    bool fits = true;
    for (size_t i = 0; i < parser->joined_lengths.count && fits; i++) {
        const uint8_t byte = parser->joined_lengths.items[i];
        length = length << 7 | (byte & 0x7F);
        fits = length <= min_u64(body_bytes, UINT64_MAX >> 8) && (length || byte & 0x80);
        if (fits && !(byte & 0x80)) {
            if (!list_push(&parser->headers->packet_lengths, length))
                return fail_memory(why);
            body_bytes -= length;
            length = 0;
        }
    }
    if (!fits || body_bytes) {
        parser->lengths_are_complete = false;
        if (has_lengths && !parser->headers->has_packed_headers && !parser->headers->may_be_cut)
            why->warnings |= GPUJ2K_W_BAD_LENGTH_INDEX;
    }
    return true;
}

static bool add_packed_headers(tile_parser *parser, const tile_part *part, diagnosis *why) {
    const codestream *stream = parser->stream;
    byte_list *joined = &parser->headers->packed_headers;
    if (part->sequence < stream->packed_ranges.count) {
        const byte_range range = stream->packed_ranges.items[part->sequence];
        if (!list_append(joined, stream->packed_headers.items + range.start,
                         range.end - range.start))
            return fail_memory(why);
    }
    return indexed_join(&parser->packed_headers, joined, why);
}

static bool parse_tile_segment(tile_parser *parser, segment *next, diagnosis *why) {
    if (next->code == MARKER_PLT)
        return indexed_add(&parser->packet_lengths, next, why);
    if (next->code != MARKER_PPT) {
        parser->has_bad_coding = !parse_coding_segment(&parser->coding, next, why);
        return !parser->has_bad_coding;
    }
    parser->headers->has_packed_headers = true;
    return indexed_add(&parser->packed_headers, next, why);
}

static bool read_part(tile_parser *parser, const tile_part *part, diagnosis *why) {
    if (part->length == SOT_BYTES) /* some writers leave even SOD out of an empty part */
        return true;
    const uint64_t declared_end = part->offset + part->length;
    const uint64_t end = min_u64(declared_end, parser->stream->data.end);
    segment next = {.end = part->offset + SOT_BYTES};
    while (segment_read(parser->reader, next.end, end, &next, why) && next.code != MARKER_SOD)
        if (!parse_tile_segment(parser, &next, why))
            return false;
    return !failed(why) &&
           (list_push(&parser->headers->bodies, (byte_range){next.end, end}) || fail_memory(why)) &&
           add_packed_headers(parser, part, why) &&
           add_packet_lengths(parser, declared_end - next.end, why);
}

/* A later tile-part that cannot be read matters only to a request that needs its packets.
 * But a coding segment that fails is half taken in, and that spoils the whole tile. */
static bool read_parts(tile_parser *parser, const tile_part *parts, size_t count, diagnosis *why) {
    diagnosis *lost = &parser->headers->lost_header;
    size_t read = 0;
    while (read < count && read_part(parser, &parts[read], lost))
        read++;
    why->warnings |= lost->warnings;
    if (!read || parser->has_bad_coding ||
        (lost->status != GPUJ2K_E_TRUNCATED && lost->status != GPUJ2K_E_CORRUPT))
        diagnosis_merge(why, lost);
    return !failed(why);
}

static bool listing_is_true(tile_parser *parser, const tile_part *parts, size_t count,
                            diagnosis *why) {
    for (size_t i = 0; i < count; i++) {
        const uint8_t *bytes = reader_view(parser->reader, parts[i].offset, SOT_BYTES,
                                           parts[i].offset + parts[i].length, NULL, why);
        tile_part found;
        if (!bytes || !parse_tile_part(bytes, parts[i].offset, &found) ||
            found.tile != parts[i].tile || found.number != (uint8_t)i ||
            found.declared_count > count || (found.length && found.length != parts[i].length))
            return false;
    }
    return count > 0;
}

static const tile_part *find_parts(tile_parser *parser, uint32_t tile, size_t *count,
                                   diagnosis *why) {
    codestream *stream = parser->stream;
    const part_index *index = codestream_parts(stream, false, why);
    const tile_part *parts = parts_of_tile(index, tile, count);
    if (index == &stream->listed && !listing_is_true(parser, parts, *count, why)) {
        index = failed(why) ? NULL : codestream_parts(stream, true, why);
        if (!index)
            return NULL;
        why->warnings |= parts_agree(index, &stream->listed) ? 0 : GPUJ2K_W_BAD_LENGTH_INDEX;
        parts = parts_of_tile(index, tile, count);
    }
    parser->headers->may_be_cut = index->is_cut;
    parser->headers->lacks_parts =
        parts && (parts_declared(parts, *count) > *count || parts[*count - 1].number >= *count);
    if (!parts)
        record_error_at(why, GPUJ2K_E_TRUNCATED, stream->data.end,
                        "the file is truncated: tile %u is missing", tile);
    return parts;
}

bool tile_headers_read(tile_headers *headers, codestream *stream, uint32_t tile,
                       source_reader *reader, arena *memory, diagnosis *why) {
    *headers = (tile_headers){.has_packed_headers = stream->has_packed_headers};
    tile_parser parser = {
        .headers = headers,
        .stream = stream,
        .reader = reader,
        .coding = {.size = &stream->size, .memory = memory, .coding = stream->coding},
        .lengths_are_complete = true};
    size_t count;
    const tile_part *parts = find_parts(&parser, tile, &count, why);
    if (parts)
        read_parts(&parser, parts, count, why);
    if (!parser.lengths_are_complete || headers->has_packed_headers)
        headers->packet_lengths.count = 0;
    indexed_free(&parser.packed_headers);
    indexed_free(&parser.packet_lengths);
    list_free(&parser.joined_lengths);
    return coding_parser_finish(&parser.coding, &headers->coding, why);
}

void tile_headers_free(tile_headers *headers) {
    list_free(&headers->bodies);
    list_free(&headers->packed_headers);
    list_free(&headers->packet_lengths);
}
