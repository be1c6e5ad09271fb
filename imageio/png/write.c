#include "imageio/png/errors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Several times as fast as zlib's default, for files a few percent larger. */
enum { COMPRESSION_LEVEL = 2, COMPRESSION_BUFFER_BYTES = 256 << 10 };

typedef struct {
    png_structp png;
    png_infop info;
    char *xmp; /* with a terminator */
} png_writing;

static void write_bytes(png_structp png, png_bytep data, size_t size) {
    if (!output_write(png_get_io_ptr(png), data, size))
        png_error(png, "cannot write");
}

static void flush_nothing(png_structp png) { (void)png; }

static bool is_storable(double pixels_per_metre) {
    return pixels_per_metre >= 1 && pixels_per_metre <= PNG_UINT_31_MAX;
}

static void set_xmp(png_writing *state, const blob *xmp) {
    state->xmp = strndup((const char *)xmp->data, xmp->size);
    if (!state->xmp)
        png_error(state->png, "out of memory");
    const png_text text = {
        .compression = PNG_ITXT_COMPRESSION_NONE, .key = XMP_KEYWORD, .text = state->xmp};
    png_set_text(state->png, state->info, &text, 1);
}

static void set_metadata(picture_writer *writer) {
    png_writing *state = writer->state;
    const picture_metadata *metadata = writer->options.metadata;
    const blob *icc = &metadata->items[METADATA_ICC], *exif = &metadata->items[METADATA_EXIF];
    uint32_t kept = 1 << METADATA_XMP | 1 << METADATA_EXIF;
    if (icc->size)
        png_set_iCCP(state->png, state->info, "ICC profile", PNG_COMPRESSION_TYPE_BASE, icc->data,
                     (png_uint_32)icc->size);
    if (png_get_valid(state->png, state->info, PNG_INFO_iCCP))
        kept |= 1 << METADATA_ICC;
    if (exif->size)
        png_set_eXIf_1(state->png, state->info, (png_uint_32)exif->size, exif->data);
    if (metadata->items[METADATA_XMP].size)
        set_xmp(state, &metadata->items[METADATA_XMP]);
    if (is_storable(metadata->x_resolution) && is_storable(metadata->y_resolution)) {
        png_set_pHYs(state->png, state->info, (png_uint_32)lround(metadata->x_resolution),
                     (png_uint_32)lround(metadata->y_resolution), PNG_RESOLUTION_METER);
        kept |= 1 << METADATA_KINDS;
    }
    metadata_warn_dropped(metadata, kept, "this PNG", writer->notes);
}

/* PNG has few depths. libpng scales the others up, and sBIT tells readers how to undo that. */
static void write_header(picture_writer *writer) {
    static const int types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGB_ALPHA};
    const png_writing *state = writer->state;
    const picture_shape *shape = &writer->shape;
    const bool is_packed = shape->components == 1 && shape->bits <= 4 && shape->bits != 3;
    const uint32_t depth = is_packed ? shape->bits : 8 * bytes_for_bits(shape->bits);
    png_byte bits[4];
    for (size_t c = 0; c < COUNT_OF(bits); c++)
        bits[c] = shape->channel_bits[c] ? shape->channel_bits[c] : (png_byte)shape->bits;
    const png_color_8 significant = {bits[0], bits[1], bits[2], bits[0],
                                     bits[shape->components - 1]};
    const bool is_scaled = depth != shape->bits || shape->channel_bits[0];

    png_set_IHDR(state->png, state->info, shape->width, shape->height, (int)depth,
                 types[shape->components - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    if (is_scaled)
        png_set_sBIT(state->png, state->info, &significant);
    set_metadata(writer);
    png_write_info(state->png, state->info);
    if (is_scaled)
        png_set_shift(state->png, &significant);
    png_set_packing(state->png);
    png_set_swap(state->png);
}

static bool write_png(picture_writer *writer, const uint8_t *rows, uint32_t count) {
    const png_writing *state = writer->state;
    if (setjmp(png_jmpbuf(state->png)))
        return false;
    for (uint32_t y = 0; y < count; y++)
        png_write_row(state->png, rows + y * shape_row_bytes(&writer->shape));
    return true;
}

static bool finish_png(picture_writer *writer) {
    const png_writing *state = writer->state;
    if (setjmp(png_jmpbuf(state->png)))
        return false;
    png_write_end(state->png, NULL);
    return true;
}

static void release_png(picture_writer *writer) {
    png_writing *state = writer->state;
    png_destroy_write_struct(&state->png, &state->info);
    free(state->xmp);
}

bool start_png_writer(picture_writer *writer) {
    png_writing *state = allocate_state(&writer->state, sizeof *state, writer->notes);
    if (!state)
        return false;
    writer->write = write_png;
    writer->finish = finish_png;
    writer->release = release_png;
    state->png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, writer->notes, on_png_error, on_png_warning);
    state->info = png_create_info_struct(state->png);
    if (!state->info)
        return refuse_memory(writer->notes);
    if (setjmp(png_jmpbuf(state->png)))
        return false;
    relax_png_checks(state->png);
    png_set_write_fn(state->png, writer->file, write_bytes, flush_nothing);
    png_set_compression_level(state->png, COMPRESSION_LEVEL);
    png_set_compression_buffer_size(state->png, COMPRESSION_BUFFER_BYTES);
    write_header(writer);
    return true;
}
