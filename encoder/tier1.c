#include "encoder/tier1.h"

#include <assert.h>

#include "device/gather.h"
#include "encoder/delivery.h"
#include "encoder/wide.h"

static encode_stages stages_for_runs(const queue *q, const block_run *runs, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (runs[i].file && has_wide_component(&runs[i].file->plan->size))
            return wide_encode_stages(q);
    return *encode_stages_of(q);
}

bool run_reserve(queue *q, block_run *run, uint32_t capacity) {
    run->blocks = queue_take_host(q, capacity * (sizeof(encode_block) + sizeof(block_origin)));
    run->origins = run->blocks ? (block_origin *)(run->blocks + capacity) : NULL;
    return run->blocks != NULL;
}

static item_span blocks_to_survey(const void *record) {
    const block_run *run = record;
    return (item_span){run->blocks, run->wants_survey && !failed(&run->file->why) ? run->count : 0};
}

bool survey_runs(queue *q, block_run *runs, size_t count) {
    const item_span all =
        gather_spans(q, RECORDS(runs, count), blocks_to_survey, sizeof(encode_block));
    if (!all.count)
        return !queue_failed(q);
    block_survey *surveys = queue_take(q, all.count * sizeof *surveys);
    stages_for_runs(q, runs, count).survey(q, all.items, all.count, surveys);
    const block_survey *next = queue_fetch_results(q, surveys, all.count * sizeof *surveys);
    if (!queue_wait(q))
        return false;
    for (block_run *run = runs; run < runs + count; run++) {
        run->surveys = next;
        next += blocks_to_survey(run).count;
    }
    return true;
}

static item_span jobs_to_search(const void *record) {
    const block_run *run = record;
    return (item_span){run->search.jobs, run->search.count};
}

bool search_runs(queue *q, block_run *runs, size_t count) {
    const item_span all = gather_spans(q, RECORDS(runs, count), jobs_to_search, sizeof(search_job));
    if (!all.count)
        return false;
    search_result *results = queue_take(q, all.count * sizeof *results);
    encode_stages_of(q)->search(q, all.items, all.count, results);
    const search_result *next = queue_fetch_results(q, results, all.count * sizeof *results);
    if (!queue_wait(q))
        return false;
    for (block_run *run = runs; run < runs + count; run++) {
        run->search.results = next;
        next += run->search.count;
    }
    return true;
}

static void size_run(void *context, size_t index, uint32_t worker) {
    (void)worker;
    block_run *run = (block_run *)context + index;
    uint64_t bytes = 0, point_count = 0, spare = run->low_bands.size;
    uint32_t coded_count = 0, capacity = 0;
    block_shape sized = {0}; /* neighbours are often alike */
    for (uint32_t i = 0, count = run->wants_coding ? run->count : 0; i < count; i++) {
        encode_block *block = &run->blocks[i];
        if (!block->shape.passes)
            continue;
        if (memcmp(&sized, &block->shape, sizeof sized) != 0) {
            sized = block->shape;
            capacity = (run->is_ht ? ht_capacity : mq_capacity)(&block->shape);
        }
        block->capacity = capacity;
        if (capacity <= spare)
            spare -= capacity;
        else
            bytes += capacity;
        point_count += block->shape.passes;
        coded_count++;
    }
    run->output_bytes = bytes;
    run->point_count = point_count;
    run->coded_count = coded_count;
}

static void list_run(void *context, size_t index, uint32_t worker) {
    (void)worker;
    block_run *run = (block_run *)context + index;
    uint8_t *output = run->output;
    spare_memory spare = run->low_bands;
    coding_point *points = run->points;
    encode_block *coded = run->coded;
    for (encode_block *block = run->blocks; run->coded_count && block < run->blocks + run->count;
         block++) {
        if (!block->shape.passes)
            continue;
        *coded = *block; /* first, or it would wait for the stores */
        const bool is_spared = block->capacity <= spare.size;
        coded->output = block->output = is_spared ? spare.data : output;
        coded->points = block->points = points;
        coded++;
        if (is_spared)
            spare = (spare_memory){spare.data + block->capacity, spare.size - block->capacity};
        else
            output += block->capacity;
        points += block->shape.passes;
    }
}

/* The fault words come along with the points, for which there is room after those, so that one
 * transfer brings both. */
static void append_faults(queue *q, coding_point *end, const uint32_t *faults, size_t count) {
    static_assert(sizeof(coding_point) == sizeof *faults, "a point's room holds a fault word");
    const byte_copy along = {(const uint8_t *)faults, (uint8_t *)end,
                             (uint32_t)(count * sizeof *faults)};
    encode_stages_of(q)->copy(q, &along, 1);
}

static void fetch_results(queue *q, block_run *runs, size_t count, uint64_t point_count) {
    const coding_point *first = runs->points;
    const coding_point *fetched =
        queue_fetch_results(q, first, (point_count + count) * sizeof *first);
    for (size_t i = 0; fetched && i < count; i++) {
        runs[i].fetched_points = fetched + (runs[i].points - first);
        runs[i].fetched_fault = (const void *)&fetched[point_count + i];
    }
}

