/* The length of a JP2 file's codestream, and TLM, stand at the start but are known at the end.
 * GDCM cannot take bytes that are written twice, and a pipe cannot seek. So tile-parts are held
 * back until the last has come. Only a large file on a stream that can seek goes out as it is
 * coded, and has its headers written again. A bare codestream without TLM needs neither. */
#include "openjp2/encode/output.h"

#include <string.h>

enum { MOST_HELD_BYTES = 64 << 20 };
enum { RSIZ_FIELD = 6, GRID_FIELDS = 8 }; /* from SOC */
enum { TLM_FIELDS = 6, TLM_LONG_LENGTHS = 0x40, MOST_TLM_SEGMENTS = 256 };

static size_t find_segment(const uint8_t *codestream, uint32_t marker) {
    size_t at = MARKER_BYTES;
    while (marker_at(codestream + at) != marker && marker_at(codestream + at) != MARKER_SOT)
        at += segment_size(codestream + at);
    return at;
}

/* The library writes TLM last, if at all. */
static void take_main_header(output *self, const uint8_t *codestream) {
    const grid *tiling = &self->plan->tiling;
    byte_buffer *header = &self->main_header;
    header->size = 0;
    buffer_put(header, codestream, find_segment(codestream, MARKER_TLM));
    if (header->has_failed)
        return;
    const uint32_t numbers[] = {tiling->area.x1, tiling->area.y1,    tiling->area.x0,
                                tiling->area.y0, tiling->tile_width, tiling->tile_height,
                                tiling->tile_x0, tiling->tile_y0};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        store_number(header->data + GRID_FIELDS + 4 * i, numbers[i], 4);
    if (self->plan->capabilities)
        store_number(header->data + RSIZ_FIELD, self->plan->capabilities, 2);
}

overheads output_begin(output *self, const uint8_t *codestream) {
    const encode_plan *plan = self->plan;
    take_main_header(self, codestream);
    const uint64_t common = self->main_header.size + MARKER_BYTES;
    const uint64_t listing = plan->has_part_lengths ? TLM_FIELDS : 0;
    return (overheads){common + plan->boxes.size + plan->comment.size + listing,
                       common + (plan->coding.flags & GPUJ2K_TLM ? listing : 0)};
}

/* ---- The headers ----------------------------------------------------------------------------- */

static uint32_t tile_field_bytes(const encode_plan *plan) {
    return tile_count(&plan->tiling) > UINT8_MAX ? 2 : 1;
}

static bool put_listing(byte_buffer *out, const output *self) {
    const size_t entry = tile_field_bytes(self->plan) + 4;
    const size_t most = (LONGEST_SEGMENT - TLM_FIELDS) / entry * entry;
    /* Until the last tile has come, room is left for one part of each. */
    const size_t known = self->listing.size,
                 size = LARGER(known, tile_count(&self->plan->tiling) * entry);
    for (size_t at = 0; at < size; at += most) {
        const size_t end = SMALLER(at + most, size);
        buffer_put_number(out, MARKER_TLM, MARKER_BYTES);
        buffer_put_number(out, TLM_FIELDS - MARKER_BYTES + end - at, 2);
        buffer_put_number(out, at / most, 1);
        buffer_put_number(out, TLM_LONG_LENGTHS | tile_field_bytes(self->plan) << 4, 1);
        for (size_t i = at; i < end; i++)
            buffer_put_number(out, i < known ? self->listing.data[i] : 0, 1);
    }
    return size <= most * MOST_TLM_SEGMENTS;
}

static bool write_bytes(stream *to, const void *bytes, size_t size, const messages *say) {
    return stream_write(to, bytes, size) || fail(say, "writing to the stream failed");
}

static bool write_headers(output *self, stream *to, const messages *say) {
    const encode_plan *plan = self->plan;
    byte_buffer out = {.has_failed = self->main_header.has_failed || self->listing.has_failed};
    buffer_put(&out, plan->boxes.data, plan->boxes.size);
    buffer_put(&out, self->main_header.data, self->main_header.size);
    const bool can_list = !plan->has_part_lengths || put_listing(&out, self);
    buffer_put(&out, plan->comment.data, plan->comment.size);
    /* The codestream's box is the last, so past 4 GiB its length may stay 0: to the file's end. */
    const uint64_t length =
        BOX_HEADER_BYTES + out.size - plan->boxes.size + self->part_bytes + MARKER_BYTES;
    if (plan->boxes.size && length <= UINT32_MAX && !out.has_failed)
        store_number(out.data + plan->boxes.size - BOX_HEADER_BYTES, length, 4);
    const bool is_written =
        out.has_failed ? fail_memory(say)
        : !can_list || (self->written_header && self->written_header != out.size)
            ? fail(say, "there are too many tile-parts for TLM")
            : write_bytes(to, out.data, out.size, say);
    self->written_header = out.size;
    buffer_free(&out);
    return is_written;
}

