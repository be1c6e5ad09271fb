/* What the encoder does otherwise for images of more than 28 bits, whose elements are wide. */
#ifndef ENCODER_WIDE_H
#define ENCODER_WIDE_H

#include "encoder/stages.h"
#include "encoder/tier1.h"

bool has_wide_component(const image_size *size);
/* The back end's stages, but ones that also take wide elements. */
encode_stages wide_encode_stages(const queue *q);
/* Those if any of these runs needs them, and otherwise the back end's own. */
encode_stages stages_for_runs(const queue *q, const block_run *runs, size_t count);

#endif
