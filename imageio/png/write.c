#include "imageio/operations/operations.h"
#include "imageio/png/errors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Several times as fast as zlib's default, for files a few percent larger. */
enum { COMPRESSION_LEVEL = 2, COMPRESSION_BUFFER_BYTES = 256 << 10 };

typedef struct {
    png_structp png;
    png_infop info;
    char *keyword, *latin_text; /* kept here, as an error jumps past whoever would free them */
} png_writing;

static void write_bytes(png_structp png, png_bytep data, size_t size) {
    if (!output_write(png_get_io_ptr(png), data, size))
        png_error(png, "cannot write");
}

static void flush_nothing(png_structp png) { (void)png; }

/* ---- What it holds -------------------------------------------------------------------------- */

static bool holds_palette(const description *described) {
    const picture_palette *palette = &described->palette;
    bool holds = described->channel_count == 1 && described->channels->bits <= 8 &&
                 !described->channels->is_signed && described->colour == COLOUR_RGB &&
                 palette->entries <= PNG_MAX_PALETTE_LENGTH &&
                 (palette->columns == 3 || palette->columns == 4);
    for (uint32_t c = 0; holds && c < palette->columns; c++)
        holds = palette->channels[c].bits == 8 &&
                !(palette->channels[c].flags & GPUJ2K_CHANNEL_SIGNED) &&
                palette->channels[c].alpha == (c == 3 ? GPUJ2K_ALPHA_STRAIGHT : GPUJ2K_ALPHA_NONE);
    return holds;
}

/* NoData becomes the one transparent colour. */
static bool holds_nodata(const description *described) {
    for (uint32_t c = 0; c < described->channel_count; c++)
        if (!nodata_is_sample(&described->channels[c]))
            return false;
    return described->channel_count == 1 ||
           count_role(described, ROLE_COLOUR) == described->channel_count;
}

static bool is_storable(double pixels_per_metre) {
    return pixels_per_metre >= 1 && pixels_per_metre <= PNG_UINT_31_MAX;
}

static uint32_t png_holds(const description *described) {
    const pixel_density density = density_of(described);
    return FEATURE_PROFILE | FEATURE_XMP | FEATURE_EXIF | FEATURE_ORIENTATION | FEATURE_TEXT |
           FEATURE_ASPECT | holds_alpha_after_colours(described) |
           (holds_palette(described) ? FEATURE_PALETTE : 0U) |
           (holds_nodata(described) ? FEATURE_NODATA : 0U) |
           (is_storable(density.x) && is_storable(density.y) ? FEATURE_RESOLUTION : 0U);
}

/* PNG has few depths. The others are scaled up, and sBIT tells readers how to undo that. */
static bool set_png_depths(description *described, conversion *rows, const write_options *options) {
    (void)options;
    uint32_t bits = description_shape(described).bits;
    for (uint32_t c = 0; c < described->channel_count; c++) {
        const channel_description *channel = &described->channels[c];
        if (channel->padding <= PADDING_ZEROS && channel->stored_bits > bits &&
            channel->stored_bits <= 16)
            bits = channel->stored_bits;
    }
    const bool may_be_packed =
        described->channel_count == 1 && described->palette.entries <= 1U << bits;
    if (!(may_be_packed && bits <= 4 && bits != 3))
        bits = 8 * bytes_for_bits(bits);
    return clamp_to_stated_range(described, rows) && widen(described, rows, bits, WIDEN_COLOURS);
}

/* ---- Writing -------------------------------------------------------------------------------- */

/* Older readers know only tEXt, which is Latin-1. */
static void set_text(png_writing *state, const char *keyword, const blob *value, bool is_xmp) {
    free(state->latin_text);
    state->latin_text =
        is_xmp ? NULL : (char *)convert_text(LATIN_1, UTF_8, value->data, value->size).data;
    const png_text text = {.compression = state->latin_text ? PNG_TEXT_COMPRESSION_NONE
                                                            : PNG_ITXT_COMPRESSION_NONE,
                           .key = (char *)keyword,
                           .text = state->latin_text ? state->latin_text : (char *)value->data};
    png_set_text(state->png, state->info, &text, 1);
}

static bool is_keyword(const char *text) {
    const size_t length = strlen(text);
    for (const uint8_t *at = (const uint8_t *)text; *at; at++)
        if (*at < ' ' || (*at > '~' && *at < 0xA1))
            return false;
    return length && length < 80 && text[0] != ' ' && text[length - 1] != ' ' &&
           !strstr(text, "  ");
}

static void set_texts(picture_writer *writer) {
    png_writing *state = writer->state;
    const description *described = writer->described;
    if (described->blocks[BLOCK_XMP].size)
        set_text(state, XMP_KEYWORD, &described->blocks[BLOCK_XMP], true);
    for (size_t i = 0; i < described->attachment_count; i++) {
        const attachment *item = &described->attachments[i];
        free(state->keyword);
        state->keyword = (char *)convert_text(LATIN_1, UTF_8, item->name, strlen(item->name)).data;
        if (state->keyword && is_keyword(state->keyword) && item->channel == WHOLE_PICTURE &&
            !item->domain)
            set_text(state, state->keyword, &item->value, false);
        else
            note_loss(writer->notes, "the text \"%s\" is dropped, as PNG cannot hold it",
                      item->name);
    }
}

