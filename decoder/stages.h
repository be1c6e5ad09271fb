/* A back end, as the decoder sees it. */
#ifndef DECODER_STAGES_H
#define DECODER_STAGES_H

#include "device/copy.h"
#include "dwt/stages.h"
#include "entropy/stages.h"
#include "pixel/resize.h"
#include "pixel/stages.h"

typedef struct {
    copy_stage *copy;
    spare_decode_stage *decode_mq; /* these two are Tier-1 */
    block_decode_stage *decode_ht;
    level_stage *synthesise;
    pixel_stage *store;
    render_stage *render;
    resize_stage *resize;
    blank_stage *blank;
} decode_stages;

const decode_stages *decode_stages_of(const queue *q);

#endif
