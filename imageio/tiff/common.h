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

/* A chunk is a strip or a tile. A band is the picture's rows that one row of chunks covers. */
typedef struct {
    TIFF *tiff;
    tiff_stream stream;
    uint32_t width, height; /* of a chunk */
    uint32_t planes;        /* 1, or the number of components if each has its own chunks */
    uint32_t samples, bits; /* of one pixel in a chunk, and of one sample */
    size_t row_bytes;       /* of a chunk */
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
    return chunks->planes == 1 && chunks->bits == 8 * bytes_for_bits(chunks->bits);
}

bool tiff_read_metadata(TIFF *tiff, const input_file *file, picture_metadata *metadata,
                        remarks *notes);
void tiff_set_resolution(TIFF *tiff, const picture_metadata *metadata);
/* Gives a finished file a new first directory, which has the metadata's fields as well. */
bool tiff_append_metadata(output_file *file, const picture_metadata *metadata, remarks *notes);

#endif
