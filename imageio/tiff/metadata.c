/* Metadata between the fields of a TIFF file and the blocks that other formats keep it in. */
#include "imageio/metadata/icc.h"
#include "imageio/metadata/items.h"
#include "imageio/metadata/position.h"
#include "imageio/metadata/tiff_directory.h"
#include "imageio/tiff/common.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Where a field of the first directory goes: into a block_kind, or as below. */
enum { FIELD_OF_STRUCTURE = BLOCK_KINDS, FIELD_UNKNOWN };
enum { GEO_KEYS_TAG = 34735, LERC_PARAMETERS_TAG = 50674 };
enum {
    RATING_TAG = 18246,
    RATING_PERCENT_TAG = 18249,
    WINDOWS_TITLE_TAG = 40091,
    WINDOWS_SUBJECT_TAG = 40095
};

static bool is_among(uint16_t tag, const uint16_t *tags, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (tags[i] == tag)
            return true;
    return false;
}

static uint32_t home_of(uint16_t tag) {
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
                                           TIFFTAG_PRIMARYCHROMATICITIES,
                                           TIFFTAG_TARGETPRINTER,
                                           TIFFTAG_PHOTOSHOP,
                                           RATING_TAG,
                                           RATING_PERCENT_TAG};
    if (is_among(tag, descriptive, COUNT_OF(descriptive)) ||
        (tag >= WINDOWS_TITLE_TAG && tag <= WINDOWS_SUBJECT_TAG))
        return BLOCK_EXIF;
    if (is_position_tag(tag))
        return BLOCK_GEOTIFF;
    switch (tag) {
    case TIFFTAG_ICCPROFILE:
        return BLOCK_ICC;
    case TIFFTAG_XMLPACKET:
        return BLOCK_XMP;
    case TIFFTAG_RICHTIFFIPTC:
        return BLOCK_IPTC;
    case TIFFTAG_GRAYRESPONSECURVE:
    case TIFFTAG_DOTRANGE:
        return FIELD_UNKNOWN;
    case GDAL_METADATA_TAG:
    case GDAL_NODATA_TAG:
    case LERC_PARAMETERS_TAG:
        return FIELD_OF_STRUCTURE;
    default: /* up to here, TIFF 6's remaining tags say how the samples are stored */
        return tag <= TIFFTAG_REFERENCEBLACKWHITE ? FIELD_OF_STRUCTURE : FIELD_UNKNOWN;
    }
}

/* ---- Reading -------------------------------------------------------------------------------- */

static bool extract_block(const tiff_view *source, const tiff_directory *first, block_kind kind,
                          description *described, remarks *notes) {
    tiff_directory chosen = {0};
    for (uint32_t i = 0; i < first->count; i++)
        if (home_of(first->fields[i].tag) == kind)
            add_field(&chosen, first->fields[i]);
    return set_block_of_fields(described, kind, source, &chosen, notes);
}

static bool read_gdal_fields(const tiff_directory *first, description *described, remarks *notes) {
    const tiff_field *items = find_field(first, GDAL_METADATA_TAG),
                     *nodata = find_field(first, GDAL_NODATA_TAG);
    return (!items || items->count <= 1 ||
            items_read(described, items->values, field_bytes(items), notes)) &&
           (!nodata || nodata_read(described, nodata->values, field_bytes(nodata), notes));
}

bool tiff_read_geojp2(description *described, const blob *box, remarks *notes) {
    tiff_view view;
    tiff_directory first;
    if (!read_first_directory(box->data, box->size, &view, &first))
        return attach_unread(described, ATTACHED_UNREAD, notes, "its damaged GeoJP2 box");
    return read_gdal_fields(&first, described, notes) &&
           extract_block(&view, &first, BLOCK_GEOTIFF, described, notes);
}

