/* The stage that counts each block's quantiser indices by bit length, before any is coded. */
#ifndef ENCODER_RATE_SURVEY_H
#define ENCODER_RATE_SURVEY_H

#include "device/queue.h"
#include "model/work.h"

BEGIN_C_DECLARATIONS

/* Reads each block's source, pitch, step, size and element. The surveys are back-end memory. */
typedef void survey_stage(queue *q, const encode_block *blocks, size_t count,
                          block_survey *surveys);

survey_stage survey_blocks_cpu, survey_blocks_cuda;

END_C_DECLARATIONS
#endif
