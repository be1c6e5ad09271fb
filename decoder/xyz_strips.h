/* The work that a view's xyz_to adds to a strip. */
#ifndef DECODER_XYZ_STRIPS_H
#define DECODER_XYZ_STRIPS_H

#include "decoder/strip.h"

/* Queues the conversions of those strips that have any, and have not failed. */
void xyz_convert_strips(queue *q, const image_strip *strips, size_t count);

#endif
