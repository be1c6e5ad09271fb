/* Decoding, from a checked job to the caller's pixels.
 *
 * The scheduler hands `run`, at the end of this file, a chunk of jobs. Each job is one strip,
 * and all go through the stages together. A job that is too large for that comes alone and is
 * cut into several strips. Either way, decode_strips takes four steps, which stand here in their
 * order:
 *
 *   1. place_strips   finds back-end memory for the pixels (decoder/strip.h).
 *   2. plan_tiles     reads the packet headers, which is Tier-2, and lists the work. Tiles are
 *                     planned side by side on the host's threads (decoder/tile_plan.c).
 *   3. run_stages     queues the work: Tier-1, which decodes the code-blocks, then the inverse
 *                     wavelet and the way to pixels. Each stage gets one list for all tiles.
 *   4. finish_strips  waits for the back end, and hands over the pixels and the outcomes.
 *
 * A bad image fails alone. Each strip has a *fault word* in back-end memory, which the host
 * raises if planning fails, and a block decoder if it meets damage. The last stage zeroes the
 * pixels of a strip that has failed, so the host need not wait between stages to find out. */
#include "decoder/pipeline.h"

#include "decoder/floats.h"
#include "decoder/resizing.h"
#include "decoder/tile_plan.h"
#include "decoder/wide.h"
#include "decoder/xyz_strips.h"
#include "device/gather.h"
#include "device/strips.h"

enum {
    /* A strip's end is chosen so that the two finest levels have just filled a row of code-blocks.
     * With the usual 64 rows to a block, that happens every 256 rows, less the 16 rows that the
     * wavelet's margins reach past the end in those two levels together. */
    STRIP_PERIOD = 256,
    STRIP_SHORTFALL = 16,
    /* A generous estimate of the working memory, from which the scheduler sizes its chunks. */
    WORKING_BYTES_PER_SAMPLE = 10
};

typedef struct { /* strips that go through the stages together, at most one from each job */
    chunk *work;
    image_strip *strips;
    size_t count;
    tile_plan *plans;
    size_t plan_count;
    uint32_t *initial_faults, *faults; /* a word for each strip, and one that is always raised */
    surface_list surfaces;
    render_list renders;
    resize_list resizes;
    blank_list missing, blanks;
} strip_group;

/* Step 1. */
static bool place_strips(strip_group *group) {
    queue *q = group->work->q;
    void *faults;
    group->initial_faults = queue_stage(q, (group->count + 1) * sizeof(uint32_t), &faults);
    group->faults = faults;
    size_t tiles = 0;
    for (size_t i = 0; faults && i < group->count; i++) {
        image_strip *strip = &group->strips[i];
        strip->fault = &group->faults[i];
        strip->why = strip->job->state.why;
        if (!strip_place_pixels(q, strip, &group->surfaces, &group->renders))
            return false;
        strip->renders_end = group->renders.count;
        strip_list_blanks(q, strip, &group->blanks);
        const rect cells = tiles_of_strip(strip);
        tile_components_are_allowed(strip->job->request.image->stream, rect_area(cells),
                                    &strip->why);
        strip->tiles = failed(&strip->why) ? (rect){0} : cells;
        tiles += rect_area(strip->tiles);
    }
    group->plans = queue_take_host(q, tiles * sizeof(tile_plan));
    return group->plans != NULL;
}

static void plan_one(void *context, size_t index, uint32_t worker) {
    (void)worker;
    strip_group *group = context;
    plan_tile(group->work, &group->plans[index]);
}

static void list_missing_tile(strip_group *group, const tile_plan *plan) {
    const image_strip *strip = plan->strip;
    for (uint32_t c = 0; c < strip->job->request.image->stream->size.component_count; c++) {
        const rect area = target_in_tile(strip, plan->tile, c);
        if (!rect_is_empty(area) &&
            !list_push(&group->missing, (blank_job){buffer_at(&strip->targets[c], area.x0, area.y0),
                                                    &group->faults[group->count], FAULT_HOST,
                                                    rect_width(area), rect_height(area)}))
            queue_fail_memory(group->work->q);
    }
}

