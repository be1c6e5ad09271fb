#include "decoder/strip.h"

#include "decoder/colour.h"

static rect output_area(const decode_part *part, uint32_t output) {
    const request *wish = &part->job->wish;
    return request_resizes(wish) ? (rect){0, part->job->next_row, wish->resize.width, part->end_row}
                                 : request_output_area(wish, output, part->area);
}

static void place_outputs(queue *q, decode_part *part) {
    const decode_job *job = part->job;
    if (pixels_are_streamed(&job->pixels)) {
        const rect area = output_area(part, 0);
        part->streamed_rows =
            queue_take_transfer(q, (uint64_t)job->outputs[0].channel.y_stride * rect_height(area));
    }
    for (uint32_t i = 0; i < job->wish.channel_count; i++) {
        const rect area = output_area(part, i);
        channel_buffer *output = &part->outputs[i];
        *output = (channel_buffer){job->outputs[i].channel, area};
        if (part->streamed_rows)
            output->channel.data = part->streamed_rows + i * bytes_of_sample(output->channel.type);
        else if (output->channel.data && !rect_is_empty(area))
            output->channel = buffer_at(&job->outputs[i], area.x0, area.y0);
    }
}

static void place_decoded(queue *q, decode_part *part) {
    const request *wish = &part->job->wish;
    for (uint32_t i = 0; request_resizes(wish) && i < wish->channel_count; i++) {
        const image_channel channel = request_output(wish, i);
        const rect area = request_output_area(wish, i, part->area);
        part->decoded[i] =
            (channel_buffer){resize_take_source(q, area, channel.bits, channel.is_signed), area};
    }
}

/* How many outputs take a component as it is. A use of any other kind counts as several. */
static void count_uses(const request *wish, uint8_t *uses) {
    memset(uses, 0, wish->image->stream->size.component_count);
    for (uint32_t i = 0; i < wish->channel_count; i++)
        for (channel_span in = request_inputs(wish, i); in.first < in.end; in.first++) {
            const image_channel channel = request_channel(wish, in.first);
            const bool is_plain = !channel.palette && !request_converts(wish, i) &&
                                  !request_rereads(wish, in.first) &&
                                  !request_upsamples(wish, channel.component);
            uses[channel.component] = is_plain && !uses[channel.component] ? 1 : 2;
        }
}

static channel_buffer take_plane(queue *q, const decode_part *part, uint32_t component) {
    const component_size *size = &part->job->wish.image->stream->size.components[component];
    const rect area = request_source_area(&part->job->wish, component, part->area);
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

static render_source source_of(queue *q, const decode_part *part, uint32_t index) {
    const request *wish = &part->job->wish;
    const image_channel channel = request_channel(wish, index);
    const component_size *size = &wish->image->stream->size.components[channel.component];
    const channel_buffer *plane = &part->targets[channel.component];
    const uint32_t entries = wish->image->header.palette_entries;
    return (render_source){
        .samples = (const int32_t *)plane->channel.data,
        .palette =
            channel.palette ? queue_publish(q, channel.palette, entries * sizeof(int32_t)) : NULL,
        .area = plane->area,
        .x_step = wish->x_step ? size->x_step / wish->x_step : 1,
        .y_step = wish->x_step ? size->y_step / wish->y_step : 1,
        .palette_size = entries,
        .reread_bits = request_rereads(wish, index) ? channel.bits : 0,
        .is_signed = channel.is_signed};
}

/* The colours of one conversion share a job when they follow one another. */
static bool list_render(queue *q, const decode_part *part, uint32_t output, render_list *renders) {
    const request *wish = &part->job->wish;
    const channel_span in = request_inputs(wish, output);
    const uint32_t own = request_selects(wish, output);
    const bool converts = request_converts(wish, output);
    if (!converts || !output || request_selects(wish, output - 1) >= own) {
        render_job job = {.area = part->decoded[output].area, .has_matrix = converts};
        for (uint32_t index = in.first; index < in.end; index++)
            job.sources[index - in.first] = source_of(q, part, index);
        if (converts)
            job.matrix = colour_matrix_of(wish);
        if (!list_push(renders, job))
            return false;
    }
    renders->items[renders->count - 1].channels[own - in.first] = part->decoded[output].channel;
    return true;
}

bool part_place_pixels(queue *q, decode_part *part, surface_list *surfaces, render_list *renders) {
    const request *wish = &part->job->wish;
    const uint32_t components = wish->image->stream->size.component_count;
    const size_t resized = request_resizes(wish) ? wish->channel_count : 0;
    const size_t buffers = resized + wish->channel_count + components;
    part->outputs = queue_take_host(q, buffers * sizeof(channel_buffer) + components);
    if (!part->outputs)
        return false;
    part->decoded = part->outputs + resized;
    part->targets = part->decoded + wish->channel_count;
    uint8_t *uses = (uint8_t *)(part->outputs + buffers);
    place_outputs(q, part);
    if (!part->job->state.has_device_pixels && !queue_failed(q))
        surfaces_add(q, surfaces, part->outputs, wish->channel_count);
    place_decoded(q, part);
    count_uses(wish, uses);
    for (uint32_t c = 0; c < components; c++)
        part->targets[c] = uses[c] > 1 ? take_plane(q, part, c) : (channel_buffer){0};
    for (uint32_t i = 0; i < wish->channel_count; i++) {
        const uint32_t component = request_output(wish, i).component;
        if (uses[component] == 1)
            part->targets[component] = part->decoded[i];
        else if (!rect_is_empty(part->decoded[i].area) && !list_render(q, part, i, renders))
            queue_fail_memory(q);
    }
    return !queue_failed(q);
}

void part_list_resizes(queue *q, const decode_part *part, resize_list *resizes) {
    const request *wish = &part->job->wish;
    for (uint32_t i = 0; request_resizes(wish) && i < wish->channel_count; i++) {
        resize_job job = resizing_job(wish, i, part->outputs[i].area);
        job.source = part->decoded[i].channel;
        job.source_area = part->decoded[i].area;
        job.target = part->outputs[i].channel;
        if (!list_push(resizes, job))
            queue_fail_memory(q);
    }
}

void part_list_blanks(queue *q, const decode_part *part, blank_list *blanks) {
    const request *wish = &part->job->wish;
    const uint32_t failures = FAULT_HOST | (wish->accepts_partial ? 0U : FAULT_DAMAGED_BLOCK);
    for (uint32_t i = 0; i < wish->channel_count; i++) {
        const channel_buffer *output = &part->outputs[i];
        if (!rect_is_empty(output->area) &&
            !list_push(blanks, (blank_job){output->channel, part->fault, failures,
                                           rect_width(output->area), rect_height(output->area)}))
            queue_fail_memory(q);
    }
}
