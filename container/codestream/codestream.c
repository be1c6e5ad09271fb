#include "container/codestream/codestream.h"

#include <inttypes.h>

typedef struct {
    codestream *stream;
    source_reader reader;
    coding_parser coding;
    indexed_segments packed_headers, part_lengths;
    non_linearities non_linear;
    uint64_t kept_bytes;
} header_parser;

static bool parse_capabilities(segment *cap, diagnosis *why) {
    const uint32_t others = get_u32(&cap->fields) & ~(uint32_t)CAP_PART_15;
    return !others || fail_at(why, GPUJ2K_E_UNSUPPORTED, cap->offset,
                              "the file needs JPEG 2000 Part %u, which is not supported",
                              leading_zeros(others) + 1);
}

static bool keep_segment(header_parser *parser, const segment *next, diagnosis *why) {
    codestream *stream = parser->stream;
    const size_t size = next->fields.left;
    parser->kept_bytes += size + sizeof(kept_segment);
    if (parser->kept_bytes > stream->limits.metadata_bytes)
        return fail_limit(why, GPUJ2K_LIMIT_METADATA_BYTES,
                          "the comments and boxes take more than the limit of %" PRIu64 " bytes",
                          stream->limits.metadata_bytes);
    if (size < 2)
        return true;
    uint8_t *copy = arena_take(stream->memory, size, why);
    if (!copy)
        return false;
    const kept_segment kept = {memcpy(copy, next->fields.next, size), size};
    if (next->code == MARKER_CRG)
        stream->registration = kept;
    return next->code == MARKER_CRG || list_push(&stream->comments, kept) || fail_memory(why);
}

static bool parse_main_segment(header_parser *parser, segment *next, diagnosis *why) {
    switch (next->code) {
    case MARKER_CAP:
        return parse_capabilities(next, why);
    case MARKER_CPF:
        parser->stream->source_profile = max_u32(get_u16(&next->fields), 1) - 1;
        return true;
    case MARKER_COM:
    case MARKER_CRG:
        return keep_segment(parser, next, why);
    case MARKER_NLT:
        return parse_non_linearity(next, &parser->non_linear, &parser->stream->size,
                                   parser->stream->memory, why);
    case MARKER_PPM:
        parser->stream->has_packed_headers = true;
        return indexed_add(&parser->packed_headers, next, why);
    case MARKER_TLM:
        parser->stream->has_part_lengths = true;
        return indexed_add(&parser->part_lengths, next, why);
    default:
        return parse_coding_segment(&parser->coding, next, why);
    }
}

static bool parse_start(header_parser *parser, byte_range range, segment *siz, diagnosis *why) {
    static const uint8_t signature[] = {0xFF, 0x4F, 0xFF, 0x51};
    const size_t size = min_u64(sizeof signature, range.end - range.start);
    const uint8_t *start = reader_view(&parser->reader, range.start, size, range.end, NULL, why);
    if (!start)
        return false;
    if (memcmp(start, signature, size) != 0)
        return fail_at(
            why, GPUJ2K_E_CORRUPT, range.start,
            "not a JPEG 2000 image: it starts with neither a JP2 signature nor SOC and SIZ");
    if (size < sizeof signature)
        return fail_at(why, GPUJ2K_E_TRUNCATED, range.end,
                       "the file is truncated before its header");
    return segment_read(&parser->reader, range.start + 2, range.end, siz, why) &&
           parse_image_size(siz, &parser->stream->size, parser->stream->memory, why);
}

static bool parse_main_header(header_parser *parser, byte_range range, diagnosis *why) {
    segment next;
    if (!parse_start(parser, range, &next, why))
        return false;
    while (segment_read(&parser->reader, next.end, range.end, &next, why)) {
        if (next.code == MARKER_SOT || next.code == MARKER_EOC) {
            parser->stream->data = (byte_range){next.offset, range.end};
            return mark_floats(&parser->stream->size, &parser->non_linear, why);
        }
        if (!parse_main_segment(parser, &next, why))
            return false;
    }
    return false;
}

