/* From a picture, or from another JPEG 2000 file, to JPEG 2000:
 *
 *   describe the input, and plan at once if its header settles everything;
 *   wait for memory, and get the samples whole or, if they are many, a reader for them;
 *   survey them and plan, if that is still to do;
 *   convert, encode, verify and keep. */
#include "cli/tasks/task.h"

#include "imageio/metadata/auxiliary.h"

#include <stdlib.h>

enum { STORED_ROW_BYTES = 1 << 20 }; /* read at once, to be surveyed or converted */

encoding_goal goal_of(const settings *asked) {
    return (encoding_goal){.meaning = &asked->meaning,
                           .is_boxed = asked->coding.flags & GPUJ2K_BOXED,
                           .is_lossy = asks_for_loss(asked),
                           .is_cinema = asks_for_cinema(asked),
                           .is_imf = asks_for_imf(asked),
                           .samples_only = asked->output_form.samples_only,
                           .is_for_maps = asked->preset.flags & GPUJ2K_PRESET_FOR_MAPS};
}

/* ---- Planning ------------------------------------------------------------------------------- */

/* --comment may say what the input says already. */
static bool is_own_comment(const attachment *item, const void *text) {
    return item->kind == ATTACHED_COMMENT && !strcmp((const char *)item->value.data, text);
}

/* --verify needs the X'Y'Z' on the host, and the codec takes the highest sample for white. */
static bool codec_makes_xyz(const task *self) {
    return self->asked->meaning.xyz_from && !self->asked->verify &&
           !self->loaded.described.channels->maximum;
}

static bool check_existing(task *self, bool is_lossless) {
    const picture_shape shape = {self->source.width, self->source.height, CINEMA_COMPONENTS,
                                 .bits = CINEMA_BITS};
    const gpuj2k_pixels xyz = pixels_of_shape(&shape);
    return check_existing_coded(self, self->coding.xyz_from ? &xyz : &self->source, is_lossless);
}

static bool plan(task *self, const survey *found) {
    encoding_goal goal = goal_of(self->asked);
    goal.codec_makes_xyz = codec_makes_xyz(self);
    description *described = &self->loaded.described;
    const gpuj2k_plane *planes = described->is_subsampled ? self->source.planes : NULL;
    if (self->asked->comment)
        detach_if(described, is_own_comment, self->asked->comment);
    described->has_xmp_as_xml |= (self->asked->needs & GPUJ2K_NEEDS_XML) != 0;
    conversion_start(&self->rows, described, self->asked->memory_limit, &self->notes);
    if (!plan_encoding(described, &self->rows, found, &goal, &self->notes))
        return false;
    self->source = pixels_of_shape(&self->rows.to);
    self->source.planes = planes;
    note_size(self, &self->rows.to);
    return label_pixels(described, &self->source, &self->notes) &&
           metadata_of(described, goal.is_boxed, &self->metadata, &self->notes) &&
           (!goal.is_for_maps || !goal.is_boxed ||
            auxiliary_of(described, &self->auxiliary, &self->notes)) &&
           choose_coding(self, found,
                         goal.codec_makes_xyz ? goal.meaning->xyz_from : GPUJ2K_RGB_NONE) &&
           check_film_frame(described, &self->file->first_frame, &self->notes) &&
           check_nothing_is_lost(self) && check_existing(self, !goal.is_lossy);
}

static bool needs_survey(const task *self) {
    const encoding_goal goal = goal_of(self->asked);
    return !self->rows.last && encoding_needs_survey(&self->loaded.described, &goal);
}

/* With --verify, a file that exists is skipped only once it is known to be this input's. */
static bool is_done(const task *self) { return self->is_skipped && !self->asked->verify; }

/* ---- Rows of a large picture ---------------------------------------------------------------- */

static bool pass_stored_rows(task *self, conversion *rows, uint32_t y, uint32_t count,
                             uint8_t *to) {
    const size_t row_bytes = shape_row_bytes(&rows->from);
    blob *stored = &self->stored_rows;
    if (!stored->data) {
        stored->size = (STORED_ROW_BYTES / row_bytes + 1) * row_bytes;
        stored->data = allocate_samples(stored->size, &self->notes);
    }
    const uint32_t at_once = (uint32_t)(stored->size / row_bytes);
    bool worked = stored->data != NULL;
    for (uint32_t done = 0, taken; worked && done < count; done += taken) {
        taken = count - done < at_once ? count - done : at_once;
        worked = reader_read(self->reader, y + done, stored->data, taken) &&
                 convert_rows(rows, stored->data, y + done, taken,
                              to ? to + done * shape_row_bytes(&rows->to) : NULL);
    }
    return worked;
}

