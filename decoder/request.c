#include "decoder/request.h"

#include "pixel/layout.h"

uint32_t request_available_channels(const decode_request *request) {
    return request->is_raw ? request->image->stream->size.component_count
                           : request->image->header.channel_count;
}

static const image_channel *stored_channel(const decode_request *request, uint32_t index) {
    const jp2_header *header = &request->image->header;
    return &(request->is_raw ? header->components : header->channels)[index];
}

static bool changes_sign(const decode_request *request, const image_channel *stored) {
    return !stored->alpha && stored->bits > 1 &&
           request->sign == (stored->is_signed ? GPUJ2K_UNSIGNED : GPUJ2K_SIGNED);
}

bool request_rereads(const decode_request *request, uint32_t index) {
    return changes_sign(request, stored_channel(request, index));
}

image_channel request_channel(const decode_request *request, uint32_t index) {
    image_channel channel = *stored_channel(request, index);
    channel.is_signed ^= request_rereads(request, index);
    return channel;
}

bool request_needs_exactly(const decode_request *request, uint32_t component) {
    const image_channel *stored = &request->image->header.components[component];
    return (stored->is_index && !request->is_raw) || changes_sign(request, stored);
}

image_channel request_output(const decode_request *request, uint32_t output) {
    image_channel channel = request_channel(request, request_selects(request, output));
    if (request_converts(request, output)) {
        channel.bits = request_channel(request, 0).bits;
        channel.is_signed = request_channel(request, 0).is_signed;
    }
    return channel;
}

rect request_output_area(const decode_request *request, uint32_t output, rect portion) {
    const uint32_t component = request_output(request, output).component;
    return rect_reduce(request->x_step
                           ? rect_subsample(portion, request->x_step, request->y_step)
                           : component_area(&request->image->stream->size, portion, component),
                       request->reduce);
}

rect request_given_area(const decode_request *request, uint32_t output) {
    return request_resizes(request) ? (rect){0, 0, request->resize.width, request->resize.height}
                                    : request_output_area(request, output, request->region);
}

bool request_upsamples(const decode_request *request, uint32_t component) {
    const component_size *size = &request->image->stream->size.components[component];
    return request->x_step && (size->x_step != request->x_step || size->y_step != request->y_step);
}

static uint32_t clamp_into(uint32_t position, uint32_t first, uint32_t end) {
    return min_u32(max_u32(position, first), end - 1);
}

rect request_source_area(const decode_request *request, uint32_t component, rect portion) {
    const image_size *size = &request->image->stream->size;
    if (!request_upsamples(request, component))
        return rect_reduce(component_area(size, portion, component), request->reduce);
    const rect whole = rect_reduce(component_area(size, size->area, component), request->reduce);
    const rect shown =
        rect_reduce(rect_subsample(portion, request->x_step, request->y_step), request->reduce);
    if (rect_is_empty(whole) || rect_is_empty(shown))
        return (rect){0};
    const uint32_t across = size->components[component].x_step / request->x_step;
    const uint32_t down = size->components[component].y_step / request->y_step;
    return (rect){clamp_into(shown.x0 / across, whole.x0, whole.x1),
                  clamp_into(shown.y0 / down, whole.y0, whole.y1),
                  clamp_into((shown.x1 - 1) / across, whole.x0, whole.x1) + 1,
                  clamp_into((shown.y1 - 1) / down, whole.y0, whole.y1) + 1};
}

gpuj2k_sample_type smallest_type_for(image_channel channel) {
    return channel.is_float ? float_type(channel.bits)
                            : smallest_sample_type(channel.bits, channel.is_signed);
}

gpuj2k_plane request_plane(const decode_request *request, uint32_t output) {
    const image_channel channel = request_output(request, output);
    const component_size *size = &request->image->stream->size.components[channel.component];
    const rect area = request_given_area(request, output);
    const bool has_own_grid = request_resizes(request) && !request->resize.halvings;
    const uint32_t x_step = has_own_grid ? 1 : request->x_step;
    const uint32_t y_step = has_own_grid ? 1 : request->y_step;
    const gpuj2k_sample_type type = smallest_type_for(channel);
    const uint32_t sample_bytes = bytes_of_type(type);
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

gpuj2k_pixels request_shape(const decode_request *request) {
    const rect first = request_given_area(request, 0);
    gpuj2k_pixels shape = {.struct_size = sizeof shape,
                           .components = request->channel_count,
                           .colour_space = request->given_colour_space,
                           .alpha = request_output(request, request->channel_count - 1).alpha};
    uint32_t signed_bits = 0;
    bool has_sign = false, has_floats = false, are_alike = true;
    for (uint32_t i = 0; i < request->channel_count; i++) {
        const image_channel channel = request_output(request, i);
        const rect area = request_given_area(request, i);
        shape.width = max_u32(shape.width, rect_width(area));
        shape.height = max_u32(shape.height, rect_height(area));
        shape.needs_planes |=
            rect_width(area) != rect_width(first) || rect_height(area) != rect_height(first);
        shape.bits = max_u32(shape.bits, channel.bits);
        signed_bits = max_u32(signed_bits, channel.bits + (channel.is_signed ? 0U : 1U));
        has_sign |= channel.is_signed;
        has_floats |= channel.is_float;
        are_alike &= smallest_type_for(channel) == smallest_type_for(request_output(request, 0));
    }
    shape.sample_type = has_floats
                            ? float_type(shape.bits)
                            : smallest_sample_type(has_sign ? signed_bits : shape.bits, has_sign);
    /* Floats keep their own type, and none holds 32 unsigned bits and a sign. */
    shape.needs_planes |= has_floats ? !are_alike : has_sign && signed_bits > 32;
    shape.size = checked_multiply((uint64_t)shape.width * shape.height,
                                  (uint64_t)shape.components * bytes_of_type(shape.sample_type));
    return shape;
}
