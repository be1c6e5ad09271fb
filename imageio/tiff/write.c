#include "imageio/operations/operations.h"
#include "imageio/tiff/common.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STRIP_BYTES = 256 << 10, TILE_SIDE = 256 };

typedef struct {
    tiff_chunks chunks;
    uint8_t *mask; /* a bit for each pixel, held until its directory can follow the picture's */
} tiff_writing;

static tiff_chunks *chunks_of(const picture_writer *writer) {
    return &((tiff_writing *)writer->state)->chunks;
}

static size_t mask_row_bytes(const picture_shape *shape) { return ((size_t)shape->width + 7) / 8; }

static void put_packed(uint8_t *row, size_t index, uint32_t bits, uint32_t sample) {
    uint64_t window, field = sample & UINT32_MAX >> (32 - bits);
    if (bits % 8)
        field = __builtin_bswap64(field << (64 - bits - index * bits % 8));
    memcpy(&window, row + index * bits / 8, sizeof window);
    window |= field;
    memcpy(row + index * bits / 8, &window, sizeof window);
}

static void pack_row(const picture_writer *writer, const uint8_t *from, uint8_t *to,
                     uint32_t pixels, uint32_t plane) {
    const tiff_chunks *chunks = chunks_of(writer);
    const uint32_t bits = chunks->bits, samples = chunks->samples;
    const uint32_t components = writer->shape.components,
                   bytes = bytes_for_bits(writer->shape.bits);
    for (size_t x = 0; x < pixels; x++)
        for (size_t s = 0, c = plane; s < samples; s++, c++)
            put_packed(to, x * samples + s, bits,
                       get_sample(from, x * components + c, bytes) ^
                           (c < COUNT_OF(chunks->flips) ? chunks->flips[c] : 0));
}

static void hold_mask(const picture_writer *writer, const uint8_t *rows, uint32_t count) {
    const picture_shape *shape = &writer->shape;
    uint8_t *to = ((tiff_writing *)writer->state)->mask + writer->next_row * mask_row_bytes(shape);
    for (uint32_t y = 0; y < count;
         y++, rows += shape_row_bytes(shape), to += mask_row_bytes(shape))
        for (size_t x = 0; x < shape->width; x++)
            if (get_sample(rows, (x + 1) * shape->components - 1, bytes_for_bits(shape->bits)))
                to[x / 8] |= (uint8_t)(0x80 >> x % 8);
}

static uint32_t strip_index(const picture_writer *writer, uint32_t top, uint16_t plane) {
    const uint32_t height = chunks_of(writer)->height;
    return plane * ((writer->shape.height - 1) / height + 1) + top / height;
}

/* libtiff would swap or compress other strips in their place, so they need a copy. */
static bool has_plain_strips(const picture_writer *writer) {
    const uint32_t changes =
        TIFF_FORM_LZW | TIFF_FORM_DEFLATE | TIFF_FORM_PACKBITS | TIFF_FORM_TILED;
    return !(writer->options.tiff_forms & changes) && !TIFFIsByteSwapped(chunks_of(writer)->tiff);
}

static bool write_chunk(picture_writer *writer, const uint8_t *band, uint32_t x, uint32_t top,
                        uint16_t plane) {
    const tiff_chunks *chunks = chunks_of(writer);
    const picture_shape *shape = &writer->shape;
    const uint32_t rows = smaller(chunks->height, shape->height - top);
    const uint32_t pixels = smaller(chunks->width, shape->width - x);
    const size_t pixel_bytes = (size_t)shape->components * bytes_for_bits(shape->bits);
    const bool is_copy = chunks_match_memory(chunks) && chunks->samples == shape->components;
    TIFF *tiff = chunks->tiff;
    const tmsize_t strip_bytes = (tmsize_t)(rows * chunks->row_bytes);
    if (is_copy && has_plain_strips(writer))
        return TIFFWriteRawStrip(tiff, strip_index(writer, top, plane), (void *)band,
                                 strip_bytes) >= 0;
    if (!is_copy || rows < chunks->height || pixels < chunks->width)
        memset(chunks->chunk, 0, chunks->row_bytes * chunks->height);
    for (size_t y = 0; y < rows; y++) {
        const uint8_t *from = band + y * shape_row_bytes(shape) + x * pixel_bytes;
        uint8_t *to = chunks->chunk + y * chunks->row_bytes;
        if (is_copy)
            memcpy(to, from, pixels * pixel_bytes);
        else
            pack_row(writer, from, to, pixels, plane);
    }
    if (TIFFIsTiled(tiff))
        return TIFFWriteTile(tiff, chunks->chunk, x, top, 0, plane) >= 0;
    return TIFFWriteEncodedStrip(tiff, strip_index(writer, top, plane), chunks->chunk,
                                 strip_bytes) >= 0;
}