int read_source_rows(void *user, uint32_t y, uint32_t rows, void *to) {
    task *self = user;
    count_rows_as_progress(self, y, self->height);
    return (conversion_is_needed(&self->rows) ? pass_stored_rows(self, &self->rows, y, rows, to)
                                              : reader_read(self->reader, y, to, rows))
               ? 0
               : -1;
}

/* ---- Encoding ------------------------------------------------------------------------------- */

/* Only the file can show some of them, such as whether its colours fit in JP2. */
static bool meets_needs(task *self) {
    verdict found = {0};
    if (!open_written(self))
        return false;
    check_needs(self->written.image, self->asked->needs, &found);
    const char *first = found.deviations.warnings;
    return !*first ||
           refuse(&self->notes,
                  "the output would be off its profile, as %.*s; --require none accepts that",
                  (int)strcspn(first, "\n"), first);
}

static bool after_encoding(task *self) {
    self->output_bytes = self->report.bytes;
    if (self->asked->needs && !meets_needs(self))
        return false;
    return self->asked->verify ? begin_verify(self) : keep_output(self);
}

bool start_encoding(task *self) {
    gpuj2k_encode_job *job = &self->job.encode;
    *job = (gpuj2k_encode_job){.struct_size = sizeof *job,
                               .from = &self->source,
                               .coding = &self->coding,
                               .metadata = &self->metadata,
                               .to = &self->sink};
    /* From memory the writing is left to this thread, and a batch's files are written side by side.
     * That costs a copy of what the GPU has sent, which only small files are worth.
     * An invalid job has no bound, and is sent on for the library to say what is wrong. */
    enum { MOST_COPIED_SAMPLES = 4 << 20 };
    const bool to_memory =
        !is_large(self->asked, self->memory_bytes) &&
        !(recycler_is_pinning(self->pinned) && self->samples > MOST_COPIED_SAMPLES);
    return open_sink(self, to_memory ? gpuj2k_encode_bound(job) : 0) &&
           await(self, AWAIT_ENCODE, after_encoding);
}

static bool survey_and_plan(task *self) {
    picture *loaded = &self->loaded;
    const uint64_t limit = self->asked->memory_limit;
    const uint32_t height = loaded->described.height;
    survey found;
    const bool worked =
        survey_start(&found, &loaded->described, limit, &self->notes) &&
        (self->is_in_strips ? pass_stored_rows(self, &found.rows, 0, height, NULL)
                            : picture_interleave(loaded, limit, &self->notes) &&
                                  survey_rows(&found, loaded->pixels.data, 0, height)) &&
        plan(self, &found);
    survey_free(&found);
    return worked;
}

static bool point_at_samples(task *self) {
    picture *loaded = &self->loaded;
    gpuj2k_pixels *source = &self->source;
    if (self->is_in_strips) {
        source->size = 0;
        source->user = self;
        source->read_rows = read_source_rows;
        return true;
    }
    if ((conversion_is_needed(&self->rows) &&
         !picture_interleave(loaded, self->asked->memory_limit, &self->notes)) ||
        !picture_convert(loaded, &self->rows))
        return false;
    source->data = loaded->pixels.data;
    source->size = loaded->pixels.size;
    source->planes = loaded->pixels.planes;
    return true;
}

static bool encode_samples(task *self) {
    if (needs_survey(self) && !survey_and_plan(self))
        return false;
    if (is_done(self))
        return true;
    if (!point_at_samples(self))
        return false;
    /* A lossy file can be known only by coding it again, and meeting the same bytes. */
    if (self->is_skipped && !asks_for_loss(self->asked))
        return begin_verify(self);
    self->is_skipped &= !(self->asked->output_form.output_flags & OUTPUT_OVERWRITES);
    return start_encoding(self);
}

/* The description is complete, and `source` has any planes. */
static bool await_samples(task *self, uint64_t bytes, task_step *then) {
    const encoding_goal goal = goal_of(self->asked);
    const picture_shape shape = description_shape(&self->loaded.described);
    const gpuj2k_pixels stored = pixels_of_shape(&shape);
    if (!prepare_encoding(&self->loaded.described, &goal, &self->notes) || !embed_xml(self) ||
        (!needs_survey(self) && !plan(self, &(survey){0})))
        return false;
    return is_done(self) || await_memory(self, &stored, bytes, then);
}

/* ---- The three kinds of input --------------------------------------------------------------- */

