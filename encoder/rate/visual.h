/* Weighs errors by how well eyes see them, for GPUJ2K_TUNE_VISUAL (T.800 J.12).
 *
 * Eyes see less of an error that is fine, diagonal, or in the colour alone. So each band has a
 * weight, which makes its step coarser or finer and counts in PCRD's slopes. A texture also masks
 * the errors within it, so a block that is busier than the rest of its band weighs less, and a
 * calmer one more. A decoder needs to know none of this. */
#ifndef ENCODER_RATE_VISUAL_H
#define ENCODER_RATE_VISUAL_H

#include "encoder/file/parameters.h"
#include "encoder/rate/forecast.h"

typedef enum { SEEN_AS_BRIGHTNESS, SEEN_AS_BLUE, SEEN_AS_RED, SEEN_COUNT } seen_as;

/* The step of the lightest band is this many octaves coarser than it is for the best PSNR. */
enum { VISUAL_COARSER_OCTAVES = 4 };

/* Without visual tuning, every component is seen as brightness and every weight is 1. */
seen_as visual_role(const encode_parameters *parameters, uint32_t component);
/* What a squared error in a band counts for. Level 1 is the finest. */
double visual_band_weight(const encode_parameters *parameters, uint32_t component, uint32_t level,
                          uint32_t orientation);
/* A band_quantiser's masking_length. An index of 1 is worth `amplitude` in the samples. */
uint8_t visual_masking_length(const encode_parameters *parameters, uint32_t component,
                              uint32_t orientation, double amplitude);
/* What a block's errors count for, beside those of its whole band. */
float visual_block_weight(const band_quantiser *quantiser, const block_survey *block,
                          const length_histogram *band);

#endif
