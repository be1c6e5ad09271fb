#include "encoder/transform.h"

#include "device/gather.h"
#include "device/split.h"
#include "encoder/rate/pass_budget.h"
#include "encoder/wide.h"
#include "pixel/wide_stages.h"

static uint32_t first_row_to_read(const encode_strip *strip, uint32_t component) {
    const image_size *size = &strip->job->parameters.file.size;
    const uint32_t line = strip->y0 - (strip->y0 - size->tile_y0) % size->tile_height;
    const uint32_t step = size->components[component].y_step;
    const uint32_t row = ceil_divide(strip->y0, step);
    return row - min_u32(row - ceil_divide(max_u32(line, size->area.y0), step), INPUT_OVERLAP_ROWS);
}

static uint8_t *read_rows(queue *q, encode_strip *strip, rect area) {
    const encode_parameters *parameters = &strip->job->parameters;
    const size_t pitch = (size_t)parameters->inputs[0].channel.y_stride;
    const size_t size = pitch * rect_height(area), repeated = pitch * (strip->y0 - area.y0);
    const size_t kept = min_u64(size, pitch * INPUT_OVERLAP_ROWS);
    uint8_t *rows = queue_take_transfer(q, size);
    if (!rows)
        return NULL;
    if (repeated)
        memcpy(rows, strip->overlap.items + strip->overlap.count - repeated, repeated);
    const uint32_t y = strip->y0 - parameters->file.size.area.y0;
    strip->overlap.count = 0;
    if (parameters->pixels.read_rows(parameters->pixels.user, y, strip->y1 - strip->y0,
                                     rows + repeated))
        record_error(&strip->file->why, GPUJ2K_E_IO, "reading rows from %u on failed", y);
    else if (strip->carries && !list_append(&strip->overlap, rows + size - kept, kept))
        queue_fail_memory(q);
    return rows;
}

/* The wavelet reads a float channel's integers from a plane of their own. */
static void place_floats(queue *q, encode_strip *strip, channel_buffer *input) {
    const int64_t size = bytes_of_sample(input->channel.type);
    float_job job = {input->channel, input->channel, rect_width(input->area),
                     rect_height(input->area), false};
    job.to.data = queue_take(q, checked_multiply(rect_area(input->area), (uint64_t)size));
    job.to.x_stride = size;
    job.to.y_stride = size * job.width;
    input->channel = job.to;
    if (!list_push(&strip->floats, job))
        queue_fail_memory(q);
}

static bool place_inputs(queue *q, encode_strip *strip) {
    const encode_job *job = strip->job;
    const image_size *size = &job->parameters.file.size;
    const bool is_streamed = pixels_are_streamed(&job->parameters.pixels);
    strip->inputs = queue_take_host(q, size->component_count * sizeof(channel_buffer));
    uint8_t *rows = NULL;
    for (uint32_t c = 0; strip->inputs && c < size->component_count; c++) {
        channel_buffer *input = &strip->inputs[c];
        *input = job->parameters.inputs[c];
        input->area.y0 = first_row_to_read(strip, c);
        input->area.y1 = ceil_divide(strip->y1, size->components[c].y_step);
        if (is_streamed && !c && !(rows = read_rows(q, strip, input->area)))
            return false;
        if (is_streamed)
            input->channel.data = rows + (size_t)c * bytes_of_sample(input->channel.type);
        else if (!rect_is_empty(input->area))
            input->channel = buffer_at(&job->parameters.inputs[c], input->area.x0, input->area.y0);
    }
    if (strip->inputs && !job->state.has_device_pixels && !failed(&strip->file->why))
        surfaces_add(q, &strip->surfaces, strip->inputs, size->component_count);
    for (uint32_t c = 0; strip->inputs && !failed(&strip->file->why) && c < size->component_count;
         c++)
        if (size->components[c].is_float && !rect_is_empty(strip->inputs[c].area))
            place_floats(q, strip, &strip->inputs[c]);
    if (strip->inputs && job->parameters.xyz_from && !failed(&strip->file->why))
        strip->conversion = xyz_stand_in(q, strip->inputs, job->parameters.xyz_from, strip->fault);
    return !queue_failed(q) && !failed(&strip->file->why);
}