static bool write_band(picture_writer *writer, const uint8_t *band, uint32_t top) {
    const tiff_chunks *chunks = chunks_of(writer);
    for (uint32_t plane = 0; plane < chunks->planes; plane++)
        for (uint64_t x = 0; x < writer->shape.width; x += chunks->width)
            if (!write_chunk(writer, band, (uint32_t)x, top, (uint16_t)plane))
                return refuse(writer->notes, "cannot write the TIFF output");
    return true;
}

static bool write_tiff(picture_writer *writer, const uint8_t *rows, uint32_t count) {
    tiff_chunks *chunks = chunks_of(writer);
    const size_t row_bytes = shape_row_bytes(&writer->shape);
    tiff_report_to(writer->notes, writer->notes);
    if (((tiff_writing *)writer->state)->mask)
        hold_mask(writer, rows, count);
    for (uint32_t y = writer->next_row, end = y + count, taken; y < end; y += taken) {
        const uint32_t held = y % chunks->height;
        const uint32_t left = smaller(chunks->height - held, writer->shape.height - y);
        taken = smaller(left, end - y);
        const uint8_t *band = rows + (y - writer->next_row) * row_bytes;
        if (held || taken < left) {
            if (!tiff_band(chunks, &writer->shape, writer->notes))
                return false;
            memcpy(chunks->band + held * row_bytes, band, taken * row_bytes);
            band = chunks->band;
        }
        if (taken == left && !write_band(writer, band, y - held))
            return false;
    }
    return true;
}

static bool set_compression(TIFF *tiff, uint32_t forms, const picture_shape *shape) {
    if (!(forms & (TIFF_FORM_LZW | TIFF_FORM_DEFLATE)))
        return TIFFSetField(tiff, TIFFTAG_COMPRESSION,
                            forms & TIFF_FORM_PACKBITS ? COMPRESSION_PACKBITS : COMPRESSION_NONE);
    return TIFFSetField(tiff, TIFFTAG_COMPRESSION,
                        forms & TIFF_FORM_LZW ? COMPRESSION_LZW : COMPRESSION_ADOBE_DEFLATE) &&
           (shape->bits != 8 * bytes_for_bits(shape->bits) ||
            TIFFSetField(tiff, TIFFTAG_PREDICTOR,
                         shape->is_float && !TIFFIsByteSwapped(tiff) ? PREDICTOR_FLOATINGPOINT
                                                                     : PREDICTOR_HORIZONTAL));
}

/* The depth tells readers such as ImageJ where white is. */
static bool set_range(TIFF *tiff, const channel_description *first) {
    if (first->is_signed || first->bits > 16)
        return true;
    const uint32_t claimed = first->padding == PADDING_ABOVE ? (1U << first->claimed_bits) - 1 : 0;
    const uint32_t maximum = first->maximum ? first->maximum : claimed;
    return !maximum || TIFFSetField(tiff, TIFFTAG_MAXSAMPLEVALUE, maximum);
}

static uint32_t tile_side(uint32_t forms) {
    return forms & TIFF_FORM_CLOUD ? CLOUD_TILE_SIDE : forms & TIFF_FORM_TILED ? TILE_SIDE : 0;
}

static bool set_chunks(TIFF *tiff, uint32_t side, uint32_t rows) {
    return side ? TIFFSetField(tiff, TIFFTAG_TILEWIDTH, side) &&
                      TIFFSetField(tiff, TIFFTAG_TILELENGTH, side)
                : TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, rows);
}

static bool set_fields(TIFF *tiff, const description *described, const picture_shape *shape,
                       uint32_t forms, uint32_t rows) {
    return TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, shape->width) &&
           TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, shape->height) &&
           TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, shape->bits) &&
           tiff_set_channels(tiff, described, shape->components) &&
           (count_role(described, ROLE_COLOUR) < shape->components ||
            set_range(tiff, described->channels)) &&
           TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT,
                        shape->is_float    ? SAMPLEFORMAT_IEEEFP
                        : shape->is_signed ? SAMPLEFORMAT_INT
                                           : SAMPLEFORMAT_UINT) &&
           TIFFSetField(tiff, TIFFTAG_PLANARCONFIG,
                        forms & TIFF_FORM_PLANAR ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG) &&
           set_compression(tiff, forms, shape) && set_chunks(tiff, tile_side(forms), rows);
}

