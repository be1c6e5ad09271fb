#include "openjp2/decode/headers.h"

#include <string.h>

enum { LONG_BOX_HEADER_BYTES = 16, BOX_TYPE = 4 };
enum { FIRST_LONE_MARKER = 0xFF30, LAST_LONE_MARKER = 0xFF3F }; /* with no segment: A.1.3 */

typedef struct {
    char type[4];
    uint64_t start, size; /* of the contents; the size is UINT64_MAX if they run to the end */
} box;

static bool read_box(stream *from, uint64_t offset, box *next) {
    uint8_t bytes[LONG_BOX_HEADER_BYTES];
    if (stream_read(from, offset, bytes, sizeof bytes) < sizeof bytes)
        return false;
    const bool is_long = load_number(bytes, 4) == 1;
    const uint32_t header = is_long ? LONG_BOX_HEADER_BYTES : BOX_HEADER_BYTES;
    const uint64_t length =
        is_long ? load_number(bytes + BOX_HEADER_BYTES, 8) : load_number(bytes, 4);
    memcpy(next->type, bytes + BOX_TYPE, sizeof next->type);
    next->start = offset + header;
    next->size = length >= header && length <= INT64_MAX - offset ? length - header : UINT64_MAX;
    return true;
}

static bool is_any_of(const box *next, const char *types) {
    while (*types && memcmp(next->type, types, sizeof next->type) != 0)
        types += sizeof next->type;
    return *types;
}

/* Gathers one JP2 header, and passes over the other boxes unread. Like OpenJPEG, it takes in the
 * header's boxes that a writer has left outside it. */
static bool read_boxes(file_headers *headers, stream *from, const messages *say) {
    byte_buffer *out = &headers->bytes;
    stream_append(from, 0, SIGNATURE_BYTES, out);
    if (out->size < SIGNATURE_BYTES || memcmp(out->data, signature_box, SIGNATURE_BYTES) != 0)
        return fail(say, "not a JP2 file: it does not start with the signature box");
    buffer_put(out, "\0\0\0\0jp2h", BOX_HEADER_BYTES);
    box next = {.start = SIGNATURE_BYTES};
    while (!is_any_of(&next, "jp2c")) {
        if (next.size == UINT64_MAX || !read_box(from, next.start + next.size, &next))
            return fail(say,
                        "the JP2 file has no codestream: it is truncated, or a box is damaged");
        if (next.size > INT32_MAX || !is_any_of(&next, "jp2hihdrbpcccolrpclrcmapcdef"))
            continue;
        if (!is_any_of(&next, "jp2h")) {
            buffer_put_number(out, BOX_HEADER_BYTES + next.size, 4);
            buffer_put(out, next.type, sizeof next.type);
        }
        stream_append(from, next.start, next.size, out);
    }
    store_number(out->data + SIGNATURE_BYTES, out->size - SIGNATURE_BYTES, 4);
    buffer_put(out, "\0\0\0\0jp2c", BOX_HEADER_BYTES);
    headers->start = next.start;
    headers->end = next.size == UINT64_MAX ? UINT64_MAX : next.start + next.size;
    return true;
}

static bool read_main_header(file_headers *headers, stream *from, const messages *say) {
    uint8_t start[SEGMENT_START_BYTES];
    for (uint64_t at = headers->start;
         stream_read(from, at, start, sizeof start) == sizeof start;) {
        const uint32_t marker = marker_at(start);
        if ((at == headers->start) != (marker == MARKER_SOC) || start[0] != 0xFF)
            return fail(say, "not a JPEG 2000 codestream, or a damaged one: byte %ju has %04X",
                        (uintmax_t)at, marker);
        if (marker == MARKER_SOT) {
            headers->first_part = at;
            return true;
        }
        const bool is_lone =
            marker == MARKER_SOC || (marker >= FIRST_LONE_MARKER && marker <= LAST_LONE_MARKER);
        const size_t size = is_lone ? MARKER_BYTES : segment_size(start);
        const opj_marker_info_t entry = {(uint16_t)marker, (OPJ_OFF_T)at, (int)size};
        buffer_put(&headers->markers, &entry, sizeof entry);
        headers->has_packed_headers |= marker == MARKER_PPM;
        byte_buffer *out = marker == MARKER_TLM ? &headers->part_lengths : &headers->bytes;
        if (stream_append(from, at, size, out) < size || headers->markers.has_failed)
            break;
        at += size;
    }
    return headers->bytes.has_failed || headers->markers.has_failed
               ? fail_memory(say)
               : fail(say, "the file is truncated inside its main header");
}

/* An opj_image_t has nothing to say that its samples are floats. Deeper integers overflow in
 * libopenjp2, so no program expects them. */
static bool components_fit(const file_headers *headers, const messages *say) {
    enum { MOST_BITS = 28 };
    for (uint32_t c = 0; c < headers->info.components; c++) {
        const gpuj2k_plane plane = headers_plane(headers, c, (rect){0}, 0);
        if (plane.sample_type == GPUJ2K_F16 || plane.sample_type == GPUJ2K_F32)
            return fail(say, "component %u holds floats, by a non-linearity of Part 2", c);
        if (plane.bits > MOST_BITS)
            return fail(say, "component %u has %u bits; the limit is %d", c, plane.bits, MOST_BITS);
    }
    return true;
}

bool headers_read(file_headers *headers, stream *from, bool is_boxed, const messages *say) {
    *headers = (file_headers){
        .info = GPUJ2K_INIT(gpuj2k_info), .coding = GPUJ2K_INIT(gpuj2k_coding), .end = UINT64_MAX};
    if ((is_boxed && !read_boxes(headers, from, say)) || !read_main_header(headers, from, say))
        return false;
    buffer_put_number(&headers->bytes, MARKER_EOC, MARKER_BYTES);
    if (headers->bytes.has_failed)
        return fail_memory(say);
    const gpuj2k_source source = {
        .struct_size = sizeof source, .data = headers->bytes.data, .size = headers->bytes.size};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    if (gpuj2k_open(NULL, &source, &headers->image, &report) != GPUJ2K_OK)
        return fail(say, "%s", report.message);
    (void)gpuj2k_get_info(headers->image, &headers->info);
    (void)gpuj2k_get_coding(headers->image, &headers->coding);
    if (!components_fit(headers, say))
        return false;
    const gpuj2k_coding *coding = &headers->coding;
    const rect area = {coding->x_origin, coding->y_origin, coding->x_origin + headers->info.width,
                       coding->y_origin + headers->info.height};
    headers->tiling = (grid){area, coding->tile_x_origin, coding->tile_y_origin, coding->tile_width,
                             coding->tile_height};
    return true;
}

void headers_free(file_headers *headers) {
    gpuj2k_close(headers->image);
    headers->image = NULL;
    buffer_free(&headers->bytes);
    buffer_free(&headers->markers);
    buffer_free(&headers->part_lengths);
}

gpuj2k_plane headers_plane(const file_headers *headers, uint32_t component, rect area,
                           uint32_t reduce) {
    const gpuj2k_view view = {.struct_size = sizeof view,
                              .flags = GPUJ2K_RAW_COMPONENTS,
                              .component_count = 1,
                              .components = &component};
    gpuj2k_plane plane = GPUJ2K_INIT(gpuj2k_plane);
    (void)gpuj2k_get_plane(headers->image, &view, 0, &plane);
    plane_fit(&plane, area, reduce);
    return plane;
}
