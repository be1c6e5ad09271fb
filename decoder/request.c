#include "decoder/request.h"

#include <inttypes.h>

#include "base/sized.h"
#include "decoder/colour.h"
#include "decoder/resizing.h"
#include "pixel/layout.h"

uint32_t request_available_channels(const request *wish) {
    return wish->is_raw ? wish->image->stream->size.component_count
                        : wish->image->header.channel_count;
}

static const image_channel *stored_channel(const request *wish, uint32_t index) {
    const jp2_header *header = &wish->image->header;
    return &(wish->is_raw ? header->components : header->channels)[index];
}

static bool changes_sign(const request *wish, const image_channel *stored) {
    return !stored->alpha && stored->bits > 1 &&
           wish->sign == (stored->is_signed ? GPUJ2K_UNSIGNED : GPUJ2K_SIGNED);
}

bool request_rereads(const request *wish, uint32_t index) {
    return changes_sign(wish, stored_channel(wish, index));
}

image_channel request_channel(const request *wish, uint32_t index) {
    image_channel channel = *stored_channel(wish, index);
    channel.is_signed ^= request_rereads(wish, index);
    return channel;
}

bool request_needs_exactly(const request *wish, uint32_t component) {
    const image_channel *stored = &wish->image->header.components[component];
    return (stored->is_index && !wish->is_raw) || changes_sign(wish, stored);
}

image_channel request_output(const request *wish, uint32_t output) {
    image_channel channel = request_channel(wish, request_selects(wish, output));
    if (request_converts(wish, output)) {
        channel.bits = request_channel(wish, 0).bits;
        channel.is_signed = request_channel(wish, 0).is_signed;
    }
    return channel;
}

static bool place_region(request *wish, const gpuj2k_view *view, diagnosis *why) {
    const rect area = wish->image->stream->size.area;
    const uint32_t width = rect_width(area), height = rect_height(area);
    if (view->x >= width || view->y >= height || view->width > width - view->x ||
        view->height > height - view->y)
        return fail(why, GPUJ2K_E_ARGUMENT, "the region %u,%u,%u,%u is not inside the %ux%u image",
                    view->x, view->y, view->width, view->height, width, height);
    const uint32_t x = area.x0 + view->x, y = area.y0 + view->y;
    wish->region = (rect){x, y, view->width ? x + view->width : area.x1,
                          view->height ? y + view->height : area.y1};
    return true;
}