/* LZW can make noise half as large again, tiles are padded, and the metadata comes last. */
static bool needs_bigtiff(const picture_shape *shape, uint32_t forms) {
    const double margin = tile_side(forms), with_overviews = forms & TIFF_FORM_CLOUD ? 1.4 : 1;
    const double bytes = (shape->width + margin) * (shape->height + margin) * shape->components *
                         bytes_for_bits(shape->bits);
    return forms & TIFF_FORM_BIGTIFF ||
           bytes * with_overviews * (forms & TIFF_FORM_LZW ? 1.5 : 1.02) > 4e9;
}

static void release_tiff(picture_writer *writer) {
    tiff_chunks_release(chunks_of(writer));
    free(((tiff_writing *)writer->state)->mask);
}

static bool write_mask_tiles(TIFF *tiff, const picture_shape *shape, const uint8_t *mask) {
    const size_t row_bytes = mask_row_bytes(shape);
    uint8_t tile[CLOUD_TILE_SIDE][CLOUD_TILE_SIDE / 8];
    bool worked = true;
    for (uint64_t top = 0; top < shape->height; top += CLOUD_TILE_SIDE) {
        for (size_t left = 0; worked && left < row_bytes; left += sizeof *tile) {
            memset(tile, 0, sizeof tile);
            for (size_t y = 0; y < CLOUD_TILE_SIDE && top + y < shape->height; y++)
                memcpy(tile[y], mask + (top + y) * row_bytes + left,
                       smaller(sizeof *tile, (uint32_t)(row_bytes - left)));
            worked = TIFFWriteTile(tiff, tile, (uint32_t)(8 * left), (uint32_t)top, 0, 0) >= 0;
        }
    }
    return worked;
}

/* As GDAL writes one: a second directory of one bit for each pixel. */
static bool write_mask(TIFF *tiff, const picture_shape *shape, uint32_t forms, uint8_t *mask) {
    const size_t row_bytes = mask_row_bytes(shape);
    const uint32_t rows = smaller((uint32_t)(STRIP_BYTES / row_bytes) + 1, shape->height);
    bool worked = TIFFWriteDirectory(tiff) &&
                  TIFFSetField(tiff, TIFFTAG_SUBFILETYPE, FILETYPE_MASK) &&
                  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, shape->width) &&
                  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, shape->height) &&
                  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 1) &&
                  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 1) &&
                  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MASK) &&
                  TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) &&
                  TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE) &&
                  set_chunks(tiff, tile_side(forms & TIFF_FORM_CLOUD), rows);
    if (TIFFIsTiled(tiff))
        return worked && write_mask_tiles(tiff, shape, mask);
    for (uint64_t top = 0; worked && top < shape->height; top += rows)
        worked = TIFFWriteEncodedStrip(
                     tiff, (uint32_t)(top / rows), mask + top * row_bytes,
                     (tmsize_t)(smaller(rows, shape->height - (uint32_t)top) * row_bytes)) >= 0;
    return worked;
}

static bool finish_tiff(picture_writer *writer) {
    tiff_writing *state = writer->state;
    tiff_report_to(writer->notes, writer->notes);
    if ((state->mask && !write_mask(state->chunks.tiff, &writer->shape, writer->options.tiff_forms,
                                    state->mask)) ||
        !TIFFFlush(state->chunks.tiff))
        return refuse(writer->notes, "cannot write the TIFF output");
    tiff_chunks_release(&state->chunks);
    return tiff_append_metadata(writer->file, writer->described, writer->notes);
}

static bool ends_with_mask(const description *described) {
    return described->channels[described->channel_count - 1].role == ROLE_MASK;
}

static bool start_tiff_writer(picture_writer *writer, const char *path) {
    tiff_writing *state = allocate_state(&writer->state, sizeof *state, writer->notes);
    if (!state || !writer_open_file(writer, path, OUTPUT_SEEKS))
        return false;
    writer->write = write_tiff;
    writer->finish = finish_tiff;
    writer->release = release_tiff;
    const description *described = writer->described;
    picture_shape shape = writer->shape;
    shape.bits = described->channels->bits;
    if (ends_with_mask(described)) {
        shape.components--;
        state->mask = calloc(shape.height, mask_row_bytes(&shape));
        if (!state->mask)
            return refuse_memory(writer->notes);
    }
    const uint32_t asked = writer->options.tiff_forms;
    if (asked & TIFF_FORM_CLOUD && !(asked & (TIFF_FORM_LZW | TIFF_FORM_PACKBITS)))
        writer->options.tiff_forms |= TIFF_FORM_DEFLATE;
    const uint32_t forms = writer->options.tiff_forms;
    const uint32_t rows =
        smaller((uint32_t)(STRIP_BYTES / shape_row_bytes(&shape)) + 1, shape.height);
    const char mode[] = {'w', forms & TIFF_FORM_BIG_ENDIAN ? 'b' : 'l',
                         needs_bigtiff(&writer->shape, forms) ? '8' : '\0', '\0'};
    tiff_chunks *chunks = &state->chunks;
    tiff_report_to(writer->notes, writer->notes);
    tiff_find_flips(described, chunks->flips);
    chunks->stream.output = writer->file;
    chunks->tiff = tiff_open(&chunks->stream, mode);
    if (!chunks->tiff || !set_fields(chunks->tiff, described, &shape, forms, rows))
        return refuse(writer->notes, "cannot start the TIFF output");
    tiff_set_resolution(chunks->tiff, described);
    return tiff_chunks_measure(chunks, rows, writer->notes) &&
           tiff_chunks_allocate(chunks, writer->notes);
}

