/* The marker segments of a JPEG file that are not its picture (T.81 annex B, and JFIF). An
 * application segment says what it holds by the text that it starts with. */
#include "imageio/jpeg/common.h"
#include "imageio/metadata/exif.h"
#include "imageio/metadata/icc.h"

#include <endian.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SOI = 0xD8, SOS = 0xDA, TEM = 0x01, MOST_SEGMENT_BYTES = 65533 };
enum { MOST_SCANS = 1000 }; /* each may pass over the whole picture; encoders write ten */
enum { MOST_PROFILE_BYTES = 255 * (MOST_SEGMENT_BYTES - 14) }; /* ICC.1, B.4 */
enum { UNIT_NONE, UNIT_INCH, UNIT_CENTIMETRE };
enum { IPTC_RESOURCE = 0x0404, IPTC_DIGEST_RESOURCE = 0x0425, RESOURCE_HEADER_BYTES = 12 };

typedef struct {
    int marker;
    const char *label;
    size_t label_bytes;
} segment_kind;

#define KIND(application, label)                                                                   \
    { JPEG_APP0 + (application), label, sizeof(label) }

static const segment_kind exif_kind = KIND(1, "Exif\0"), profile_kind = KIND(2, "ICC_PROFILE"),
                          xmp_kind = KIND(1, "http://ns.adobe.com/xap/1.0/"),
                          photoshop_kind = KIND(13, "Photoshop 3.0"),
                          pictures_kind = KIND(2, "MPF");

typedef struct {
    int marker;
    blob contents;
    size_t end;
} segment;

/* Finds the next marker from `end` on, which passes over any coded data. False at the file's end.
 */
static bool next_segment(const input_file *file, segment *found) {
    const uint8_t *at = file->data + found->end, *const end = file->data + file->size;
    while ((at = memchr(at, 0xFF, (size_t)(end - at))) && ++at < end) {
        if (*at <= TEM || *at == 0xFF || (*at >= JPEG_RST0 && *at < SOI))
            continue;
        const bool stands_alone = *at == SOI || *at == JPEG_EOI;
        const size_t size = stands_alone || end - at < 3 ? 0 : (size_t)at[1] << 8 | at[2];
        if (!stands_alone && (size < 2 || size >= (size_t)(end - at)))
            return false;
        *found = (segment){*at, .end = (size_t)(at + 1 - file->data) + size};
        if (!stands_alone)
            found->contents = (blob){(uint8_t *)at + 3, size - 2};
        return true;
    }
    return false;
}

static bool is_of_kind(const segment *found, const segment_kind *kind) {
    return found->marker == kind->marker && found->contents.size >= kind->label_bytes &&
           !memcmp(found->contents.data, kind->label, kind->label_bytes);
}

static blob after_label(const segment *found, const segment_kind *kind) {
    return (blob){found->contents.data + kind->label_bytes,
                  found->contents.size - kind->label_bytes};
}

bool jpeg_check_segments(const input_file *file, remarks *notes) {
    segment found = {0};
    uint64_t pictures = 0, scans = 0;
    bool has_companions = false; /* a camera's previews or gain map, by CIPA DC-007 */
    while (next_segment(file, &found)) {
        has_companions |= is_of_kind(&found, &pictures_kind);
        scans += found.marker == SOS && !pictures;
        if (found.marker != JPEG_EOI)
            continue;
        pictures++;
        const input_file rest = {file->data + found.end, .size = file->size - found.end};
        if (has_companions || format_of_content(&rest) != FORMAT_JPEG)
            break;
    }
    if (!pictures)
        return refuse(notes, "the JPEG file is truncated: it has no end marker");
    if (pictures > 1)
        return refuse_several(pictures, "one JPEG file after another", NULL, notes);
    return scans <= MOST_SCANS || refuse(notes, "the JPEG file has more than %d scans", MOST_SCANS);
}

/* ---- Reading -------------------------------------------------------------------------------- */

static size_t even(size_t size) { return size + size % 2; }

