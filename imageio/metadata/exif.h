/* The few things in EXIF data that bear on the samples. The rest is carried without a look. */
#ifndef IMAGEIO_METADATA_EXIF_H
#define IMAGEIO_METADATA_EXIF_H

#include "imageio/description/description.h"

typedef struct {
    uint32_t orientation; /* 1 is upright; 0 if it is not stated */
    bool has_only_orientation;
} exif_summary;

exif_summary exif_summarise(const blob *block);
bool exif_set_only_orientation(description *picture, uint32_t orientation, remarks *notes);
pixel_density exif_density(const blob *block); /* zeros if it states none with a unit */
/* Drops the tags from which a reader of TIFF would make a colour space. */
bool exif_forget_colorimetry(description *picture, remarks *notes);
/* Blanks an ImageDescription by which ImageJ, OME or tifffile would arrange the samples. */
void exif_forget_shape(blob *block);
/* The same for one page of such a stack, where the text is worth keeping as plain text. */
bool exif_set_shape_aside(description *picture, remarks *notes);

#endif
