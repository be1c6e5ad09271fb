/* Raw files: little-endian planes with no header, described by the user. */
#include "cli/formats/drivers.h"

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
    plane->is_signed = take_word(text, "s");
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

static bool start_layout(const char *description, raw_layout *layout) {
    text_cursor *text = &layout->text;
    text->at = (const uint8_t *)description;
    text->end = text->at + strlen(description);
    return take_size(text, &layout->width, &layout->height) && take_word(text, "x") &&
           take_number(text, &layout->components) && layout->components &&
           layout->components <= MAX_COMPONENTS && take_word(text, ":") && take_plane_type(layout);
}

static bool next_plane(raw_layout *layout) {
    return !take_word(&layout->text, ",") || take_plane_type(layout);
}

/* The bytes that the layout describes, or 0 if it is invalid. */
static size_t described_size(const char *description) {
    raw_layout layout;
    remarks ignored = {0};
    if (!start_layout(description, &layout))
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

bool raw_layout_is_valid(const char *layout) { return described_size(layout) != 0; }

static bool load_planes(raw_layout *layout, uint64_t max_bytes, picture *whole, remarks *notes) {
    size_t offset = 0;
    for (uint32_t c = 0; c < layout->components; c++, (void)next_plane(layout)) {
        picture_reader reader = {.file = &whole->file, .notes = notes, .shape = layout->plane};
        const bool worked = start_plain_reader(&reader, (plain_layout){.offset = offset}) &&
                            read_whole_picture(&reader, max_bytes, &whole->parts[c]);
        free(reader.state);
        if (!worked)
            return false;
        offset += whole->parts[c].pixels.size;
        whole->parts[c].x_subsampling = layout->x_subsampling;
        whole->parts[c].y_subsampling = layout->y_subsampling;
    }
    return true;
}

bool load_raw(const read_options *options, picture *loaded, remarks *notes) {
    raw_layout layout;
    const size_t size = described_size(options->raw_layout);
    if (!size || !start_layout(options->raw_layout, &layout))
        return refuse(notes, "\"%s\" is not a raw layout like 512x512x1:u12", options->raw_layout);
    if (size != loaded->file.size)
        return refuse(notes, "it has %zu bytes, but %s describes %zu", loaded->file.size,
                      options->raw_layout, size);
    loaded->parts = calloc(layout.components, sizeof *loaded->parts);
    if (!loaded->parts)
        return refuse_memory(notes);
    loaded->part_count = layout.components;
    return load_planes(&layout, options->max_bytes, loaded, notes) &&
           join_parts(loaded, layout.width, layout.height, notes);
}
