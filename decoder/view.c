#include "decoder/view.h"

#include <inttypes.h>

#include "base/sized.h"
#include "decoder/colour.h"
#include "decoder/resizing.h"
#include "decoder/xyz.h"

static bool place_region(decode_request *request, const gpuj2k_view *view, diagnosis *why) {
    const rect area = request->image->stream->size.area;
    const uint32_t width = rect_width(area), height = rect_height(area);
    if (view->x >= width || view->y >= height || view->width > width - view->x ||
        view->height > height - view->y)
        return fail(why, GPUJ2K_E_ARGUMENT, "the region %u,%u,%u,%u is not inside the %ux%u image",
                    view->x, view->y, view->width, view->height, width, height);
    const uint32_t x = area.x0 + view->x, y = area.y0 + view->y;
    request->region = (rect){x, y, view->width ? x + view->width : area.x1,
                             view->height ? y + view->height : area.y1};
    return true;
}

static bool select_channels(decode_request *request, const gpuj2k_view *view, diagnosis *why) {
    const uint32_t available = request_available_channels(request);
    request->channel_count = view->component_count ? view->component_count : available;
    request->selection = view->component_count ? view->components : NULL;
    if (view->component_count > MAX_COMPONENTS || (view->component_count && !view->components))
        return fail(why, GPUJ2K_E_ARGUMENT, "the view's list of components is missing or too long");
    for (uint32_t i = 0; i < view->component_count; i++)
        if (view->components[i] >= available)
            return fail(why, GPUJ2K_E_ARGUMENT,
                        "there is no component %u: the image has %u, counted from 0",
                        view->components[i], available);
    return true;
}

static uint32_t common_divisor(uint32_t a, uint32_t b) {
    while (b) {
        const uint32_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static void choose_common_grid(decode_request *request) {
    const component_size *sizes = request->image->stream->size.components;
    for (uint32_t i = 0; i < request->channel_count; i++)
        for (channel_span in = request_inputs(request, i); in.first < in.end; in.first++) {
            const component_size *size = &sizes[request_channel(request, in.first).component];
            request->x_step = common_divisor(request->x_step, size->x_step);
            request->y_step = common_divisor(request->y_step, size->y_step);
        }
}

bool request_init(decode_request *request, const gpuj2k_image *image, const gpuj2k_view *theirs,
                  diagnosis *why) {
    gpuj2k_view view;
    if (!image)
        return fail(why, GPUJ2K_E_ARGUMENT, "the image is NULL");
    if (!sized_read(&view, sizeof view, theirs, "gpuj2k_view", why))
        return false;
    if (view.flags >= 2 * GPUJ2K_KEEP_COLOUR_TRANSFORM)
        return fail(why, GPUJ2K_E_UNSUPPORTED, "the view has a flag of a later release");
    if (view.sign > GPUJ2K_UNSIGNED)
        return fail(why, GPUJ2K_E_UNSUPPORTED, "the view has an unknown sign");
    *request =
        (decode_request){.image = image,
                         .sign = view.sign,
                         .reduce = view.reduce,
                         .layers = view.layers ? view.layers : MAX_LAYERS,
                         .is_raw = view.flags & GPUJ2K_RAW_COMPONENTS,
                         .accepts_partial = view.flags & GPUJ2K_ACCEPT_PARTIAL,
                         .keeps_colour_transform = view.flags & GPUJ2K_KEEP_COLOUR_TRANSFORM};
    if (!place_region(request, &view, why) || !select_channels(request, &view, why) ||
        !colour_init(request, &view, why) || !xyz_init(request, &view, why))
        return false;
    if (view.flags & GPUJ2K_FOR_DISPLAY)
        choose_common_grid(request);
    return resizing_init(request, &view, why);
}

bool request_count_samples(const decode_request *request, uint64_t *samples, diagnosis *why) {
    *samples = 0;
    for (uint32_t i = 0; i < request->channel_count; i++)
        *samples = checked_add(*samples, rect_area(request_given_area(request, i)));
    if (!*samples)
        return fail(why, GPUJ2K_E_ARGUMENT, "the region holds no samples at this resolution");
    const uint64_t bytes = request->image->source.size;
    const uint64_t allowed = samples_allowed(&request->image->stream->limits, bytes);
    const uint64_t most = max_u64(*samples, resizing_work(request));
    return most <= allowed || fail_limit(why, GPUJ2K_LIMIT_SAMPLES,
                                         "%" PRIu64 " samples are more than the limit of %" PRIu64
                                         " for a file of %" PRIu64 " bytes",
                                         most, allowed, bytes);
}

gpuj2k_status gpuj2k_get_shape(const gpuj2k_image *image, const gpuj2k_view *view,
                               gpuj2k_pixels *shape, gpuj2k_report *report) {
    diagnosis why = {0};
    decode_request request;
    uint64_t samples;
    if (request_init(&request, image, view, &why) &&
        request_count_samples(&request, &samples, &why)) {
        const gpuj2k_pixels ours = request_shape(&request);
        if (!sized_write(shape, &ours, sizeof ours))
            record_error(&why, GPUJ2K_E_ARGUMENT, "the shape has no valid struct_size");
    }
    return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
}

gpuj2k_status gpuj2k_get_plane(const gpuj2k_image *image, const gpuj2k_view *view, uint32_t channel,
                               gpuj2k_plane *plane) {
    diagnosis why = {0};
    decode_request request;
    if (!request_init(&request, image, view, &why))
        return why.status;
    if (channel >= request.channel_count)
        return GPUJ2K_E_ARGUMENT;
    const gpuj2k_plane ours = request_plane(&request, channel);
    return sized_write(plane, &ours, sizeof ours) ? GPUJ2K_OK : GPUJ2K_E_ARGUMENT;
}
