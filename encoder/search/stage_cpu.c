#include "encoder/search/stage_vector.h"

typedef struct {
    const search_job *jobs;
    search_result *results;
    job_searcher *search;
    search_tables tables;
} search_work;

static void search_one(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const search_work *work = context;
    work->search(&work->jobs[index], &work->tables, &work->results[index]);
}

void search_blocks_cpu(queue *q, const search_job *jobs, size_t count, search_result *results) {
    if (queue_failed(q))
        return;
    search_work work = {
        .jobs = jobs, .results = results, .search = VECTOR_SELECT(search_job, q->cpu_level)};
    search_fill_tables(&work.tables);
    pool_for_runs(q->pool, count, 1, search_one, &work);
}
