#include "decoder/strip.h"

#include "decoder/colour.h"
#include "decoder/resizing.h"

static rect output_area(const image_strip *strip, uint32_t output) {
    const decode_request *request = &strip->job->request;
    return request_resizes(request)
               ? (rect){0, strip->job->next_row, request->resize.width, strip->end_row}
               : request_output_area(request, output, strip->area);
}

static void place_outputs(queue *q, image_strip *strip) {
    const decode_job *job = strip->job;
    if (pixels_are_streamed(&job->pixels)) {
        const rect area = output_area(strip, 0);
        strip->streamed_rows =
            queue_take_transfer(q, (uint64_t)job->outputs[0].channel.y_stride * rect_height(area));
    }
    for (uint32_t i = 0; i < job->request.channel_count; i++) {
        const rect area = output_area(strip, i);
        channel_buffer *output = &strip->outputs[i];
        *output = (channel_buffer){job->outputs[i].channel, area};
        if (strip->streamed_rows)
            output->channel.data = strip->streamed_rows + i * bytes_of_sample(output->channel.type);
        else if (output->channel.data && !rect_is_empty(area))
            output->channel = buffer_at(&job->outputs[i], area.x0, area.y0);
    }
}

static void place_decoded(queue *q, image_strip *strip) {
    const decode_request *request = &strip->job->request;
    for (uint32_t i = 0; request_resizes(request) && i < request->channel_count; i++) {
        const image_channel channel = request_output(request, i);
        const rect area = request_output_area(request, i, strip->area);
        strip->decoded[i] =
            (channel_buffer){resize_take_source(q, area, channel.bits, channel.is_signed), area};
    }
}

enum { UNUSED, USED_AS_IT_IS /* by a single output */, RENDERED };

static void find_uses(const decode_request *request, uint8_t *uses) {
    memset(uses, UNUSED, request->image->stream->size.component_count);
    for (uint32_t i = 0; i < request->channel_count; i++)
        for (channel_span in = request_inputs(request, i); in.first < in.end; in.first++) {
            const image_channel channel = request_channel(request, in.first);
            const bool is_plain = !channel.palette && !request_converts(request, i) &&
                                  !request_rereads(request, in.first) &&
                                  !request_upsamples(request, channel.component);
            uses[channel.component] =
                is_plain && uses[channel.component] == UNUSED ? USED_AS_IT_IS : RENDERED;
        }
}

static channel_buffer take_plane(queue *q, const image_strip *strip, uint32_t component) {
    const component_size *size = &strip->job->request.image->stream->size.components[component];
    const rect area = request_source_area(&strip->job->request, component, strip->area);
    const int64_t sample = sizeof(int32_t);
    const pixel_channel channel = {
        queue_take(q, checked_multiply(rect_area(area), sizeof(int32_t))),
        sample,
        sample * rect_width(area),
        GPUJ2K_S32,
        size->bits,
        size->is_signed};
    return (channel_buffer){channel, area};
}

static render_source source_of(queue *q, const image_strip *strip, uint32_t index) {
    const decode_request *request = &strip->job->request;
    const image_channel channel = request_channel(request, index);
    const component_size *size = &request->image->stream->size.components[channel.component];
    const channel_buffer *plane = &strip->targets[channel.component];
    const uint32_t entries = request->image->header.palette_entries;
    return (render_source){
        .samples = (const int32_t *)plane->channel.data,
        .palette =
            channel.palette ? queue_publish(q, channel.palette, entries * sizeof(int32_t)) : NULL,
        .area = plane->area,
        .x_step = request->x_step ? size->x_step / request->x_step : 1,
        .y_step = request->x_step ? size->y_step / request->y_step : 1,
        .palette_size = entries,
        .reread_bits = request_rereads(request, index) ? channel.bits : 0,
        .is_signed = channel.is_signed};
}

/* The colours of one conversion share a job when they follow one another. */
static bool list_render(queue *q, const image_strip *strip, uint32_t output, render_list *renders) {
    const decode_request *request = &strip->job->request;
    const channel_span in = request_inputs(request, output);
    const uint32_t own = request_selects(request, output);
    const bool converts = request_converts(request, output);
    if (converts && request->xyz_to) /* decoder/xyz_strips.c lists those */
        return true;
    if (!converts || !output || request_selects(request, output - 1) >= own) {
        render_job job = {.area = strip->decoded[output].area, .has_matrix = converts};
        for (uint32_t index = in.first; index < in.end; index++)
            job.sources[index - in.first] = source_of(q, strip, index);
        if (converts)
            job.matrix = colour_matrix_of(request);
        if (!list_push(renders, job))
            return false;
    }
    renders->items[renders->count - 1].channels[own - in.first] = strip->decoded[output].channel;
    return true;
}

