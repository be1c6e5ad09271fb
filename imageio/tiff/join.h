/* One TIFF file made of several finished ones, each of one picture and any mask: as its pages, or
 * as a picture and its overviews. The strips and tiles are copied as they are. */
#ifndef IMAGEIO_TIFF_JOIN_H
#define IMAGEIO_TIFF_JOIN_H

#include "imageio/formats.h"

typedef struct { /* starts as all zeros but for the file, which was opened with OUTPUT_SEEKS */
    output_file *file;
    bool is_bigtiff; /* may be set before the first page, which is followed if it is BigTIFF */
    uint64_t size;
    uint64_t last_link; /* where the offset of the next directory belongs */
} tiff_book;

/* All pages have one byte order. */
bool tiff_append_page(tiff_book *book, const input_file *page, remarks *notes);

enum { MOST_PYRAMID_LEVELS = 32 };

/* In the order of a cloud-optimised GeoTIFF: every directory, and then the tiles from the smallest
 * level to the picture itself, which is the first of `levels`. */
bool tiff_write_pyramid(output_file *file, const input_file *levels, uint32_t count,
                        remarks *notes);

#endif
