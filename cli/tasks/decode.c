/* From JPEG 2000 to a picture. */
#include "cli/tasks/task.h"

#include "imageio/jpeg2000/pyramid.h"

static bool open_writer(task *self) {
    self->writer = writer_open(self->file->output, &self->asked->output_form,
                               &self->decoding.described, &self->notes);
    return self->writer != NULL;
}

static bool is_page(const task *self) { return self->joined && self->joined->book.file; }
static bool is_frame(const task *self) { return self->joined && !is_page(self); }

static bool add_page(task *self) {
    return joined_add_page(self->joined, &self->page, &self->decoding.rows.to, &self->notes);
}

static bool admit_frame(task *self) {
    return !is_frame(self) ||
           joined_admit_frame(self->joined, &self->decoding.rows.to, &self->notes);
}

/* Pages are written side by side and copied in turn. Frames are written in turn. */
static bool keep_picture(task *self) {
    picture_writer *writer = self->writer;
    self->writer = NULL;
    return is_page(self) ? writer_close_as_part(writer, true, &self->page) &&
                               await(self, AWAIT_TURN, add_page)
                         : writer_close(writer, true);
}

static bool write_strip(void *user, uint32_t y, const void *rows, uint32_t count) {
    task *self = user;
    return convert_into(&self->decoding.rows, rows, y, count, writer_write, self->writer);
}

static bool save_whole(task *self) {
    const frame *decoded = &self->decoding.decoded;
    if (!admit_frame(self))
        return false;
    if (decoded->is_planar)
        return planes_save(self->file->output, &self->asked->output_form, decoded->planes,
                           decoded->pixels.components, &self->notes);
    return open_writer(self) && write_strip(self, 0, decoded->memory, decoded->pixels.height) &&
           keep_picture(self);
}

/* A large file would fill the memory. */
static bool prefetch_input(task *self) {
    return self->coded.file.descriptor || view_reads_little(&self->decoding.view) ||
           is_large(self->asked, self->decoding.decoded.bytes) ||
           input_prefetch(&self->coded.file, &self->notes);
}

bool await_whole(task *self, task_step *then) {
    decoding_plan *plan = &self->decoding;
    plan->decoded.buffers = self->pinned;
    return prefetch_input(self) &&
           frame_allocate(&plan->decoded, self->asked->memory_limit, &self->notes) &&
           await_decode(self, &self->coded, &plan->view, &plan->decoded.pixels, then);
}

/* Whoever holds the command to fewer threads than there are cores does not get one more. */
static bool may_write_behind(const settings *asked) {
    return !asked->config.threads || asked->config.threads >= asked->machine_threads;
}

static int write_rows(void *user, uint32_t y, uint32_t rows, const void *from) {
    task *self = user;
    const uint32_t height = self->decoding.decoded.pixels.height;
    if (!self->scratch)
        count_rows_as_progress(self, y + rows, height);
    const bool can_wait = y + rows < height && may_write_behind(self->asked);
    return (can_wait ? write_later : write_now)(&self->behind, y, from, rows) ? 0 : -1;
}

bool await_strips(task *self, row_writer *write, task_step *then) {
    gpuj2k_pixels *pixels = &self->decoding.decoded.pixels;
    self->behind = (write_behind){
        .write = write, .user = self, .row_bytes = self->decoding.decoded.bytes / pixels->height};
    pixels->size = 0;
    pixels->user = self;
    pixels->write_rows = write_rows;
    return prefetch_input(self) &&
           await_decode(self, &self->coded, &self->decoding.view, pixels, then);
}

static bool save_in_turn(task *self) { return await(self, AWAIT_TURN, save_whole); }

static bool decode_whole(task *self) {
    return await_whole(self, is_frame(self) ? save_in_turn : save_whole);
}

static bool write_strips(task *self) {
    return admit_frame(self) && open_writer(self) && await_strips(self, write_strip, keep_picture);
}

static bool decode_strips(task *self) {
    return is_frame(self) ? await(self, AWAIT_TURN, write_strips) : write_strips(self);
}

static bool decode_with_overviews(task *self) {
    const settings *asked = self->asked;
    const read_options reading = input_options(self);
    const pyramid_job job = {self->codec, &self->coded,        &self->view,    &asked->meaning,
                             &reading,    &asked->output_form, &self->decoding};
    const double started = seconds_now();
    const bool worked = decode_pyramid(&job, self->file->output, &self->report, &self->notes);
    self->coding_seconds = seconds_now() - started;
    self->backend = self->report.backend;
    return worked;
}

/* At any size: one thread keeps them in its cache, and a lone file is written while it is decoded.
 */
bool cpu_gains_from_strips(const settings *asked) {
    return asked->is_batch ? asked->config.backend == GPUJ2K_CPU && asked->config.threads == 1
                           : asked->config.backend != GPUJ2K_CUDA;
}

/* What has gone into a pipe cannot be taken back if the file turns out to be damaged, so that waits
 * where it can. */
static bool prefers_strips(const task *self) {
    const settings *asked = self->asked;
    return is_large(asked, self->decoding.decoded.bytes) ||
           (cpu_gains_from_strips(asked) && !writes_planes(&asked->output_form) &&
            !output_is_in_place(self->file->output));
}

/* The codec can then lay each plane out just as its file will have it. */
static bool planes_are_as_decoded(const decoding_plan *plan) {
    bool are_same = !conversion_is_needed(&plan->rows);
    for (uint32_t c = 0; are_same && c < plan->described.channel_count; c++)
        are_same = plan->described.channels[c].bits == plan->decoded.planes[c].bits;
    return are_same;
}

bool begin_decode(task *self) {
    const settings *asked = self->asked;
    const read_options reading = input_options(self);
    decoding_plan *plan = &self->decoding;
    self->view = asked->view;
    if (!open_coded_input(self) ||
        !excerpt_apply(&asked->part, self->coded.image, &self->view, &self->notes) ||
        !plan_decoding(plan, &self->coded, &self->view, &asked->meaning, &reading,
                       &asked->output_form, &self->notes) ||
        !(self->joined || check_existing_picture(self)))
        return false;
    if (self->is_skipped)
        return true;
    const bool by_strips = prefers_strips(self) && !plan->described.is_subsampled;
    if (plan->described.is_subsampled ||
        (!by_strips && writes_planes(&asked->output_form) && planes_are_as_decoded(plan)))
        frame_make_planar(&plan->decoded);
    note_size(self, &plan->rows.to);
    return await_memory(self, &plan->decoded.pixels, plan->decoded.bytes,
                        asked->output_form.tiff_forms & TIFF_FORM_CLOUD ? decode_with_overviews
                        : by_strips                                     ? decode_strips
                                                                        : decode_whole);
}