static void read_resolution(TIFF *tiff, description *described) {
    float across, down;
    if (!TIFFGetField(tiff, TIFFTAG_XRESOLUTION, &across) ||
        !TIFFGetField(tiff, TIFFTAG_YRESOLUTION, &down))
        return;
    const uint16_t unit = tiff_short_field(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
    const double metres = unit == RESUNIT_CENTIMETER ? 0.01 : METRES_PER_INCH;
    set_density(described, across / metres, down / metres, unit != RESUNIT_NONE);
}

/* TIFF 6, section 20, can state a colour space without a profile. */
static bool read_colorimetry(TIFF *tiff, description *described, remarks *notes) {
    const bool is_grey = described->colour == COLOUR_GREY;
    if (described->blocks[BLOCK_ICC].size || has_palette(described) ||
        !(is_grey || described->colour == COLOUR_RGB))
        return true;
    chromaticities colours = srgb_chromaticities;
    transfer_curve curve = {0};
    const float *stated;
    for (size_t i = 0; i < 2 && TIFFGetField(tiff, TIFFTAG_WHITEPOINT, &stated); i++)
        colours.white[i] = stated[i];
    for (size_t i = 0; i < 6 && TIFFGetField(tiff, TIFFTAG_PRIMARYCHROMATICITIES, &stated); i++)
        colours.primaries[i / 2][i % 2] = stated[i];
    const uint16_t **tables = curve.tables;
    const uint32_t bits = described->channels->bits;
    if (bits <= 16 && !described->was_white_zero &&
        TIFFGetField(tiff, TIFFTAG_TRANSFERFUNCTION, &tables[0], &tables[1], &tables[2]) &&
        tables[0]) {
        curve.entries = 1U << bits;
        for (size_t c = 1; c < 3; c++)
            tables[c] = tables[c] ? tables[c] : tables[0];
    }
    return icc_describe(described, &colours, &curve, notes);
}

/* Under the names that GDAL shows them by. One that only repeats the depth says nothing. */
static bool read_extreme(const tiff_field *field, const char *name, double implied,
                         description *described, remarks *notes) {
    char text[32];
    const double value = field_value(field, 0);
    return !field || value == implied ||
           attach_text(described, name, UTF_8, text,
                       (size_t)snprintf(text, sizeof text, "%.17g", value), notes);
}

static bool read_ranges(TIFF *tiff, const tiff_directory *first, description *described,
                        remarks *notes) {
    const channel_description *channel = described->channels;
    const bool is_padded = channel->claimed_bits && channel->padding == PADDING_ABOVE;
    const double white =
        channel->maximum ? channel->maximum
                         : ldexp(1, (int)(is_padded ? channel->claimed_bits : channel->bits)) - 1;
    const float
        *levels; /* black and white for each colour. Those of YCbCr are sometimes left in. */
    const bool is_narrow = tiff_photometric(tiff) == PHOTOMETRIC_RGB &&
                           TIFFGetField(tiff, TIFFTAG_REFERENCEBLACKWHITE, &levels) &&
                           levels[0] == levels[2] &&
                           (levels[0] > 0 || (levels[1] < white && levels[1] > white / 2));
    return read_extreme(find_field(first, TIFFTAG_MINSAMPLEVALUE), "TIFFTAG_MINSAMPLEVALUE", 0,
                        described, notes) &&
           read_extreme(find_field(first, TIFFTAG_MAXSAMPLEVALUE), "TIFFTAG_MAXSAMPLEVALUE", white,
                        described, notes) &&
           (!is_narrow ||
            attach_unread(described, ATTACHED_UNREAD_NEEDED, notes,
                          "its ReferenceBlackWhite of %g to %g", levels[0], levels[1]));
}

static bool take_field(const tiff_field *field, description *described, remarks *notes) {
    const uint32_t home = home_of(field->tag);
    if (home == FIELD_UNKNOWN)
        return attach_unread(described, ATTACHED_UNREAD, notes, "TIFF tag %u", field->tag);
    if (field->tag == TIFFTAG_INKNAMES)
        return tiff_name_inks(described, &(blob){(uint8_t *)field->values, field_bytes(field)},
                              notes);
    if (home == BLOCK_ICC)
        return icc_take(described, field->values, field_bytes(field), notes);
    return (home != BLOCK_XMP && home != BLOCK_IPTC) ||
           set_block(described, (block_kind)home, field->values, field_bytes(field), notes);
}

bool tiff_read_metadata(TIFF *tiff, const input_file *file, description *described,
                        remarks *notes) {
    tiff_view view;
    tiff_directory first;
    bool worked =
        read_directory_at(file->data, file->size, TIFFCurrentDirOffset(tiff), &view, &first) &&
        (!first.unreadable ||
         attach_unread(described, first.lacks_needed ? ATTACHED_UNREAD_NEEDED : ATTACHED_UNREAD,
                       notes, "a damaged TIFF field"));
    /* GDAL packs 24 bits from the top, and libtiff takes them for three bytes in the file's order.
     */
    if (worked && described->channels->bits == 24 && !view.big_endian &&
        (find_field(&first, GDAL_METADATA_TAG) || find_field(&first, GEO_KEYS_TAG)))
        return refuse(notes, "programs disagree on the byte order of its 24-bit samples; convert "
                             "it to 32 bits first, with gdal_translate -co NBITS=32 for one");
    read_resolution(tiff, described);
    for (uint32_t i = 0; worked && i < first.count; i++)
        worked = take_field(&first.fields[i], described, notes);
    return worked && read_gdal_fields(&first, described, notes) &&
           read_ranges(tiff, &first, described, notes) &&
           read_colorimetry(tiff, described, notes) &&
           extract_block(&view, &first, BLOCK_EXIF, described, notes) &&
           extract_block(&view, &first, BLOCK_GEOTIFF, described, notes);
}

/* ---- Writing -------------------------------------------------------------------------------- */

/* Pixels per metre cannot state 300 dpi exactly, so what is that close to a whole number is one. */
static bool is_whole(double value) { return fabs(value - round(value)) < value * 2e-5; }
static double tidy(double value) { return is_whole(value) ? round(value) : value; }

static void set_resolution(TIFF *tiff, uint32_t unit, double across, double down) {
    (void)TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, unit);
    (void)TIFFSetField(tiff, TIFFTAG_XRESOLUTION, across);
    (void)TIFFSetField(tiff, TIFFTAG_YRESOLUTION, down);
}

