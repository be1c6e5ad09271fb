/* What the encoder does otherwise for images of more than 28 bits, whose elements are wide. */
#ifndef ENCODER_WIDE_H
#define ENCODER_WIDE_H

#include "encoder/stages.h"
#include "model/parameters.h"

bool has_wide_component(const image_size *size);
/* The back end's stages, but ones that also take wide elements. */
encode_stages wide_encode_stages(const queue *q);

#endif