static void set_density_chunk(const png_writing *state, const description *described) {
    pixel_density density = density_of(described);
    if (!(density.x > 0 && density.y > 0))
        return;
    if (described->has_no_unit) {
        const aspect_ratio ratio = aspect_ratio_of(density);
        density = (pixel_density){ratio.x, ratio.y};
    }
    png_set_pHYs(state->png, state->info, (png_uint_32)lround(density.x),
                 (png_uint_32)lround(density.y),
                 described->has_no_unit ? PNG_RESOLUTION_UNKNOWN : PNG_RESOLUTION_METER);
}

static void set_metadata(picture_writer *writer) {
    const png_writing *state = writer->state;
    const blob *icc = &writer->described->blocks[BLOCK_ICC],
               *exif = &writer->described->blocks[BLOCK_EXIF];
    if (icc->size)
        png_set_iCCP(state->png, state->info, "ICC profile", PNG_COMPRESSION_TYPE_BASE, icc->data,
                     (png_uint_32)icc->size);
    if (icc->size && !png_get_valid(state->png, state->info, PNG_INFO_iCCP) &&
        !writer->options.samples_only)
        png_error(state->png,
                  "it cannot hold this ICC profile; write TIFF, or give --samples-only");
    if (exif->size)
        png_set_eXIf_1(state->png, state->info, (png_uint_32)exif->size, exif->data);
    set_texts(writer);
    set_density_chunk(state, writer->described);
}

static void set_palette(const png_writing *state, const description *described) {
    const picture_palette *palette = &described->palette;
    const int32_t *values = palette->values, entries = (int32_t)palette->entries;
    png_color colours[PNG_MAX_PALETTE_LENGTH] = {0};
    png_byte alphas[PNG_MAX_PALETTE_LENGTH] = {0};
    for (int32_t e = 0; e < entries; e++) {
        colours[e] = (png_color){(png_byte)values[e], (png_byte)values[entries + e],
                                 (png_byte)values[2 * entries + e]};
        alphas[e] = palette->columns == 4 ? (png_byte)values[3 * entries + e] : UINT8_MAX;
    }
    int32_t count = entries;
    const bool has_nodata = nodata_is_sample(described->channels);
    if (has_nodata) {
        const int32_t missing = (int32_t)described->channels->nodata;
        alphas[missing] = 0;
        count = missing < count ? count : 1 << described->channels->bits;
    }
    png_set_PLTE(state->png, state->info, colours, count);
    if (has_nodata || palette->columns == 4)
        png_set_tRNS(state->png, state->info, alphas, count, NULL);
}

static void set_channels(const png_writing *state, const description *described) {
    const channel_description *channels = described->channels;
    const uint32_t count = described->channel_count, green = count < 3 ? 0 : 1;
    png_byte bits[4] = {0};
    bool is_scaled = false;
    for (uint32_t c = 0; c < count; c++) {
        const bool has_claim = channels[c].claimed_bits && channels[c].padding != PADDING_ABOVE;
        bits[c] = (png_byte)(has_claim ? channels[c].claimed_bits : channels[c].bits);
        is_scaled |= has_claim;
    }
    if (is_scaled)
        png_set_sBIT(
            state->png, state->info,
            &(png_color_8){bits[0], bits[green], bits[2 * green], bits[0], bits[count - 1]});
    if (holds_nodata(described))
        png_set_tRNS(state->png, state->info, NULL, 0,
                     &(png_color_16){
                         0, (png_uint_16)channels[0].nodata, (png_uint_16)channels[green].nodata,
                         (png_uint_16)channels[2 * green].nodata, (png_uint_16)channels[0].nodata});
}

static void write_header(picture_writer *writer) {
    static const int types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGB_ALPHA};
    const png_writing *state = writer->state;
    const picture_shape *shape = &writer->shape;
    const description *described = writer->described;
    png_set_IHDR(state->png, state->info, shape->width, shape->height, (int)shape->bits,
                 has_palette(described) ? PNG_COLOR_TYPE_PALETTE : types[shape->components - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    (has_palette(described) ? set_palette : set_channels)(state, described);
    set_metadata(writer);
    png_write_info_before_PLTE(state->png, state->info);
    if (described->code_points[0])
        png_write_chunk(state->png, (png_const_bytep) "cICP", described->code_points,
                        sizeof described->code_points);
    png_write_info(state->png, state->info);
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
    free(state->keyword);
    free(state->latin_text);
}

static bool start_png_writer(picture_writer *writer, const char *path) {
    png_writing *state = allocate_state(&writer->state, sizeof *state, writer->notes);
    if (!state || !writer_open_file(writer, path, 0))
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

const format_driver png_driver = {"PNG", 16, 4, png_holds, set_png_depths, start_png_writer};
