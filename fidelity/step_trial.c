#include "fidelity/step_trial.h"

#include "device/strips.h"

static const encode_parameters *parameters_of(const step_trial *trial) {
    return &trial->file->job.parameters;
}

/* Few bytes are changes, so they are passed over a word at a time. */
static bool list_row(step_trial *trial, edit_list *edits, const int8_t *changes, rect area,
                     uint32_t y) {
    const uint32_t width = rect_width(area);
    if (!list_reserve_against(trial->payer, edits, width, &trial->file->why))
        return false;
    for (uint64_t first = 0, word; first < width; first += sizeof word) {
        word = 1;
        if (first + sizeof word <= width)
            memcpy(&word, changes + first, sizeof word);
        for (uint64_t x = first; word && x < min_u64(first + sizeof word, width); x++)
            if (changes[x])
                edits->items[edits->count++] = (index_edit){area.x0 + (uint32_t)x, y, changes[x]};
    }
    return true;
}

/* What the trial's rows hold of a component, if it is lossy. */
static rect checked_area(const step_trial *trial, uint32_t component) {
    const encode_parameters *parameters = parameters_of(trial);
    return parameters->is_exact[component]
               ? (rect){0}
               : component_area(&parameters->file.size, trial->rows.area, component);
}

/* Points the planes' changes at host memory that will hold their checked rows. */
static void fetch_changes(queue *q, const step_trial *trial) {
    for (uint32_t c = 0; c < parameters_of(trial)->file.size.component_count; c++) {
        error_planes *planes = &trial->rows.planes[c];
        const rect area = checked_area(trial, c);
        if (!rect_is_empty(area))
            planes->changes = (int8_t *)queue_fetch(
                q, planes->changes + (size_t)(area.y0 - planes->area.y0) * rect_width(area),
                rect_area(area));
    }
}

static void list_edits(void *context, size_t index, uint32_t worker) {
    (void)worker;
    step_trial *trial = (step_trial *)context + index;
    for (uint32_t c = 0; trial->holds && c < parameters_of(trial)->file.size.component_count; c++) {
        const rect area = checked_area(trial, c);
        for (uint32_t y = area.y0; trial->holds && y < area.y1 && !rect_is_empty(area); y++)
            trial->holds = list_row(
                trial, &trial->edits[c],
                trial->rows.planes[c].changes + (size_t)(y - area.y0) * rect_width(area), area, y);
    }
}

/* Each trial has its area and its source. */
static void try_rows(queue *q, step_trial *trials, size_t count) {
    uint32_t *faults = queue_take_cleared(q, count * sizeof *faults);
    error_plan plan = {0};
    for (size_t i = 0; faults && i < count; i++) {
        trials[i].rows.has_failed = &faults[i];
        plan_errors(q, &plan, &trials[i].rows);
    }
    run_error_plan(q, &plan);
    const uint32_t *has_failed = faults ? queue_fetch(q, faults, count * sizeof *faults) : NULL;
    const bool is_sound = queue_wait(q) && has_failed;
    for (size_t i = 0; i < count; i++) {
        trials[i].holds = is_sound && !has_failed[i];
        if (trials[i].holds)
            fetch_changes(q, &trials[i]);
    }
    if (queue_wait(q))
        pool_for(q->pool, count, list_edits, trials);
    queue_next_strip(q, false);
}

/* The margins come on top of a range's rows, so lower ranges would save little memory. */
static void try_in_ranges(const chunk *work, step_trial *trial) {
    const encode_parameters *parameters = parameters_of(trial);
    const image_size *size = &parameters->file.size;
    const uint64_t rows =
        strip_rows(work, parameters->samples, rect_height(size->area), UINT32_MAX);
    const strip_rule rule = {.tile_y0 = size->tile_y0,
                             .tile_height = size->tile_height,
                             .end = size->area.y1,
                             .rows = max_u64(rows, min_u32(REPAIR_REACH, size->tile_height)),
                             .period = 1};
    original_reader reader = {0};
    rect *area = &trial->rows.area;
    trial->holds = true;
    for (area->y1 = area->y0; trial->holds && area->y1 < rule.end;) {
        area->y0 = area->y1;
        area->y1 = strip_end(&rule, area->y0);
        const rect read = rows_to_read(parameters, *area);
        trial->rows.source = original_load(work, &reader, trial->file, read.y0, read.y1);
        trial->holds = trial->rows.source != NULL;
        if (trial->holds)
            try_rows(work->q, trial, 1);
    }
    original_free(&reader);
}

void try_steps(const chunk *work, step_trial *trials, size_t count) {
    for (step_trial *trial = trials; trial < trials + count; trial++) {
        const encode_parameters *parameters = parameters_of(trial);
        trial->rows = (error_rows){parameters, parameters->file.size.area, .source = trial->pixels};
        for (uint32_t c = 0; c < parameters->file.size.component_count; c++)
            trial->edits[c].count = 0;
    }
    if (trials->pixels)
        try_rows(work->q, trials, count);
    else
        try_in_ranges(work, trials);
}
