/* From a picture, or from another JPEG 2000 file, to JPEG 2000. */
#include "cli/tasks/task.h"

static bool is_boxed(const task *self) { return self->asked->coding.flags & GPUJ2K_BOXED; }

static void warn_of_bare_alpha(uint32_t alpha, remarks *notes) {
    if (alpha != GPUJ2K_ALPHA_NONE)
        note_warning(notes, "a bare codestream cannot say that a channel is %salpha",
                     alpha == GPUJ2K_ALPHA_PREMULTIPLIED ? "premultiplied " : "");
}

static void warn_of_bare_output(task *self, const picture_metadata *metadata) {
    const gpuj2k_pixels *source = &self->source;
    metadata_warn_dropped(metadata, 0, "a bare codestream", &self->notes);
    if (source->colour_space == GPUJ2K_COLOUR_CMYK || source->colour_space == GPUJ2K_COLOUR_SYCC)
        note_warning(&self->notes, "a bare codestream cannot say that it is %s",
                     source->colour_space == GPUJ2K_COLOUR_CMYK ? "CMYK" : "sYCC");
    warn_of_bare_alpha(source->alpha, &self->notes);
    for (uint32_t c = 0; source->planes && c < source->components; c++)
        warn_of_bare_alpha(source->planes[c].alpha, &self->notes);
}

static bool take_metadata(task *self) {
    const picture_metadata *metadata = &self->loaded.metadata;
    if (self->asked->strip)
        return true;
    if (self->coded.image)
        warn_of_dropped_comments(self->coded.image, self->coding.comment, &self->notes);
    if (is_boxed(self))
        return self->coded.image ? boxes_from_coded(&self->boxes, &self->coded, &self->notes)
                                 : boxes_from_metadata(&self->boxes, metadata, &self->notes);
    if (self->coded.image && !metadata_from_boxes(&self->metadata, self->coded.image, &self->notes))
        return false;
    warn_of_bare_output(self, self->coded.image ? &self->metadata : metadata);
    return true;
}

static void warn_of_late_metadata(task *self) {
    const picture_metadata *found = reader_metadata(self->reader);
    for (uint32_t kind = 0; kind < METADATA_KINDS; kind++)
        if (found->items[kind].size != self->loaded.metadata.items[kind].size)
            note_loss(&self->notes, "metadata that follows the rows of a large PNG is dropped");
}

static bool after_encoding(task *self) {
    self->output_bytes = self->report.bytes;
    if (self->reader)
        warn_of_late_metadata(self);
    return self->asked->verify ? begin_verify(self) : keep_output(self);
}

static bool encode(task *self) {
    if (!choose_coding(self) || !take_metadata(self))
        return false;
    if (self->boxes.metadata.icc_size)
        self->source.colour_space = GPUJ2K_COLOUR_ICC;
    gpuj2k_encode_job *job = &self->job.encode;
    *job = (gpuj2k_encode_job){.struct_size = sizeof *job,
                               .from = &self->source,
                               .coding = &self->coding,
                               .metadata = self->boxes.boxes ? &self->boxes.metadata : NULL,
                               .to = &self->sink};
    /* From memory the writing is left to this thread, and a batch's files are written side by side.
     * An invalid job has no bound, and is sent on for the library to say what is wrong. */
    const bool to_memory = !is_large(self->asked, self->memory_bytes);
    return open_sink(self, to_memory ? gpuj2k_encode_bound(job) : 0) &&
           await(self, AWAIT_ENCODE, after_encoding);
}

static picture_reader *open_reader(task *self) {
    const read_options options = reading_options(self->asked);
    return reader_open(&self->loaded.file, &options, &self->notes);
}

static bool start_reader(task *self) {
    if (self->reader)
        reader_close(self->reader, NULL);
    self->reader = open_reader(self);
    return self->reader != NULL;
}

int read_source_rows(void *user, uint32_t y, uint32_t rows, void *to) {
    task *self = user;
    if (!self->reader || (y != self->next_row && (y > 0 || !start_reader(self))))
        return -1;
    self->next_row = y + rows;
    count_rows_as_progress(self, y);
    return reader_read(self->reader, to, rows) ? 0 : -1;
}