typedef struct {
    queue *q;
    encode_strip *strips;
} strip_work;

static void prepare_strip(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const strip_work *work = context;
    encode_strip *strip = &work->strips[index];
    const encode_parameters *parameters = &strip->job->parameters;
    *strip->run = (block_run){.file = strip->file,
                              .is_ht = parameters->is_ht,
                              .wants_survey = pass_budget_needs_survey(parameters)};
    strip->conversion = (xyz_job){0};
    if (!failed(&strip->file->why) && place_inputs(work->q, strip))
        plan_strip(work->q, strip);
}

static item_span conversions(const void *record) {
    const encode_strip *strip = record;
    return (item_span){&strip->conversion, strip->conversion.height > 0};
}

static item_span copies_before(const void *record) {
    const encode_strip *strip = record;
    return (item_span){strip->before.items, strip->before.count};
}

static item_span floats(const void *record) {
    const encode_strip *strip = record;
    return (item_span){strip->floats.items, strip->floats.count};
}

static item_span loads(const void *record) {
    const encode_strip *strip = record;
    return (item_span){strip->loads.items, strip->loads.count};
}

static item_span levels(const void *record) {
    const encode_strip *strip = record;
    return (item_span){strip->levels.items, strip->levels.count};
}

static item_span copies_after(const void *record) {
    const encode_strip *strip = record;
    return (item_span){strip->after.items, strip->after.count};
}

static void run_stages(const chunk *work, const encode_strip *strips, size_t count) {
    queue *q = work->q;
    bool has_wide = false;
    for (size_t i = 0; i < count && !has_wide; i++)
        has_wide = has_wide_component(&strips[i].job->parameters.file.size);
    const encode_stages chosen = has_wide ? wide_encode_stages(q) : *encode_stages_of(q),
                        *stages = &chosen;
    for (size_t i = 0; i < count; i++)
        surfaces_upload(q, &strips[i].surfaces);
    chunk_await_callers(work);
    RUN_GATHERED(q, pixel_xyz, xyz_job, RECORDS(strips, count), conversions);
    RUN_GATHERED(q, stages->copy, byte_copy, RECORDS(strips, count), copies_before);
    RUN_GATHERED(q, STAGE_FOR(q, pixel_convert_floats), float_job, RECORDS(strips, count), floats);
    RUN_GATHERED(q, stages->load, pixel_job, RECORDS(strips, count), loads);
    RUN_GATHERED(q, stages->analyse, level_job, RECORDS(strips, count), levels);
    RUN_GATHERED(q, stages->copy, byte_copy, RECORDS(strips, count), copies_after);
}

void transform_strips(const chunk *work, encode_strip *strips, size_t count) {
    queue *q = work->q;
    uint32_t *faults = queue_take_cleared(q, count * sizeof *faults);
    for (size_t i = 0; faults && i < count; i++)
        strips[i].fault = &faults[i];
    pool_for(q->pool, count, prepare_strip, &(strip_work){q, strips});
    run_stages(work, strips, count);
    for (encode_strip *strip = strips; strip < strips + count; strip++) {
        list_free(&strip->surfaces);
        list_free(&strip->floats);
        list_free(&strip->loads);
        list_free(&strip->levels);
        list_free(&strip->before);
        list_free(&strip->after);
    }
}

bool strip_is_sound(const encode_strip *strip) {
    diagnosis *why = &strip->file->why;
    if (*strip->run->fetched_fault & FAULT_SAMPLE_RANGE)
        record_error(why, GPUJ2K_E_ARGUMENT, "a sample does not fit the depth declared for it");
    if (strip->run->has_overflow)
        record_error(why, GPUJ2K_E_ARGUMENT,
                     "a wavelet coefficient is too large for its band: use more guard bits");
    return !failed(why);
}