static bool is_quick_to_plan(const strip_group *group) {
    enum { MOST_SAMPLES = 1 << 19, MOST_CODED_BYTES = 64 << 10 };
    bool is_quick = group->plan_count <= group->count;
    for (size_t i = 0; is_quick && i < group->count; i++) {
        const decode_job *job = group->strips[i].job;
        is_quick = job->request.image->source.data && job->state.samples <= MOST_SAMPLES &&
                   job->state.coded_bytes <= MOST_CODED_BYTES;
    }
    return is_quick;
}

/* Waking a helper costs about as much as planning a small file from memory, and far more
 * while callers keep the cores busy. For 256 callers' tiles, four in a row halved this step. */
static void plan_side_by_side(strip_group *group) {
    enum { QUICK_PLANS_IN_A_ROW = 4 };
    thread_pool *pool = group->work->q->pool;
    if (is_quick_to_plan(group))
        pool_for_runs(pool, group->plan_count, QUICK_PLANS_IN_A_ROW, plan_one, group);
    else
        pool_for(pool, group->plan_count, plan_one, group);
}

/* Step 2. Outcomes are merged in tile order, so that they do not depend on the threads' timing. */
static void plan_tiles(strip_group *group) {
    for (image_strip *strip = group->strips; strip < group->strips + group->count; strip++) {
        const rect cells = strip->tiles;
        const uint32_t across = strip->job->request.image->stream->size.tiles_across;
        for (uint32_t y = cells.y0; y < cells.y1; y++)
            for (uint32_t x = cells.x0; x < cells.x1; x++)
                group->plans[group->plan_count++] =
                    (tile_plan){.strip = strip, .tile = y * across + x};
    }
    plan_side_by_side(group);
    for (const tile_plan *plan = group->plans; plan < group->plans + group->plan_count; plan++) {
        diagnosis_merge(&group->strips[plan->strip - group->strips].why, &plan->why);
        queue_adopt_shortage(group->work->q, &plan->why);
        if (plan->is_missing)
            list_missing_tile(group, plan);
    }
    for (size_t i = 0; i <= group->count; i++)
        group->initial_faults[i] =
            i == group->count || failed(&group->strips[i].why) ? FAULT_HOST : 0;
}

/* A strip that has failed does none of its work. */
static item_span span_of(const tile_plan *plan, const void *items, size_t count) {
    return (item_span){items, failed(&plan->strip->why) ? 0 : count};
}

static item_span copies_before(const void *record) {
    const tile_plan *plan = record;
    return span_of(plan, plan->before_blocks.items, plan->before_blocks.count);
}

static item_span mq_blocks(const void *record) {
    const tile_plan *plan = record;
    return span_of(plan, plan->blocks.blocks, plan->blocks.mq_count);
}

static item_span ht_blocks(const void *record) {
    const block_list *list = &((const tile_plan *)record)->blocks;
    return span_of(record, list->ht_count ? list->blocks + list->capacity - list->ht_count : NULL,
                   list->ht_count);
}

static item_span copies_after(const void *record) {
    const tile_plan *plan = record;
    return span_of(plan, plan->after_blocks.items, plan->after_blocks.count);
}

static item_span levels(const void *record) {
    const tile_plan *plan = record;
    return span_of(plan, plan->levels, plan->level_count);
}

static item_span stores(const void *record) {
    const tile_plan *plan = record;
    return span_of(plan, plan->stores, plan->store_count);
}

/* A failed strip's planes were never written, so nothing is rendered from them. */
static void drop_failed_renders(strip_group *group) {
    size_t kept = 0, next = 0;
    for (const image_strip *strip = group->strips; strip < group->strips + group->count; strip++)
        for (; next < strip->renders_end && next < group->renders.count; next++)
            if (!failed(&strip->why))
                group->renders.items[kept++] = group->renders.items[next];
    group->renders.count = kept;
}

static decode_stages stages_for(const strip_group *group) {
    for (size_t i = 0; i < group->plan_count; i++)
        if (group->plans[i].has_wide_elements)
            return wide_decode_stages(group->work->q);
    return *decode_stages_of(group->work->q);
}

