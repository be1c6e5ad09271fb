/* From JPEG 2000 to a picture. */
#include "cli/tasks/task.h"

#include <sched.h>

static write_options output_form(const task *self) {
    write_options form = self->asked->output_form;
    form.metadata = &self->metadata;
    return form;
}

static bool finish_planes(task *self) {
    if (self->asked->output_form.format == FORMAT_PGX)
        pgx_warn_of_strays(self->file->output, self->components, &self->notes);
    return true;
}

static bool save_whole(task *self) {
    const write_options form = output_form(self);
    const frame *decoded = &self->decoded;
    if (decoded->is_planar)
        return planes_save(self->file->output, &form, decoded->planes, self->components,
                           &self->notes) &&
               finish_planes(self);
    return picture_save(self->file->output, &form, &self->shape, decoded->memory, &self->notes);
}

/* A smaller view reads little of its file, and a large file would fill the memory. */
static bool prefetch_input(task *self) {
    const gpuj2k_view *view = &self->view;
    return self->coded.file.descriptor || view->width || view->reduce || resizes(view) ||
           is_large(self->asked, self->decoded.bytes) ||
           input_prefetch(&self->coded.file, &self->notes);
}

static bool decode_whole(task *self) {
    return prefetch_input(self) &&
           frame_allocate(&self->decoded, self->asked->memory_limit, &self->notes) &&
           await_decode(self, &self->coded, &self->decoded.pixels, save_whole);
}

static bool write_strip(void *user, const void *rows, uint32_t count) {
    task *self = user;
    return self->planar ? planar_write(self->planar, rows, count)
                        : writer_write(self->writer, rows, count);
}

/* Whoever holds the command to fewer threads than there are cores does not get one more. */
static bool may_write_behind(const settings *asked) {
    cpu_set_t cores;
    return !asked->config.threads || (sched_getaffinity(0, sizeof cores, &cores) == 0 &&
                                      asked->config.threads >= (uint32_t)CPU_COUNT(&cores));
}

static int write_rows(void *user, uint32_t y, uint32_t rows, const void *from) {
    task *self = user;
    if (!self->scratch)
        count_rows_as_progress(self, y + rows);
    const bool can_wait = y + rows < self->shape.height && may_write_behind(self->asked);
    return (can_wait ? write_later : write_now)(&self->behind, from, rows) ? 0 : -1;
}

static bool await_rows(task *self, task_step *then) {
    gpuj2k_pixels *pixels = &self->decoded.pixels;
    pixels->size = 0;
    pixels->user = self;
    pixels->write_rows = write_rows;
    self->behind = (write_behind){
        .write = write_strip, .user = self, .row_bytes = shape_row_bytes(&self->shape)};
    return prefetch_input(self) && await_decode(self, &self->coded, pixels, then);
}

bool await_strips(task *self, output_file *file, const write_options *form, task_step *then) {
    self->writer = file ? writer_open(file, form, &self->shape, &self->notes) : NULL;
    return self->writer && await_rows(self, then);
}

bool close_writer(task *self) {
    picture_writer *writer = self->writer;
    self->writer = NULL;
    return writer_close(writer);
}

static bool keep_strips(task *self) {
    planar_writer *planar = self->planar;
    self->planar = NULL;
    return planar ? planar_close(planar, true) && finish_planes(self)
                  : close_writer(self) && keep_output(self);
}

static bool decode_strips(task *self) {
    const write_options form = output_form(self);
    if (format_is_planar(form.format)) {
        self->planar = planar_open(self->file->output, &form, &self->shape, &self->notes);
        return self->planar && await_rows(self, keep_strips);
    }
    self->output = output_open_for(self->file->output, &form, &self->notes);
    return await_strips(self, self->output, &form, keep_strips);
}

static bool check_picture_shape(task *self) {
    const gpuj2k_plane *planes = self->decoded.planes;
    picture_shape *shape = &self->shape;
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

/* A reduced picture starts at the first whole step of the reference grid (T.800 B-14). */
static void follow_reduction(task *self) {
    gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
    (void)gpuj2k_get_coding(self->coded.image, &coding);
    const uint64_t step = (uint64_t)1 << self->view.reduce;
    const uint64_t x = (self->view.x + (uint64_t)coding.x_origin + step - 1) / step * step;
    const uint64_t y = (self->view.y + (uint64_t)coding.y_origin + step - 1) / step * step;
    metadata_resample(&self->metadata, (double)(x - coding.x_origin), (double)(y - coding.y_origin),
                      (double)step, (double)step, &self->notes);
}

static double span(uint32_t start, uint32_t wanted, uint32_t whole) {
    return wanted && wanted < whole - start ? wanted : whole - start;
}

static void follow_resizing(task *self) {
    const gpuj2k_view *view = &self->view;
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    (void)gpuj2k_get_info(self->coded.image, &info);
    metadata_resample(&self->metadata, view->x, view->y,
                      span(view->x, view->width, info.width) / self->decoded.pixels.width,
                      span(view->y, view->height, info.height) / self->decoded.pixels.height,
                      &self->notes);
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
    (resizes(&self->view) ? follow_resizing : follow_reduction)(self);
    return true;
}

/* The CPU gains from strips at any size: one thread keeps them in its cache, and a lone file is
 * written while it is decoded. What has gone into a pipe cannot be taken back if the file turns out
 * to be damaged, so that waits where it can. */
static bool prefers_strips(const task *self) {
    const settings *asked = self->asked;
    const bool gains = asked->out_dir
                           ? asked->config.backend == GPUJ2K_CPU && asked->config.threads == 1
                           : asked->config.backend != GPUJ2K_CUDA;
    return is_large(asked, self->decoded.bytes) ||
           (gains && !format_is_planar(asked->output_form.format) &&
            !output_is_in_place(self->file->output));
}

bool begin_decode(task *self) {
    frame *decoded = &self->decoded;
    const bool is_planar = format_is_planar(self->asked->output_form.format);
    self->view = self->asked->view;
    self->view.flags |= is_planar ? 0 : GPUJ2K_FOR_DISPLAY;
    if (!open_coded_input(self) ||
        !frame_describe(decoded, self->coded.image, &self->view, &self->notes) ||
        !take_metadata(self))
        return false;
    self->shape = frame_shape(decoded, self->coded.image);
    if (!is_planar && !check_picture_shape(self))
        return false;
    const bool by_strips = prefers_strips(self) && (!is_planar || decoded->is_uniform);
    if (is_planar && !by_strips)
        frame_make_planar(decoded);
    return await_memory(self, &decoded->pixels, decoded->bytes,
                        by_strips ? decode_strips : decode_whole);
}