/* Each resource is "8BIM", a number, a counted name and counted data, the last two padded. */
static bool take_resources(description *described, blob list, remarks *notes) {
    while (list.size >= RESOURCE_HEADER_BYTES && !memcmp(list.data, "8BIM", 4)) {
        const uint32_t number = (uint32_t)list.data[4] << 8 | list.data[5];
        const size_t start = 6 + even((size_t)list.data[6] + 1) + sizeof(uint32_t);
        uint32_t size = UINT32_MAX;
        if (start <= list.size)
            memcpy(&size, list.data + start - sizeof size, sizeof size);
        if (start + be32toh(size) > list.size)
            break;
        if (number == IPTC_RESOURCE
                ? !set_block(described, BLOCK_IPTC, list.data + start, be32toh(size), notes)
                : number != IPTC_DIGEST_RESOURCE &&
                      !attach_unread(described, ATTACHED_UNREAD, notes, "a Photoshop resource"))
            return false;
        const size_t end = even(start + be32toh(size)), taken = end < list.size ? end : list.size;
        list = (blob){list.data + taken, list.size - taken};
    }
    return is_all_padding(list.data, list.size) ||
           attach_unread(described, ATTACHED_UNREAD, notes, "a Photoshop resource");
}

static bool take_block(description *described, block_kind kind, blob contents, remarks *notes) {
    return described->blocks[kind].size
               ? attach_unread(described, ATTACHED_UNREAD, notes, "a second %s segment",
                               kind == BLOCK_EXIF ? "EXIF" : "XMP")
               : set_block(described, kind, contents.data, contents.size, notes);
}

static bool take_segment(description *described, const segment *found, remarks *notes) {
    static const segment_kind structural[] = {KIND(0, "JFIF"),
                                              KIND(0, "JFXX"),
                                              KIND(2, "MPF"),
                                              KIND(2, "ICC_PROFILE"),
                                              {JPEG_APP0 + 14, "Adobe", 5}};
    if (is_of_kind(found, &exif_kind))
        return take_block(described, BLOCK_EXIF, after_label(found, &exif_kind), notes);
    if (is_of_kind(found, &xmp_kind))
        return take_block(described, BLOCK_XMP, after_label(found, &xmp_kind), notes);
    if (is_of_kind(found, &photoshop_kind))
        return take_resources(described, after_label(found, &photoshop_kind), notes);
    if (found->marker == JPEG_COM) {
        blob text = found->contents;
        while (text.size && !text.data[text.size - 1])
            text.size--;
        const attachment_kind kind =
            memchr(text.data, '\0', text.size) ? ATTACHED_BINARY_COMMENT : ATTACHED_COMMENT;
        return !text.size ||
               attach(described, (attachment){kind, .channel = WHOLE_PICTURE, .value = text},
                      notes);
    }
    for (size_t i = 0; i < COUNT_OF(structural); i++)
        if (is_of_kind(found, &structural[i]))
            return true;
    return found->marker < JPEG_APP0 ||
           attach_unread(described, ATTACHED_UNREAD, notes, "a JPEG segment APP%d",
                         found->marker - JPEG_APP0);
}

static bool take_profile(j_decompress_ptr jpeg, description *described, remarks *notes) {
    JOCTET *profile = NULL;
    unsigned int size = 0;
    const bool worked =
        jpeg_read_icc_profile(jpeg, &profile, &size)
            ? icc_take(described, profile, size, notes)
            : attach_unread(described, ATTACHED_UNREAD_NEEDED, notes, "its damaged ICC profile");
    free(profile);
    return worked;
}

static void take_density(j_decompress_ptr jpeg, description *described) {
    const pixel_density by_exif = exif_density(&described->blocks[BLOCK_EXIF]);
    const double metres = jpeg->density_unit == UNIT_INCH ? METRES_PER_INCH : 0.01;
    if (jpeg->density_unit == UNIT_NONE && by_exif.x > 0)
        set_density(described, by_exif.x, by_exif.y, true);
    else
        set_density(described, jpeg->X_density / metres, jpeg->Y_density / metres,
                    jpeg->density_unit != UNIT_NONE);
}

bool jpeg_describe_metadata(j_decompress_ptr jpeg, const input_file *file, description *described,
                            remarks *notes) {
    segment found = {0};
    bool has_profile = false;
    while (next_segment(file, &found) && found.marker != JPEG_EOI) {
        has_profile |= is_of_kind(&found, &profile_kind);
        if (!take_segment(described, &found, notes))
            return false;
    }
    take_density(jpeg, described);
    return (!has_profile || take_profile(jpeg, described, notes)) &&
           (is_all_padding(file->data + found.end, file->size - found.end) ||
            attach_unread(described, ATTACHED_UNREAD, notes,
                          "the data after the JPEG picture's end"));
}

