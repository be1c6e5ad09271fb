/* Without PLT, a packet's end is found only by reading its header, so packets are read in order.
 * With PLT they are first located, and read when their precinct is asked for. That takes the
 * lengths of the packets in between on trust, so PLT must have the tile's bytes and its number of
 * packets, and each packet that is read must end where PLT says, in a well-formed header. At any
 * misfit the tile is read again without PLT. */
#include "container/packets/tile_reader.h"

/* Skipping saves nothing in a tile that a disk or a server delivers in one go. */
enum { MOST_BYTES_CHECKED_WHOLE = 64 << 10 };

static uint64_t packets_promised(const tile_reader *tile) {
    return (uint64_t)tile->partition.precinct_count * tile->headers.coding.layers;
}

/* PLT that lists whole layers may be that of a tile that ends early. */
static void check_count_of_lengths(tile_reader *tile, diagnosis *why) {
    const uint64_t count = tile->headers.packet_lengths.count;
    if (!count || tile->headers.may_be_cut || failed(&tile->headers.lost_header) ||
        (count <= packets_promised(tile) && count % tile->partition.precinct_count == 0))
        return;
    tile->headers.packet_lengths.count = 0;
    why->warnings |= tile->headers.coding.change_count ? 0 : GPUJ2K_W_BAD_LENGTH_INDEX;
}

static bool divide_tile(tile_reader *tile, const codestream *stream, diagnosis *why) {
    uint64_t bytes = tile->headers.packed_headers.count;
    for (size_t i = 0; i < tile->headers.bodies.count; i++)
        bytes += tile->headers.bodies.items[i].end - tile->headers.bodies.items[i].start;
    tile->bytes = bytes;
    const work_allowance allowed = work_allowed(&stream->limits, bytes, tile_count(&stream->size));
    /* Each tile goes through the main header's progressions, so its steps follow its own bytes. */
    const uint64_t resolutions = (MAX_LEVELS + 1ULL) * stream->size.component_count;
    const uint64_t visits = checked_add(checked_multiply(allowed.packets, 4), resolutions);
    return partition_init(&tile->partition, &stream->size, &tile->headers.coding, tile->index,
                          allowed, &tile->memory, why) &&
           sequence_init(&tile->sequence, &tile->partition, min_u64(allowed.items, visits), why);
}

tile_reader *tile_reader_create(codestream *stream, uint32_t index, tile_budget budget,
                                diagnosis *why) {
    tile_reader *tile = calloc(1, sizeof *tile);
    if (!tile) {
        (void)fail_memory(why);
        return NULL;
    }
    tile->index = index;
    tile->own_budget = (memory_budget){.limit = budget.own_bytes, .name = GPUJ2K_LIMIT_HOST_BYTES};
    tile->memory = (arena){.supplier = &heap_supplier,
                           .budget = budget.shared ? budget.shared : &tile->own_budget};
    tile->reader.source = stream->source;
    if (tile_headers_read(&tile->headers, stream, index, &tile->reader, &tile->memory, why) &&
        divide_tile(tile, stream, why))
        tile->precincts = arena_take_zeroed(&tile->memory, tile->partition.precinct_count,
                                            sizeof(received_precinct), why);
    if (!tile->precincts) {
        tile_reader_destroy(tile);
        return NULL;
    }
    if (!tile->headers.bodies.count && !list_push(&tile->headers.bodies, (byte_range){0}))
        (void)fail_memory(&tile->stop);
    tile->offset = tile->headers.bodies.count ? tile->headers.bodies.items[0].start : 0;
    check_count_of_lengths(tile, why);
    tile->warnings = why->warnings;
    return tile;
}

void tile_reader_destroy(tile_reader *tile) {
    if (!tile)
        return;
    sequence_free(&tile->sequence);
    tile_headers_free(&tile->headers);
    reader_close(&tile->reader);
    list_free(&tile->pieces);
    arena_release(&tile->memory);
    free(tile);
}

size_t tile_reader_bytes(const tile_reader *tile) {
    return sizeof *tile + tile->memory.held + tile->reader.buffer.capacity +
           tile->headers.packed_headers.capacity +
           tile->headers.packet_lengths.capacity * sizeof(uint64_t) +
           tile->sequence.ranked.capacity * sizeof(ranked_precinct);
}

