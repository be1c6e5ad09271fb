/* Writers, and whole pictures written through them. */
#include "imageio/drivers.h"

#include <stdlib.h>
#include <string.h>

static const char *format_name(file_format format) {
    static const char *const names[] = {
        [FORMAT_PNG] = "PNG", [FORMAT_TIFF] = "TIFF", [FORMAT_PNM] = "PNM", [FORMAT_PBM] = "PBM",
        [FORMAT_PGM] = "PGM", [FORMAT_PAM] = "PAM",   [FORMAT_PGX] = "PGX", [FORMAT_RAW] = "raw"};
    return names[format];
}

static bool holds_components(file_format format, uint32_t count) {
    switch (format) {
    case FORMAT_TIFF:
    case FORMAT_PAM:
        return true;
    case FORMAT_PNG:
        return count <= 4;
    case FORMAT_PNM:
        return count == 1 || count == 3;
    default:
        return count == 1;
    }
}

bool format_can_hold(file_format format, const picture_shape *shape, remarks *notes) {
    const char *name = format_name(format);
    if (!name)
        return refuse(notes, "the output's format is not one for pictures");
    if (shape->channel_bits[0] && format != FORMAT_PNG)
        return refuse(notes, "%s cannot hold channels of different depths; use .pgx", name);
    const bool holds_any_sample = format == FORMAT_TIFF || format_is_planar(format);
    if (shape->is_signed && !holds_any_sample)
        return refuse(notes, "%s cannot hold signed samples; use .tif or .pgx", name);
    if (shape->bits > (format == FORMAT_PBM ? 1U : 16U) && !holds_any_sample)
        return refuse(notes, "%s cannot hold %u-bit samples; use .tif or .pgx", name, shape->bits);
    if (!holds_components(format, shape->components))
        return refuse(notes, "%s cannot hold %u components; use %s, or choose with --components",
                      name, shape->components,
                      shape->components <= 4 ? ".png, .pam or .tif" : ".tif, .pam or .pgx");
    if (shape->colour_space == GPUJ2K_COLOUR_CMYK && format == FORMAT_PNG && shape->components > 1)
        return refuse(notes, "PNG cannot hold CMYK; use .tif or .pam");
    if (shape->alpha == GPUJ2K_ALPHA_PREMULTIPLIED && !holds_any_sample)
        return refuse(notes, "%s cannot hold premultiplied alpha; use .tif", name);
    return true;
}

static bool start_writer(picture_writer *writer) {
    const file_format format = writer->options.format;
    if (format == FORMAT_PNG)
        return start_png_writer(writer);
    if (format == FORMAT_TIFF)
        return start_tiff_writer(writer);
    metadata_warn_dropped(writer->options.metadata, 0, format_name(format), writer->notes);
    if (format == FORMAT_RAW)
        return start_plain_writer(writer, false);
    return format == FORMAT_PGX ? start_pgx_writer(writer) : start_pnm_writer(writer);
}

static void free_writer(picture_writer *writer) {
    if (writer->release)
        writer->release(writer);
    free(writer->state);
    free(writer);
}

picture_writer *writer_open(output_file *file, const write_options *options,
                            const picture_shape *shape, remarks *notes) {
    static const picture_metadata no_metadata;
    void *memory;
    if (!format_can_hold(options->format, shape, notes) ||
        !allocate_state(&memory, sizeof(picture_writer), notes))
        return NULL;
    picture_writer *writer = memory;
    *writer = (picture_writer){.file = file, .notes = notes, .shape = *shape, .options = *options};
    if (!options->metadata)
        writer->options.metadata = &no_metadata;
    if (start_writer(writer))
        return writer;
    free_writer(writer);
    return NULL;
}

bool writer_write(picture_writer *writer, const void *rows, uint32_t count) {
    if (count > writer->shape.height - writer->next_row)
        return refuse(writer->notes, "the output has only %u rows", writer->shape.height);
    if (!writer->write(writer, rows, count))
        return false;
    writer->next_row += count;
    return true;
}

bool writer_close(picture_writer *writer) {
    const bool whole =
        writer->next_row == writer->shape.height && (!writer->finish || writer->finish(writer));
    free_writer(writer);
    return whole;
}

output_file *output_open_for(const char *path, const write_options *options, remarks *notes) {
    const uint32_t seeks = options->format == FORMAT_TIFF ? OUTPUT_SEEKS : 0;
    return output_open(path, seeks | (options->gzip ? OUTPUT_GZIP : 0), notes);
}

static bool write_whole(output_file *file, const write_options *options, const picture_shape *shape,
                        const void *samples, remarks *notes) {
    picture_writer *writer = file ? writer_open(file, options, shape, notes) : NULL;
    if (!writer)
        return false;
    (void)writer_write(writer, samples, shape->height); /* the close tells */
    return writer_close(writer);
}

bool picture_save(const char *path, const write_options *options, const picture_shape *shape,
                  const void *samples, remarks *notes) {
    const write_options by_name = {.format = format_of_extension(path_extension(path)),
                                   .gzip = extension_is_gzip(path)};
    options = options ? options : &by_name;
    output_file *file = output_open_for(path, options, notes);
    return output_close(file, write_whole(file, options, shape, samples, notes));
}

static bool write_plane(output_file *file, const write_options *options, const gpuj2k_plane *plane,
                        remarks *notes) {
    const picture_shape shape = {.width = plane->width,
                                 .height = plane->height,
                                 .components = 1,
                                 .bits = plane->bits,
                                 .is_signed = sample_type_is_signed(plane->sample_type)};
    return write_whole(file, options, &shape, plane->data, notes);
}

output_file *open_pgx_component(const char *path, uint32_t component, uint32_t count,
                                const write_options *options, remarks *notes) {
    if (path_is_standard(path) && count > 1) {
        note_error(notes,
                   "PGX needs a file for each of the %u components; name one with --components, or "
                   "use raw",
                   count);
        return NULL;
    }
    char *name = path_is_standard(path) ? strdup(path) : pgx_component_path(path, component);
    if (!name)
        note_error(notes, "out of memory");
    output_file *file = name ? output_open_for(name, options, notes) : NULL;
    free(name);
    return file;
}

bool close_together(output_file **files, uint32_t count, bool keep) {
    for (uint32_t c = count; c-- > 0;) /* the first comes last, as the sign of a whole set */
        keep = output_close(files[c], keep);
    free((void *)files);
    return keep;
}

static bool save_pgx_set(const char *path, const write_options *options, const gpuj2k_plane *planes,
                         uint32_t count, remarks *notes) {
    output_file **files = calloc(count, sizeof(output_file *));
    if (!files)
        return refuse_memory(notes);
    bool worked = true;
    for (uint32_t c = 0; worked && c < count; c++) {
        files[c] = open_pgx_component(path, c, count, options, notes);
        worked = write_plane(files[c], options, &planes[c], notes) && output_finish(files[c]);
    }
    return close_together(files, count, worked);
}

bool planes_save(const char *path, const write_options *options, const gpuj2k_plane *planes,
                 uint32_t count, remarks *notes) {
    if (options->format == FORMAT_PGX)
        return save_pgx_set(path, options, planes, count, notes);
    output_file *file = output_open_for(path, options, notes);
    bool worked = true;
    for (uint32_t c = 0; worked && c < count; c++)
        worked = write_plane(file, options, &planes[c], notes);
    return output_close(file, worked);
}
