#include "encoder/search/stage_vector.h"

#include "encoder/search/rounds.h"

enum { MOST_CELLS = (MAX_BLOCK_SIDE + OVERLAP_REACH) * (4 + 2 * OVERLAP_REACH) };

void VECTOR_NAME(search_job)(const search_job *job, const search_tables *tables,
                             search_result *result) {
    search_memory memory;
    uint32_t words[MOST_CELLS];
    int16_t errors[MOST_CELLS];
    int8_t indices[MOST_CELLS];
    const search_cells cells = {words, errors, indices};
    if (job->is_ht)
        search_job_with(job, tables, &memory, cells, true, result);
    else
        search_job_with(job, tables, &memory, cells, false, result);
}
