#include "encoder/pipeline.h"

#include <fenv.h>
#include <inttypes.h>

#include "base/sized.h"
#include "encoder/lossless_search.h"
#include "encoder/options.h"
#include "encoder/transform.h"

/* Steps and weights are worked out on the caller's thread, whose rounding must not reach them. */
static bool read_in_default_modes(encode_parameters *parameters, const gpuj2k_encode_job *job,
                                  arena *memory, diagnosis *why) {
    fenv_t callers_modes;
    fegetenv(&callers_modes);
    fesetenv(FE_DFL_ENV);
    const bool is_read = parameters_init(parameters, job, memory, why);
    fesetenv(&callers_modes);
    return is_read;
}

static void prepare(void *record, const void *described, job_rules *rules, arena *memory) {
    encode_job *job = record;
    encode_parameters *parameters = &job->parameters;
    diagnosis *why = &job->state.why;
    gpuj2k_encode_job theirs;
    if (!sized_read_reserving(&theirs, sizeof theirs, described, "gpuj2k_encode_job", why) ||
        !read_in_default_modes(parameters, &theirs, memory, why) ||
        !sink_read(&job->sink, theirs.to, why))
        return;
    if (pixels_are_streamed(&parameters->pixels) && !parameters->pixels.read_rows)
        record_error(why, GPUJ2K_E_ARGUMENT, "the pixels have no data, planes or read_rows");
    const input_limits limits = rules->limits;
    if (parameters->samples > limits.samples)
        record_limit(why, GPUJ2K_LIMIT_SAMPLES,
                     "the image has more samples than the limit of %" PRIu64, limits.samples);
    const uint32_t components = parameters->file.size.component_count;
    if (pixels_bind(&parameters->pixels, parameters->inputs, components, why) &&
        parameters->pixels.memory == GPUJ2K_DEVICE)
        buffers_are_on_device(parameters->inputs, components, &rules->reach, why);
    job->max_work_items = limits.work_items;
    job->state.samples = parameters->samples;
    job->state.has_device_pixels = parameters->pixels.memory == GPUJ2K_DEVICE;
    job->state.has_row_callbacks = pixels_are_streamed(&parameters->pixels);
    job->state.coded_bytes =
        final_goal(parameters)->cap < parameters->samples / 2 ? final_goal(parameters)->cap : 0;
    job->state.is_ht = parameters->is_ht;
}

const pipeline encode_pipeline = {sizeof(encode_job),
                                  ENCODING_BYTES_PER_SAMPLE,
                                  prepare,
                                  search_and_encode_chunk,
                                  .most_joined_samples = MOST_JOINED_ENCODING_SAMPLES,
                                  .joins_jobs = true};
