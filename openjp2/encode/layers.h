/* The targets of the quality layers. As in OpenJPEG, each tile meets its own share of them. */
#ifndef OPENJP2_ENCODE_LAYERS_H
#define OPENJP2_ENCODE_LAYERS_H

#include "openjp2/encode/plan.h"

/* Once the rest of the plan's coding is known. */
bool layers_read(encode_plan *plan, const opj_cparameters_t *asked, const messages *say);

typedef struct { /* the bytes that no coded sample gets */
    uint64_t of_file, of_tile_job;
} overheads;

/* Adds the tiles' headers to the file's overhead. False if those alone pass the maximum size. */
bool layers_reserve(overheads *outside, const encode_plan *plan, const messages *say);
/* Gives the coding of one tile its targets, for which it borrows `caps`. */
void layers_aim(gpuj2k_coding *coding, uint64_t caps[MOST_LAYERS], const encode_plan *plan,
                uint32_t tile, overheads outside);

#endif