void tiff_set_resolution(TIFF *tiff, const description *described) {
    const pixel_density density = density_of(described);
    if (!(density.x > 0 && density.y > 0))
        return;
    if (described->has_no_unit) {
        const aspect_ratio ratio = aspect_ratio_of(density);
        set_resolution(tiff, RESUNIT_NONE, ratio.x, ratio.y);
        return;
    }
    const bool is_metric = !is_whole(density.x * METRES_PER_INCH) && is_whole(density.x * 0.01);
    const double metres = is_metric ? 0.01 : METRES_PER_INCH;
    set_resolution(tiff, is_metric ? RESUNIT_CENTIMETER : RESUNIT_INCH, tidy(density.x * metres),
                   tidy(density.y * metres));
}

static void add_bytes(tiff_directory *directory, uint16_t tag, uint16_t type, const blob *item) {
    if (item->size)
        add_field(directory, (tiff_field){.tag = tag,
                                          .type = type,
                                          .count = (uint32_t)item->size,
                                          .values = item->data});
}

/* A transfer function has an entry for each sample value, and the profile says it anyway. */
static bool fits_directory(const tiff_field *field, const description *described) {
    const uint64_t entries = (uint64_t)1 << described->channels->bits;
    return field->tag != TIFFTAG_TRANSFERFUNCTION || field->count == entries ||
           field->count == entries * count_role(described, ROLE_COLOUR);
}

static void add_block(tiff_directory *to, tiff_builder *builder, const description *described,
                      block_kind kind, remarks *notes) {
    const blob *block = &described->blocks[kind];
    const char *name = kind == BLOCK_EXIF ? "EXIF" : "GeoTIFF";
    tiff_view view;
    tiff_directory fields;
    if (!block->size)
        return;
    if (!read_first_directory(block->data, block->size, &view, &fields)) {
        note_loss(notes, "the %s data is damaged, and is dropped", name);
        return;
    }
    for (tiff_field *field = fields.fields; field < fields.fields + fields.count; field++) {
        if (field->tag == TIFFTAG_IMAGEDESCRIPTION && field->count > 1 && !field->values[0])
            continue; /* exif_forget_shape has blanked it */
        if (home_of(field->tag) == kind && fits_directory(field, described)) {
            append_children(builder, &view, field);
            add_field(to, *field);
        } else if (home_of(field->tag) != FIELD_OF_STRUCTURE) {
            note_loss(notes, "%s tag %u is not carried", name, field->tag);
        }
    }
    if (fields.unreadable || builder->unreadable)
        note_loss(notes, "damaged %s fields are dropped", name);
}

static bool append_merged(output_file *file, const input_file *written, const tiff_directory *own,
                          const description *described, remarks *notes) {
    tiff_view view;
    tiff_directory first;
    if (!read_first_directory(written->data, written->size, &view, &first))
        return refuse(notes, "the TIFF output cannot be read back");
    tiff_builder builder = {
        .base = written->size, .big_endian = view.big_endian, .is_bigtiff = view.is_bigtiff};
    for (uint32_t i = 0; i < own->count; i++)
        add_field(&first, own->fields[i]);
    add_block(&first, &builder, described, BLOCK_GEOTIFF, notes);
    add_block(&first, &builder, described, BLOCK_EXIF, notes);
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

bool tiff_append_metadata(output_file *file, description *described, remarks *notes) {
    const blob *blocks = described->blocks;
    blob items, inks;
    if (!items_write(described, true, &items, notes) || !tiff_list_inks(described, &inks, notes))
        return false;
    char number[32];
    blob nodata = {(uint8_t *)number, 0};
    if (described->channels->has_nodata)
        nodata.size =
            (size_t)snprintf(number, sizeof number, "%.17g", described->channels->nodata) + 1;
    items.size += items.size > 0; /* the terminator */
    tiff_directory own = {0};
    add_bytes(&own, TIFFTAG_ICCPROFILE, TIFF_UNDEFINED, &blocks[BLOCK_ICC]);
    add_bytes(&own, TIFFTAG_XMLPACKET, TIFF_BYTE, &blocks[BLOCK_XMP]);
    add_bytes(&own, TIFFTAG_RICHTIFFIPTC, TIFF_UNDEFINED, &blocks[BLOCK_IPTC]);
    add_bytes(&own, TIFFTAG_INKNAMES, TIFF_ASCII, &inks);
    add_bytes(&own, GDAL_METADATA_TAG, TIFF_ASCII, &items);
    add_bytes(&own, GDAL_NODATA_TAG, TIFF_ASCII, &nodata);
    if (inks.size || described->colour == COLOUR_INKS)
        add_field(&own, short_field_of(TIFFTAG_NUMBEROFINKS, count_role(described, ROLE_COLOUR)));
    input_file written = {0};
    const bool worked =
        !(own.count || blocks[BLOCK_EXIF].size || blocks[BLOCK_GEOTIFF].size) ||
        (output_read_back(file, &written) && append_merged(file, &written, &own, described, notes));
    input_close(&written);
    return worked;
}
