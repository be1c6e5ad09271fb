/* Encoding and transcoding, as a codec's workers run them. */
#ifndef ENCODER_PIPELINE_H
#define ENCODER_PIPELINE_H

#include "device/chunk.h"

extern const pipeline encode_pipeline, transcode_pipeline;

#endif
