/* A back end, as the encoder sees it. */
#ifndef ENCODER_STAGES_H
#define ENCODER_STAGES_H

#include "device/copy.h"
#include "dwt/stages.h"
#include "encoder/rate/survey.h"
#include "encoder/search/stage.h"
#include "entropy/stages.h"
#include "pixel/stages.h"

typedef struct {
    copy_stage *copy;
    pixel_stage *load;
    level_stage *analyse;
    survey_stage *survey;
    search_stage *search;
    block_encode_stage *encode_mq, *encode_ht;
} encode_stages;

const encode_stages *encode_stages_of(const queue *q);

#endif
