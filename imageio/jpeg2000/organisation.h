/* How a transcoded file is organised: as its source, but for what the user states. */
#ifndef IMAGEIO_JPEG2000_ORGANISATION_H
#define IMAGEIO_JPEG2000_ORGANISATION_H

#include "imageio/jpeg2000/coded.h"

enum { MARKER_FLAGS = GPUJ2K_SOP | GPUJ2K_EPH | GPUJ2K_PLT | GPUJ2K_TLM };

typedef enum { /* the options whose zero is a choice too, once it is stated */
               STATES_ORDER = 1 << 0,
               STATES_TILES = 1 << 1,
               STATES_PRECINCTS = 1 << 2,
               STATES_BLOCK_STYLE = 1 << 3,
               STATES_TILE_PARTS = 1 << 4,
               STATES_LOSSLESS = 1 << 5,
               STATES_NO_OTHER_CODING =
                   1 << 6 /* no tile has its own, and no other component is raised */
} stated_option;

/* `stated` has stated_option bits, and `unwanted_flags` the markers that are to go. */
gpuj2k_coding organisation_of_copy(const gpuj2k_image *source, const gpuj2k_coding *asked,
                                   uint32_t stated, uint32_t unwanted_flags);

#endif