/* ---- Writing -------------------------------------------------------------------------------- */

static bool fits(const blob *block, const segment_kind *kind, size_t more) {
    return kind->label_bytes + more + even(block->size) <= MOST_SEGMENT_BYTES;
}

static bool is_storable(double pixels_per_metre) {
    const double per_inch = pixels_per_metre * METRES_PER_INCH;
    return per_inch >= 1 && per_inch <= UINT16_MAX;
}

uint32_t jpeg_holds_metadata(const description *described) {
    const blob *blocks = described->blocks;
    const pixel_density density = density_of(described);
    return FEATURE_ORIENTATION | FEATURE_ASPECT | FEATURE_COMMENTS |
           (blocks[BLOCK_ICC].size <= MOST_PROFILE_BYTES ? FEATURE_PROFILE : 0U) |
           (fits(&blocks[BLOCK_EXIF], &exif_kind, 0) ? FEATURE_EXIF : 0U) |
           (fits(&blocks[BLOCK_XMP], &xmp_kind, 0) ? FEATURE_XMP : 0U) |
           (fits(&blocks[BLOCK_IPTC], &photoshop_kind, RESOURCE_HEADER_BYTES) ? FEATURE_IPTC : 0U) |
           (is_storable(density.x) && is_storable(density.y) ? FEATURE_RESOLUTION : 0U);
}

void jpeg_set_density(j_compress_ptr jpeg, const description *described) {
    pixel_density density = density_of(described);
    if (!(density.x > 0 && density.y > 0))
        return;
    const aspect_ratio ratio = aspect_ratio_of(density);
    const uint32_t larger = ratio.x > ratio.y ? ratio.x : ratio.y;
    const double scale = fmin((double)UINT16_MAX / larger, 1);
    density = described->has_no_unit
                  ? (pixel_density){ratio.x * scale, ratio.y * scale}
                  : (pixel_density){density.x * METRES_PER_INCH, density.y * METRES_PER_INCH};
    jpeg->write_JFIF_header = TRUE;
    jpeg->density_unit = described->has_no_unit ? UNIT_NONE : UNIT_INCH;
    jpeg->X_density = (UINT16)lround(density.x);
    jpeg->Y_density = (UINT16)lround(density.y);
}

static void write_bytes(j_compress_ptr jpeg, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        jpeg_write_m_byte(jpeg, ((const uint8_t *)bytes)[i]);
}

static void start_segment(j_compress_ptr jpeg, const segment_kind *kind, size_t size) {
    jpeg_write_m_header(jpeg, kind->marker, (unsigned)(kind->label_bytes + size));
    write_bytes(jpeg, kind->label, kind->label_bytes);
}

static void write_block(j_compress_ptr jpeg, const segment_kind *kind, const blob *block) {
    if (!block->size)
        return;
    start_segment(jpeg, kind, block->size);
    write_bytes(jpeg, block->data, block->size);
}

static void write_iptc(j_compress_ptr jpeg, const blob *block) {
    static const char nameless_resource[8] = "8BIM\x04\x04";
    if (!block->size)
        return;
    start_segment(jpeg, &photoshop_kind, RESOURCE_HEADER_BYTES + even(block->size));
    write_bytes(jpeg, nameless_resource, sizeof nameless_resource);
    write_bytes(jpeg, &(uint32_t){htobe32((uint32_t)block->size)}, sizeof(uint32_t));
    write_bytes(jpeg, block->data, block->size);
    write_bytes(jpeg, "", block->size % 2);
}

void jpeg_write_metadata(j_compress_ptr jpeg, const description *described) {
    const blob *blocks = described->blocks;
    write_block(jpeg, &exif_kind, &blocks[BLOCK_EXIF]);
    write_block(jpeg, &xmp_kind, &blocks[BLOCK_XMP]);
    if (blocks[BLOCK_ICC].size)
        jpeg_write_icc_profile(jpeg, blocks[BLOCK_ICC].data, (unsigned)blocks[BLOCK_ICC].size);
    write_iptc(jpeg, &blocks[BLOCK_IPTC]);
    for (size_t i = 0; i < described->attachment_count; i++) /* only comments are left */
        write_block(jpeg, &(segment_kind){.marker = JPEG_COM}, &described->attachments[i].value);
}
