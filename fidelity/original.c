#include "fidelity/original.h"

#include "pixel/xyz_stand_in.h"

static bool ask_caller(draft *file, uint32_t y, uint32_t rows, void *to) {
    const gpuj2k_pixels *pixels = &file->job.parameters.pixels;
    return !rows || !pixels->read_rows(pixels->user, y, rows, to) ||
           fail(&file->why, GPUJ2K_E_IO, "reading rows from %u on failed", y);
}

/* The rows count from the image's top here. The caller gives them in order, so those above a
 * reader's first range are read too. */
static bool read_rows(const chunk *work, original_reader *reader, draft *file, uint32_t y0,
                      uint32_t y1) {
    const size_t pitch = (size_t)file->job.parameters.inputs[0].channel.y_stride;
    const uint32_t kept = reader->y1 - min_u32(reader->y1, y0);
    byte_list *rows = &reader->rows;
    if (kept)
        memmove(rows->items, rows->items + pitch * (y0 - reader->y0), pitch * kept);
    reader->payer.supplier = &heap_supplier;
    reader->payer.budget = work->host_budget;
    if (!list_reserve_against(&reader->payer, rows, pitch * (y1 - y0), &file->why))
        return false;
    for (uint32_t y = reader->y1, count; y < y0; y += count)
        if (!ask_caller(file, y, count = min_u32(y0 - y, y1 - y0), rows->items))
            return false;
    reader->y0 = y0;
    reader->y1 = y1;
    return ask_caller(file, y0 + kept, y1 - y0 - kept, rows->items + pitch * kept);
}

const channel_buffer *original_load(const chunk *work, original_reader *reader, draft *file,
                                    uint32_t y0, uint32_t y1) {
    queue *q = work->q;
    const encode_parameters *parameters = &file->job.parameters;
    const image_size *size = &parameters->file.size;
    const bool is_streamed = pixels_are_streamed(&parameters->pixels);
    channel_buffer *buffers = queue_take_host(q, size->component_count * sizeof *buffers);
    if (!buffers ||
        (is_streamed && !read_rows(work, reader, file, y0 - size->area.y0, y1 - size->area.y0)))
        return NULL;
    for (uint32_t c = 0; c < size->component_count; c++) {
        channel_buffer *buffer = &buffers[c];
        *buffer = parameters->inputs[c];
        buffer->area = component_area(size, (rect){size->area.x0, y0, size->area.x1, y1}, c);
        if (is_streamed)
            buffer->channel.data =
                reader->rows.items + (size_t)c * bytes_of_sample(buffer->channel.type);
        else if (!rect_is_empty(buffer->area))
            buffer->channel = buffer_at(&parameters->inputs[c], buffer->area.x0, buffer->area.y0);
    }
    surface_list surfaces = {0};
    if (!file->job.state.has_device_pixels)
        surfaces_add(q, &surfaces, buffers, size->component_count);
    surfaces_upload(q, &surfaces);
    list_free(&surfaces);
    if (parameters->xyz_from && !queue_failed(q)) {
        const xyz_job conversion = xyz_stand_in(q, buffers, parameters->xyz_from, NULL);
        pixel_xyz(q, &conversion, 1);
    }
    return queue_failed(q) ? NULL : buffers;
}

void original_free(original_reader *reader) {
    list_free(&reader->rows);
    arena_release(&reader->payer);
    reader->y0 = reader->y1 = 0;
}