static bool select_channels(request *wish, const gpuj2k_view *view, diagnosis *why) {
    const uint32_t available = request_available_channels(wish);
    wish->channel_count = view->component_count ? view->component_count : available;
    wish->selection = view->component_count ? view->components : NULL;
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

static void choose_common_grid(request *wish) {
    const component_size *sizes = wish->image->stream->size.components;
    for (uint32_t i = 0; i < wish->channel_count; i++)
        for (channel_span in = request_inputs(wish, i); in.first < in.end; in.first++) {
            const component_size *size = &sizes[request_channel(wish, in.first).component];
            wish->x_step = common_divisor(wish->x_step, size->x_step);
            wish->y_step = common_divisor(wish->y_step, size->y_step);
        }
}

bool request_init(request *wish, const gpuj2k_image *image, const gpuj2k_view *theirs,
                  diagnosis *why) {
    gpuj2k_view view;
    if (!image)
        return fail(why, GPUJ2K_E_ARGUMENT, "the image is NULL");
    if (!sized_read(&view, sizeof view, theirs, "gpuj2k_view", why))
        return false;
    if (view.flags >= 2 * GPUJ2K_FOR_DISPLAY || view.reserved)
        return fail(why, GPUJ2K_E_UNSUPPORTED, "the view has a flag of a later release");
    if (view.sign > GPUJ2K_UNSIGNED)
        return fail(why, GPUJ2K_E_UNSUPPORTED, "the view has an unknown sign");
    *wish = (request){.image = image,
                      .sign = view.sign,
                      .reduce = view.reduce,
                      .layers = view.layers ? view.layers : MAX_LAYERS,
                      .is_raw = view.flags & GPUJ2K_RAW_COMPONENTS,
                      .accepts_partial = view.flags & GPUJ2K_ACCEPT_PARTIAL};
    if (!place_region(wish, &view, why) || !select_channels(wish, &view, why) ||
        !colour_init(wish, &view, why))
        return false;
    if (view.flags & GPUJ2K_FOR_DISPLAY)
        choose_common_grid(wish);
    return resizing_init(wish, &view, why);
}

rect request_output_area(const request *wish, uint32_t output, rect part) {
    const uint32_t component = request_output(wish, output).component;
    return rect_reduce(wish->x_step ? rect_subsample(part, wish->x_step, wish->y_step)
                                    : component_area(&wish->image->stream->size, part, component),
                       wish->reduce);
}

rect request_given_area(const request *wish, uint32_t output) {
    return request_resizes(wish) ? (rect){0, 0, wish->resize.width, wish->resize.height}
                                 : request_output_area(wish, output, wish->region);
}

bool request_upsamples(const request *wish, uint32_t component) {
    const component_size *size = &wish->image->stream->size.components[component];
    return wish->x_step && (size->x_step != wish->x_step || size->y_step != wish->y_step);
}

static uint32_t clamp_into(uint32_t position, uint32_t first, uint32_t end) {
    return min_u32(max_u32(position, first), end - 1);
}

rect request_source_area(const request *wish, uint32_t component, rect part) {
    const image_size *size = &wish->image->stream->size;
    if (!request_upsamples(wish, component))
        return rect_reduce(component_area(size, part, component), wish->reduce);
    const rect whole = rect_reduce(component_area(size, size->area, component), wish->reduce);
    const rect shown = rect_reduce(rect_subsample(part, wish->x_step, wish->y_step), wish->reduce);
    if (rect_is_empty(whole) || rect_is_empty(shown))
        return (rect){0};
    const uint32_t across = size->components[component].x_step / wish->x_step;
    const uint32_t down = size->components[component].y_step / wish->y_step;
    return (rect){clamp_into(shown.x0 / across, whole.x0, whole.x1),
                  clamp_into(shown.y0 / down, whole.y0, whole.y1),
                  clamp_into((shown.x1 - 1) / across, whole.x0, whole.x1) + 1,
                  clamp_into((shown.y1 - 1) / down, whole.y0, whole.y1) + 1};
}

bool request_count_samples(const request *wish, uint64_t *samples, diagnosis *why) {
    *samples = 0;
    for (uint32_t i = 0; i < wish->channel_count; i++)
        *samples = checked_add(*samples, rect_area(request_given_area(wish, i)));
    if (!*samples)
        return fail(why, GPUJ2K_E_ARGUMENT, "the region holds no samples at this resolution");
    const uint64_t bytes = wish->image->source.size;
    const uint64_t allowed = samples_allowed(&wish->image->stream->limits, bytes);
    const uint64_t most = max_u64(*samples, resizing_work(wish));
    return most <= allowed || fail_limit(why, GPUJ2K_LIMIT_SAMPLES,
                                         "%" PRIu64 " samples are more than the limit of %" PRIu64
                                         " for a file of %" PRIu64 " bytes",
                                         most, allowed, bytes);
}

gpuj2k_plane request_plane(const request *wish, uint32_t output) {
    const image_channel channel = request_output(wish, output);
    const component_size *size = &wish->image->stream->size.components[channel.component];
    const rect area = request_given_area(wish, output);
    const bool has_own_grid = request_resizes(wish) && !wish->resize.halvings;
    const uint32_t x_step = has_own_grid ? 1 : wish->x_step;
    const uint32_t y_step = has_own_grid ? 1 : wish->y_step;
    const gpuj2k_sample_type type = smallest_sample_type(channel.bits, channel.is_signed);
    const uint32_t sample_bytes = bytes_of_sample(type);
    return (gpuj2k_plane){.struct_size = sizeof(gpuj2k_plane),
                          .sample_type = type,
                          .bits = channel.bits,
                          .alpha = channel.alpha,
                          .width = rect_width(area),
                          .height = rect_height(area),
                          .x_subsampling = x_step ? x_step : size->x_step,
                          .y_subsampling = y_step ? y_step : size->y_step,
                          .size = checked_multiply(rect_area(area), sample_bytes)};
}

gpuj2k_pixels request_shape(const request *wish) {
    const rect first = request_given_area(wish, 0);
    gpuj2k_pixels shape = {.struct_size = sizeof shape,
                           .components = wish->channel_count,
                           .colour_space = colour_space_given(wish),
                           .alpha = request_output(wish, wish->channel_count - 1).alpha};
    uint32_t signed_bits = 0;
    bool has_sign = false;
    for (uint32_t i = 0; i < wish->channel_count; i++) {
        const image_channel channel = request_output(wish, i);
        const rect area = request_given_area(wish, i);
        shape.width = max_u32(shape.width, rect_width(area));
        shape.height = max_u32(shape.height, rect_height(area));
        shape.needs_planes |=
            rect_width(area) != rect_width(first) || rect_height(area) != rect_height(first);
        shape.bits = max_u32(shape.bits, channel.bits);
        signed_bits = max_u32(signed_bits, channel.bits + (channel.is_signed ? 0U : 1U));
        has_sign |= channel.is_signed;
    }
    shape.sample_type = smallest_sample_type(has_sign ? signed_bits : shape.bits, has_sign);
    shape.size = checked_multiply((uint64_t)shape.width * shape.height,
                                  (uint64_t)shape.components * bytes_of_sample(shape.sample_type));
    return shape;
}

gpuj2k_status gpuj2k_get_shape(const gpuj2k_image *image, const gpuj2k_view *view,
                               gpuj2k_pixels *shape, gpuj2k_report *report) {
    diagnosis why = {0};
    request wish;
    uint64_t samples;
    if (request_init(&wish, image, view, &why) && request_count_samples(&wish, &samples, &why)) {
        const gpuj2k_pixels ours = request_shape(&wish);
        if (!sized_write(shape, &ours, sizeof ours))
            record_error(&why, GPUJ2K_E_ARGUMENT, "the shape has no valid struct_size");
    }
    return diagnosis_report(&why, GPUJ2K_AUTO, 0, report);
}

gpuj2k_status gpuj2k_get_plane(const gpuj2k_image *image, const gpuj2k_view *view, uint32_t channel,
                               gpuj2k_plane *plane) {
    diagnosis why = {0};
    request wish;
    if (!request_init(&wish, image, view, &why))
        return why.status;
    if (channel >= wish.channel_count)
        return GPUJ2K_E_ARGUMENT;
    const gpuj2k_plane ours = request_plane(&wish, channel);
    return sized_write(plane, &ours, sizeof ours) ? GPUJ2K_OK : GPUJ2K_E_ARGUMENT;
}
