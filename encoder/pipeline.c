#include "encoder/pipeline.h"

#include <fenv.h>
#include <inttypes.h>

#include "base/sized.h"
#include "device/strips.h"
#include "encoder/round.h"
#include "encoder/strips.h"

/* Steps and weights are worked out on the caller's thread, whose rounding must not reach them. */
static bool plan_in_default_modes(recipe *plan, const gpuj2k_encode_job *job, arena *memory,
                                  diagnosis *why) {
    fenv_t callers_modes;
    fegetenv(&callers_modes);
    fesetenv(FE_DFL_ENV);
    const bool is_planned = recipe_init(plan, job, memory, why);
    fesetenv(&callers_modes);
    return is_planned;
}

static void prepare(void *record, const void *described, job_rules *rules, arena *memory) {
    encode_job *job = record;
    recipe *plan = &job->plan;
    diagnosis *why = &job->state.why;
    gpuj2k_encode_job theirs;
    if (!sized_read_reserving(&theirs, sizeof theirs, described, "gpuj2k_encode_job", why) ||
        !plan_in_default_modes(plan, &theirs, memory, why) ||
        !sink_read(&job->sink, theirs.to, why))
        return;
    if (pixels_are_streamed(&plan->pixels) && !plan->pixels.read_rows)
        record_error(why, GPUJ2K_E_ARGUMENT, "the pixels have no data, planes or read_rows");
    const input_limits limits = rules->limits;
    if (plan->samples > limits.samples)
        record_limit(why, GPUJ2K_LIMIT_SAMPLES,
                     "the image has more samples than the limit of %" PRIu64, limits.samples);
    const uint32_t components = plan->file.size.component_count;
    if (pixels_bind(&plan->pixels, plan->inputs, components, why) &&
        plan->pixels.memory == GPUJ2K_DEVICE)
        buffers_are_on_device(plan->inputs, components, &rules->reach, why);
    job->max_work_items = limits.work_items;
    job->state.samples = plan->samples;
    job->state.has_device_pixels = plan->pixels.memory == GPUJ2K_DEVICE;
    job->state.has_row_callbacks = pixels_are_streamed(&plan->pixels);
    job->state.coded_bytes = final_goal(plan)->cap < plan->samples / 2 ? final_goal(plan)->cap : 0;
    job->state.is_ht = plan->is_ht;
}

static void open_whole(void *context, size_t index, uint32_t worker) {
    (void)worker;
    encoding *owner = (encoding *)context + index;
    output_open_group(&owner->file, NULL, 0, tile_count(&owner->job->plan.file.size),
                      owner->job->max_work_items);
}

static void encode_together(chunk *work, encoding *owners, size_t count) {
    encode_part *parts = queue_take_host(work->q, count * sizeof *parts);
    if (!parts)
        return;
    pool_for(work->q->pool, count, open_whole, owners);
    for (size_t i = 0; i < count; i++) {
        queue_adopt_shortage(work->q, &owners[i].file.why);
        const rect area = owners[i].job->plan.file.size.area;
        parts[i] = (encode_part){.owner = &owners[i], .y0 = area.y0, .y1 = area.y1};
    }
    encode_round(work, parts, count, true);
}

/* Strips would take a job with a forecast through the wavelet twice. */
static bool goes_in_strips(const chunk *work, const recipe *plan) {
    return prefers_strips(work, plan->samples) &&
           (plan->samples > work->most_samples || !depth_needs_forecast(plan));
}

static size_t start_encodings(const chunk *work, encoding *owners, arena *memory) {
    size_t count = 0;
    for (size_t i = 0; i < work->count; i++) {
        encode_job *job = (encode_job *)work->jobs[i];
        if (failed(&job->state.why))
            continue;
        encoding *owner = &owners[count++];
        *owner = (encoding){.job = job};
        output_init(&owner->file, &job->plan.file, &job->sink, work->host_budget);
        depth_init(&owner->depth, &job->plan, memory, &owner->file.why);
    }
    return count;
}

static void run(chunk *work) {
    arena memory = {.supplier = &heap_supplier};
    diagnosis why = {0};
    encoding *owners = arena_take(&memory, work->count * sizeof *owners, &why);
    if (!owners) {
        queue_fail(work->q, &why);
        return;
    }
    const size_t count = start_encodings(work, owners, &memory);
    if (count && goes_in_strips(work, &owners[0].job->plan))
        encode_in_strips(work, &owners[0]);
    else if (count)
        encode_together(work, owners, count);
    for (encoding *owner = owners; owner < owners + count; owner++) {
        output_close(&owner->file, work->q, &owner->job->state);
        list_free(&owner->overlap);
    }
    arena_release(&memory);
}

const pipeline encode_pipeline = {sizeof(encode_job), 14, prepare, run, .joins_jobs = true};
