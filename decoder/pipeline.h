/* Decoding, as the codec's lanes run it. */
#ifndef DECODER_PIPELINE_H
#define DECODER_PIPELINE_H

#include "core/batch.h"

extern const pipeline decode_pipeline;

#endif