static bool data_ran_out(const tile_reader *tile, uint64_t end, diagnosis *why) {
    const byte_range last = tile->headers.bodies.items[tile->headers.bodies.count - 1];
    if (end == last.end && failed(&tile->headers.lost_header)) {
        diagnosis_merge(why, &tile->headers.lost_header);
        return false;
    }
    if (end == last.end && tile->headers.may_be_cut)
        return fail_at(why, GPUJ2K_E_TRUNCATED, end,
                       "the file is truncated in the packets of tile %u", tile->index);
    return fail_at(why, GPUJ2K_E_CORRUPT, end,
                   "tile %u is damaged or truncated: its packets need more bytes than it has",
                   tile->index);
}

/* Passes over a marker of `size` bytes in all, if it comes next. */
static bool skip_marker(source_reader *reader, byte_range *range, marker code, uint32_t size,
                        diagnosis *why) {
    if (range->end - range->start < size)
        return false;
    const uint8_t *bytes = reader_view(reader, range->start, 2, range->end, NULL, why);
    const bool is_there = bytes && load_big_endian(bytes, 2) == code;
    range->start += is_there ? size : 0;
    return is_there;
}

/* Room for a piece from each block spares growing the list again and again. With PLT, only a few
 * packets may ever be read. */
static size_t likely_pieces(const tile_reader *tile) {
    enum { MOST_PIECES_AT_FIRST = 8192, FEWEST_BYTES_PER_PIECE = sizeof(codeword_piece) };
    const uint64_t items = min_u64(tile->partition.work_items, MOST_PIECES_AT_FIRST);
    return tile_reader_uses_lengths(tile) ? 1
                                          : min_u64(items, tile->bytes / FEWEST_BYTES_PER_PIECE);
}

static const char *read_blocks(tile_reader *tile, header_reader *in, const precinct_place *place) {
    received_precinct *precinct = &tile->precincts[place->number];
    if (!precinct->bands)
        precinct->bands = received_bands_create(&tile->partition, place, &tile->memory, in->why);
    if (!precinct->bands)
        return NULL;
    if (!tile->pieces.items &&
        !list_reserve_against(&tile->memory, &tile->pieces, likely_pieces(tile), in->why))
        return NULL;
    return packet_read_header(in, precinct->bands, place->resolution ? 3 : 1,
                              tile->headers.coding.components[place->component].style->block_style,
                              precinct->layers_read, &tile->pieces, &tile->memory);
}

/* `body` says where in the file to report a fault. */
static bool read_header(tile_reader *tile, source_reader *reader, byte_range *range,
                        const precinct_place *place, byte_range body, diagnosis *why) {
    header_reader in = {.reader = reader, .range = *range, .why = why};
    const char *fault = get_bit(&in) ? read_blocks(tile, &in, place) : NULL;
    header_finish_reading(&in);
    if (failed(why) || in.ran_out)
        return data_ran_out(tile, body.end, why);
    tile->met_odd_padding |= in.has_odd_padding;
    if (!fault && in.has_odd_padding && tile_reader_uses_lengths(tile))
        fault = "it may not start where PLT says";
    if (fault)
        return fail_at(why, GPUJ2K_E_CORRUPT, body.start, "bad packet header in tile %u: %s",
                       tile->index, fault);
    *range = in.range;
    if (skip_marker(reader, range, MARKER_EPH, 2, why) != tile->headers.coding.uses_eph)
        tile->warnings |= GPUJ2K_W_PACKET_MARKERS;
    return !failed(why);
}

static bool read_packed_header(tile_reader *tile, const precinct_place *place, byte_range body,
                               diagnosis *why) {
    const byte_list *packed = &tile->headers.packed_headers;
    const gpuj2k_source source = {.data = packed->items, .size = packed->count};
    source_reader reader = {.source = &source};
    byte_range range = {tile->packed_offset, packed->count};
    const bool is_read = read_header(tile, &reader, &range, place, body, why);
    tile->packed_offset = range.start;
    return is_read;
}

/* The announced pieces lie past the list's count, up to `end`. Those that are whole are kept, so
 * that a cut packet still gives what it holds. */
static bool take_body(tile_reader *tile, size_t end, byte_range *body, diagnosis *why) {
    if (end > UINT32_MAX)
        return fail_memory(why);
    codeword_piece *const pieces = tile->pieces.items;
    uint64_t offset = body->start;
    size_t next = tile->pieces.count, kept = next;
    for (; next < end && pieces[next].length <= body->end - offset; next++) {
        codeword_piece *piece = &pieces[next];
        received_block *block = piece->owner;
        piece->offset = offset;
        offset += piece->length;
        if (tile->keeps_last_pieces && block->last_piece) {
            if (piece->length)
                pieces[block->last_piece - 1] = *piece;
            continue;
        }
        if (kept != next)
            pieces[kept] = *piece;
        uint32_t *link =
            block->last_piece ? &pieces[block->last_piece - 1].next : &block->first_piece;
        *link = block->last_piece = (uint32_t)++kept;
    }
    tile->pieces.count = kept;
    body->start = offset;
    return next == end || data_ran_out(tile, body->end, why);
}

