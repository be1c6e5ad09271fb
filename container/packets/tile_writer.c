/* A tile-part's header holds its length, and with PLT those of its packets, so it can be made
 * only after them. An empty piece of the layout keeps its place meanwhile. Likewise TNsot, the
 * number of a tile's tile-parts, is patched into all their headers at the end. */
#include "container/packets/tile_writer.h"

#include "container/packets/progression.h"

enum { MOST_PARTS = 255, MOST_LENGTH_SEGMENTS = 256, COUNT_FIELD = SOT_BYTES - 1 };

/* Leaves room for the longest header that a tile-part can have. */
static const uint64_t longest_body = UINT32_MAX - (24 << 20);

static uint32_t part_key(const file_plan *plan, const precinct_place *place, uint32_t layer) {
    switch (plan->tile_parts) {
    case GPUJ2K_PARTS_BY_RESOLUTION:
        return place->resolution;
    case GPUJ2K_PARTS_BY_LAYER:
        return layer;
    case GPUJ2K_PARTS_BY_COMPONENT:
        return place->component;
    default:
        return 0;
    }
}

static bool too_many_parts(diagnosis *why) {
    return fail(why, GPUJ2K_E_ARGUMENT,
                "a tile would have more than %d tile-parts: split by something that changes less "
                "often in this progression order",
                MOST_PARTS);
}

bool count_tile_parts(const file_plan *plan, const tile_partition *tile, uint32_t *count,
                      diagnosis *why) {
    *count = 1;
    if (plan->tile_parts == GPUJ2K_PARTS_NONE)
        return true;
    packet_sequence sequence;
    precinct_place place;
    uint32_t layer, key = UINT32_MAX;
    if (sequence_init(&sequence, tile, UINT64_MAX, why))
        while (*count <= MOST_PARTS && sequence_next(&sequence, &place, &layer, why)) {
            *count += key != UINT32_MAX && key != part_key(plan, &place, layer);
            key = part_key(plan, &place, layer);
        }
    sequence_free(&sequence);
    return !failed(why) && (*count <= MOST_PARTS || too_many_parts(why));
}

typedef struct {
    file_layout *layout;
    part_length_list *parts;
    const file_plan *plan;
    const coded_tile *tile;
    uint32_t count;
    size_t count_fields[MOST_PARTS]; /* where each part's TNsot lies in the headers */
    /* The open part. */
    size_t header_piece;
    uint64_t body_bytes;
    LIST_OF(uint64_t) packet_lengths;
} part_writer;

static void open_part(part_writer *writer) {
    writer->header_piece = writer->layout->pieces.count;
    writer->body_bytes = writer->packet_lengths.count = 0;
    layout_add(writer->layout, HEADER_PIECE, 0, 0);
}

/* A length is never split between two segments. */
static bool write_packet_lengths(const part_writer *writer, field_writer *out, diagnosis *why) {
    const uint64_t *lengths = writer->packet_lengths.items;
    for (size_t next = 0, index = 0; next < writer->packet_lengths.count && !out->failed; index++) {
        if (index == MOST_LENGTH_SEGMENTS)
            return fail(why, GPUJ2K_E_ARGUMENT, "a tile-part has too many packets for PLT");
        const size_t start = begin_segment(out, MARKER_PLT);
        put_u8(out, index);
        for (; next < writer->packet_lengths.count &&
               out->bytes.count - start + LONGEST_PACKET_LENGTH <= LONGEST_SEGMENT_FIELDS;
             next++)
            for (uint32_t left = packet_length_bytes(lengths[next]); left-- > 0;)
                put_u8(out, (lengths[next] >> 7 * left & 0x7F) | (left ? 0x80 : 0));
        end_segment(out, start);
    }
    return true;
}

static bool close_part(part_writer *writer, diagnosis *why) {
    if (writer->count == MOST_PARTS)
        return too_many_parts(why);
    field_writer *out = &writer->layout->headers;
    const size_t start = out->bytes.count;
    put_u16(out, MARKER_SOT);
    put_u16(out, SOT_BYTES - 2);
    put_u16(out, writer->tile->index);
    put_u32(out, 0);
    put_u8(out, writer->count);
    put_u8(out, 0);
    if (!writer->count)
        write_tile_coding(out, writer->plan, writer->tile->partition.coding);
    writer->count_fields[writer->count++] = start + COUNT_FIELD;
    if (!write_packet_lengths(writer, out, why))
        return false;
    put_u16(out, MARKER_SOD);
    const uint64_t length = out->bytes.count - start + writer->body_bytes;
    patch_field(out, start + 6, length, 4);
    layout_fill_header(writer->layout, writer->header_piece, start);
    return (!out->failed &&
            list_push(writer->parts, (part_length){writer->tile->index, (uint32_t)length})) ||
           fail_memory(why);
}

/* Starts a new part before the pieces from `first` on, which are one packet's. */
static bool split_before(part_writer *writer, size_t first, diagnosis *why) {
    if (!close_part(writer, why))
        return false;
    open_part(writer);
    if (writer->layout->headers.failed)
        return fail_memory(why);
    file_piece *pieces = writer->layout->pieces.items;
    const file_piece header = pieces[writer->header_piece];
    memmove(pieces + first + 1, pieces + first, (writer->header_piece - first) * sizeof *pieces);
    pieces[writer->header_piece = first] = header;
    return true;
}

static bool write_packets(part_writer *writer, packet_writer *packets, packet_sequence *sequence,
                          diagnosis *why) {
    precinct_place place;
    uint32_t layer, key = 0;
    for (uint32_t number = 0; sequence_next(sequence, &place, &layer, why); number++) {
        const size_t first = writer->layout->pieces.count;
        const uint64_t size =
            packet_write(packets, writer->tile, &place, layer, number, writer->layout);
        if (size > longest_body)
            return fail(why, GPUJ2K_E_UNSUPPORTED,
                        "a packet would pass 4 GiB: use tiles or precincts");
        const bool changes = number && key != part_key(writer->plan, &place, layer);
        if ((changes || writer->body_bytes + size > longest_body) &&
            !split_before(writer, first, why))
            return false;
        key = part_key(writer->plan, &place, layer);
        writer->body_bytes += size;
        if (writer->plan->has_packet_lengths && !list_push(&writer->packet_lengths, size))
            return fail_memory(why);
    }
    return !failed(why) && close_part(writer, why);
}

bool write_tile(file_layout *layout, part_length_list *parts, const file_plan *plan,
                packet_writer *packets, const coded_tile *tile, diagnosis *why) {
    part_writer writer = {.layout = layout, .parts = parts, .plan = plan, .tile = tile};
    packet_sequence sequence;
    open_part(&writer);
    const bool is_written = sequence_init(&sequence, &tile->partition, UINT64_MAX, why) &&
                            write_packets(&writer, packets, &sequence, why);
    for (uint32_t i = 0; i < writer.count; i++)
        patch_field(&layout->headers, writer.count_fields[i], writer.count, 1);
    sequence_free(&sequence);
    list_free(&writer.packet_lengths);
    return is_written;
}
