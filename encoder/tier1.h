/* The blocks of one file that are coded together: surveyed, coded, and entered in their group. */
#ifndef ENCODER_TIER1_H
#define ENCODER_TIER1_H

#include "encoder/file/output.h"
#include "encoder/file/parameters.h"

typedef struct {
    output_file *file;
    bool is_ht, wants_survey, wants_coding;
    bool has_overflow;    /* a magnitude has more planes than its band */
    encode_block *blocks; /* their passes are set between the survey and the coding; 0 skips one */
    block_origin *origins;
    uint32_t count;
    const block_survey *surveys;

    /* While they are being coded. */
    uint64_t output_bytes, point_count;
    uint32_t coded_count;
    encode_block *coded;
    uint8_t *output;
    coding_point *points;
    const coding_point *fetched_points;
} block_run;

bool run_reserve(queue *q, block_run *run, uint32_t capacity);
/* Waits for the surveys, if any run wants them. False if the queue has failed. */
bool survey_runs(queue *q, block_run *runs, size_t count);
/* Queues the coding of each run that wants it. Record them after a wait. */
void code_runs(queue *q, block_run *runs, size_t count);
/* Enters the blocks in the group, where they last until the queue's next strip. */
void record_run(block_run *run);

/* These make them outlast it: their points, perhaps the last alone, and their data. */
bool retain_points(const block_run *run, bool keeps_all, arena *memory);
uint64_t run_data_size(const block_run *run);
void retain_data(queue *q, const block_run *run, arena *memory);

#endif
