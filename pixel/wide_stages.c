#include "pixel/wide_stages.h"

#include "device/split.h"

static bool is_wide(const void *job) { return ((const pixel_job *)job)->element == ELEMENT_INT64; }

static void run_apart(queue *q, const pixel_job *jobs, size_t count, pixel_stage *wide,
                      pixel_stage *ordinary) {
    const split_list parts = split_items(q, RECORDS(jobs, count), is_wide);
    if (parts.passed.count)
        wide(q, parts.passed.items, parts.passed.count);
    if (parts.failed.count)
        ordinary(q, parts.failed.items, parts.failed.count);
}

void pixel_load_any(queue *q, const pixel_job *jobs, size_t count) {
    run_apart(q, jobs, count, STAGE_FOR(q, pixel_load_wide), STAGE_FOR(q, pixel_load));
}

void pixel_store_any(queue *q, const pixel_job *jobs, size_t count) {
    run_apart(q, jobs, count, STAGE_FOR(q, pixel_store_wide), STAGE_FOR(q, pixel_store));
}