static bool read_and_encode(task *self) {
    if (!picture_read(&self->loaded, self->reader))
        return false;
    reader_close(self->reader);
    self->reader = NULL;
    if (self->loaded.memory)
        input_close(&self->loaded.file);
    return encode_samples(self);
}

static bool split_into_pages(task *self) {
    self->notes = (remarks){0};
    self->pages = series_of_pages(self->meter->plan, self->file, &self->loaded.file, &self->notes);
    if (!self->pages)
        return false;
    const settings *asked = self->asked;
    read_options options = input_options(self);
    options.page = self->pages->pages;
    self->pages->first_frame = asked->coding.profile
                                   ? peek_at_frame(self->file->input, &options,
                                                   asks_for_cinema(asked), asked->meaning.most_bits)
                                   : (frame_form){0};
    progress_expect_more(self->meter, self->pages->page_count - 1);
    return self->is_void = true;
}

static bool begin_with_picture(task *self, const read_options *options) {
    self->reader = reader_open(&self->loaded.file, options, &self->loaded.described, &self->notes);
    if (!self->reader)
        return self->notes.has_pages && self->asked->out_dir && split_into_pages(self);
    const picture_shape shape = description_shape(&self->loaded.described);
    self->is_in_strips = is_large(self->asked, shape_bytes(&shape));
    return await_samples(self, shape_bytes(&shape),
                         self->is_in_strips ? encode_samples : read_and_encode);
}

/* Sets of PGX files and planar raw files, which the codec takes as they lie. */
static bool begin_with_planes(task *self) {
    const gpuj2k_pixels *pixels = &self->loaded.pixels;
    uint64_t bytes = 0;
    for (uint32_t c = 0; c < pixels->components; c++)
        bytes += pixels->planes[c].size;
    self->source.planes = pixels->planes;
    return await_samples(self, bytes, encode_samples);
}

static bool encode_decoded(task *self) {
    self->loaded.pixels = self->decoding.decoded.pixels;
    return encode_samples(self);
}

static bool encode_scratch(task *self) {
    const picture_shape shape = shape_of_pixels(&self->decoding.decoded.pixels);
    if (output_read_back(self->scratch, &self->loaded.file))
        self->reader = reader_open_rows(&self->loaded.file, &shape, &self->notes);
    return self->reader && encode_samples(self);
}

static bool write_scratch(void *user, uint32_t y, const void *rows, uint32_t count) {
    const task *self = user;
    (void)y;
    return output_write(self->scratch, rows, count * self->behind.row_bytes);
}

/* A large image goes by way of a file beside the output, which never gets a name. */
static bool decode_source(task *self) {
    if (!self->is_in_strips)
        return await_whole(self, encode_decoded);
    self->scratch = output_open(self->file->output, OUTPUT_SEEKS, &self->notes);
    return self->scratch && await_strips(self, write_scratch, encode_scratch);
}

static bool begin_with_coded(task *self, const read_options *options) {
    description *described = &self->loaded.described;
    frame *decoded = &self->decoding.decoded;
    gpuj2k_view *view = &self->decoding.view;
    *view = (gpuj2k_view){sizeof *view, .sign = self->asked->meaning.known.sign};
    self->coded.file = self->loaded.file;
    self->loaded.file = (input_file){0};
    if (!coded_open(&self->coded, self->codec, &self->notes) ||
        !coded_check_one_image(&self->coded, &self->notes) ||
        !coded_describe(&self->coded, view, options, described, NULL, &self->notes))
        return false;
    if (!frame_describe(decoded, self->coded.image, view, &self->notes))
        return false;
    frame_keep_planes_apart(decoded);
    self->source.planes = decoded->planes;
    self->is_in_strips = !decoded->is_planar && is_large(self->asked, decoded->bytes);
    return await_samples(self, decoded->bytes, decode_source);
}

bool begin_encode(task *self) {
    const char *path = self->file->input, *layout = self->asked->raw_layout;
    const read_options options = input_options(self);
    picture *loaded = &self->loaded;
    if (!layout && pgx_set_size(path))
        return picture_load(path, &options, loaded, &self->notes) && begin_with_planes(self);
    input_file file;
    if (!open_input(self, &file))
        return false;
    if (layout && !options.is_interleaved &&
        !(raw_planes_are_alike(layout) && is_large(self->asked, file.size)))
        return picture_load_file(&file, &options, loaded, &self->notes) && begin_with_planes(self);
    loaded->file = file;
    return !layout && format_of_content(&file) == FORMAT_JPEG2000
               ? begin_with_coded(self, &options)
               : begin_with_picture(self, &options);
}
