#include "decoder/job.h"

#include "base/sized.h"
#include "decoder/resizing.h"
#include "decoder/view.h"
#include "decoder/wide.h"

/* A rule of thumb: each halving of the resolution leaves about a third of the coded bytes. */
enum { SHRINKAGE_PER_HALVING = 3 };

static bool describe_output(const decode_job *job, uint32_t index, uint32_t shared_type,
                            channel_buffer *output, diagnosis *why) {
    const image_channel channel = request_output(&job->request, index);
    gpuj2k_plane plane;
    if (!pixels_plane(&job->pixels, index, &plane, why))
        return false;
    const uint32_t smallest = job->pixels.planes ? smallest_type_for(channel) : shared_type;
    const uint32_t type = plane.sample_type ? plane.sample_type : smallest;
    *output = (channel_buffer){{.type = (uint8_t)(channel.is_float ? carrier_type(type) : type),
                                .bits = channel.bits,
                                .is_signed = channel.is_signed},
                               request_given_area(&job->request, index)};
    if ((job->request.resize.scales || job->request.resize.offsets) && type != GPUJ2K_F32)
        return fail(why, GPUJ2K_E_ARGUMENT, "scales and offsets need the sample type GPUJ2K_F32");
    if (channel.is_float)
        return type == GPUJ2K_F32 || type == float_type(channel.bits) ||
               fail(why, GPUJ2K_E_ARGUMENT,
                    "the sample type cannot hold channel %u, which has floats of %u bits", index,
                    channel.bits);
    if (!plane.sample_type && sample_type_is_float(type))
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "the channels are floats and integers, so the pixels need a plane for each");
    return sample_type_holds(type, channel.bits, channel.is_signed) ||
           fail(why, GPUJ2K_E_ARGUMENT,
                "the sample type cannot hold channel %u, which has %u %s bits", index, channel.bits,
                channel.is_signed ? "signed" : "unsigned");
}

static bool bind_outputs(decode_job *job, arena *memory, diagnosis *why) {
    const uint32_t count = job->request.channel_count;
    if (pixels_are_streamed(&job->pixels) && !job->pixels.write_rows)
        return fail(why, GPUJ2K_E_ARGUMENT, "the pixels have no data, planes or write_rows");
    channel_buffer *outputs = arena_take(memory, count * sizeof *outputs, why);
    const uint32_t shared_type = request_shape(&job->request).sample_type;
    for (uint32_t i = 0; outputs && i < count; i++)
        if (!describe_output(job, i, shared_type, &outputs[i], why))
            return false;
    if (outputs && pixels_bind(&job->pixels, outputs, count, why))
        job->outputs = outputs;
    return job->outputs != NULL;
}

static const void *copy_of(const void *list, size_t size, arena *memory, diagnosis *why) {
    void *copy = list ? arena_take(memory, size, why) : NULL;
    return copy ? memcpy(copy, list, size) : NULL;
}

static bool keep_lists(decode_request *request, arena *memory, diagnosis *why) {
    const size_t count = request->channel_count;
    request->selection = copy_of(request->selection, count * sizeof(uint32_t), memory, why);
    request->resize.scales = copy_of(request->resize.scales, count * sizeof(float), memory, why);
    request->resize.offsets = copy_of(request->resize.offsets, count * sizeof(float), memory, why);
    return !failed(why);
}

/* A rough count of the bytes that a request reads, for the scheduler's forecast. */
static uint64_t share_of_file(const decode_request *request) {
    const double share =
        (double)rect_area(request->region) / (double)rect_area(request->image->stream->size.area);
    uint64_t bytes = (uint64_t)(share * (double)request->image->source.size);
    for (uint32_t halving = 0; halving < request->reduce; halving++)
        bytes /= SHRINKAGE_PER_HALVING;
    return bytes + 1;
}

void decode_job_prepare(void *record, const void *described, job_rules *rules, arena *memory) {
    decode_job *job = record;
    diagnosis *why = &job->state.why;
    gpuj2k_decode_job theirs;
    if (!sized_read_reserving(&theirs, sizeof theirs, described, "gpuj2k_decode_job", why) ||
        !request_init(&job->request, theirs.image, theirs.view, why) ||
        !request_count_samples(&job->request, &job->state.samples, why) ||
        !keep_lists(&job->request, memory, why) || !pixels_read(&job->pixels, theirs.to, why) ||
        !bind_outputs(job, memory, why))
        return;
    why->warnings = theirs.image->warnings;
    job->state.has_device_pixels = job->pixels.memory == GPUJ2K_DEVICE;
    if (job->state.has_device_pixels)
        buffers_are_on_device(job->outputs, job->request.channel_count, &rules->reach, why);
    job->state.has_row_callbacks = pixels_are_streamed(&job->pixels);
    job->state.coded_bytes = share_of_file(&job->request);
    job->state.is_ht = image_is_ht(theirs.image);
    job->state.samples = checked_add(job->state.samples, resizing_work(&job->request));
    job->state.samples = checked_add(job->state.samples, wide_work(&job->request));
    job->next_row = request_resizes(&job->request) ? 0 : job->request.region.y0;
}
