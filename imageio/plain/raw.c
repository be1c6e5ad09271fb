/* Raw files: little-endian planes or pixels with no header, described by the user. */
#include "imageio/drivers.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    text_cursor text;
    uint32_t width, height, components;
    picture_shape plane; /* the one last described */
    uint32_t x_subsampling, y_subsampling;
} raw_layout;

static bool take_size(text_cursor *text, uint32_t *width, uint32_t *height) {
    return take_number(text, width) && take_word(text, "x") && take_number(text, height) &&
           *width && *height;
}

static bool take_plane_type(raw_layout *layout) {
    text_cursor *text = &layout->text;
    picture_shape *plane = &layout->plane;
    uint32_t across = 1, down = 1;
    plane->is_float = take_word(text, "f");
    plane->is_signed = plane->is_float || take_word(text, "s");
    if (!(plane->is_signed || take_word(text, "u")) || !take_number(text, &plane->bits) ||
        (take_word(text, "/") && !take_size(text, &across, &down)))
        return false;
    plane->components = 1;
    plane->width = (layout->width - 1) / across + 1;
    plane->height = (layout->height - 1) / down + 1;
    layout->x_subsampling = across;
    layout->y_subsampling = down;
    return plane->bits >= 1 && plane->bits <= 32 && across <= UINT8_MAX && down <= UINT8_MAX;
}

static bool start_layout(const char *spelling, raw_layout *layout) {
    const uint8_t *start = (const uint8_t *)spelling;
    *layout = (raw_layout){.text = {start, start + strlen(spelling)}};
    text_cursor *text = &layout->text;
    return take_size(text, &layout->width, &layout->height) && take_word(text, "x") &&
           take_number(text, &layout->components) && layout->components &&
           layout->components <= MAX_COMPONENTS && take_word(text, ":") && take_plane_type(layout);
}

static bool next_plane(raw_layout *layout) {
    return !take_word(&layout->text, ",") || take_plane_type(layout);
}

size_t raw_layout_bytes(const char *spelling) {
    raw_layout layout;
    remarks ignored = {0};
    if (!start_layout(spelling, &layout))
        return 0;
    size_t size = 0;
    for (uint32_t c = 0; c < layout.components; c++) {
        if ((c && !next_plane(&layout)) || !check_shape(&layout.plane, &ignored) ||
            __builtin_add_overflow(size, shape_row_bytes(&layout.plane) * layout.plane.height,
                                   &size))
            return 0;
    }
    return layout.text.at == layout.text.end ? size : 0;
}

static bool load_planes(raw_layout *layout, const read_options *options, picture *whole,
                        remarks *notes) {
    size_t offset = 0;
    for (uint32_t c = 0; c < layout->components; c++, (void)next_plane(layout)) {
        picture_reader reader = {
            .file = &whole->file, .notes = notes, .options = *options, .shape = layout->plane};
        const bool worked = start_plain_reader(&reader, (plain_layout){.offset = offset}) &&
                            picture_read(&whole->parts[c], &reader);
        free(reader.state);
        if (!worked)
            return false;
        offset += whole->parts[c].pixels.size;
        whole->parts[c].x_subsampling = layout->x_subsampling;
        whole->parts[c].y_subsampling = layout->y_subsampling;
    }
    return true;
}

static bool start_on_file(const char *spelling, const input_file *file, raw_layout *layout,
                          remarks *notes) {
    const size_t size = raw_layout_bytes(spelling);
    if (!size || !start_layout(spelling, layout))
        return refuse(notes, "\"%s\" is not a raw layout like 512x512x1:u12", spelling);
    return size == file->size ||
           refuse(notes, "it has %zu bytes, but %s describes %zu", file->size, spelling, size);
}

bool load_raw_planes(const read_options *options, picture *loaded, remarks *notes) {
    raw_layout layout;
    if (!start_on_file(options->raw_layout, &loaded->file, &layout, notes))
        return false;
    const gpuj2k_pixels shape = {
        .width = layout.width, .height = layout.height, .components = layout.components};
    if (!check_sample_count(&shape, options->max_samples, notes))
        return false;
    loaded->parts = calloc(layout.components, sizeof *loaded->parts);
    if (!loaded->parts)
        return refuse_memory(notes);
    loaded->part_count = layout.components;
    const bool fits = !options->max_bytes || loaded->file.size <= options->max_bytes;
    return (!fits || input_prefetch(&loaded->file, notes)) &&
           load_planes(&layout, options, loaded, notes) &&
           join_parts(loaded, layout.width, layout.height, notes);
}

bool raw_planes_are_alike(const char *layout) { return !strpbrk(layout, ",/"); }

typedef struct {
    picture_reader plane; /* moved from one plane to the next */
    uint32_t row[];
} raw_reading;

static bool read_interleaved(picture_reader *reader, uint8_t *rows, uint32_t count) {
    raw_reading *state = reader->state;
    picture_reader *plane = &state->plane;
    const picture_shape *shape = &reader->shape;
    const uint32_t bytes = bytes_for_bits(shape->bits);
    for (uint32_t y = 0; y < count; y++, rows += shape_row_bytes(shape)) {
        plane->next_row = reader->next_row + y;
        for (size_t c = 0; c < shape->components; c++) {
            ((plain_layout *)plane->state)->offset = c * (reader->file->size / shape->components);
            if (!plane->read(plane, (uint8_t *)state->row, 1))
                return false;
            copy_strided(rows + c * bytes, shape->components, state->row, 1, shape->width, bytes);
        }
    }
    return true;
}

static void release_raw(picture_reader *reader) {
    free(((raw_reading *)reader->state)->plane.state);
}

bool start_raw_reader(picture_reader *reader, description *described) {
    raw_layout layout;
    if (!start_on_file(reader->options.raw_layout, reader->file, &layout, reader->notes))
        return false;
    if (!raw_planes_are_alike(reader->options.raw_layout))
        return refuse(reader->notes, "interleaved samples must all have one type");
    reader->shape = layout.plane;
    reader->shape.components = layout.components;
    if (!describe_shape(reader, described))
        return false;
    if (reader->options.is_interleaved || layout.components == 1)
        return start_plain_reader(reader, (plain_layout){0});
    raw_reading *state = allocate_state(
        &reader->state, sizeof *state + shape_row_bytes(&layout.plane), reader->notes);
    if (!state)
        return false;
    reader->read = read_interleaved;
    reader->release = release_raw;
    state->plane =
        (picture_reader){.file = reader->file, .notes = reader->notes, .shape = layout.plane};
    return start_plain_reader(&state->plane, (plain_layout){0});
}
