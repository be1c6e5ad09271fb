/* Encoding, as the codec's lanes run it. */
#ifndef ENCODER_PIPELINE_H
#define ENCODER_PIPELINE_H

#include "core/batch.h"

extern const pipeline encode_pipeline;

#endif
