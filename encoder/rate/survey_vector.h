/* One block's survey, built for each instruction set. */
#ifndef ENCODER_RATE_SURVEY_VECTOR_H
#define ENCODER_RATE_SURVEY_VECTOR_H

#include "base/cpu.h"
#include "model/work.h"

typedef void block_surveyor(const encode_block *block, block_survey *survey);

VECTOR_DECLARE(block_surveyor, survey_block);

#endif