/* A search's later trials may reach a plane further in some blocks. */
static uint64_t fresh_room(const block_run *run) {
    enum { SPARE_SHARE = 8, OUTPUT_ALIGNMENT = 16 };
    if (run->output_bytes <= run->output_room)
        return 0;
    const uint64_t spare = run->search.originals ? run->output_bytes / SPARE_SHARE : 0;
    return run->output_bytes + round_up(spare, OUTPUT_ALIGNMENT);
}

bool has_searched_run(const block_run *runs, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (runs[i].search.originals)
            return true;
    return false;
}

void code_runs(queue *q, block_run *runs, size_t count, const uint32_t *faults) {
    pool_for(q->pool, count, size_run, runs);
    uint64_t bytes = 0, point_count = 0, by_coder[2] = {0};
    for (const block_run *run = runs; run < runs + count; run++) {
        bytes += fresh_room(run);
        point_count += run->point_count;
        by_coder[run->is_ht] += run->coded_count;
    }
    uint8_t *output = queue_take(q, bytes);
    coding_point *const first_point = queue_take(q, (point_count + count) * sizeof(coding_point));
    encode_block *const coded = queue_take_transfer(q, (by_coder[0] + by_coder[1]) * sizeof *coded);
    if (!output || !first_point || !coded)
        return;
    coding_point *points = first_point;
    encode_block *next[2] = {coded, coded + by_coder[0]};
    for (block_run *run = runs; run < runs + count; run++) {
        const uint64_t room = fresh_room(run);
        if (room) {
            run->output = output;
            run->output_room = room;
        }
        run->points = points;
        run->coded = next[run->is_ht];
        output += room;
        points += run->point_count;
        next[run->is_ht] += run->coded_count;
    }
    pool_for(q->pool, count, list_run, runs);
    /* A search has many trials, so it is worth a wait to get the coders' own memory back. */
    const bool is_searched = has_searched_run(runs, count);
    if (is_searched)
        queue_hold(q);
    if (by_coder[0])
        stages_for_runs(q, runs, count).encode_mq(q, coded, by_coder[0]);
    if (by_coder[1])
        stages_for_runs(q, runs, count).encode_ht(q, coded + by_coder[0], by_coder[1]);
    append_faults(q, first_point + point_count, faults, count);
    if (is_searched)
        queue_let_go(q);
    fetch_results(q, runs, count, point_count);
}

void record_run(block_run *run) {
    const block_run own = *run; /* which the entries' bytes cannot alias */
    coded_block *entries = own.file->group.blocks;
    bool has_overflow = false;
    for (uint32_t i = 0; i < own.count; i++) {
        const encode_block *block = &own.blocks[i];
        const block_shape shape = block->shape;
        coded_block *entry = &entries[own.origins[i].place];
        *entry = (coded_block){.component = entry->component, .is_exact = own.origins[i].is_exact};
        if (!shape.passes)
            continue;
        entry->data = block->output;
        entry->points = own.fetched_points + (block->points - own.points);
        entry->passes = shape.passes;
        entry->zero_planes = (uint8_t)(shape.magnitude_planes - 1 - shape.first_plane);
        entry->is_cut_short = shape.passes < 3 * shape.first_plane + 1;
        has_overflow |= entry->points[0].length == LENGTH_OVERFLOW;
    }
    run->has_overflow |= has_overflow;
}

static coded_block *entry_of(const block_run *run, uint32_t index) {
    return &run->file->group.blocks[run->origins[index].place];
}

bool retain_points(const block_run *run, bool keeps_all, arena *memory) {
    const uint64_t count = keeps_all ? run->point_count : run->coded_count;
    coding_point *kept = arena_take(memory, count * sizeof *kept, &run->file->why);
    for (uint32_t i = 0; kept && i < run->count; i++) {
        coded_block *entry = entry_of(run, i);
        if (!entry->passes)
            continue;
        const uint32_t first = keeps_all ? 0 : entry->passes - 1U;
        const size_t points = entry->passes - first;
        entry->points =
            memcpy(kept, entry->points + (first - entry->first_point), points * sizeof *kept);
        entry->first_point = (uint8_t)first;
        kept += points;
    }
    return kept != NULL;
}

uint64_t run_data_size(const block_run *run) {
    uint64_t size = 0;
    for (uint32_t i = 0; i < run->count; i++)
        size += coded_size(entry_of(run, i), run->is_ht);
    return size;
}

void retain_data(queue *q, const block_run *run, arena *memory) {
    const gpuj2k_sink store = {.data = arena_take(memory, run_data_size(run), &run->file->why)};
    file_piece *pieces = queue_take_host(q, run->count * sizeof *pieces);
    if (!store.data || !pieces)
        return;
    delivery all = {.file = run->file, .sink = &store, .pieces = pieces};
    uint64_t offset = 0;
    for (uint32_t i = 0; i < run->count; i++) {
        const uint32_t size = coded_size(entry_of(run, i), run->is_ht);
        if (size)
            pieces[all.count++] = (file_piece){offset, run->origins[i].place, 0, size};
        offset += size;
    }
    deliver(q, &all, 1);
    for (size_t i = 0; i < all.count; i++)
        run->file->group.blocks[pieces[i].block].data = (uint8_t *)store.data + pieces[i].offset;
}
