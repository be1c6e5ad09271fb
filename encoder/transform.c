#include "encoder/transform.h"

#include "device/gather.h"
#include "encoder/rate/pass_budget.h"
#include "encoder/stages.h"

static uint32_t first_row_to_read(const encode_part *part, uint32_t component) {
    const image_size *size = &part->job->plan.file.size;
    const uint32_t line = part->y0 - (part->y0 - size->tile_y0) % size->tile_height;
    const uint32_t step = size->components[component].y_step;
    const uint32_t row = ceil_divide(part->y0, step);
    return row - min_u32(row - ceil_divide(max_u32(line, size->area.y0), step), INPUT_OVERLAP_ROWS);
}

static uint8_t *read_rows(queue *q, encode_part *part, rect area) {
    const recipe *plan = &part->job->plan;
    const size_t pitch = (size_t)plan->inputs[0].channel.y_stride;
    const size_t size = pitch * rect_height(area), repeated = pitch * (part->y0 - area.y0);
    const size_t kept = min_u64(size, pitch * INPUT_OVERLAP_ROWS);
    uint8_t *rows = queue_take_transfer(q, size);
    if (!rows)
        return NULL;
    if (repeated)
        memcpy(rows, part->overlap.items + part->overlap.count - repeated, repeated);
    const uint32_t y = part->y0 - plan->file.size.area.y0;
    part->overlap.count = 0;
    if (plan->pixels.read_rows(plan->pixels.user, y, part->y1 - part->y0, rows + repeated))
        record_error(&part->file->why, GPUJ2K_E_IO, "reading rows from %u on failed", y);
    else if (part->carries && !list_append(&part->overlap, rows + size - kept, kept))
        queue_fail_memory(q);
    return rows;
}

static bool place_inputs(queue *q, encode_part *part) {
    const encode_job *job = part->job;
    const image_size *size = &job->plan.file.size;
    const bool is_streamed = pixels_are_streamed(&job->plan.pixels);
    part->inputs = queue_take_host(q, size->component_count * sizeof(channel_buffer));
    uint8_t *rows = NULL;
    for (uint32_t c = 0; part->inputs && c < size->component_count; c++) {
        channel_buffer *input = &part->inputs[c];
        *input = job->plan.inputs[c];
        input->area.y0 = first_row_to_read(part, c);
        input->area.y1 = ceil_divide(part->y1, size->components[c].y_step);
        if (is_streamed && !c && !(rows = read_rows(q, part, input->area)))
            return false;
        if (is_streamed)
            input->channel.data = rows + (size_t)c * bytes_of_sample(input->channel.type);
        else if (!rect_is_empty(input->area))
            input->channel = buffer_at(&job->plan.inputs[c], input->area.x0, input->area.y0);
    }
    if (part->inputs && !job->state.has_device_pixels && !failed(&part->file->why))
        surfaces_add(q, &part->surfaces, part->inputs, size->component_count);
    return !queue_failed(q) && !failed(&part->file->why);
}

typedef struct {
    queue *q;
    encode_part *parts;
} part_round;

static void prepare_part(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const part_round *round = context;
    encode_part *part = &round->parts[index];
    const recipe *plan = &part->job->plan;
    *part->run = (block_run){
        .file = part->file, .is_ht = plan->is_ht, .wants_survey = depth_needs_survey(plan)};
    if (!failed(&part->file->why) && place_inputs(round->q, part))
        plan_part(round->q, part);
}

static item_span copies_before(const void *record) {
    const encode_part *part = record;
    return (item_span){part->before.items, part->before.count};
}

static item_span loads(const void *record) {
    const encode_part *part = record;
    return (item_span){part->loads.items, part->loads.count};
}

static item_span levels(const void *record) {
    const encode_part *part = record;
    return (item_span){part->levels.items, part->levels.count};
}

static item_span copies_after(const void *record) {
    const encode_part *part = record;
    return (item_span){part->after.items, part->after.count};
}

static void run_stages(const chunk *work, const encode_part *parts, size_t count) {
    queue *q = work->q;
    const encode_stages *stages = encode_stages_of(q);
    for (size_t i = 0; i < count; i++)
        surfaces_upload(q, &parts[i].surfaces);
    chunk_await_callers(work);
    RUN_GATHERED(q, stages->copy, byte_copy, RECORDS(parts, count), copies_before);
    RUN_GATHERED(q, stages->load, pixel_job, RECORDS(parts, count), loads);
    RUN_GATHERED(q, stages->analyse, level_job, RECORDS(parts, count), levels);
    RUN_GATHERED(q, stages->copy, byte_copy, RECORDS(parts, count), copies_after);
}

void transform_parts(const chunk *work, encode_part *parts, size_t count) {
    queue *q = work->q;
    uint32_t *faults = queue_take_cleared(q, count * sizeof *faults);
    for (size_t i = 0; faults && i < count; i++)
        parts[i].fault = &faults[i];
    pool_for(q->pool, count, prepare_part, &(part_round){q, parts});
    run_stages(work, parts, count);
    for (encode_part *part = parts; part < parts + count; part++) {
        list_free(&part->surfaces);
        list_free(&part->loads);
        list_free(&part->levels);
        list_free(&part->before);
        list_free(&part->after);
    }
}

/* The fault words come last: a download between kernels would hold the later ones up for as long as
 * other queues' files are on the bus. */
void code_parts(queue *q, encode_part *parts, size_t count) {
    code_runs(q, parts[0].run, count);
    const uint32_t *fetched = queue_fetch(q, parts[0].fault, count * sizeof *fetched);
    for (size_t i = 0; fetched && i < count; i++)
        parts[i].fetched_fault = &fetched[i];
}

bool part_is_sound(const encode_part *part) {
    diagnosis *why = &part->file->why;
    if (*part->fetched_fault & FAULT_SAMPLE_RANGE)
        record_error(why, GPUJ2K_E_ARGUMENT, "a sample does not fit the depth declared for it");
    if (part->run->has_overflow)
        record_error(why, GPUJ2K_E_ARGUMENT,
                     "a wavelet coefficient is too large for its band: use more guard bits");
    return !failed(why);
}
