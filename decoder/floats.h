/* Floats are decoded as the integers that stand for them (pixel/floats.h). */
#ifndef DECODER_FLOATS_H
#define DECODER_FLOATS_H

#include "decoder/strip.h"

/* Turns the outputs that stand for floats into them. It follows all else but the blanking. */
void restore_floats(queue *q, const image_strip *strips, size_t count);

#endif
