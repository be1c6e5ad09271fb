/* What an opj_image_t says of a JP2 file's colours. */
#ifndef OPENJP2_DECODE_COLOUR_H
#define OPENJP2_DECODE_COLOUR_H

#include <openjpeg.h>
#include <stdbool.h>

#include "gpuj2k/gpuj2k.h"

/* Whether the client expects that from opj_read_header already, and not only from decoding. */
bool colour_comes_with_header(void);
/* Sets the colour space and, if asked, the profile. False if memory has run out. */
bool colour_describe(opj_image_t *image, const gpuj2k_image *file, bool gives_profile);

#endif