static bool encode_strips(task *self) {
    self->source.size = 0;
    self->source.user = self;
    self->source.read_rows = read_source_rows;
    return start_reader(self) && encode(self);
}

static bool load_and_encode(task *self) {
    const read_options options = reading_options(self->asked);
    input_file file = self->loaded.file;
    if (!picture_load_file(&file, &options, &self->loaded, &self->notes))
        return false;
    self->source = self->loaded.pixels;
    return encode(self);
}

static bool begin_with_picture(task *self) {
    picture_reader *header = open_reader(self);
    if (!header)
        return false;
    self->source = pixels_of_shape(reader_shape(header));
    const bool by_strips = is_large(self->asked, self->source.size);
    reader_close(header, by_strips ? &self->loaded.metadata : NULL);
    return await_memory(self, &self->source, self->source.size,
                        by_strips ? encode_strips : load_and_encode);
}

/* Sets of PGX files, and raw files whose planes differ. */
static bool begin_with_planes(task *self) {
    const read_options options = reading_options(self->asked);
    if (!picture_load(self->file->input, &options, &self->loaded, &self->notes))
        return false;
    self->source = self->loaded.pixels;
    uint64_t bytes = 0;
    for (uint32_t c = 0; self->source.planes && c < self->source.components; c++)
        bytes += self->source.planes[c].size;
    return await_memory(self, &self->source, bytes, encode);
}

static bool encode_decoded(task *self) {
    gpuj2k_pixels *source = &self->source;
    *source = self->scratch ? pixels_of_shape(&self->shape) : self->decoded.pixels;
    source->needs_planes = 0;
    source->colour_space = self->shape.colour_space;
    if (source->colour_space == GPUJ2K_COLOUR_OTHER) {
        note_warning(&self->notes, "its colour space is not carried; transcode keeps it");
        source->colour_space = GPUJ2K_COLOUR_UNKNOWN;
    }
    if (source->planes) { /* the grid, which subsampled planes do not fill */
        gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
        (void)gpuj2k_get_info(self->coded.image, &info);
        source->width = info.width;
        source->height = info.height;
    }
    if (!self->scratch)
        return encode(self);
    return close_writer(self) && output_read_back(self->scratch, &self->loaded.file) &&
           encode_strips(self);
}

/* A large image goes by way of a TIFF file beside the output, which never gets a name. */
static bool decode_source(task *self) {
    if (!self->decoded.is_planar && is_large(self->asked, self->decoded.bytes)) {
        const write_options form = {.format = FORMAT_TIFF};
        self->scratch = output_open_for(self->file->output, &form, &self->notes);
        return await_strips(self, self->scratch, &form, encode_decoded);
    }
    return frame_allocate(&self->decoded, self->asked->memory_limit, &self->notes) &&
           await_decode(self, &self->coded, &self->decoded.pixels, encode_decoded);
}

static bool begin_with_coded(task *self) {
    frame *decoded = &self->decoded;
    self->coded.file = self->loaded.file;
    self->loaded.file = (input_file){0};
    if (!coded_open(&self->coded, self->codec, &self->notes) ||
        !frame_describe(decoded, self->coded.image, &self->view, &self->notes))
        return false;
    frame_keep_planes_apart(decoded);
    self->shape = frame_shape(decoded, self->coded.image);
    return await_memory(self, &decoded->pixels, decoded->bytes, decode_source);
}

bool begin_encode(task *self) {
    const char *path = self->file->input, *layout = self->asked->raw_layout;
    self->view = GPUJ2K_INIT(gpuj2k_view);
    self->notes.ignores_losses = self->asked->strip;
    if (layout ? !raw_planes_are_alike(layout) : pgx_set_size(path) > 0)
        return begin_with_planes(self);
    if (!input_open(path, self->asked->memory_limit, &self->loaded.file, &self->notes))
        return false;
    return !layout && format_of_content(&self->loaded.file) == FORMAT_JPEG2000
               ? begin_with_coded(self)
               : begin_with_picture(self);
}
