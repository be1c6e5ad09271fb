/* The profiles that Rsiz names (T.800 A.10). As in OpenJPEG, a profile first overrides the other
 * parameters, and an image that still cannot meet it is written without it, with a warning. */
#ifndef OPENJP2_ENCODE_PROFILES_H
#define OPENJP2_ENCODE_PROFILES_H

#include "openjp2/encode/plan.h"

/* Leaves the profile in rsiz, wherever the client named it. */
void profile_impose(opj_cparameters_t *asked, const opj_image_t *image, const messages *say);
void profile_claim(encode_plan *plan, uint32_t profile, const messages *say);

#endif