static bool read_packet(tile_reader *tile, const precinct_place *place, byte_range *body,
                        diagnosis *why) {
    if (skip_marker(&tile->reader, body, MARKER_SOP, SOP_BYTES, why) &&
        !tile->headers.coding.uses_sop)
        tile->warnings |= GPUJ2K_W_PACKET_MARKERS;
    const size_t taken = tile->pieces.count;
    const bool has_header = tile->headers.has_packed_headers
                                ? read_packed_header(tile, place, *body, why)
                                : read_header(tile, &tile->reader, body, place, *body, why);
    const size_t announced = tile->pieces.count;
    tile->pieces.count = taken;
    if (!has_header || !take_body(tile, announced, body, why))
        return false;
    tile->precincts[place->number].layers_read++;
    return true;
}

static byte_range rest_of_body(tile_reader *tile) {
    const byte_range *bodies = tile->headers.bodies.items;
    while (tile->offset == bodies[tile->body].end && tile->body + 1 < tile->headers.bodies.count)
        tile->offset = bodies[++tile->body].start;
    return (byte_range){tile->offset, bodies[tile->body].end};
}

static bool note_packet(tile_reader *tile, received_precinct *precinct, byte_range *body) {
    if (tile->packets_located == tile->headers.packet_lengths.count ||
        tile->headers.packet_lengths.items[tile->packets_located] > body->end - body->start)
        return data_ran_out(tile, body->end, &tile->stop);
    located_packet *packet = arena_take(&tile->memory, sizeof *packet, &tile->stop);
    if (!packet)
        return false;
    const uint64_t end = body->start + tile->headers.packet_lengths.items[tile->packets_located];
    *packet = (located_packet){.range = {body->start, end}};
    *(precinct->unread ? &precinct->last_unread->next : &precinct->unread) = packet;
    precinct->last_unread = packet;
    body->start = end;
    return true;
}

/* A packet that fails has already changed its precinct's state, so it is never read again. */
static void read_located(tile_reader *tile, const precinct_place *place, uint32_t layers,
                         diagnosis *why) {
    received_precinct *precinct = &tile->precincts[place->number];
    for (; precinct->unread && precinct->layers_read < layers;
         precinct->unread = precinct->unread->next) {
        const uint32_t layer = precinct->layers_read;
        byte_range packet = precinct->unread->range;
        if (read_packet(tile, place, &packet, why) && packet.start != packet.end)
            record_error_at(why, GPUJ2K_E_CORRUPT, packet.start,
                            "a packet is shorter than PLT says");
        if (failed(why)) {
            precinct->unread = NULL;
            precinct->layers_located = layer;
            diagnosis_merge(&tile->stop, why);
            return;
        }
    }
}

static bool only_padding_is_left(tile_reader *tile, diagnosis *why) {
    for (byte_range rest; rest = rest_of_body(tile), rest.start < rest.end; tile->offset++) {
        const uint8_t *byte = reader_view(&tile->reader, rest.start, 1, rest.end, NULL, why);
        if (!byte || *byte)
            return false;
    }
    return true;
}

/* Bytes after the last packet are harmless in themselves. Beside a header that is not padded with
 * zeros, they show that damage has put the reading out of step. */
static void check_rest_of_tile(tile_reader *tile) {
    byte_range rest = rest_of_body(tile);
    if (skip_marker(&tile->reader, &rest, MARKER_EOC, 2, &tile->misfit) ||
        skip_marker(&tile->reader, &rest, MARKER_SOC, 2, &tile->misfit) ||
        only_padding_is_left(tile, &tile->misfit))
        return;
    if (tile->met_odd_padding)
        record_error_at(&tile->misfit, GPUJ2K_E_CORRUPT, tile->offset,
                        "tile %u is damaged: its packets end sooner than its data", tile->index);
    else
        tile->warnings |= GPUJ2K_W_STRAY_BYTES;
}

