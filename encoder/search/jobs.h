/* Takes the blocks of a run through the search (encoder/search/stage.h), between the pass budget
 * and Tier-1. Afterwards they point to their changed copies, and have the passes that those need.
 * A run may be searched again and again, and always starts from its own coefficients. */
#ifndef ENCODER_SEARCH_JOBS_H
#define ENCODER_SEARCH_JOBS_H

#include "encoder/search/aim.h"
#include "encoder/tier1.h"

/* Before the pass budget is applied: undoes an earlier search. */
void search_restore(block_run *run);
/* After it: lists the run's jobs. */
void search_list(queue *q, block_run *run, const encode_parameters *parameters, search_aim *aim);
/* Runs the jobs that all runs have listed, and waits for them. False if there were none. */
bool search_runs(queue *q, block_run *runs, size_t count);
void search_adopt(block_run *run, const encode_parameters *parameters, const pass_budget *budget);

#endif
