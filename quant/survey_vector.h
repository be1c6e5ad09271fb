/* One block's survey, built for each instruction set. */
#ifndef QUANT_SURVEY_VECTOR_H
#define QUANT_SURVEY_VECTOR_H

#include "core/cpu.h"
#include "core/work.h"

typedef void block_surveyor(const encode_block *block, block_survey *survey);

VECTOR_DECLARE(block_surveyor, survey_block);

#endif
