/* Takes the blocks of a run through the search (encoder/search/stage.h), between the pass budget
 * and Tier-1. Afterwards they point to their changed copies, and have the passes that those need.
 * A run may be searched again and again, and always starts from its own coefficients. */
#ifndef ENCODER_SEARCH_JOBS_H
#define ENCODER_SEARCH_JOBS_H

#include "encoder/search/aim.h"
#include "encoder/search/stage.h"

typedef struct { /* the blocks of a search_job: the first, and each next one this much further */
    uint32_t first, spacing;
} job_place;

typedef struct {
    const encode_block *originals; /* NULL until the first search */
    uint8_t *copies;
    search_job *jobs;
    job_place *places;
    const search_result *results;
    uint32_t count; /* of the jobs that wait */
} run_search;

/* Before the pass budget is applied: undoes an earlier search. */
void search_restore(const run_search *search, const surveyed_blocks *list);
/* After it: lists the jobs. */
void search_list(queue *q, run_search *search, const surveyed_blocks *list,
                 const encode_parameters *parameters, search_aim *aim);
/* Once their results have come. */
void search_adopt(run_search *search, const surveyed_blocks *list,
                  const encode_parameters *parameters, const pass_budget *budget);

#endif
