#include "decoder/round.h"

#include "decoder/stages.h"
#include "decoder/tile_plan.h"
#include "device/gather.h"

typedef struct {
    chunk *work;
    decode_part *parts;
    size_t count;
    tile_plan *plans;
    size_t plan_count;
    uint32_t *initial_faults, *faults; /* a word for each part, and one that is always raised */
    surface_list surfaces;
    render_list renders;
    resize_list resizes;
    blank_list missing, blanks;
} round_state;

static rect tiles_to_plan(decode_part *part) {
    const rect cells = tiles_of_part(part);
    tile_components_are_allowed(part->job->wish.image->stream, rect_area(cells), &part->why);
    return failed(&part->why) ? (rect){0} : cells;
}

static bool place_parts(round_state *round) {
    queue *q = round->work->q;
    void *faults;
    round->initial_faults = queue_stage(q, (round->count + 1) * sizeof(uint32_t), &faults);
    round->faults = faults;
    size_t tiles = 0;
    for (size_t i = 0; faults && i < round->count; i++) {
        decode_part *part = &round->parts[i];
        part->fault = &round->faults[i];
        part->why = part->job->state.why;
        if (!part_place_pixels(q, part, &round->surfaces, &round->renders))
            return false;
        part->renders_end = round->renders.count;
        part_list_blanks(q, part, &round->blanks);
        part->tiles = tiles_to_plan(part);
        tiles += rect_area(part->tiles);
    }
    round->plans = queue_take_host(q, tiles * sizeof(tile_plan));
    return round->plans != NULL;
}

static void plan_one(void *context, size_t index, uint32_t worker) {
    (void)worker;
    round_state *round = context;
    plan_tile(round->work, &round->plans[index]);
}

static void list_missing_tile(round_state *round, const tile_plan *plan) {
    const decode_part *part = plan->part;
    for (uint32_t c = 0; c < part->job->wish.image->stream->size.component_count; c++) {
        const rect area = target_in_tile(part, plan->tile, c);
        if (!rect_is_empty(area) &&
            !list_push(&round->missing, (blank_job){buffer_at(&part->targets[c], area.x0, area.y0),
                                                    &round->faults[round->count], FAULT_HOST,
                                                    rect_width(area), rect_height(area)}))
            queue_fail_memory(round->work->q);
    }
}

/* Outcomes are merged in tile order, so that they do not depend on the threads' timing. */
static void plan_tiles(round_state *round) {
    for (decode_part *part = round->parts; part < round->parts + round->count; part++) {
        const rect cells = part->tiles;
        const uint32_t across = part->job->wish.image->stream->size.tiles_across;
        for (uint32_t y = cells.y0; y < cells.y1; y++)
            for (uint32_t x = cells.x0; x < cells.x1; x++)
                round->plans[round->plan_count++] =
                    (tile_plan){.part = part, .tile = y * across + x};
    }
    pool_for(round->work->q->pool, round->plan_count, plan_one, round);
    for (const tile_plan *plan = round->plans; plan < round->plans + round->plan_count; plan++) {
        diagnosis_merge(&round->parts[plan->part - round->parts].why, &plan->why);
        queue_adopt_shortage(round->work->q, &plan->why);
        if (plan->is_missing)
            list_missing_tile(round, plan);
    }
    for (size_t i = 0; i <= round->count; i++)
        round->initial_faults[i] =
            i == round->count || failed(&round->parts[i].why) ? FAULT_HOST : 0;
}

/* A part that has failed does none of its work. */
static item_span span_of(const tile_plan *plan, const void *items, size_t count) {
    return (item_span){items, failed(&plan->part->why) ? 0 : count};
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

/* A failed part's planes were never written, so nothing is rendered from them. */
static void drop_failed_renders(round_state *round) {
    size_t kept = 0, next = 0;
    for (const decode_part *part = round->parts; part < round->parts + round->count; part++)
        for (; next < min_u64(part->renders_end, round->renders.count); next++)
            if (!failed(&part->why))
                round->renders.items[kept++] = round->renders.items[next];
    round->renders.count = kept;
}

static void run_stages(round_state *round) {
    queue *q = round->work->q;
    const decode_stages *stages = decode_stages_of(q);
    const record_array plans = RECORDS(round->plans, round->plan_count);
    RUN_GATHERED(q, stages->copy, byte_copy, plans, copies_before);
    RUN_GATHERED(q, stages->decode_mq, decode_block, plans, mq_blocks);
    RUN_GATHERED(q, stages->decode_ht, decode_block, plans, ht_blocks);
    RUN_GATHERED(q, stages->copy, byte_copy, plans, copies_after);
    chunk_await_callers(round->work);
    RUN_GATHERED(q, stages->synthesise, level_job, plans, levels);
    RUN_GATHERED(q, stages->store, pixel_job, plans, stores);
    drop_failed_renders(round);
    if (round->missing.count)
        stages->blank(q, round->missing.items, round->missing.count);
    if (round->renders.count)
        stages->render(q, round->renders.items, round->renders.count);
    for (size_t i = 0; i < round->count; i++)
        if (!failed(&round->parts[i].why))
            part_list_resizes(q, &round->parts[i], &round->resizes);
    if (round->resizes.count)
        stages->resize(q, round->resizes.items, round->resizes.count);
    if (round->blanks.count)
        stages->blank(q, round->blanks.items, round->blanks.count);
}

static void deliver_rows(decode_part *part) {
    const decode_job *job = part->job;
    const rect rows = part->outputs[0].area;
    const uint32_t y = rows.y0 - job->outputs[0].area.y0;
    const bool is_spoilt = failed(&part->why) || (job->faults && !job->wish.accepts_partial);
    if (!is_spoilt && !rect_is_empty(rows) &&
        job->pixels.write_rows(job->pixels.user, y, rect_height(rows), part->streamed_rows))
        record_error(&part->why, GPUJ2K_E_IO, "writing rows from %u on failed", y);
}

static void finish_parts(round_state *round, bool is_last) {
    queue *q = round->work->q;
    const uint32_t *faults = queue_fetch(q, round->faults, round->count * sizeof(uint32_t));
    if (is_last)
        chunk_pixels_queued(round->work);
    surfaces_download(q, &round->surfaces);
    if (queue_failed(q))
        return;
    for (size_t i = 0; i < round->count; i++) {
        decode_part *part = &round->parts[i];
        part->job->faults |= faults[i] & FAULT_DAMAGED_BLOCK;
        if (part->streamed_rows)
            deliver_rows(part);
        part->job->state.why = part->why;
        part->job->next_row = part->end_row;
    }
}

void decode_round(chunk *work, decode_part *parts, size_t count, bool is_last) {
    round_state round = {.work = work, .parts = parts, .count = count};
    if (place_parts(&round))
        plan_tiles(&round);
    if (!queue_failed(work->q)) {
        run_stages(&round);
        finish_parts(&round, is_last);
    }
    for (size_t i = 0; i < round.plan_count; i++)
        tile_plan_free(&round.plans[i]);
    list_free(&round.surfaces);
    list_free(&round.renders);
    list_free(&round.resizes);
    list_free(&round.missing);
    list_free(&round.blanks);
}