/* ---- The tile-parts -------------------------------------------------------------------------- */

/* Moves a tile's POC from its main header to its first tile-part's, and gives that part's start. */
static size_t move_progressions(uint8_t *codestream) {
    const size_t first = find_segment(codestream, MARKER_SOT);
    const size_t changes = find_segment(codestream, MARKER_POC);
    if (changes == first)
        return first;
    const size_t size = segment_size(codestream + changes);
    uint8_t sot[SOT_BYTES];
    memcpy(sot, codestream + first, SOT_BYTES);
    store_number(sot + SOT_LENGTH, part_size(sot) + size, 4);
    memmove(codestream + first + SOT_BYTES - size, codestream + changes, size);
    memcpy(codestream + first - size, sot, SOT_BYTES);
    return first - size;
}

static bool has_steps_of_header(const output *self, const uint8_t *codestream) {
    const size_t at = find_segment(codestream, MARKER_QCD);
    const size_t size = segment_size(codestream + at);
    return at + size <= self->main_header.size &&
           !memcmp(self->main_header.data + at, codestream + at, size);
}

static void number_parts(output *self, uint32_t tile, uint8_t *parts, size_t size) {
    for (uint8_t *sot = parts; sot < parts + size; sot += part_size(sot)) {
        store_number(sot + SOT_TILE, tile, 2);
        if (self->plan->has_part_lengths) {
            buffer_put_number(&self->listing, tile, tile_field_bytes(self->plan));
            buffer_put_number(&self->listing, part_size(sot), 4);
        }
    }
    self->part_bytes += size;
}

static bool has_lengths_first(const encode_plan *plan) {
    return plan->boxes.size || plan->has_part_lengths;
}

static bool must_hold(const output *self, const stream *to) {
    const encode_plan *plan = self->plan;
    const bool can_rewrite = to->seek && !(plan->has_part_lengths && plan->coding.tile_parts);
    return has_lengths_first(plan) && (self->part_bytes <= MOST_HELD_BYTES || !can_rewrite);
}

static bool rewrite_headers(output *self, stream *to, const messages *say) {
    const uint64_t end = to->position;
    if (!stream_seek(to, end - MARKER_BYTES - self->part_bytes - self->written_header))
        return fail(say, "seeking in the stream failed");
    return write_headers(self, to, say) &&
           (stream_seek(to, end) || fail(say, "seeking in the stream failed"));
}

bool output_add(output *self, stream *to, uint32_t tile, uint8_t *codestream, size_t size,
                const messages *say) {
    /* A tile with no samples has no precincts, and so no packets. */
    uint8_t empty[SOT_BYTES + MARKER_BYTES] = "\xFF\x90\0\x0A\0\0\0\0\0\x0E\0\1\xFF\x93";
    const uint32_t tiles = tile_count(&self->plan->tiling);
    uint8_t *parts = empty;
    if (codestream && tiles == 1) /* whose steps may have been tuned to its cap */
        take_main_header(self, codestream);
    if (codestream && !self->main_header.has_failed && !has_steps_of_header(self, codestream))
        return fail(say, "tile %u was quantised unlike the main header", tile);
    if (codestream)
        parts = codestream +
                (tiles == 1 ? find_segment(codestream, MARKER_SOT) : move_progressions(codestream));
    size = codestream ? (size_t)(codestream + size - MARKER_BYTES - parts) : sizeof empty;
    number_parts(self, tile, parts, size);
    const bool is_last = tile + 1 == tiles, has_begun = self->written_header;
    if (!is_last && !has_begun && must_hold(self, to)) {
        buffer_put(&self->held, parts, size);
        return !self->held.has_failed || fail_memory(say);
    }
    const bool is_written = (has_begun || write_headers(self, to, say)) &&
                            write_bytes(to, self->held.data, self->held.size, say) &&
                            write_bytes(to, parts, size, say);
    buffer_free(&self->held);
    if (!is_written || !is_last)
        return is_written;
    return write_bytes(to, "\xFF\xD9", MARKER_BYTES, say) &&
           (!has_begun || !has_lengths_first(self->plan) || rewrite_headers(self, to, say));
}

void output_free(output *self) {
    buffer_free(&self->main_header);
    buffer_free(&self->listing);
    buffer_free(&self->held);
}
