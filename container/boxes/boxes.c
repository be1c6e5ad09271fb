#include "container/boxes/boxes.h"

#include <inttypes.h>

#include "container/bytes.h"

enum { SHORT_HEADER = 8, LONG_HEADER = 16 };
/* Stray text after a file reads as a box of at least this length, and is not one that was cut. */
enum { LEAST_TEXT_AS_LENGTH = '\t' << 24 };

const uint8_t jp2_signature[SIGNATURE_BYTES] = {0,   0,   0,    12,   'j',  'P',
                                                ' ', ' ', 0x0D, 0x0A, 0x87, 0x0A};

typedef struct {
    box_list *file;
    source_reader reader;
    arena *memory;
    uint64_t max_metadata_bytes;
    bool has_codestream, is_cut;
} box_parser;

bool box_is_any_of(const gpuj2k_box *box, const char *types) {
    for (; *types; types += 4)
        if (box_is(box, types))
            return true;
    return false;
}

bool box_is_superbox(const gpuj2k_box *box) {
    return box_is_any_of(box, "jp2hres uinfasocjpchjplhcgrp");
}

bool box_has_printable_type(const gpuj2k_box *box) {
    for (size_t i = 0; i < sizeof box->type; i++)
        if (box->type[i] < ' ' || box->type[i] > '~')
            return false;
    return true;
}

const gpuj2k_box *header_search_next(header_search *search, const char type[4]) {
    while (search->next < search->file->boxes.count) {
        const gpuj2k_box *box = &search->file->boxes.items[search->next++];
        if (box->depth && search->is_in_header && box_is(box, type))
            return box;
        if (box->depth)
            continue;
        search->is_in_header = box_is(box, "jp2h") ||
                               (box_is(box, "jpch") && !search->met_codestream_header) ||
                               (box_is(box, "jplh") && !search->met_layer_header);
        search->met_codestream_header |= box_is(box, "jpch");
        search->met_layer_header |= box_is(box, "jplh");
    }
    return NULL;
}

/* False if there is no box here. Its size may go beyond the range. */
static bool read_box_header(box_parser *parser, byte_range range, gpuj2k_box *box, diagnosis *why) {
    const uint64_t room = range.end - range.start;
    const uint8_t *bytes = room < SHORT_HEADER
                               ? NULL
                               : reader_view(&parser->reader, range.start,
                                             min_u64(room, LONG_HEADER), range.end, NULL, why);
    uint64_t length = bytes ? load_big_endian(bytes, 4) : 1;
    const uint32_t header_size = length == 1 ? LONG_HEADER : SHORT_HEADER;
    parser->is_cut |= room < header_size;
    if (!bytes || room < header_size)
        return false;
    *box =
        (gpuj2k_box){.struct_size = sizeof *box, .header_size = header_size, .offset = range.start};
    memcpy(box->type, bytes + 4, sizeof box->type);
    length = length == 1 ? load_big_endian(bytes + SHORT_HEADER, 8) : length;
    if (length == 0 || (length < header_size && box_is(box, "jp2c")))
        length = room;
    box->size = length - header_size;
    return length >= header_size && box_has_printable_type(box);
}

static bool keep_box(box_parser *parser, gpuj2k_box *box, diagnosis *why) {
    const bool has_contents = !box_is_superbox(box) && !box_is_any_of(box, "jp2cmdat");
    parser->file->metadata_bytes += sizeof *box + (has_contents ? box->size : 0);
    if (parser->file->metadata_bytes > parser->max_metadata_bytes)
        return fail_limit(why, GPUJ2K_LIMIT_METADATA_BYTES,
                          "the boxes take more than the limit of %" PRIu64 " bytes",
                          parser->max_metadata_bytes);
    if (has_contents)
        box->data = source_keep(parser->reader.source, box->offset + box->header_size, box->size,
                                parser->memory, why);
    return !failed(why) && (list_push(&parser->file->boxes, *box) || fail_memory(why));
}

/* Writers get this box's length wrong: it may pass the file's end, or have wrapped at 4 GiB. So it
 * holds only if a box follows. */
static void place_codestream(box_parser *parser, gpuj2k_box *box, uint64_t end, diagnosis *why) {
    const uint64_t start = box->offset + box->header_size;
    gpuj2k_box next;
    if (box->size >= end - start ||
        !read_box_header(parser, (byte_range){start + box->size, end}, &next, why))
        box->size = end - start;
    parser->file->codestream = (byte_range){start, start + box->size};
    parser->has_codestream = true;
}

static bool read_boxes(box_parser *parser, diagnosis *why) {
    uint64_t ends[MAX_BOX_NESTING + 1] = {parser->reader.source->size};
    uint32_t nesting = 0;
    for (uint64_t at = 0; !failed(why) && at < ends[0];) {
        while (at == ends[nesting])
            nesting--;
        gpuj2k_box box;
        bool is_whole = read_box_header(parser, (byte_range){at, ends[nesting]}, &box, why);
        if (is_whole && !nesting && parser->has_codestream && box_is(&box, "jP  "))
            break; /* another file, whose boxes say nothing of this one */
        if (is_whole && !nesting && !parser->has_codestream && box_is(&box, "jp2c"))
            place_codestream(parser, &box, ends[0], why);
        if (is_whole && box.size > ends[nesting] - at - box.header_size) {
            parser->is_cut = true;
            parser->file->is_cut |= !nesting && box.size < LEAST_TEXT_AS_LENGTH;
            is_whole = false;
        }
        if (!is_whole) {
            why->warnings |= GPUJ2K_W_BAD_BOX;
            at = ends[nesting];
            continue;
        }
        box.depth = nesting;
        parser->file->end = max_u64(parser->file->end, at + box.header_size + box.size);
        keep_box(parser, &box, why);
        at += box.header_size;
        if (!box_is_superbox(&box))
            at += box.size;
        else if (nesting < MAX_BOX_NESTING)
            ends[++nesting] = at + box.size;
        else
            return fail_at(why, GPUJ2K_E_UNSUPPORTED, box.offset,
                           "boxes are nested more than %d deep", MAX_BOX_NESTING);
    }
    return !failed(why);
}

static bool lacks_codestream(const box_parser *parser, diagnosis *why) {
    for (size_t i = 0; i < parser->file->boxes.count; i++)
        if (box_is_any_of(&parser->file->boxes.items[i], "ftblmoovmdat"))
            return fail(why, GPUJ2K_E_UNSUPPORTED,
                        "fragmented codestreams and Motion JPEG 2000 files are not supported");
    const uint64_t size = parser->reader.source->size;
    if (parser->is_cut || !(why->warnings & GPUJ2K_W_BAD_BOX))
        return fail_at(why, GPUJ2K_E_TRUNCATED, size,
                       "the file is truncated before its codestream");
    return fail(why, GPUJ2K_E_CORRUPT, "a malformed box hides the codestream");
}

bool boxes_read(box_list *file, const gpuj2k_source *source, uint64_t max_metadata_bytes,
                arena *memory, diagnosis *why) {
    box_parser parser = {.file = file,
                         .reader = {.source = source},
                         .memory = memory,
                         .max_metadata_bytes = max_metadata_bytes};
    file->codestream = (byte_range){0, source->size};
    const size_t size = min_u64(SIGNATURE_BYTES, source->size);
    const uint8_t *start = reader_view(&parser.reader, 0, size, source->size, NULL, why);
    if (start && memcmp(start, jp2_signature, size) == 0 && read_boxes(&parser, why) &&
        !parser.has_codestream)
        lacks_codestream(&parser, why);
    reader_close(&parser.reader);
    return !failed(why);
}
