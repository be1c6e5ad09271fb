/* The boxes before a codestream. These are the few that OpenJPEG writes, so that other programs see
 * in a client's file what they have always seen: the library's own would declare a fourth
 * component that is not marked as alpha to be none, and would make CMYK a JPX file. */
#ifndef OPENJP2_ENCODE_BOXES_H
#define OPENJP2_ENCODE_BOXES_H

#include "openjp2/bytes.h"
#include "openjp2/messages.h"

/* Ends with the header of the codestream's box, whose length is still 0. */
bool boxes_write(byte_buffer *out, const opj_image_t *image, bool is_ht, const messages *say);

#endif
