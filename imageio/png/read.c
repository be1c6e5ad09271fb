#include "imageio/png/errors.h"

#include <stdlib.h>
#include <string.h>

enum { DEFLATE_BEST_RATIO = 1032, MAX_CHUNK_BYTES = 64 << 20, MOST_PIXEL_BYTES = 8 };

typedef struct {
    png_structp png;
    png_infop info;
    size_t position;
    uint32_t shift;       /* from the depth that libpng gives down to the significant bits */
    int passes;           /* 7 if interlaced */
    uint8_t *all_samples; /* an interlaced picture has no finished row until its last pass */
} png_reading;

static void read_bytes(png_structp png, png_bytep to, size_t size) {
    picture_reader *reader = png_get_io_ptr(png);
    png_reading *state = reader->state;
    if (size > reader->file->size - state->position)
        png_error(png, "the file is truncated");
    memcpy(to, reader->file->data + state->position, size);
    state->position += size;
    /* libpng would allocate whatever length a text chunk claims before reading any of it. */
    if ((png_get_io_state(png) & PNG_IO_MASK_LOC) == PNG_IO_CHUNK_HDR &&
        png_get_uint_32(to) > reader->file->size - state->position)
        png_error(png, "the file is truncated: a chunk passes its end");
}

static int on_unknown_chunk(png_structp png, png_unknown_chunkp chunk) {
    if (!memcmp(chunk->name, "acTL", 4) && chunk->size >= 4 && png_get_uint_32(chunk->data) > 1)
        png_error(png, "it is animated; split it into frames first");
    return chunk->name[0] & 0x20 ? 1 : 0; /* libpng refuses the critical ones */
}

typedef struct {
    uint32_t least, greatest;
} depth_range;

static void include_depth(depth_range *depths, uint32_t bits) {
    depths->least = bits < depths->least ? bits : depths->least;
    depths->greatest = bits > depths->greatest ? bits : depths->greatest;
}

static uint32_t significant_bits(const png_reading *state, remarks *notes) {
    const int type = png_get_color_type(state->png, state->info);
    png_color_8p stated;
    if (!png_get_sBIT(state->png, state->info, &stated))
        return type == PNG_COLOR_TYPE_PALETTE ? 8 : png_get_bit_depth(state->png, state->info);
    depth_range depths = {.least = UINT32_MAX};
    const png_byte colours[] = {stated->red, stated->green, stated->blue};
    for (size_t c = 0; c < COUNT_OF(colours); c++)
        include_depth(&depths, type & PNG_COLOR_MASK_COLOR ? colours[c] : stated->gray);
    if (type & PNG_COLOR_MASK_ALPHA)
        include_depth(&depths, stated->alpha);
    /* A palette's transparency has 8 bits whatever sBIT says. */
    if (type == PNG_COLOR_TYPE_PALETTE && png_get_valid(state->png, state->info, PNG_INFO_tRNS))
        include_depth(&depths, 8);
    if (depths.least != depths.greatest)
        note_warning(notes,
                     "its channels have from %u to %u significant bits, and all are read "
                     "scaled to %u",
                     depths.least, depths.greatest, depths.greatest);
    return depths.greatest;
}

static bool read_header(picture_reader *reader) {
    png_reading *state = reader->state;
    png_structp png = state->png;
    png_read_info(png, state->info);
    picture_shape *shape = &reader->shape;
    shape->width = png_get_image_width(png, state->info);
    shape->height = png_get_image_height(png, state->info);
    shape->bits = significant_bits(state, reader->notes);
    if (png_get_rowbytes(png, state->info) >
        reader->file->size * DEFLATE_BEST_RATIO / shape->height)
        return refuse(reader->notes, "it is truncated: too short for %ux%u pixels", shape->width,
                      shape->height);
    if (!reader_may_hold(reader, "its rows may each", (size_t)shape->width * MOST_PIXEL_BYTES))
        return false;
    png_set_expand(png);
    if (shape->bits <= 8)
        png_set_strip_16(png);
    png_set_swap(png);
    state->passes = png_set_interlace_handling(png);
    png_read_update_info(png, state->info);
    state->shift = png_get_bit_depth(png, state->info) - shape->bits;
    shape->components = png_get_channels(png, state->info);
    shape->alpha = shape->components % 2 ? GPUJ2K_ALPHA_NONE : GPUJ2K_ALPHA_STRAIGHT;
    return check_shape(shape, reader->notes);
}

