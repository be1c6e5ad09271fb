/* Metadata between the fields of a TIFF file and the blocks that other formats keep it in. */
#include "imageio/tiff/common.h"
#include "imageio/tiff/directory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define METRES_PER_INCH 0.0254

enum { ROLE_STRUCTURE = METADATA_KINDS, ROLE_UNKNOWN };

static bool is_among(uint16_t tag, const uint16_t *tags, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (tags[i] == tag)
            return true;
    return false;
}

/* The metadata_kind that carries a field of the first directory, or a role above. */
static uint32_t role_of(uint16_t tag) {
    static const uint16_t descriptive[] = {TIFFTAG_DOCUMENTNAME,
                                           TIFFTAG_IMAGEDESCRIPTION,
                                           TIFFTAG_MAKE,
                                           TIFFTAG_MODEL,
                                           TIFFTAG_ORIENTATION,
                                           TIFFTAG_PAGENAME,
                                           TIFFTAG_XPOSITION,
                                           TIFFTAG_YPOSITION,
                                           TIFFTAG_PAGENUMBER,
                                           TIFFTAG_SOFTWARE,
                                           TIFFTAG_DATETIME,
                                           TIFFTAG_ARTIST,
                                           TIFFTAG_HOSTCOMPUTER,
                                           TIFFTAG_WHITEPOINT,
                                           TIFFTAG_COPYRIGHT,
                                           TIFFTAG_EXIFIFD,
                                           TIFFTAG_GPSIFD,
                                           TIFFTAG_TRANSFERFUNCTION,
                                           TIFFTAG_PRIMARYCHROMATICITIES};
    /* Pixel scale, tie points, transformation, the three key tables; GDAL's two; RPC. */
    static const uint16_t geographic[] = {33550, 33922, 34264, 34735, 34736,
                                          34737, 42112, 42113, 50844};
    if (is_among(tag, descriptive, COUNT_OF(descriptive)))
        return METADATA_EXIF;
    if (is_among(tag, geographic, COUNT_OF(geographic)))
        return METADATA_GEOTIFF;
    switch (tag) {
    case TIFFTAG_ICCPROFILE:
        return METADATA_ICC;
    case TIFFTAG_XMLPACKET:
        return METADATA_XMP;
    case TIFFTAG_RICHTIFFIPTC:
        return METADATA_IPTC;
    default: /* up to here, TIFF 6's remaining tags say how the samples are stored */
        return tag <= TIFFTAG_REFERENCEBLACKWHITE ? ROLE_STRUCTURE : ROLE_UNKNOWN;
    }
}

static tiff_field number_field(uint16_t tag, uint32_t number) {
    return (tiff_field){.tag = tag, .type = TIFF_SHORT, .count = 1, .number = number};
}

static void add_fields_of_kind(tiff_directory *to, tiff_builder *builder, const tiff_view *source,
                               const tiff_directory *from, uint32_t kind) {
    for (uint32_t i = 0; i < from->count; i++) {
        tiff_field field = from->fields[i];
        if (role_of(field.tag) == kind) {
            append_children(builder, source, &field);
            add_field(to, field);
        }
    }
}

/* GeoJP2 asks for a valid image of one grey pixel. */
static void add_one_pixel(tiff_directory *directory, tiff_builder *builder) {
    static const uint16_t ones[] = {
        TIFFTAG_IMAGEWIDTH,      TIFFTAG_IMAGELENGTH,  TIFFTAG_COMPRESSION,    TIFFTAG_PHOTOMETRIC,
        TIFFTAG_SAMPLESPERPIXEL, TIFFTAG_ROWSPERSTRIP, TIFFTAG_STRIPBYTECOUNTS};
    for (size_t i = 0; i < COUNT_OF(ones); i++)
        add_field(directory, number_field(ones[i], 1));
    add_field(directory, number_field(TIFFTAG_BITSPERSAMPLE, 8));
    add_field(directory, number_field(TIFFTAG_STRIPOFFSETS, (uint32_t)builder->bytes.size));
    append_bytes(builder, "", 1);
}

static bool extract_block(const tiff_view *source, const tiff_directory *first, uint32_t kind,
                          blob *block, remarks *notes) {
    tiff_builder builder = {0};
    tiff_directory chosen = {0};
    uint8_t header[16];
    append_bytes(&builder, header, make_header(&builder, 0, header));
    add_fields_of_kind(&chosen, &builder, source, first, kind);
    const bool is_wanted = chosen.count > 0;
    if (kind == METADATA_GEOTIFF)
        add_one_pixel(&chosen, &builder);
    const size_t header_size = make_header(&builder, append_directory(&builder, &chosen), header);
    if (builder.failed || !is_wanted) {
        free(builder.bytes.data);
        return !builder.failed || refuse(notes, "its metadata is too large");
    }
    if (builder.unreadable)
        note_loss(notes, "damaged EXIF fields are dropped");
    memcpy(builder.bytes.data, header, header_size);
    *block = builder.bytes;
    return true;
}

static void read_resolution(TIFF *tiff, picture_metadata *metadata, remarks *notes) {
    float across, down;
    uint16_t unit = RESUNIT_INCH;
    if (!TIFFGetField(tiff, TIFFTAG_XRESOLUTION, &across) ||
        !TIFFGetField(tiff, TIFFTAG_YRESOLUTION, &down) || !(across > 0 && down > 0))
        return;
    (void)TIFFGetField(tiff, TIFFTAG_RESOLUTIONUNIT, &unit);
    if (unit == RESUNIT_NONE) {
        if (across != down)
            note_loss(notes, "the pixel aspect ratio is dropped, as it has no unit");
        return;
    }
    const double metres = unit == RESUNIT_CENTIMETER ? 0.01 : METRES_PER_INCH;
    metadata->x_resolution = across / metres;
    metadata->y_resolution = down / metres;
}