/* ---- What it holds -------------------------------------------------------------------------- */

static bool holds_palette(const description *described) {
    const picture_palette *palette = &described->palette;
    const picture_shape shape = description_shape(described);
    bool holds = palette->columns == 3 && described->colour == COLOUR_RGB && shape.bits <= 16 &&
                 !shape.is_signed;
    for (uint32_t c = 0; holds && c < palette->columns; c++) {
        const gpuj2k_channel *column = &palette->channels[c];
        holds = (column->bits == 8 || column->bits == 16) &&
                column->bits == palette->channels->bits && !column->alpha &&
                !(column->flags & GPUJ2K_CHANNEL_SIGNED);
    }
    return holds;
}

/* GDAL's tag has one value for all bands. */
static bool holds_nodata(const description *described) {
    const channel_description *first = described->channels;
    for (const channel_description *other = first; other < first + described->channel_count;
         other++) {
        const bool is_same =
            other->nodata == first->nodata || (isnan(other->nodata) && isnan(first->nodata));
        if (!role_is_alpha(other->role) && !role_is_mask(other->role) &&
            !(other->has_nodata && is_same))
            return false;
    }
    return true;
}

static bool holds_colour_model(const description *described) {
    const picture_shape shape = description_shape(described);
    const uint32_t bits = described->channels->bits;
    return described->colour == COLOUR_CMYK || described->colour == COLOUR_INKS ||
           (described->colour == COLOUR_LAB && (bits == 8 || bits == 16) && bits == shape.bits &&
            !shape.is_signed);
}

static uint32_t tiff_holds(const description *described) {
    const uint32_t masks = count_role(described, ROLE_MASK);
    return FEATURES_ALL & ~(FEATURES_UNREAD | FEATURE_COMMENTS | FEATURE_BOXES) &
           ~(holds_palette(described) ? 0U : FEATURE_PALETTE) &
           ~(holds_nodata(described) ? 0U : FEATURE_NODATA) &
           ~(holds_colour_model(described) ? 0U : FEATURE_COLOUR_MODEL) &
           ~(masks == ends_with_mask(described) ? 0U : FEATURE_MASK);
}

/* Many readers know only whole bytes, and the depths below a byte that TIFF 6 asks of them. They
 * disagree on the order of 24 bits. */
static uint32_t choose_depth(const description *described, uint32_t forms) {
    const picture_shape shape = description_shape(described);
    for (uint32_t c = 0; c < described->channel_count; c++)
        if (described->channels[c].padding == PADDING_ABOVE &&
            described->channels[c].stored_bits >= shape.bits)
            return described->channels[c].stored_bits;
    const bool is_baseline = !shape.is_signed && shape.bits <= 4 && shape.bits != 3;
    return (forms & TIFF_FORM_PACKED && shape.bits != 24) || is_baseline
               ? shape.bits
               : 8 * bytes_for_bits(shape.bits);
}

static bool set_tiff_depths(description *described, conversion *rows,
                            const write_options *options) {
    const channel_description *channels = described->channels;
    const uint32_t bits = choose_depth(described, options->tiff_forms);
    /* What is written without its meaning, or is not known to be colours, is called bands. */
    const bool has_unlike_three =
        described->colour == COLOUR_UNSTATED && count_role(described, ROLE_COLOUR) == 3 &&
        (channels[0].bits != channels[1].bits || channels[0].bits != channels[2].bits);
    if (!has_palette(described) &&
        (has_unlike_three || (described->colour > COLOUR_RGB && !holds_colour_model(described))))
        (void)description_set_colour(described, COLOUR_GREY, 0);
    described->was_white_zero &= described->colour == COLOUR_GREY && channels->bits == bits &&
                                 (described->channel_count == 1 || !channels->has_nodata);
    if (described->was_white_zero)
        follow_inversion(described);
    return (!has_palette(described) || clamp_to_stated_range(described, rows)) &&
           widen(described, rows, bits, WIDEN_KEEPING_VALUES);
}

const format_driver tiff_driver = {"TIFF", 0, 0, tiff_holds, set_tiff_depths, start_tiff_writer};
