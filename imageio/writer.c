/* What every writer does around its format, and whole pictures written through one. */
#include "imageio/drivers.h"

#include <stdlib.h>

bool writer_open_file(picture_writer *writer, const char *path, uint32_t further_flags) {
    writer->file = output_open(path, writer->options.output_flags | further_flags, writer->notes);
    return writer->file != NULL;
}

picture_writer *writer_open(const char *path, const write_options *options, description *described,
                            remarks *notes) {
    void *memory;
    picture_writer *writer = allocate_state(&memory, sizeof *writer, notes);
    if (!writer)
        return NULL;
    *writer = (picture_writer){.notes = notes,
                               .described = described,
                               .shape = description_shape(described),
                               .options = *options};
    if (driver_of(options->format)->start(writer, path))
        return writer;
    (void)writer_close(writer, false);
    return NULL;
}

bool writer_write(void *writer, const void *rows, uint32_t count) {
    picture_writer *self = writer;
    if (count > self->shape.height - self->next_row)
        return refuse(self->notes, "the output has only %u rows", self->shape.height);
    if (!self->write(self, rows, count))
        return false;
    self->next_row += count;
    return true;
}

static bool finish_picture(picture_writer *writer) {
    return writer->next_row == writer->shape.height && (!writer->finish || writer->finish(writer));
}

bool writer_close_as_part(picture_writer *writer, bool keep, input_file *written) {
    keep = keep && writer && finish_picture(writer) && output_read_back(writer->file, written);
    (void)writer_close(writer, false);
    return keep;
}

bool writer_close(picture_writer *writer, bool keep) {
    if (!writer)
        return false;
    keep = keep && finish_picture(writer);
    if (writer->release)
        writer->release(writer);
    if (writer->file)
        keep = output_close(writer->file, keep);
    free(writer->state);
    free(writer);
    return keep;
}

bool picture_write(const char *path, const write_options *options, description *described,
                   const void *samples, remarks *notes) {
    conversion rows;
    conversion_start(&rows, described, 0, notes);
    picture_writer *writer = fit_to_format(described, &rows, options, notes)
                                 ? writer_open(path, options, described, notes)
                                 : NULL;
    const bool is_kept = writer_close(
        writer, writer && convert_into(&rows, samples, 0, described->height, writer_write, writer));
    conversion_free(&rows);
    return is_kept;
}

bool picture_save(const char *path, uint32_t flags, const picture_shape *shape, const void *samples,
                  remarks *notes) {
    const write_options options = {.format = format_of_extension(path_extension(path)),
                                   .output_flags =
                                       flags | (extension_is_gzip(path) ? OUTPUT_GZIP : 0)};
    description described = {0};
    const bool is_kept = description_start(&described, shape, notes) &&
                         picture_write(path, &options, &described, samples, notes);
    description_free(&described);
    return is_kept;
}
