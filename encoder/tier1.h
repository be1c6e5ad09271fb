/* Takes code-blocks through Tier-1 of EBCOT, the block coding of JPEG 2000. Tier-1 codes each
 * block by itself, with the MQ or the HT coder (entropy/). Tier-2 later puts the results into
 * packets (container/packets/).
 *
 * A run is the blocks of one file that are coded together. The runs of a whole chunk share one
 * launch for their surveys and one for each coder. Each block gets room for its worst case, and a
 * coding_point for each pass, which says where it may be cut. Only the points come back to the
 * host. The bytes stay in back-end memory until it is known which of them are sent. A run that is
 * coded again writes over its earlier bytes, if there is room. */
#ifndef ENCODER_TIER1_H
#define ENCODER_TIER1_H

#include "encoder/file/output.h"
#include "encoder/file/parameters.h"
#include "encoder/search/jobs.h"
#include "entropy/stages.h"

typedef struct {
    output_file *file;
    bool is_ht, wants_survey, wants_coding;
    bool has_overflow;    /* a magnitude has more planes than its band */
    encode_block *blocks; /* their passes are set between the survey and the coding; 0 skips one */
    block_origin *origins;
    uint32_t count;
    const block_survey *surveys;
    run_search search;
    /* The blocks' bytes go where the wavelet had its inner LL bands, and the rest to `output`. */
    spare_memory low_bands;
    uint8_t *output;
    uint64_t output_room;

    /* While they are being coded. */
    uint64_t output_bytes, point_count;
    uint32_t coded_count;
    encode_block *coded;
    coding_point *points;
    const coding_point *fetched_points;
    const uint32_t *fetched_fault;
} block_run;

bool run_reserve(queue *q, block_run *run, uint32_t capacity);
/* Waits for the surveys, if any run wants them. False if the queue has failed. */
bool survey_runs(queue *q, block_run *runs, size_t count);
/* Likewise for the searches that they have listed. False also if there were none. */
bool search_runs(queue *q, block_run *runs, size_t count);
bool has_searched_run(const block_run *runs, size_t count);
/* Queues the coding of each run that wants it, and fetches a fault word for each. Record them after
 * a wait. */
void code_runs(queue *q, block_run *runs, size_t count, const uint32_t *faults);
/* Enters the blocks in the group, where they last until the queue's next strip. */
void record_run(block_run *run);

/* These make them outlast it: their points, perhaps the last alone, and their data. */
bool retain_points(const block_run *run, bool keeps_all, arena *memory);
uint64_t run_data_size(const block_run *run);
void retain_data(queue *q, const block_run *run, arena *memory);

#endif
