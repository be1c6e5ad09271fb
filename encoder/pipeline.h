/* Encoding, as a codec's workers run it. */
#ifndef ENCODER_PIPELINE_H
#define ENCODER_PIPELINE_H

#include "device/chunk.h"

extern const pipeline encode_pipeline;

#endif
