/* Host pixels for a caller who brings none. */
#ifndef DECODER_ALLOCATION_H
#define DECODER_ALLOCATION_H

#include "decoder/image.h"

/* Describes what the view decodes to, in the pixels' sample type if they have one, and allocates
 * it. The memory goes back with gpuj2k_free. */
bool allocate_pixels(const gpuj2k_image *image, const gpuj2k_view *view, gpuj2k_pixels *pixels,
                     diagnosis *why);

#endif
