#include "imageio/tiff/common.h"

#include <stdlib.h>
#include <string.h>

enum { STRIP_BYTES = 256 << 10, TILE_SIDE = 256 };

static void put_packed(uint8_t *row, size_t index, uint32_t bits, uint32_t sample) {
    uint64_t window, field = sample & UINT32_MAX >> (32 - bits);
    if (bits % 8)
        field = __builtin_bswap64(field << (64 - bits - index * bits % 8));
    memcpy(&window, row + index * bits / 8, sizeof window);
    window |= field;
    memcpy(row + index * bits / 8, &window, sizeof window);
}

static uint32_t get_whole(const uint8_t *from, size_t index, uint32_t bytes) {
    const void *samples = from;
    return bytes == 1   ? from[index]
           : bytes == 2 ? ((const uint16_t *)samples)[index]
                        : ((const uint32_t *)samples)[index];
}

static void pack_row(const picture_writer *writer, const uint8_t *from, uint8_t *to,
                     uint32_t pixels, uint32_t plane) {
    const tiff_chunks *chunks = writer->state;
    const uint32_t bits = chunks->bits, samples = chunks->samples;
    const uint32_t components = writer->shape.components, bytes = bytes_for_bits(bits);
    for (size_t x = 0; x < pixels; x++)
        for (size_t s = 0; s < samples; s++)
            put_packed(to, x * samples + s, bits,
                       get_whole(from, x * components + plane + s, bytes));
}

static bool write_chunk(picture_writer *writer, const uint8_t *band, uint32_t x, uint32_t top,
                        uint16_t plane) {
    const tiff_chunks *chunks = writer->state;
    const picture_shape *shape = &writer->shape;
    const uint32_t rows = smaller(chunks->height, shape->height - top);
    const uint32_t pixels = smaller(chunks->width, shape->width - x);
    const size_t pixel_bytes = (size_t)shape->components * bytes_for_bits(shape->bits);
    if (!chunks_match_memory(chunks) || rows < chunks->height || pixels < chunks->width)
        memset(chunks->chunk, 0, chunks->row_bytes * chunks->height);
    for (size_t y = 0; y < rows; y++) {
        const uint8_t *from = band + y * shape_row_bytes(shape) + x * pixel_bytes;
        uint8_t *to = chunks->chunk + y * chunks->row_bytes;
        if (chunks_match_memory(chunks))
            memcpy(to, from, pixels * pixel_bytes);
        else
            pack_row(writer, from, to, pixels, plane);
    }
    TIFF *tiff = chunks->tiff;
    if (TIFFIsTiled(tiff))
        return TIFFWriteTile(tiff, chunks->chunk, x, top, 0, plane) >= 0;
    const uint32_t strips_per_plane = (shape->height - 1) / chunks->height + 1;
    return TIFFWriteEncodedStrip(tiff, plane * strips_per_plane + top / chunks->height,
                                 chunks->chunk, (tmsize_t)(rows * chunks->row_bytes)) >= 0;
}

static bool write_band(picture_writer *writer, const uint8_t *band, uint32_t top) {
    const tiff_chunks *chunks = writer->state;
    for (uint32_t plane = 0; plane < chunks->planes; plane++)
        for (uint64_t x = 0; x < writer->shape.width; x += chunks->width)
            if (!write_chunk(writer, band, (uint32_t)x, top, (uint16_t)plane))
                return refuse(writer->notes, "cannot write the TIFF output");
    return true;
}

static bool write_tiff(picture_writer *writer, const uint8_t *rows, uint32_t count) {
    tiff_chunks *chunks = writer->state;
    const size_t row_bytes = shape_row_bytes(&writer->shape);
    tiff_report_to(writer->notes, writer->notes);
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

static bool set_channels(TIFF *tiff, const picture_shape *shape) {
    const uint32_t plain = shape->components - (shape->alpha ? 1 : 0);
    const bool is_cmyk = shape->colour_space == GPUJ2K_COLOUR_CMYK && plain >= 4;
    const bool is_rgb = plain >= 3 && shape->colour_space != GPUJ2K_COLOUR_GREY;
    const uint32_t extra = shape->components - (is_cmyk ? 4 : is_rgb ? 3 : 1);
    uint16_t *kinds = calloc(extra + 1, sizeof *kinds);
    if (kinds && extra && shape->alpha)
        kinds[extra - 1] = shape->alpha == GPUJ2K_ALPHA_PREMULTIPLIED ? EXTRASAMPLE_ASSOCALPHA
                                                                      : EXTRASAMPLE_UNASSALPHA;
    const int meaning = is_cmyk  ? PHOTOMETRIC_SEPARATED
                        : is_rgb ? PHOTOMETRIC_RGB
                                 : PHOTOMETRIC_MINISBLACK;
    const bool worked = kinds && TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, shape->components) &&
                        TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, meaning) &&
                        (!extra || TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, extra, kinds));
    free(kinds);
    return worked;
}