bool strip_place_pixels(queue *q, image_strip *strip, surface_list *surfaces,
                        render_list *renders) {
    const decode_request *request = &strip->job->request;
    const uint32_t components = request->image->stream->size.component_count;
    const size_t resized = request_resizes(request) ? request->channel_count : 0;
    const size_t buffers = resized + request->channel_count + components;
    strip->outputs = queue_take_host(q, buffers * sizeof(channel_buffer) + components);
    if (!strip->outputs)
        return false;
    strip->decoded = strip->outputs + resized;
    strip->targets = strip->decoded + request->channel_count;
    uint8_t *uses = (uint8_t *)(strip->outputs + buffers);
    place_outputs(q, strip);
    if (!strip->job->state.has_device_pixels && !queue_failed(q))
        surfaces_add(q, surfaces, strip->outputs, request->channel_count);
    place_decoded(q, strip);
    find_uses(request, uses);
    for (uint32_t c = 0; c < components; c++)
        strip->targets[c] = uses[c] == RENDERED ? take_plane(q, strip, c) : (channel_buffer){0};
    for (uint32_t i = 0; i < request->channel_count; i++) {
        const uint32_t component = request_output(request, i).component;
        if (uses[component] == USED_AS_IT_IS)
            strip->targets[component] = strip->decoded[i];
        else if (!rect_is_empty(strip->decoded[i].area) && !list_render(q, strip, i, renders))
            queue_fail_memory(q);
    }
    return !queue_failed(q);
}

void strip_list_resizes(queue *q, const image_strip *strip, resize_list *resizes) {
    const decode_request *request = &strip->job->request;
    for (uint32_t i = 0; request_resizes(request) && i < request->channel_count; i++) {
        resize_job job = resizing_job(request, i, strip->outputs[i].area);
        job.source = strip->decoded[i].channel;
        job.source_area = strip->decoded[i].area;
        job.target = strip->outputs[i].channel;
        if (!list_push(resizes, job))
            queue_fail_memory(q);
    }
}

void strip_list_blanks(queue *q, const image_strip *strip, blank_list *blanks) {
    const decode_request *request = &strip->job->request;
    const uint32_t failures = FAULT_HOST | (request->accepts_partial ? 0U : FAULT_DAMAGED_BLOCK);
    for (uint32_t i = 0; i < request->channel_count; i++) {
        const channel_buffer *output = &strip->outputs[i];
        if (!rect_is_empty(output->area) &&
            !list_push(blanks, (blank_job){output->channel, strip->fault, failures,
                                           rect_width(output->area), rect_height(output->area)}))
            queue_fail_memory(q);
    }
}

static uint32_t grid_position(uint32_t sample, uint32_t step, uint32_t reduce) {
    return (uint32_t)((uint64_t)sample * step << reduce);
}

rect tiles_of_strip(const image_strip *strip) {
    const decode_request *request = &strip->job->request;
    const image_size *size = &request->image->stream->size;
    rect cells = {UINT32_MAX, UINT32_MAX, 0, 0};
    for (uint32_t c = 0; c < size->component_count; c++) {
        const rect area = strip->targets[c].area;
        if (rect_is_empty(area))
            continue;
        const uint32_t across = size->components[c].x_step, down = size->components[c].y_step;
        const uint32_t left = grid_position(area.x0, across, request->reduce) - size->tile_x0;
        const uint32_t right = grid_position(area.x1 - 1, across, request->reduce) - size->tile_x0;
        const uint32_t top = grid_position(area.y0, down, request->reduce) - size->tile_y0;
        const uint32_t bottom = grid_position(area.y1 - 1, down, request->reduce) - size->tile_y0;
        cells = (rect){min_u32(cells.x0, left / size->tile_width),
                       min_u32(cells.y0, top / size->tile_height),
                       max_u32(cells.x1, right / size->tile_width + 1),
                       max_u32(cells.y1, bottom / size->tile_height + 1)};
    }
    return cells.x1 ? cells : (rect){0};
}

rect target_in_tile(const image_strip *strip, uint32_t tile, uint32_t component) {
    const image_size *size = &strip->job->request.image->stream->size;
    const rect target = strip->targets[component].area;
    if (rect_is_empty(target))
        return target;
    const rect extent = component_area(size, tile_area(size, tile), component);
    return rect_intersect(rect_reduce(extent, strip->job->request.reduce), target);
}
