/* What the TIFF reader and writer share. */
#ifndef IMAGEIO_TIFF_COMMON_H
#define IMAGEIO_TIFF_COMMON_H

#include "imageio/drivers.h"

#include <tiffio.h>

/* A file in memory or an output file, behind libtiff's callbacks. */
typedef struct {
    const input_file *input;
    output_file *output;
    uint64_t position, size;
} tiff_stream;

TIFF *tiff_open(tiff_stream *stream, const char *mode);
/* Where libtiff's messages on this thread go from now on. Either may be NULL. */
void tiff_report_to(remarks *errors, remarks *warnings);

/* Adds the row to what libtiff has said, if anything. Returns false. */
bool tiff_refuse_damage(uint32_t row, remarks *notes);

/* A chunk is a strip or a tile. A band is the picture's rows that one row of chunks covers. */
typedef struct {
    TIFF *tiff;
    tiff_stream stream;
    uint32_t width, height; /* of a chunk */
    uint32_t planes;        /* 1, or the number of components if each has its own chunks */
    uint32_t samples, bits; /* of one pixel in a chunk, and of one sample */
    size_t row_bytes;       /* of a chunk */
    uint32_t flips[3];      /* see tiff_find_flips */
    uint8_t *chunk, *band;
} tiff_chunks;

/* Fills in the sizes from the directory. */
bool tiff_chunks_measure(tiff_chunks *chunks, uint32_t strip_rows, remarks *notes);
bool tiff_chunks_allocate(tiff_chunks *chunks, remarks *notes);
/* Allocates the band on first use: whole bands never pass through it. */
uint8_t *tiff_band(tiff_chunks *chunks, const picture_shape *shape, remarks *notes);
void tiff_chunks_release(tiff_chunks *chunks);

static inline uint32_t smaller(uint32_t a, uint32_t b) { return a < b ? a : b; }
static inline size_t tiff_band_bytes(const tiff_chunks *chunks, const picture_shape *shape) {
    return shape_row_bytes(shape) * smaller(chunks->height, shape->height);
}
/* Whether a chunk's pixels are byte for byte the picture's. */
static inline bool chunks_match_memory(const tiff_chunks *chunks) {
    return chunks->planes == 1 && chunks->bits == 8 * bytes_for_bits(chunks->bits) &&
           !chunks->flips[0] && !chunks->flips[1];
}

static inline uint16_t tiff_short_field(TIFF *tiff, uint32_t tag, uint16_t otherwise) {
    uint16_t value;
    return TIFFGetField(tiff, tag, &value) ? value : otherwise;
}

/* pages.c. The first leaves libtiff at the first directory, and finds that of a mask, or 0.
 * A thumbnail is a further image that only looks like one. */
bool tiff_check_one_image(TIFF *tiff, const input_file *file, uint64_t *mask_directory,
                          bool *has_thumbnail, remarks *notes);
uint64_t tiff_data_end(TIFF *tiff); /* of the present directory's strips or tiles */

/* channels.c */
uint16_t tiff_photometric(TIFF *tiff);
bool tiff_describe_channels(TIFF *tiff, description *described, remarks *notes);
bool tiff_set_channels(TIFF *tiff, const description *described, uint32_t samples);
/* The InkNames field. */
bool tiff_name_inks(description *described, const blob *names, remarks *notes);
bool tiff_list_inks(description *described, blob *names, remarks *notes);
/* The bits of the first three channels that are stored inverted. */
void tiff_find_flips(const description *described, uint32_t flips[3]);

/* deflate.c. Checks a strip or tile, whose first rows may be in `chunk`; that is then spoilt. */
bool tiff_deflate_is_sound(const tiff_chunks *chunks, uint32_t index, uint32_t decoded_rows);

/* ycbcr.c */
bool tiff_start_ycbcr(tiff_chunks *chunks, const picture_reader *reader);
bool tiff_read_ycbcr_band(tiff_chunks *chunks, const picture_shape *shape, uint8_t *band,
                          uint32_t top, remarks *notes);

/* metadata.c */
bool tiff_read_metadata(TIFF *tiff, const input_file *file, description *described, remarks *notes);
/* A GeoJP2 box is a TIFF file, whose fields may be GDAL's as well as GeoTIFF's. */
bool tiff_read_geojp2(description *described, const blob *box, remarks *notes);
void tiff_set_resolution(TIFF *tiff, const description *described);
/* Gives a finished file a new first directory, which has the metadata's fields as well. */
bool tiff_append_metadata(output_file *file, description *described, remarks *notes);

#endif
