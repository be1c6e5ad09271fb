/* The quantiser's steps, and what an error in each band weighs (T.800 annex E). */
#ifndef ENCODER_RATE_STEPS_H
#define ENCODER_RATE_STEPS_H

#include "encoder/file/parameters.h"

/* Also gives each component its coding: `style`, or for an exact one the same with the 5/3. */
bool steps_choose(encode_parameters *parameters, const gpuj2k_coding *coding,
                  const component_style *style, arena *memory, diagnosis *why);
/* Gives every lossy component this base step, in its samples' units. */
void steps_replace(encode_parameters *parameters, double step);
/* Makes the 9/7's steps 2^octaves times those that the options gave. */
void steps_scale(encode_parameters *parameters, double octaves);

#endif
