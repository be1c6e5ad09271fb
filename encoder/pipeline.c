#include "encoder/pipeline.h"

#include <fenv.h>
#include <inttypes.h>

#include "base/sized.h"
#include "encoder/sequence.h"
#include "encoder/transform.h"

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

const pipeline encode_pipeline = {sizeof(encode_job), 14, prepare, encode_chunk,
                                  .joins_jobs = true};
