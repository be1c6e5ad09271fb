#include "imageio/png/chunks.h"
#include "imageio/png/errors.h"

#include <stdlib.h>
#include <string.h>

enum { DEFLATE_BEST_RATIO = 1032, MAX_CHUNK_BYTES = 64 << 20, MOST_PIXEL_BYTES = 8 };

typedef struct {
    png_structp png;
    png_infop info;
    png_layout layout;
    size_t position;
    uint32_t palette_entries;
    int passes;           /* 7 if interlaced */
    uint8_t *all_samples; /* an interlaced picture has no finished row until its last pass */
} png_reading;

/* Metadata may follow the rows, where a picture that is read in strips would meet it too late. So
 * libpng is shown those chunks first. It never reads across the end of a chunk. */
static size_t place_in_file(const png_layout *layout, size_t position) {
    const size_t late_bytes = layout->last_start - layout->rows_end;
    if (position < layout->rows_start || position >= layout->last_start)
        return position;
    return position < layout->rows_start + late_bytes
               ? layout->rows_end + (position - layout->rows_start)
               : position - late_bytes;
}

static void read_bytes(png_structp png, png_bytep to, size_t size) {
    picture_reader *reader = png_get_io_ptr(png);
    png_reading *state = reader->state;
    const size_t place = place_in_file(&state->layout, state->position);
    if (place > reader->file->size || size > reader->file->size - place)
        png_error(png, "the file is truncated");
    memcpy(to, reader->file->data + place, size);
    state->position += size;
}

static bool describe_palette(png_reading *state, description *described, remarks *notes) {
    png_colorp colours;
    png_bytep alphas = NULL;
    int entries = 0, alpha_count = 0;
    (void)png_get_PLTE(state->png, state->info, &colours, &entries);
    (void)png_get_tRNS(state->png, state->info, &alphas, &alpha_count, NULL);
    int32_t *values = start_palette(described, (uint32_t)entries, alpha_count ? 4 : 3, 8, notes);
    for (int e = 0; values && e < entries; e++) {
        values[e] = colours[e].red;
        values[entries + e] = colours[e].green;
        values[2 * entries + e] = colours[e].blue;
        if (alpha_count)
            values[3 * entries + e] = e < alpha_count ? alphas[e] : UINT8_MAX;
    }
    state->palette_entries = (uint32_t)entries;
    return values != NULL;
}

static void describe_channels(const png_reading *state, uint32_t stored_bits, bool has_key,
                              description *described) {
    const uint32_t count = described->channel_count, colours = count < 3 ? 1 : 3;
    if (count > colours) {
        described->channels[colours].role = ROLE_ALPHA;
        described->channels[colours].is_exact = has_key;
    }
    (void)description_set_colour(described, colours == 3 ? COLOUR_RGB : COLOUR_GREY, 0);
    png_color_8p stated = NULL;
    (void)png_get_sBIT(state->png, state->info, &stated);
    for (uint32_t c = 0; c < count; c++) {
        channel_description *channel = &described->channels[c];
        /* A transparent colour's alpha goes with the colours. */
        const uint32_t claimed = !stated                    ? stored_bits
                                 : c == colours && !has_key ? stated->alpha
                                 : colours == 1             ? stated->gray
                                 : c == 1                   ? stated->green
                                 : c == 2                   ? stated->blue
                                                            : stated->red;
        if (claimed < channel->bits) {
            channel->claimed_bits = claimed;
            channel->padding = PADDING_UNKNOWN;
        }
    }
}

static bool read_header(picture_reader *reader, description *described) {
    png_reading *state = reader->state;
    png_structp png = state->png;
    png_read_info(png, state->info);
    const uint32_t stored_bits = png_get_bit_depth(png, state->info);
    const bool is_indexed = png_get_color_type(png, state->info) == PNG_COLOR_TYPE_PALETTE;
    const bool has_key = !is_indexed && png_get_valid(png, state->info, PNG_INFO_tRNS);
    picture_shape *shape = &reader->shape;
    *shape = (picture_shape){.width = png_get_image_width(png, state->info),
                             .height = png_get_image_height(png, state->info),
                             .components = png_get_channels(png, state->info) + (has_key ? 1U : 0),
                             .bits = has_key && stored_bits < 8 ? 8 : stored_bits};
    if (png_get_rowbytes(png, state->info) >
        reader->file->size * DEFLATE_BEST_RATIO / shape->height)
        return refuse(reader->notes, "it is truncated: too short for %ux%u pixels", shape->width,
                      shape->height);
    if (!reader_may_hold(reader, "its rows may each", (size_t)shape->width * MOST_PIXEL_BYTES) ||
        !describe_shape(reader, described))
        return false;
    if (!is_indexed)
        describe_channels(state, stored_bits, has_key, described);
    if ((is_indexed && !describe_palette(state, described, reader->notes)) ||
        !png_describe_metadata(png, state->info, reader->file, &state->layout, described,
                               reader->notes))
        return false;
    (has_key ? png_set_expand : png_set_packing)(png);
    png_set_swap(png);
    state->passes = png_set_interlace_handling(png);
    png_read_update_info(png, state->info);
    return png_get_rowbytes(png, state->info) == shape_row_bytes(shape) ||
           refuse(reader->notes, "its PNG header is damaged");
}

static void run_passes(const picture_reader *reader, uint8_t *rows, uint32_t count) {
    const png_reading *state = reader->state;
    for (int pass = 0; pass < state->passes; pass++)
        for (uint32_t y = 0; y < count; y++)
            png_read_row(state->png, rows + y * shape_row_bytes(&reader->shape), NULL);
}

static bool check_indices(const picture_reader *reader, const uint8_t *rows, size_t count) {
    const uint32_t entries = ((const png_reading *)reader->state)->palette_entries;
    uint8_t largest = 0;
    for (size_t i = 0; entries && i < count; i++)
        largest = rows[i] > largest ? rows[i] : largest;
    return !entries || largest < entries ||
           refuse(reader->notes, "a pixel has colour %u of a palette of %u", largest, entries);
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
    if (reader->next_row + count == height)
        png_read_end(state->png, NULL);
    return check_indices(reader, rows, count * row_bytes);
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

bool start_png_reader(picture_reader *reader, description *described) {
    png_reading *state = allocate_state(&reader->state, sizeof *state, reader->notes);
    if (!state || !png_find_layout(reader->file, &state->layout, reader->notes))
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
    png_set_crc_action(state->png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_set_chunk_malloc_max(state->png, MAX_CHUNK_BYTES);
    png_set_read_fn(state->png, reader, read_bytes);
    return read_header(reader, described);
}
