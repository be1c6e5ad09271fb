/* A look over all the chunks of a PNG file, before libpng reads it from the front. */
#ifndef IMAGEIO_PNG_CHUNKS_H
#define IMAGEIO_PNG_CHUNKS_H

#include "imageio/drivers.h"

#include <png.h>

typedef struct {
    size_t rows_start, rows_end; /* the IDAT chunks */
    size_t last_start, end;      /* IEND */
} png_layout;

/* Refuses a file that is cut, or that holds more than one image. */
bool png_find_layout(const input_file *file, png_layout *layout, remarks *notes);
/* All but the shape and the palette, once libpng has read what comes before the rows. */
bool png_describe_metadata(png_structp png, png_infop info, const input_file *file,
                           const png_layout *layout, description *described, remarks *notes);

#endif
