/* Decoding, as a codec's workers run it. */
#ifndef DECODER_PIPELINE_H
#define DECODER_PIPELINE_H

#include "device/chunk.h"

extern const pipeline decode_pipeline;

#endif
