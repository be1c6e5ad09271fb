/* From JPEG 2000 to a picture. */
#include "cli/tasks/task.h"

static write_options output_form(const task *self) {
    write_options form = self->asked->output_form;
    form.metadata = &self->metadata;
    return form;
}

static bool save_whole(task *self) {
    const write_options form = output_form(self);
    const frame *decoded = &self->decoded;
    if (decoded->is_planar)
        return planes_save(self->file->output, &form, decoded->planes, self->components,
                           &self->notes);
    return picture_save(self->file->output, &form, &self->shape, decoded->memory, &self->notes);
}

static bool decode_whole(task *self) {
    const gpuj2k_view *view = &self->view;
    if (!self->coded.file.descriptor && !view->width && !view->reduce)
        input_prefetch(&self->coded.file);
    return frame_allocate(&self->decoded, memory_limit(self->asked), &self->notes) &&
           await_decode(self, &self->coded, &self->decoded.pixels, save_whole);
}

static int write_rows(void *user, uint32_t y, uint32_t rows, const void *from) {
    task *self = user;
    count_rows_as_progress(self, y + rows);
    return writer_write(self->writer, from, rows) ? 0 : -1;
}

static bool close_strips(task *self) {
    picture_writer *writer = self->writer;
    self->writer = NULL;
    return writer_close(writer) && keep_output(self);
}

static bool decode_strips(task *self) {
    const write_options form = output_form(self);
    gpuj2k_pixels *pixels = &self->decoded.pixels;
    self->output = output_open_for(self->file->output, &form, &self->notes);
    self->writer =
        self->output ? writer_open(self->output, &form, &self->shape, &self->notes) : NULL;
    pixels->user = self;
    pixels->write_rows = write_rows;
    return self->writer && await_decode(self, &self->coded, pixels, close_strips);
}

static bool choose_picture_shape(task *self) {
    const gpuj2k_pixels *pixels = &self->decoded.pixels;
    const gpuj2k_plane *planes = self->decoded.planes;
    picture_shape *shape = &self->shape;
    *shape = (picture_shape){.width = pixels->width,
                             .height = pixels->height,
                             .components = pixels->components,
                             .bits = pixels->bits,
                             .is_signed = sample_type_is_signed(pixels->sample_type),
                             .colour_space = colour_space_of(pixels, self->coded.image),
                             .alpha = pixels->alpha};
    for (uint32_t c = 0; !self->decoded.is_uniform && c < shape->components; c++) {
        if (sample_type_is_signed(planes[c].sample_type) != shape->is_signed)
            return refuse(&self->notes, "only .pgx and .raw can hold both signed and unsigned "
                                        "channels; or choose with --components");
        if (c < COUNT_OF(shape->channel_bits))
            shape->channel_bits[c] = (uint8_t)planes[c].bits;
    }
    if (shape->colour_space == GPUJ2K_COLOUR_OTHER)
        note_warning(&self->notes, "its colour space is not converted: the samples are as stored");
    return format_can_hold(self->asked->output_form.format, shape, &self->notes);
}

static bool take_metadata(task *self) {
    picture_metadata *metadata = &self->metadata;
    if (self->asked->strip)
        return true;
    if (!metadata_from_boxes(metadata, self->coded.image, &self->notes))
        return false;
    if (metadata->items[METADATA_ICC].size && self->view.component_count &&
        self->decoded.pixels.colour_space != GPUJ2K_COLOUR_ICC) {
        note_warning(&self->notes, "the ICC profile is dropped, as it is for other channels");
        (void)blob_set(&metadata->items[METADATA_ICC], NULL, 0, &self->notes);
    }
    /* A reduced picture starts at the first whole step of the reference grid (T.800 B-14). */
    gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
    (void)gpuj2k_get_coding(self->coded.image, &coding);
    const uint64_t step = (uint64_t)1 << self->view.reduce;
    const uint64_t x = (self->view.x + (uint64_t)coding.x_origin + step - 1) / step * step;
    const uint64_t y = (self->view.y + (uint64_t)coding.y_origin + step - 1) / step * step;
    metadata_resample(metadata, (double)(x - coding.x_origin), (double)(y - coding.y_origin),
                      (double)step, (double)step, &self->notes);
    return true;
}

bool begin_decode(task *self) {
    frame *decoded = &self->decoded;
    const bool is_planar = format_is_planar(self->asked->output_form.format);
    self->view = self->asked->view;
    self->view.flags |= is_planar ? 0 : GPUJ2K_FOR_DISPLAY;
    if (!open_coded_input(self) ||
        !frame_describe(decoded, self->coded.image, &self->view, &self->notes) ||
        !take_metadata(self) || !(is_planar || choose_picture_shape(self)))
        return false;
    if (is_planar)
        frame_make_planar(decoded);
    const bool by_strips = !is_planar && is_large(self->asked, decoded->bytes);
    return await_memory(self, &decoded->pixels, decoded->bytes,
                        by_strips ? decode_strips : decode_whole);
}
