/* The search of one job on the CPU, as built for each instruction set. */
#ifndef ENCODER_SEARCH_STAGE_VECTOR_H
#define ENCODER_SEARCH_STAGE_VECTOR_H

#include "base/cpu.h"
#include "encoder/search/stage.h"
#include "encoder/search/tables.h"

typedef void job_searcher(const search_job *job, const search_tables *tables,
                          search_result *result);

VECTOR_DECLARE(job_searcher, search_job);

#endif