static bool set_compression(TIFF *tiff, uint32_t forms, uint32_t bits) {
    if (!(forms & (TIFF_FORM_LZW | TIFF_FORM_DEFLATE)))
        return TIFFSetField(tiff, TIFFTAG_COMPRESSION,
                            forms & TIFF_FORM_PACKBITS ? COMPRESSION_PACKBITS : COMPRESSION_NONE);
    return TIFFSetField(tiff, TIFFTAG_COMPRESSION,
                        forms & TIFF_FORM_LZW ? COMPRESSION_LZW : COMPRESSION_ADOBE_DEFLATE) &&
           (bits != 8 * bytes_for_bits(bits) ||
            TIFFSetField(tiff, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL));
}

static bool set_fields(TIFF *tiff, const picture_shape *shape, uint32_t forms, uint32_t rows) {
    return TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, shape->width) &&
           TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, shape->height) &&
           TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, shape->bits) && set_channels(tiff, shape) &&
           TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT,
                        shape->is_signed ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT) &&
           TIFFSetField(tiff, TIFFTAG_PLANARCONFIG,
                        forms & TIFF_FORM_PLANAR ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG) &&
           set_compression(tiff, forms, shape->bits) &&
           (forms & TIFF_FORM_TILED ? TIFFSetField(tiff, TIFFTAG_TILEWIDTH, TILE_SIDE) &&
                                          TIFFSetField(tiff, TIFFTAG_TILELENGTH, TILE_SIDE)
                                    : TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, rows));
}

/* LZW can make noise half as large again, tiles are padded, and the metadata comes last. */
static bool needs_bigtiff(const picture_shape *shape, uint32_t forms) {
    const double margin = forms & TIFF_FORM_TILED ? TILE_SIDE : 0;
    const double bytes = (shape->width + margin) * (shape->height + margin) * shape->components *
                         bytes_for_bits(shape->bits);
    return forms & TIFF_FORM_BIGTIFF || bytes * (forms & TIFF_FORM_LZW ? 1.5 : 1.02) > 4e9;
}

static void release_tiff(picture_writer *writer) { tiff_chunks_release(writer->state); }

static bool finish_tiff(picture_writer *writer) {
    tiff_chunks *chunks = writer->state;
    tiff_report_to(writer->notes, writer->notes);
    if (!TIFFFlush(chunks->tiff))
        return refuse(writer->notes, "cannot write the TIFF output");
    tiff_chunks_release(chunks);
    return tiff_append_metadata(writer->file, writer->options.metadata, writer->notes);
}

bool start_tiff_writer(picture_writer *writer) {
    tiff_chunks *chunks = allocate_state(&writer->state, sizeof *chunks, writer->notes);
    if (!chunks)
        return false;
    writer->write = write_tiff;
    writer->finish = finish_tiff;
    writer->release = release_tiff;
    const picture_shape *shape = &writer->shape;
    const uint32_t forms = writer->options.tiff_forms;
    const uint32_t rows =
        smaller((uint32_t)(STRIP_BYTES / shape_row_bytes(shape)) + 1, shape->height);
    const char mode[] = {'w', forms & TIFF_FORM_BIG_ENDIAN ? 'b' : 'l',
                         needs_bigtiff(shape, forms) ? '8' : '\0', '\0'};
    tiff_report_to(writer->notes, writer->notes);
    chunks->stream.output = writer->file;
    chunks->tiff = tiff_open(&chunks->stream, mode);
    if (!chunks->tiff || !set_fields(chunks->tiff, shape, forms, rows))
        return refuse(writer->notes, "cannot start the TIFF output");
    tiff_set_resolution(chunks->tiff, writer->options.metadata);
    return tiff_chunks_measure(chunks, rows, writer->notes) &&
           tiff_chunks_allocate(chunks, writer->notes);
}
