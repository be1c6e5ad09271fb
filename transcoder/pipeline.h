/* Transcoding, as a codec's workers run it. */
#ifndef TRANSCODER_PIPELINE_H
#define TRANSCODER_PIPELINE_H

#include "device/chunk.h"

extern const pipeline transcode_pipeline;

#endif
