/* A region and a size as users write them, which mean pixels only once there is an image. The
 * spellings are those of the IIIF Image API 3.0, and "800x600". */
#ifndef IMAGEIO_JPEG2000_EXCERPT_H
#define IMAGEIO_JPEG2000_EXCERPT_H

#include "imageio/jpeg2000/coded.h"

typedef enum { REGION_FULL, REGION_SQUARE, REGION_PIXELS, REGION_PERCENT } region_kind;
typedef enum { SIZE_FULL, SIZE_PIXELS, SIZE_WITHIN, SIZE_PERCENT } size_kind;

typedef struct { /* all zeros: the whole image */
    region_kind region;
    double corner[2], extent[2];
    size_kind size;
    double sides[2]; /* 0 follows from the other; a percentage is in the first */
    bool may_enlarge;
} excerpt;

/* These say whether the text is well formed. */
bool excerpt_read_region(excerpt *asked, const char *text);
bool excerpt_read_size(excerpt *asked, const char *text);
/* Sets the view's region, clipped to the image, and its new size. */
bool excerpt_apply(const excerpt *asked, const gpuj2k_image *image, gpuj2k_view *view,
                   remarks *notes);

static inline bool excerpt_is_whole(const excerpt *asked) {
    return asked->region == REGION_FULL && asked->size == SIZE_FULL;
}

#endif
