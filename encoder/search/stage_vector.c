#include "encoder/search/stage_vector.h"

#include "encoder/search/rounds.h"

enum { MOST_CELLS = (MAX_BLOCK_SIDE + OVERLAP_REACH) * (4 + 2 * OVERLAP_REACH) };

void VECTOR_NAME(search_job)(const search_job *job, const search_tables *tables,
                             search_result *result) {
    uint32_t room[sizeof(search_memory) / sizeof(uint32_t) + 2 * MOST_CELLS];
    if (job->is_ht)
        search_job_with(job, tables, (search_memory *)room, true, result);
    else
        search_job_with(job, tables, (search_memory *)room, false, result);
}
