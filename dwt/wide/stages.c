/* A wide level has no port of its own. A job with one becomes a pixel job and a level for each
 * component, with planes between them. */
#include "dwt/wide/stages.h"

#include "base/checked.h"
#include "device/split.h"
#include "pixel/wide_stages.h"

static bool is_wide(const void *job) { return ((const level_job *)job)->element == ELEMENT_INT64; }

static pixel_job open_port(queue *q, level_job *job) {
    pixel_job port = {.port = job->port,
                      .width = rect_width(job->samples),
                      .height = rect_height(job->samples),
                      .components = job->components,
                      .element = job->element};
    for (uint32_t c = 0; c < job->components; c++)
        port.planes[c] = job->component[c].plane =
            queue_take(q, checked_multiply(rect_area(job->samples), sizeof(int64_t)));
    return port;
}

static void run_turns(queue *q, const level_job *jobs, size_t count, bool is_inverse) {
    wide_level *levels = queue_take_host(q, count * COUNT_OF(jobs->component) * sizeof *levels);
    for (uint32_t turn = 0; levels && turn <= MAX_LEVELS; turn++) {
        size_t listed = 0;
        for (const level_job *job = jobs; job < jobs + count; job++) {
            if (level_turn(job, is_inverse) != turn || rect_is_empty(rect_written(job, is_inverse)))
                continue;
            for (uint32_t c = 0; c < job->components; c++) {
                void *const *bands = job->component[c].band;
                levels[listed++] = (wide_level){horizontal_axis(job, is_inverse),
                                                vertical_axis(job, is_inverse),
                                                {bands[0], bands[1], bands[2], bands[3]},
                                                job->component[c].plane};
            }
        }
        if (listed)
            STAGE_FOR(q, lift_wide_levels)(q, levels, listed, is_inverse);
        levels += listed;
    }
}

static void run_wide(queue *q, item_span wide, bool is_inverse) {
    level_job *jobs = queue_take_host(q, wide.count * sizeof *jobs);
    pixel_job *ports = queue_take_host(q, wide.count * sizeof *ports);
    if (!jobs || !ports)
        return;
    memcpy(jobs, wide.items, wide.count * sizeof *jobs);
    size_t port_count = 0;
    for (size_t i = 0; i < wide.count; i++)
        if (jobs[i].has_port)
            ports[port_count++] = open_port(q, &jobs[i]);
    if (!is_inverse)
        pixel_load_any(q, ports, port_count);
    run_turns(q, jobs, wide.count, is_inverse);
    if (is_inverse)
        pixel_store_any(q, ports, port_count);
}

static void run_apart(queue *q, const level_job *jobs, size_t count, level_stage *ordinary,
                      bool is_inverse) {
    const split_list parts = split_items(q, RECORDS(jobs, count), is_wide);
    if (parts.failed.count)
        ordinary(q, parts.failed.items, parts.failed.count);
    if (parts.passed.count)
        run_wide(q, parts.passed, is_inverse);
}

void dwt_analyse_any(queue *q, const level_job *jobs, size_t count) {
    run_apart(q, jobs, count, STAGE_FOR(q, dwt_analyse), false);
}

void dwt_synthesise_any(queue *q, const level_job *jobs, size_t count) {
    run_apart(q, jobs, count, STAGE_FOR(q, dwt_synthesise), true);
}
