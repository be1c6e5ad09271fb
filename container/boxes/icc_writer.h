/* The little that the boxes need to know of ICC profiles (ICC.1), and the two kinds that are made
 * here. A JP2 file holds only restricted profiles: input or display profiles of three curves and a
 * matrix, or of one grey curve (T.800 I.3.2). */
#ifndef CONTAINER_BOXES_ICC_WRITER_H
#define CONTAINER_BOXES_ICC_WRITER_H

#include "container/bytes.h"

typedef struct {
    const uint8_t *data;
    size_t size;
} icc_profile;

/* How many colours its samples have, or 0 if it does not say. */
uint32_t icc_colour_count(icc_profile profile);
bool icc_is_cmyk(icc_profile profile);
bool icc_is_restricted(icc_profile profile);

/* These write into an empty writer. The first takes the curves and the matrix out of a profile that
 * has more than those, and gives false if it lacks them. */
bool write_restricted_profile(field_writer *out, icc_profile profile);
/* For the X'Y'Z' of digital cinema: CIE XYZ with a gamma of 2.6 (SMPTE ST 428-1). */
void write_cinema_profile(field_writer *out);

#endif
