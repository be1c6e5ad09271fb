/* Interleaved rows into the planes of a raw file, or into a set of PGX files. */
#include "imageio/drivers.h"

#include <stdlib.h>

enum { GATHERED_BYTES = 1 << 20 };

struct planar_writer {
    picture_shape plane;
    uint32_t components, next_row, rows_at_once;
    uint32_t file_count;
    output_file **files;
    picture_writer **writers; /* one for each PGX file; NULL for raw */
    uint8_t *gathered;
};

static bool open_pgx_set(planar_writer *writer, const char *path, const write_options *options,
                         remarks *notes) {
    writer->writers = calloc(writer->components, sizeof(picture_writer *));
    for (uint32_t c = 0; writer->writers && c < writer->components; c++) {
        writer->files[c] = open_pgx_component(path, c, writer->components, options, notes);
        if (!writer->files[c])
            return false;
        writer->writers[c] = writer_open(writer->files[c], options, &writer->plane, notes);
        if (!writer->writers[c])
            return false;
    }
    return writer->writers || refuse_memory(notes);
}

static bool open_raw(planar_writer *writer, const char *path, const write_options *options,
                     remarks *notes) {
    if (options->metadata)
        metadata_warn_dropped(options->metadata, 0, "raw", notes);
    writer->files[0] = output_open(path, OUTPUT_SEEKS | (options->gzip ? OUTPUT_GZIP : 0), notes);
    return writer->files[0] != NULL;
}

planar_writer *planar_open(const char *path, const write_options *options,
                           const picture_shape *shape, remarks *notes) {
    void *memory;
    planar_writer *writer = allocate_state(&memory, sizeof *writer, notes);
    if (!writer)
        return NULL;
    const bool is_raw = options->format == FORMAT_RAW;
    writer->plane = *shape;
    writer->plane.components = 1;
    writer->components = shape->components;
    writer->rows_at_once = (uint32_t)(GATHERED_BYTES / shape_row_bytes(&writer->plane)) + 1;
    writer->gathered = malloc(writer->rows_at_once * shape_row_bytes(&writer->plane));
    writer->files = calloc(shape->components, sizeof(output_file *));
    if (!writer->files || !writer->gathered) {
        note_error(notes, "out of memory");
    } else {
        writer->file_count = is_raw ? 1 : shape->components;
        if ((is_raw ? open_raw : open_pgx_set)(writer, path, options, notes))
            return writer;
    }
    (void)planar_close(writer, false);
    return NULL;
}

static bool write_plane_rows(planar_writer *writer, uint32_t component, const uint8_t *rows,
                             uint32_t count) {
    const picture_shape *plane = &writer->plane;
    const uint32_t bytes = bytes_for_bits(plane->bits);
    copy_strided(writer->gathered, 1, rows + (size_t)component * bytes, writer->components,
                 (size_t)count * plane->width, bytes);
    if (writer->writers)
        return writer_write(writer->writers[component], writer->gathered, count);
    const uint64_t row = (uint64_t)component * plane->height + writer->next_row;
    return output_write_at(writer->files[0], row * shape_row_bytes(plane), writer->gathered,
                           count * shape_row_bytes(plane));
}

bool planar_write(planar_writer *writer, const void *rows, uint32_t count) {
    const size_t row_bytes = shape_row_bytes(&writer->plane) * writer->components;
    for (uint32_t done = 0, taken; done < count; done += taken) {
        taken = count - done < writer->rows_at_once ? count - done : writer->rows_at_once;
        for (uint32_t c = 0; c < writer->components; c++)
            if (!write_plane_rows(writer, c, (const uint8_t *)rows + done * row_bytes, taken))
                return false;
        writer->next_row += taken;
    }
    return true;
}

bool planar_close(planar_writer *writer, bool keep) {
    keep = keep && writer->next_row == writer->plane.height;
    for (uint32_t c = 0; writer->writers && c < writer->components && writer->writers[c]; c++)
        keep = writer_close(writer->writers[c]) && keep && output_finish(writer->files[c]);
    keep = close_together(writer->files, writer->file_count, keep);
    free((void *)writer->writers);
    free(writer->gathered);
    free(writer);
    return keep;
}