/* The wavelet has yet to fill the inner LL bands and the stand-ins for host pixels. */
static spare_list list_spare_memory(const strip_group *group) {
    const surface_list *surfaces = &group->surfaces;
    spare_memory *items =
        queue_take_host(group->work->q, (group->plan_count + surfaces->count) * sizeof *items);
    size_t count = 0;
    for (size_t i = 0; items && i < group->plan_count; i++)
        items[count++] = group->plans[i].low_bands;
    for (size_t i = 0; items && i < surfaces->count; i++) {
        const transfer *rows = &surfaces->items[i].rows;
        items[count++] = (spare_memory){rows->backend, rows->row_bytes * rows->rows};
    }
    return (spare_list){items, count};
}

/* Step 3. */
static void run_stages(strip_group *group) {
    queue *q = group->work->q;
    const decode_stages chosen = stages_for(group), *stages = &chosen;
    const record_array plans = RECORDS(group->plans, group->plan_count);

    /* Tier-1 (T.800 annexes C and D, T.814), with dequantisation (annex E). */
    RUN_GATHERED(q, stages->copy, byte_copy, plans, copies_before);
    const item_span mq = gather_spans(q, plans, mq_blocks, sizeof(decode_block));
    stages->decode_mq(q, mq.items, mq.count, list_spare_memory(group));
    RUN_GATHERED(q, stages->decode_ht, decode_block, plans, ht_blocks);
    RUN_GATHERED(q, stages->copy, byte_copy, plans, copies_after);

    /* The inverse wavelet (annex F), colour transform and level shift (annex G). The last two
     * have a stage of their own only where there is no wavelet level to join them to. */
    chunk_await_callers(group->work);
    RUN_GATHERED(q, stages->synthesise, level_job, plans, levels);
    RUN_GATHERED(q, stages->store, pixel_job, plans, stores);

    /* What a view may ask for on top: zeros for missing tiles, rendering, and resizing. */
    drop_failed_renders(group);
    if (group->missing.count)
        stages->blank(q, group->missing.items, group->missing.count);
    if (group->renders.count)
        stages->render(q, group->renders.items, group->renders.count);
    xyz_convert_strips(q, group->strips, group->count);
    for (size_t i = 0; i < group->count; i++)
        if (!failed(&group->strips[i].why))
            strip_list_resizes(q, &group->strips[i], &group->resizes);
    if (group->resizes.count)
        stages->resize(q, group->resizes.items, group->resizes.count);
    restore_floats(q, group->strips, group->count);

    /* Only the back end knows yet if a block was damaged, so these jobs read the fault word. */
    if (group->blanks.count)
        stages->blank(q, group->blanks.items, group->blanks.count);
}

static void deliver_rows(image_strip *strip) {
    const decode_job *job = strip->job;
    const rect rows = strip->outputs[0].area;
    const uint32_t y = rows.y0 - job->outputs[0].area.y0;
    const bool is_spoilt = failed(&strip->why) || (job->faults && !job->request.accepts_partial);
    if (!is_spoilt && !rect_is_empty(rows) &&
        job->pixels.write_rows(job->pixels.user, y, rect_height(rows), strip->streamed_rows))
        record_error(&strip->why, GPUJ2K_E_IO, "writing rows from %u on failed", y);
}

/* Step 4. */
static void finish_strips(strip_group *group, bool is_last) {
    queue *q = group->work->q;
    const uint32_t *faults = queue_fetch(q, group->faults, group->count * sizeof(uint32_t));
    if (is_last)
        chunk_pixels_queued(group->work);
    surfaces_download(q, &group->surfaces);
    if (queue_failed(q))
        return;
    for (size_t i = 0; i < group->count; i++) {
        image_strip *strip = &group->strips[i];
        strip->job->faults |= faults[i] & FAULT_DAMAGED_BLOCK;
        if (strip->streamed_rows)
            deliver_rows(strip);
        strip->job->state.why = strip->why;
        strip->job->next_row = strip->end_row;
    }
}

/* Unless the queue fails, each strip's outcome goes to its job. After the last strips of a chunk,
 * no more work on the callers' pixels follows. */
static void decode_strips(chunk *work, image_strip *strips, size_t count, bool is_last) {
    strip_group group = {.work = work, .strips = strips, .count = count};
    if (place_strips(&group))
        plan_tiles(&group);
    if (!queue_failed(work->q)) {
        run_stages(&group);
        finish_strips(&group, is_last);
    }
    for (size_t i = 0; i < group.plan_count; i++)
        tile_plan_free(&group.plans[i]);
    list_free(&group.surfaces);
    list_free(&group.renders);
    list_free(&group.resizes);
    list_free(&group.missing);
    list_free(&group.blanks);
}

