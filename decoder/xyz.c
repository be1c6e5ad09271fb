#include "decoder/xyz.h"

#include "pixel/xyz.h"

static bool has_xyz_channels(const decode_request *request) {
    const component_size *sizes = request->image->stream->size.components;
    bool suits = request_available_channels(request) >= XYZ_CHANNELS && !request->conversion &&
                 !request->keeps_colour_transform;
    for (uint32_t c = 0; suits && c < XYZ_CHANNELS; c++) {
        const image_channel own = request_channel(request, c), first = request_channel(request, 0);
        suits = !own.palette && !own.alpha && !own.is_signed && !request_rereads(request, c) &&
                own.bits == first.bits && own.bits <= DEEPEST_RGB &&
                sizes[own.component].x_step == sizes[first.component].x_step &&
                sizes[own.component].y_step == sizes[first.component].y_step &&
                (request_available_channels(request) == XYZ_CHANNELS ||
                 sizes[own.component].x_step * sizes[own.component].y_step == 1);
    }
    return suits;
}

bool xyz_init(decode_request *request, const gpuj2k_view *view, diagnosis *why) {
    if (view->xyz_to == GPUJ2K_RGB_NONE)
        return true;
    if (!rgb_is_known(view->xyz_to))
        return fail(why, GPUJ2K_E_UNSUPPORTED, "the view has an unknown kind of RGB");
    if (!has_xyz_channels(request))
        return fail(why, GPUJ2K_E_ARGUMENT,
                    "converting from X'Y'Z' takes three unsigned colours of one size and depth, of "
                    "up to 16 bits");
    request->xyz_to = (gpuj2k_rgb)view->xyz_to;
    request->converted_channels = XYZ_CHANNELS;
    bool is_srgb = view->xyz_to == GPUJ2K_RGB_SRGB && request->channel_count >= XYZ_CHANNELS;
    for (uint32_t i = 0; is_srgb && i < XYZ_CHANNELS; i++)
        is_srgb = request_selects(request, i) == i;
    request->given_colour_space = is_srgb ? GPUJ2K_COLOUR_SRGB : GPUJ2K_COLOUR_UNKNOWN;
    return true;
}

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
