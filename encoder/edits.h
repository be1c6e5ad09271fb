/* Gives an image with a largest error the quantiser indices that were chosen for it beforehand.
 *
 * Nearly all of them are the nearest ones, so only the exceptions are kept: the parameters' edits.
 * They all lie in the outermost level. */
#ifndef ENCODER_EDITS_H
#define ENCODER_EDITS_H

#include "encoder/rounding.h"
#include "encoder/transform.h"

/* A task with the band's step, and nothing else. */
rounding_task rounding_of_band(const encode_parameters *parameters, uint32_t component,
                               uint32_t resolution, uint32_t orientation);
/* Comes between the wavelet and the survey. It leaves images that have no edits alone. */
void edit_indices(queue *q, const encode_strip *strips, size_t count);

#endif