static uint32_t end_row_of(const decode_job *job) {
    return request_resizes(&job->request) ? job->request.resize.height : job->request.region.y1;
}

static image_strip strip_up_to(decode_job *job, uint32_t end_row) {
    const decode_request *request = &job->request;
    const rect area =
        request_resizes(request)
            ? resizing_needs(request, (rect){0, job->next_row, request->resize.width, end_row})
            : (rect){request->region.x0, job->next_row, request->region.x1, end_row};
    return (image_strip){.job = job, .area = area, .end_row = end_row};
}

/* A job that was refused has no samples. One that fails later goes on, to zero its pixels. */
static bool has_rows_left(const decode_job *job) {
    return job->state.samples && job->next_row < end_row_of(job) &&
           !(failed(&job->state.why) && pixels_are_streamed(&job->pixels));
}

static void decode_jobs_whole(chunk *work) {
    image_strip *strips = queue_take_host(work->q, work->count * sizeof *strips);
    size_t count = 0;
    for (size_t i = 0; strips && i < work->count; i++) {
        decode_job *job = (decode_job *)work->jobs[i];
        if (has_rows_left(job))
            strips[count++] = strip_up_to(job, end_row_of(job));
    }
    if (count)
        decode_strips(work, strips, count, true);
}

static strip_rule rule_for_strips(const chunk *work, const decode_job *job) {
    const decode_request *request = &job->request;
    const uint64_t samples = job->state.samples;
    if (request_resizes(request)) {
        /* These strips overlap and carry nothing, so they may end at any row, as if each row were
         * a tile. They are as tall as memory allows. */
        const uint32_t height = request->resize.height;
        return (strip_rule){.tile_height = 1,
                            .end = height,
                            .rows = strip_rows(work, samples, height, height),
                            .period = 1};
    }
    const image_size *size = &request->image->stream->size;
    const uint64_t period = (uint64_t)STRIP_PERIOD << request->reduce;
    return (strip_rule){.tile_y0 = size->tile_y0,
                        .tile_height = size->tile_height,
                        .end = request->region.y1,
                        .rows = strip_rows(work, samples, rect_height(request->region), period),
                        .period = period,
                        .offset = period - ((uint64_t)STRIP_SHORTFALL << request->reduce)};
}

static void decode_strip_by_strip(chunk *work, decode_job *job) {
    const strip_rule rule = rule_for_strips(work, job);
    const uint32_t tiles_across = job->request.image->stream->size.tiles_across;
    tile_carry *carries = NULL;
    while (has_rows_left(job) && !queue_failed(work->q)) {
        image_strip strip = strip_up_to(job, strip_end(&rule, job->next_row));
        const bool ends_tiles = strip_ends_tiles(&rule, strip.end_row);
        if (!carries && !ends_tiles)
            carries = queue_take_lasting_host(work->q, tiles_across * sizeof *carries);
        strip.carries = carries;
        decode_strips(work, &strip, 1, strip.end_row == rule.end);
        queue_next_strip(work->q, !ends_tiles);
        carries = ends_tiles ? NULL : carries;
    }
}

/* Comes last, so that the status does not depend on where the strips were cut. */
static void report_damage(decode_job *job) {
    diagnosis damage = {0};
    if (!job->faults)
        return;
    record_error(&damage, GPUJ2K_E_CORRUPT, "a code-block's data is damaged");
    if (job->request.accepts_partial)
        diagnosis_accept_partial(&damage);
    diagnosis_merge(&job->state.why, &damage);
}

static void run(chunk *work) {
    decode_job *first = (decode_job *)work->jobs[0];
    if (prefers_strips(work, first->state.samples))
        decode_strip_by_strip(work, first);
    else
        decode_jobs_whole(work);
    if (queue_failed(work->q))
        return;
    for (size_t i = 0; i < work->count; i++)
        report_damage((decode_job *)work->jobs[i]);
}

const pipeline decode_pipeline = {sizeof(decode_job), WORKING_BYTES_PER_SAMPLE, decode_job_prepare,
                                  run, .joins_jobs = true};
