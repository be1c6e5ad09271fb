#include "decoder/xyz_strips.h"

#include "pixel/xyz.h"

typedef LIST_OF(xyz_job) xyz_list;

static xyz_job job_without_outputs(const image_strip *strip, rect area) {
    const decode_request *request = &strip->job->request;
    xyz_job job = {.width = rect_width(area),
                   .height = rect_height(area),
                   .how = conversion_from_xyz(request->xyz_to, request_channel(request, 0).bits)};
    for (uint32_t c = 0; c < XYZ_CHANNELS; c++)
        job.from[c] = strip->targets[request_channel(request, c).component].channel;
    return job;
}

/* Outputs share a job, until one repeats a channel. */
static bool list_conversions(const image_strip *strip, xyz_list *jobs) {
    const decode_request *request = &strip->job->request;
    const size_t first = jobs->count;
    for (uint32_t i = 0; i < request->channel_count; i++) {
        const channel_buffer *output = &strip->decoded[i];
        const uint32_t own = request_selects(request, i);
        if (!request_converts(request, i) || rect_is_empty(output->area))
            continue;
        if ((jobs->count == first || jobs->items[jobs->count - 1].to[own].data) &&
            !list_push(jobs, job_without_outputs(strip, output->area)))
            return false;
        jobs->items[jobs->count - 1].to[own] = output->channel;
    }
    return true;
}

void xyz_convert_strips(queue *q, const image_strip *strips, size_t count) {
    xyz_list jobs = {0};
    for (const image_strip *strip = strips; strip < strips + count; strip++)
        if (strip->job->request.xyz_to && !failed(&strip->why) && !list_conversions(strip, &jobs))
            queue_fail_memory(q);
    if (jobs.count)
        pixel_xyz(q, jobs.items, jobs.count);
    list_free(&jobs);
}