/* PPM holds, for each tile-part in the file's order, a length and that many bytes (A.7.4). */
static bool split_packed_headers(codestream *stream, diagnosis *why) {
    const byte_list *all = &stream->packed_headers;
    for (uint64_t at = 0; all->count - at >= 4;) {
        const uint64_t end = min_u64(at + 4 + load_big_endian(all->items + at, 4), all->count);
        if (!list_push(&stream->packed_ranges, (byte_range){at + 4, end}))
            return fail_memory(why);
        at = end;
    }
    return true;
}

static bool listing_ends_at_marker(const codestream *stream, diagnosis *why) {
    const tile_part *last = &stream->listed.last;
    uint8_t bytes[2];
    return source_read(stream->source, last->offset + last->length, bytes, sizeof bytes, why) &&
           load_big_endian(bytes, sizeof bytes) == MARKER_EOC;
}

static bool index_parts(codestream *stream, indexed_segments *lengths, diagnosis *why) {
    const bool is_listed =
        stream->has_part_lengths &&
        parts_from_lengths(&stream->listed, lengths, stream->data, tile_count(&stream->size));
    if (is_listed && !stream->source->data && listing_ends_at_marker(stream, why))
        return true;
    const part_index *walked = codestream_parts(stream, true, why);
    if (walked && stream->has_part_lengths && !walked->is_cut &&
        !parts_agree(walked, &stream->listed))
        why->warnings |= GPUJ2K_W_BAD_LENGTH_INDEX;
    return walked != NULL;
}

bool codestream_open(codestream *stream, const gpuj2k_source *source, const box_list *file,
                     const input_limits *limits, arena *memory, diagnosis *why) {
    *stream = (codestream){.source = source, .limits = *limits, .memory = memory};
    pthread_mutex_init(&stream->walk_lock, NULL);
    header_parser parser = {.stream = stream,
                            .reader = {.source = source},
                            .coding = {.size = &stream->size, .memory = memory},
                            .kept_bytes = file->metadata_bytes};
    parse_main_header(&parser, file->codestream, why);
    const bool opened = coding_parser_finish(&parser.coding, &stream->coding, why) &&
                        indexed_join(&parser.packed_headers, &stream->packed_headers, why) &&
                        split_packed_headers(stream, why) &&
                        index_parts(stream, &parser.part_lengths, why);
    reader_close(&parser.reader);
    indexed_free(&parser.packed_headers);
    indexed_free(&parser.part_lengths);
    return opened;
}

void codestream_close(codestream *stream) {
    if (!stream->source)
        return;
    pthread_mutex_destroy(&stream->walk_lock);
    list_free(&stream->comments);
    list_free(&stream->packed_headers);
    list_free(&stream->packed_ranges);
    list_free(&stream->listed.parts);
    list_free(&stream->walked.parts);
}

bool tile_components_are_allowed(const codestream *stream, uint64_t tiles, diagnosis *why) {
    const uint64_t allowed = work_allowed(&stream->limits, stream->source->size, 1).items;
    return tiles * stream->size.component_count <= allowed ||
           fail_limit(why, GPUJ2K_LIMIT_WORK_ITEMS,
                      "the request has more tile-components than the limit of %" PRIu64, allowed);
}

const part_index *codestream_parts(codestream *stream, bool insist, diagnosis *why) {
    pthread_mutex_lock(&stream->walk_lock);
    if (insist && !stream->has_walked) {
        stream->walked.parts.count = 0;
        stream->has_walked = parts_walk(&stream->walked, stream->source, stream->data,
                                        tile_count(&stream->size), why);
    }
    const part_index *index = stream->has_walked ? &stream->walked
                              : insist           ? NULL
                                                 : &stream->listed;
    pthread_mutex_unlock(&stream->walk_lock);
    return index;
}
