/* Encoding, with a check of what was promised: a PSNR, or a largest error. */
#ifndef FIDELITY_PIPELINE_H
#define FIDELITY_PIPELINE_H

#include "device/chunk.h"

/* It takes any encode job, and hands those that promise nothing straight to the encoder. */
extern const pipeline checked_encode_pipeline;

#endif
