/* Writing PGX and raw, which hold the samples as they are stored and say nothing more of them. */
#include "imageio/drivers.h"
#include "imageio/operations/operations.h"

#include <stdlib.h>
#include <string.h>

enum { GATHERED_BYTES = 1 << 20 };

typedef struct {
    picture_writer writer; /* in PGX, of a file of its own */
    uint64_t offset;       /* in raw */
} plane_output;

typedef struct {
    bool is_raw;
    uint32_t count, rows_at_once;
    uint8_t *gathered;
    plane_output planes[];
} plane_set;

static output_file *open_pgx_component(const char *path, uint32_t component, uint32_t count,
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
    output_file *file = name ? output_open(name, options->output_flags, notes) : NULL;
    free(name);
    return file;
}

static bool start_pgx_plane(picture_writer *plane, const char *path, uint32_t component,
                            uint32_t count, const write_options *options) {
    plane->file = open_pgx_component(path, component, count, options, plane->notes);
    return plane->file && write_pgx_header(plane->file, &plane->shape) &&
           start_plain_writer(plane, true);
}

/* All of a set is kept, or none. The first comes last, as the sign that the set is whole. */
static bool close_set(plane_set *set, bool keep) {
    for (uint32_t c = 0; keep && !set->is_raw && c < set->count; c++)
        keep = output_finish(set->planes[c].writer.file) &&
               output_may_be_kept(set->planes[c].writer.file);
    for (uint32_t c = set->count; !set->is_raw && c-- > 0;) {
        keep = output_close(set->planes[c].writer.file, keep);
        free(set->planes[c].writer.state);
    }
    free(set->gathered);
    *set = (plane_set){0};
    return keep;
}

static plane_set *allocate_set(void **state, uint32_t count, bool is_raw, remarks *notes) {
    plane_set *set = allocate_state(state, sizeof *set + count * sizeof *set->planes, notes);
    if (set)
        *set = (plane_set){.is_raw = is_raw, .count = count};
    return set;
}

/* ---- From interleaved rows ------------------------------------------------------------------ */

static bool write_plane_rows(picture_writer *writer, uint32_t c, const uint8_t *rows, uint32_t y,
                             uint32_t count) {
    plane_set *set = writer->state;
    picture_writer *plane = &set->planes[c].writer;
    const uint32_t bytes = bytes_for_bits(writer->shape.bits),
                   own_bytes = bytes_for_bits(plane->shape.bits);
    /* The low bytes come first, so a shallower plane's samples are the starts of the wide ones. */
    copy_strided(set->gathered, 1, rows + (size_t)c * bytes, (size_t)set->count * bytes / own_bytes,
                 (size_t)count * writer->shape.width, own_bytes);
    const size_t row_bytes = shape_row_bytes(&plane->shape);
    return set->is_raw ? output_write_at(writer->file, set->planes[c].offset + y * row_bytes,
                                         set->gathered, count * row_bytes)
                       : plane->write(plane, set->gathered, count);
}

static bool write_planes(picture_writer *writer, const uint8_t *rows, uint32_t count) {
    const plane_set *set = writer->state;
    for (uint32_t done = 0, taken; done < count; done += taken) {
        taken = count - done < set->rows_at_once ? count - done : set->rows_at_once;
        for (uint32_t c = 0; c < set->count; c++)
            if (!write_plane_rows(writer, c, rows + done * shape_row_bytes(&writer->shape),
                                  writer->next_row + done, taken))
                return false;
    }
    return true;
}

static bool finish_planes(picture_writer *writer) { return close_set(writer->state, true); }
static void release_planes(picture_writer *writer) { (void)close_set(writer->state, false); }

static bool start_planes(picture_writer *writer, const char *path) {
    const picture_shape *shape = &writer->shape;
    if (writer->options.is_interleaved)
        return writer_open_file(writer, path, 0) && start_plain_writer(writer, false);
    const bool is_raw = writer->options.format == FORMAT_RAW;
    plane_set *set = allocate_set(&writer->state, shape->components, is_raw, writer->notes);
    if (!set)
        return false;
    writer->write = write_planes;
    writer->finish = finish_planes;
    writer->release = release_planes;
    const size_t row_bytes = shape_row_bytes(shape) / shape->components;
    set->rows_at_once = (uint32_t)(GATHERED_BYTES / row_bytes) + 1;
    set->gathered = allocate_samples(set->rows_at_once * row_bytes, writer->notes);
    bool worked = set->gathered && (!is_raw || writer_open_file(writer, path, OUTPUT_SEEKS));
    uint64_t offset = 0;
    for (uint32_t c = 0; worked && c < set->count; c++) {
        const picture_shape plane = shape_of_channel(writer->described, c);
        set->planes[c] = (plane_output){{.notes = writer->notes, .shape = plane}, offset};
        offset += shape_bytes(&plane);
        worked = is_raw ||
                 start_pgx_plane(&set->planes[c].writer, path, c, set->count, &writer->options);
    }
    return worked;
}

/* Whoever asks for bare samples knows what their channels are. */
static uint32_t planes_hold(const description *described) {
    (void)described;
    return FEATURE_COLOUR_MODEL | FEATURE_ALPHA | FEATURE_PREMULTIPLIED_ALPHA | FEATURE_BANDS |
           FEATURE_MASK;
}

static bool set_plane_depths(description *described, conversion *rows,
                             const write_options *options) {
    for (uint32_t c = 0; c < described->channel_count; c++) {
        channel_description *channel = &described->channels[c];
        if (channel->padding == PADDING_ABOVE && channel->stored_bits)
            channel->bits = channel->stored_bits;
    }
    const uint32_t bytes = bytes_for_bits(description_shape(described).bits);
    for (uint32_t c = 0; options->is_interleaved && c < described->channel_count; c++)
        if (described->is_subsampled || bytes_for_bits(described->channels[c].bits) != bytes)
            return refuse(rows->notes, "--interleaved needs channels of one size and sample size");
    return true;
}

const format_driver pgx_driver = {"PGX", 0, 0, planes_hold, set_plane_depths, start_planes};
const format_driver raw_driver = {"raw", 0, 0, planes_hold, set_plane_depths, start_planes};

/* ---- From whole planes ---------------------------------------------------------------------- */

static bool save_pgx_set(const char *path, const write_options *options, const gpuj2k_plane *planes,
                         uint32_t count, remarks *notes) {
    void *memory;
    plane_set *set = allocate_set(&memory, count, false, notes);
    bool worked = set != NULL;
    for (uint32_t c = 0; worked && c < count; c++) {
        picture_writer *plane = &set->planes[c].writer;
        plane->notes = notes;
        plane->shape = (picture_shape){planes[c].width, planes[c].height, 1, planes[c].bits,
                                       .is_signed = sample_type_is_signed(planes[c].sample_type)};
        /* Each is finished at once, as there may be more planes than descriptors. */
        worked = start_pgx_plane(plane, path, c, count, options) &&
                 plane->write(plane, planes[c].data, planes[c].height) &&
                 output_finish(plane->file);
        free(plane->state);
        plane->state = NULL;
    }
    worked = set && close_set(set, worked);
    free(memory);
    return worked;
}

bool planes_save(const char *path, const write_options *options, const gpuj2k_plane *planes,
                 uint32_t count, remarks *notes) {
    if (options->format == FORMAT_PGX)
        return save_pgx_set(path, options, planes, count, notes);
    output_file *file = output_open(path, options->output_flags, notes);
    bool worked = file != NULL;
    for (uint32_t c = 0; worked && c < count; c++)
        worked = output_write(file, planes[c].data, planes[c].size);
    return output_close(file, worked);
}