/* Some writers stop after a layer although COD promises more. Nothing may suggest a cut. */
static bool ends_before_layer(const tile_reader *tile, byte_range body, uint32_t layer) {
    const tile_headers *headers = &tile->headers;
    bool ends = body.start == body.end && layer && !headers->may_be_cut && !headers->lacks_parts &&
                !failed(&headers->lost_header) &&
                tile->packed_offset == headers->packed_headers.count;
    for (uint32_t i = 0; ends && i < tile->partition.precinct_count; i++)
        ends = tile->precincts[i].layers_located == layer;
    return ends;
}

static bool has_blocks(const tile_reader *tile, const precinct_place *place) {
    for (uint32_t o = first_orientation(place->resolution);
         o <= last_orientation(place->resolution); o++)
        if (!rect_is_empty(partition_blocks(&tile->partition, place, o)))
            return true;
    return false;
}

static bool locate_next_packet(tile_reader *tile) {
    precinct_place place;
    uint32_t layer;
    if (failed(&tile->stop) || tile->ends_early ||
        !sequence_next(&tile->sequence, &place, &layer, &tile->stop))
        return false;
    received_precinct *precinct = &tile->precincts[place.number];
    byte_range body = rest_of_body(tile);
    tile->ends_early = ends_before_layer(tile, body, layer);
    const bool uses_lengths = tile_reader_uses_lengths(tile);
    if (tile->ends_early || (uses_lengths ? !note_packet(tile, precinct, &body)
                                          : !read_packet(tile, &place, &body, &tile->stop)))
        return false;
    tile->offset = body.start;
    tile->packets_located++;
    precinct->layers_located++;
    if (uses_lengths && tile->bytes <= MOST_BYTES_CHECKED_WHOLE && has_blocks(tile, &place))
        read_located(tile, &place, MAX_LAYERS, &tile->stop);
    if (tile->packets_located == packets_promised(tile) && !failed(&tile->stop))
        check_rest_of_tile(tile);
    return true;
}

/* Either PLT is wrong or a packet is damaged. PLT accounts for every byte of the tile, so it is the
 * one at fault only if the packets do so too. */
static void read_without_lengths(tile_reader *tile) {
    tile->headers.packet_lengths.count = 0;
    while (locate_next_packet(tile)) {
    }
    if (tile->stop.status != GPUJ2K_E_TRUNCATED)
        tile->misfit = tile->stop;
    if (!failed(&tile->stop) && !only_padding_is_left(tile, &tile->misfit))
        record_error_at(&tile->misfit, GPUJ2K_E_CORRUPT, tile->offset,
                        "tile %u is damaged: its packets end sooner than PLT says", tile->index);
    tile->warnings |= failed(&tile->misfit) ? 0 : GPUJ2K_W_BAD_LENGTH_INDEX;
}

bool tile_reader_retry(tile_reader **tile, codestream *stream, tile_budget budget, diagnosis *why) {
    if (!*tile || why->status != GPUJ2K_E_CORRUPT || !tile_reader_uses_lengths(*tile))
        return false;
    const uint32_t index = (*tile)->index;
    const bool keeps_last_pieces = (*tile)->keeps_last_pieces;
    tile_reader_destroy(*tile);
    *why = (diagnosis){0};
    *tile = tile_reader_create(stream, index, budget, why);
    if (!*tile)
        return false;
    (*tile)->keeps_last_pieces = keeps_last_pieces;
    if (tile_reader_uses_lengths(*tile))
        read_without_lengths(*tile);
    return true;
}

const received_precinct *tile_read_precinct(tile_reader *tile, const precinct_place *place,
                                            uint32_t layers, diagnosis *why) {
    received_precinct *precinct = &tile->precincts[place->number];
    layers = min_u32(layers, tile->headers.coding.layers);
    while (precinct->layers_located < layers && locate_next_packet(tile)) {
    }
    if (!failed(why))
        read_located(tile, place, layers, why);
    if (precinct->layers_located < layers) {
        diagnosis_merge(why, &tile->stop);
        /* Progression changes may leave packets out, unless the one that has them was lost. */
        if (tile->headers.may_be_cut || failed(&tile->headers.lost_header))
            data_ran_out(tile, tile->headers.bodies.items[tile->headers.bodies.count - 1].end, why);
        why->warnings |= failed(why) ? 0 : GPUJ2K_W_MISSING_LAYERS;
    }
    if (failed(&tile->misfit))
        diagnosis_merge(why, &tile->misfit);
    why->warnings |= tile->warnings;
    return precinct;
}
