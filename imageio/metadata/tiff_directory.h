/* TIFF directories as lists of fields. EXIF data and GeoJP2 boxes are little TIFF structures whose
 * fields must be copied whatever their tags, which libtiff has no call for. */
#ifndef IMAGEIO_METADATA_TIFF_DIRECTORY_H
#define IMAGEIO_METADATA_TIFF_DIRECTORY_H

#include "imageio/description/description.h"

#include <tiff.h>

enum { MAX_FIELDS = 512 };
enum { GDAL_METADATA_TAG = 42112, GDAL_NODATA_TAG = 42113 };

typedef struct {
    const uint8_t *data;
    size_t size;
    bool big_endian, is_bigtiff;
} tiff_view;

typedef struct {
    uint16_t tag, type;
    uint32_t count;
    const uint8_t *values; /* borrowed; NULL if the one value is `number` */
    bool big_endian;       /* the order of the values' bytes */
    uint64_t number;
} tiff_field;

typedef struct {
    tiff_field fields[MAX_FIELDS];
    uint32_t count;
    uint32_t unreadable; /* fields that were left out */
    bool lacks_needed;   /* one of them was the profile, or GDAL's */
    uint64_t next;       /* the offset of the directory that follows, or 0 */
} tiff_directory;

typedef struct { /* bytes that will lie at `base` in a TIFF structure */
    blob bytes;
    uint64_t base;
    uint64_t last_link; /* where the last directory has the offset of its next */
    bool big_endian, is_bigtiff, failed;
    uint32_t unreadable; /* fields of child directories that were left out */
} tiff_builder;

/* Reads the header and the first directory, or returns false if they are not there. */
bool read_first_directory(const uint8_t *data, size_t size, tiff_view *view, tiff_directory *first);
/* The same for the directory at an offset, or for 0 the first. */
bool read_directory_at(const uint8_t *data, size_t size, uint64_t offset, tiff_view *view,
                       tiff_directory *directory);
size_t field_bytes(const tiff_field *field);
const tiff_field *find_field(const tiff_directory *directory, uint16_t tag);
/* Value `index` of a field of whole numbers or doubles. 0 if it has none, or the field is NULL. */
double field_value(const tiff_field *field, size_t index);
static inline tiff_field short_field_of(uint16_t tag, uint32_t number) {
    return (tiff_field){.tag = tag, .type = TIFF_SHORT, .count = 1, .number = number};
}
/* Keeps the fields in order of tag. A tag that is there already stays as it is. */
void add_field(tiff_directory *directory, tiff_field field);

/* Appends the directories that the field points to (EXIF, GPS), if any, and points it at them. */
void append_children(tiff_builder *builder, const tiff_view *source, tiff_field *field);
uint64_t append_directory(tiff_builder *builder, const tiff_directory *directory); /* its offset */
void append_bytes(tiff_builder *builder, const void *data, size_t size);
/* A structure of one directory, as one of the description's blocks. The directory's children come
 * from `source`. GeoJP2's block also gets the one grey pixel that makes it a valid image. */
bool set_block_of_fields(description *described, block_kind kind, const tiff_view *source,
                         tiff_directory *fields, remarks *notes);
/* The header for a first directory at this offset. Returns its size. */
size_t make_header(const tiff_builder *builder, uint64_t first_directory, uint8_t header[16]);

#endif