static bool take_text(picture_reader *reader) {
    const png_reading *state = reader->state;
    png_textp texts;
    const int count = png_get_text(state->png, state->info, &texts, NULL);
    for (int i = 0; i < count; i++) {
        if (strcmp(texts[i].key, XMP_KEYWORD) != 0)
            note_loss(reader->notes, "the PNG text \"%s\" is not carried", texts[i].key);
        else if (!blob_set(&reader->metadata.items[METADATA_XMP], texts[i].text,
                           strlen(texts[i].text), reader->notes))
            return false;
    }
    return true;
}

static void check_gamma(picture_reader *reader) {
    const png_reading *state = reader->state;
    const png_fixed_point srgb_gamma = 45455, tolerance = 500;
    png_fixed_point gamma;
    if (!png_get_valid(state->png, state->info, PNG_INFO_iCCP) &&
        png_get_gAMA_fixed(state->png, state->info, &gamma) && abs(gamma - srgb_gamma) > tolerance)
        note_loss(reader->notes, "the PNG gamma of %g is neither applied nor carried", gamma / 1e5);
}

static bool take_metadata(picture_reader *reader) {
    const png_reading *state = reader->state;
    picture_metadata *metadata = &reader->metadata;
    metadata->x_resolution = png_get_x_pixels_per_meter(state->png, state->info);
    metadata->y_resolution = png_get_y_pixels_per_meter(state->png, state->info);
    check_gamma(reader);
    png_charp name;
    int compression;
    png_bytep data;
    png_uint_32 size;
    if (png_get_iCCP(state->png, state->info, &name, &compression, &data, &size) &&
        !blob_set(&metadata->items[METADATA_ICC], data, size, reader->notes))
        return false;
    if (png_get_eXIf_1(state->png, state->info, &size, &data) &&
        !blob_set(&metadata->items[METADATA_EXIF], data, size, reader->notes))
        return false;
    return take_text(reader);
}

static void drop_insignificant_bits(const picture_reader *reader, void *rows, uint32_t count) {
    const uint32_t shift = ((const png_reading *)reader->state)->shift;
    const size_t samples = shift ? shape_row_samples(&reader->shape) * count : 0;
    if (reader->shape.bits <= 8)
        for (uint8_t *at = rows, *end = at + samples; at < end; at++)
            *at = (uint8_t)(*at >> shift);
    else
        for (uint16_t *at = rows, *end = at + samples; at < end; at++)
            *at = (uint16_t)(*at >> shift);
}

static void run_passes(const picture_reader *reader, uint8_t *rows, uint32_t count) {
    const png_reading *state = reader->state;
    for (int pass = 0; pass < state->passes; pass++)
        for (uint32_t y = 0; y < count; y++)
            png_read_row(state->png, rows + y * shape_row_bytes(&reader->shape), NULL);
}

static bool read_rows(picture_reader *reader, uint8_t *rows, uint32_t count) {
    png_reading *state = reader->state;
    const size_t row_bytes = shape_row_bytes(&reader->shape);
    const uint32_t height = reader->shape.height;
    if (state->passes > 1 && count < height && !state->all_samples) {
        if (reader_may_hold(reader, "its interlaced samples", row_bytes * height))
            state->all_samples = allocate_samples(row_bytes * height, reader->notes);
        if (!state->all_samples)
            return false;
        run_passes(reader, state->all_samples, height);
    }
    if (state->all_samples)
        memcpy(rows, state->all_samples + reader->next_row * row_bytes, count * row_bytes);
    else
        run_passes(reader, rows, count);
    drop_insignificant_bits(reader, rows, count);
    if (reader->next_row + count < height)
        return true;
    png_read_end(state->png, state->info);
    return take_metadata(reader);
}

static bool read_png(picture_reader *reader, uint8_t *rows, uint32_t count) {
    if (setjmp(png_jmpbuf(((png_reading *)reader->state)->png)))
        return false;
    return read_rows(reader, rows, count);
}

static void release_png(picture_reader *reader) {
    png_reading *state = reader->state;
    png_destroy_read_struct(&state->png, &state->info, NULL);
    free(state->all_samples);
}

bool start_png_reader(picture_reader *reader) {
    png_reading *state = allocate_state(&reader->state, sizeof *state, reader->notes);
    if (!state)
        return false;
    reader->read = read_png;
    reader->release = release_png;
    state->png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, reader->notes, on_png_error, on_png_warning);
    state->info = png_create_info_struct(state->png);
    if (!state->info)
        return refuse_memory(reader->notes);
    if (setjmp(png_jmpbuf(state->png)))
        return false;
    relax_png_checks(state->png);
    png_set_chunk_malloc_max(state->png, MAX_CHUNK_BYTES);
    png_set_read_fn(state->png, reader, read_bytes);
    png_set_read_user_chunk_fn(state->png, NULL, on_unknown_chunk);
    return read_header(reader) && take_metadata(reader);
}
