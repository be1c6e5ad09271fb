/* The targets of the quality layers. As in OpenJPEG, each tile meets its own share of them. */
#ifndef OPENJP2_ENCODE_LAYERS_H
#define OPENJP2_ENCODE_LAYERS_H

#include "openjp2/encode/plan.h"

/* Once the rest of the plan's coding is known. */
bool layers_read(encode_plan *plan, const opj_cparameters_t *asked, const messages *say);

typedef struct { /* the bytes that lie outside the tile-parts */
    uint64_t of_file, of_tile_job;
} overheads;

/* Gives the coding of one tile its targets, for which it borrows `caps`. */
bool layers_aim(gpuj2k_coding *coding, uint64_t caps[MOST_LAYERS], const encode_plan *plan,
                rect area, overheads outside, const messages *say);

#endif