static bool take_field(const tiff_field *field, picture_metadata *metadata, remarks *notes) {
    const uint32_t role = role_of(field->tag);
    if (role == ROLE_UNKNOWN)
        note_loss(notes, "TIFF tag %u%s is not carried", field->tag,
                  field->tag == TIFFTAG_PHOTOSHOP ? " (Photoshop resources)" : "");
    return (role != METADATA_ICC && role != METADATA_XMP && role != METADATA_IPTC) ||
           blob_set(&metadata->items[role], field->values, field_bytes(field), notes);
}

bool tiff_read_metadata(TIFF *tiff, const input_file *file, picture_metadata *metadata,
                        remarks *notes) {
    tiff_view view;
    tiff_directory first;
    if (!read_first_directory(file->data, file->size, &view, &first))
        return refuse(notes, "its TIFF directory is truncated");
    if (first.unreadable)
        note_loss(notes, "%u damaged TIFF fields are dropped", first.unreadable);
    read_resolution(tiff, metadata, notes);
    for (uint32_t i = 0; i < first.count; i++)
        if (!take_field(&first.fields[i], metadata, notes))
            return false;
    return extract_block(&view, &first, METADATA_EXIF, &metadata->items[METADATA_EXIF], notes) &&
           extract_block(&view, &first, METADATA_GEOTIFF, &metadata->items[METADATA_GEOTIFF],
                         notes);
}

/* Pixels per metre cannot state 300 dpi exactly, so what is that close to a whole number is one. */
static bool is_whole(double value) { return fabs(value - round(value)) < value * 2e-5; }
static double tidy(double value) { return is_whole(value) ? round(value) : value; }

void tiff_set_resolution(TIFF *tiff, const picture_metadata *metadata) {
    const double across = metadata->x_resolution, down = metadata->y_resolution;
    if (!(across > 0 && down > 0))
        return;
    const bool is_metric = !is_whole(across * METRES_PER_INCH) && is_whole(across * 0.01);
    const double metres = is_metric ? 0.01 : METRES_PER_INCH;
    (void)TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, is_metric ? RESUNIT_CENTIMETER : RESUNIT_INCH);
    (void)TIFFSetField(tiff, TIFFTAG_XRESOLUTION, tidy(across * metres));
    (void)TIFFSetField(tiff, TIFFTAG_YRESOLUTION, tidy(down * metres));
}

static void add_bytes(tiff_directory *directory, uint16_t tag, uint16_t type, const blob *item) {
    if (item->size)
        add_field(directory, (tiff_field){.tag = tag,
                                          .type = type,
                                          .count = (uint32_t)item->size,
                                          .values = item->data});
}

static void add_block(tiff_directory *to, tiff_builder *builder, const picture_metadata *metadata,
                      uint32_t kind, remarks *notes) {
    const blob *block = &metadata->items[kind];
    const char *name = kind == METADATA_EXIF ? "EXIF" : "GeoTIFF";
    tiff_view view;
    tiff_directory fields;
    if (!block->size)
        return;
    if (!read_first_directory(block->data, block->size, &view, &fields)) {
        note_loss(notes, "the %s data is damaged, and is dropped", name);
        return;
    }
    add_fields_of_kind(to, builder, &view, &fields, kind);
    for (uint32_t i = 0; i < fields.count; i++)
        if (role_of(fields.fields[i].tag) == ROLE_UNKNOWN)
            note_loss(notes, "%s tag %u is not carried", name, fields.fields[i].tag);
    if (fields.unreadable || builder->unreadable)
        note_loss(notes, "damaged %s fields are dropped", name);
}

static bool append_merged(output_file *file, const input_file *written,
                          const picture_metadata *metadata, remarks *notes) {
    tiff_view view;
    tiff_directory first;
    if (!read_first_directory(written->data, written->size, &view, &first))
        return refuse(notes, "the TIFF output cannot be read back");
    tiff_builder builder = {
        .base = written->size, .big_endian = view.big_endian, .is_bigtiff = view.is_bigtiff};
    add_bytes(&first, TIFFTAG_ICCPROFILE, TIFF_UNDEFINED, &metadata->items[METADATA_ICC]);
    add_bytes(&first, TIFFTAG_XMLPACKET, TIFF_BYTE, &metadata->items[METADATA_XMP]);
    add_bytes(&first, TIFFTAG_RICHTIFFIPTC, TIFF_UNDEFINED, &metadata->items[METADATA_IPTC]);
    add_block(&first, &builder, metadata, METADATA_GEOTIFF, notes);
    add_block(&first, &builder, metadata, METADATA_EXIF, notes);
    uint8_t header[16];
    const size_t header_size = make_header(&builder, append_directory(&builder, &first), header);
    const bool worked =
        builder.failed || (!view.is_bigtiff && builder.base + builder.bytes.size > UINT32_MAX)
            ? refuse(notes, "the metadata is too large for the TIFF output")
            : output_write_at(file, builder.base, builder.bytes.data, builder.bytes.size) &&
                  output_write_at(file, 0, header, header_size);
    free(builder.bytes.data);
    return worked;
}

bool tiff_append_metadata(output_file *file, const picture_metadata *metadata, remarks *notes) {
    size_t size = 0;
    for (uint32_t kind = 0; kind < METADATA_KINDS; kind++)
        size += metadata->items[kind].size;
    input_file written = {0};
    const bool worked = !size || (output_read_back(file, &written) &&
                                  append_merged(file, &written, metadata, notes));
    input_close(&written);
    return worked;
}
