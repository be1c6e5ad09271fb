/* How a transcoded file is organised: as its source, but for what the user states. */
#ifndef IMAGEIO_JPEG2000_ORGANISATION_H
#define IMAGEIO_JPEG2000_ORGANISATION_H

#include "imageio/check/check.h"

enum { MARKER_FLAGS = GPUJ2K_SOP | GPUJ2K_EPH | GPUJ2K_PLT | GPUJ2K_TLM };

/* `stated` has stated_option bits, and `unwanted_flags` the markers that are to go. */
gpuj2k_coding organisation_of_copy(const gpuj2k_image *source, const gpuj2k_coding *asked,
                                   uint32_t stated, uint32_t unwanted_flags);

#endif
