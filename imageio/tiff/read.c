#include "imageio/tiff/common.h"

#include <string.h>

enum { LARGE_STRIP_BYTES = 32 << 20 }; /* larger ones are decoded row by row */

typedef struct {
    tiff_chunks chunks;
    bool by_scanline;
    bool is_inverted; /* white is zero */
    const uint16_t *palette[3];
    uint32_t palette_shift;
} tiff_reading;

static uint16_t short_field(TIFF *tiff, uint32_t tag, uint16_t otherwise) {
    uint16_t value;
    return TIFFGetField(tiff, tag, &value) ? value : otherwise;
}

static uint32_t subfile_type(TIFF *tiff) {
    uint32_t type;
    return TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &type) ? type : 0;
}

static bool check_one_page(TIFF *tiff, remarks *notes) {
    if (subfile_type(tiff) & FILETYPE_REDUCEDIMAGE)
        return refuse(notes, "its first TIFF image is only a preview, as in a camera's raw file");
    if (TIFFLastDirectory(tiff))
        return true;
    while (!TIFFLastDirectory(tiff)) {
        if (!TIFFReadDirectory(tiff))
            return refuse(notes, "a later directory of the TIFF file is damaged");
        if (!(subfile_type(tiff) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)))
            return refuse(notes, "it is a multi-page TIFF; split it first, with tiffsplit for one");
        note_warning(notes, "the TIFF file's %s not carried",
                     subfile_type(tiff) & FILETYPE_MASK ? "mask is" : "overviews are");
    }
    return TIFFSetDirectory(tiff, 0);
}

/* A colour map has 16-bit entries, which nearly always stand for 8-bit ones. */
static bool take_palette(tiff_reading *state, picture_shape *shape, remarks *notes) {
    uint16_t *red, *green, *blue;
    if (shape->components != 1 || shape->bits > 16 ||
        !TIFFGetField(state->chunks.tiff, TIFFTAG_COLORMAP, &red, &green, &blue))
        return refuse(notes, "its TIFF palette is missing, or comes with extra channels");
    memcpy((void *)state->palette, (uint16_t *[]){red, green, blue}, sizeof state->palette);
    bool is_scaled = true, is_small = true;
    for (uint32_t i = 0; i < 3U << shape->bits; i++) {
        const uint16_t entry = state->palette[i % 3][i / 3];
        is_scaled = is_scaled && (entry % 257 == 0 || entry % 256 == 0);
        is_small = is_small && entry < 256;
    }
    state->palette_shift = is_scaled ? 8 : 0;
    shape->bits = is_scaled || is_small ? 8 : 16;
    shape->components = 3;
    shape->is_signed = false;
    return true;
}

static bool take_colour(tiff_reading *state, picture_shape *shape, remarks *notes) {
    TIFF *tiff = state->chunks.tiff;
    const uint16_t meaning = short_field(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    switch (meaning) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
        state->is_inverted = meaning == PHOTOMETRIC_MINISWHITE;
        shape->colour_space = shape->components > 2 ? GPUJ2K_COLOUR_GREY : GPUJ2K_COLOUR_UNKNOWN;
        return true;
    case PHOTOMETRIC_RGB:
        return true;
    case PHOTOMETRIC_PALETTE:
        return take_palette(state, shape, notes);
    case PHOTOMETRIC_SEPARATED:
        shape->colour_space = GPUJ2K_COLOUR_CMYK;
        return shape->components >= 4 || refuse(notes, "its TIFF inks are not CMYK");
    case PHOTOMETRIC_YCBCR:
        return (short_field(tiff, TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG &&
                short_field(tiff, TIFFTAG_PLANARCONFIG, 1) == PLANARCONFIG_CONTIG &&
                TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB)) ||
               refuse(notes, "it is a YCbCr TIFF; convert it to RGB first");
    default:
        return refuse(notes, "its TIFF colours are %s (photometric %u); convert it to RGB first",
                      meaning >= PHOTOMETRIC_CIELAB && meaning <= PHOTOMETRIC_ITULAB
                          ? "CIE Lab"
                          : "neither grey, RGB nor CMYK",
                      meaning);
    }
}

static void take_alpha(TIFF *tiff, picture_shape *shape, remarks *notes) {
    uint16_t count, *kinds;
    if (!TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds))
        return;
    for (uint16_t i = 0; i < count; i++) {
        if (kinds[i] == EXTRASAMPLE_UNSPECIFIED)
            continue;
        if (i + 1 < count || shape->components == 1)
            note_warning(notes, "an alpha channel that is not the last becomes a plain channel");
        else
            shape->alpha = kinds[i] == EXTRASAMPLE_ASSOCALPHA ? GPUJ2K_ALPHA_PREMULTIPLIED
                                                              : GPUJ2K_ALPHA_STRAIGHT;
    }
}

static bool take_shape(tiff_reading *state, picture_shape *shape, remarks *notes) {
    TIFF *tiff = state->chunks.tiff;
    const uint16_t kind = short_field(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    if (kind != SAMPLEFORMAT_UINT && kind != SAMPLEFORMAT_INT && kind != SAMPLEFORMAT_VOID)
        return refuse(notes, "its samples are %s, and JPEG 2000 Part 1 holds integers",
                      kind == SAMPLEFORMAT_IEEEFP ? "floating-point" : "complex");
    uint32_t depth;
    if (TIFFGetField(tiff, TIFFTAG_IMAGEDEPTH, &depth) && depth > 1)
        return refuse(notes, "it is a TIFF volume of %u slices; split it first", depth);
    (void)TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &shape->width);
    (void)TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &shape->height);
    shape->components = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
    shape->bits = short_field(tiff, TIFFTAG_BITSPERSAMPLE, 1);
    shape->is_signed = kind == SAMPLEFORMAT_INT;
    if (short_field(tiff, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT) != ORIENTATION_TOPLEFT)
        note_warning(notes, "the TIFF orientation is not applied: rows stay as they are stored");
    take_alpha(tiff, shape, notes);
    return check_shape(shape, notes) && take_colour(state, shape, notes);
}

/* libtiff gives whole-byte samples in the host's order; the others are packed from the top bit. */
static uint32_t get_sample(const uint8_t *row, size_t index, uint32_t bits) {
    uint64_t window;
    memcpy(&window, row + index * bits / 8, sizeof window);
    if (bits % 8)
        window = __builtin_bswap64(window) >> (64 - bits - index * bits % 8);
    return (uint32_t)window & UINT32_MAX >> (32 - bits);
}

static void put_sample(uint8_t *to, size_t index, uint32_t bytes, uint32_t sample) {
    if (bytes == 1)
        to[index] = (uint8_t)sample;
    else if (bytes == 2)
        memcpy(to + index * 2, &sample, 2);
    else
        memcpy(to + index * 4, &sample, 4);
}

static bool is_plain(const tiff_reading *state) {
    return chunks_match_memory(&state->chunks) && !state->is_inverted && !state->palette[0];
}

static void unpack_row(const picture_reader *reader, const uint8_t *from, uint8_t *to,
                       uint32_t pixels, uint32_t plane) {
    const tiff_reading *state = reader->state;
    const uint32_t bits = state->chunks.bits, samples = state->chunks.samples;
    const uint32_t components = reader->shape.components;
    const uint32_t bytes = bytes_for_bits(reader->shape.bits);
    const uint32_t sign = reader->shape.is_signed ? 1U << (bits - 1) : 0;
    const uint32_t inversion = state->is_inverted ? UINT32_MAX >> (32 - bits) : 0;
    for (size_t x = 0; x < pixels && state->palette[0]; x++)
        for (size_t c = 0; c < 3; c++)
            put_sample(to, x * 3 + c, bytes,
                       (uint32_t)state->palette[c][get_sample(from, x, bits)] >>
                           state->palette_shift);
    for (size_t x = 0; x < pixels && !state->palette[0]; x++) {
        for (size_t s = 0; s < samples; s++) {
            const uint32_t stored = get_sample(from, x * samples + s, bits);
            const uint32_t sample = plane + s == 0 ? stored ^ inversion : stored;
            put_sample(to, x * components + plane + s, bytes, (sample ^ sign) - sign);
        }
    }
}

static bool decode_chunk(const tiff_reading *state, uint32_t x, uint32_t y, uint16_t plane,
                         uint32_t rows) {
    const tiff_chunks *chunks = &state->chunks;
    TIFF *tiff = chunks->tiff;
    if (state->by_scanline)
        return TIFFReadScanline(tiff, chunks->chunk, y, 0) == 1;
    const tmsize_t size =
        TIFFIsTiled(tiff)
            ? TIFFReadTile(tiff, chunks->chunk, x, y, 0, plane)
            : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, plane), chunks->chunk, -1);
    return size >= (tmsize_t)(rows * chunks->row_bytes);
}

static bool read_chunk(picture_reader *reader, uint8_t *band, uint32_t x, uint32_t top,
                       uint32_t plane) {
    const tiff_reading *state = reader->state;
    const tiff_chunks *chunks = &state->chunks;
    const picture_shape *shape = &reader->shape;
    const uint32_t rows = smaller(chunks->height, shape->height - top);
    const uint32_t pixels = smaller(chunks->width, shape->width - x);
    const size_t pixel_bytes = (size_t)shape->components * bytes_for_bits(shape->bits);
    if (!decode_chunk(state, x, top, (uint16_t)plane, rows) || reader->notes->error[0])
        return refuse(reader->notes, "its TIFF data is damaged or truncated at row %u", top);
    for (size_t y = 0; y < rows; y++) {
        const uint8_t *from = chunks->chunk + y * chunks->row_bytes;
        uint8_t *to = band + y * shape_row_bytes(shape) + x * pixel_bytes;
        if (is_plain(state))
            memcpy(to, from, pixels * pixel_bytes);
        else
            unpack_row(reader, from, to, pixels, plane);
    }
    return true;
}

static bool read_band(picture_reader *reader, uint8_t *band, uint32_t top) {
    const tiff_chunks *chunks = &((const tiff_reading *)reader->state)->chunks;
    for (uint32_t plane = 0; plane < chunks->planes; plane++)
        for (uint64_t x = 0; x < reader->shape.width; x += chunks->width)
            if (!read_chunk(reader, band, (uint32_t)x, top, plane))
                return false;
    return true;
}

static bool read_tiff(picture_reader *reader, uint8_t *rows, uint32_t count) {
    tiff_chunks *chunks = &((tiff_reading *)reader->state)->chunks;
    const size_t row_bytes = shape_row_bytes(&reader->shape);
    tiff_report_to(reader->notes, reader->notes);
    for (uint32_t y = reader->next_row, end = y + count, taken; y < end; y += taken) {
        const uint32_t skipped = y % chunks->height;
        const uint32_t left = smaller(chunks->height - skipped, reader->shape.height - y);
        taken = smaller(left, end - y);
        uint8_t *to = rows + (y - reader->next_row) * row_bytes;
        uint8_t *band =
            !skipped && taken == left ? to : tiff_band(chunks, &reader->shape, reader->notes);
        if (!band || (!skipped && !read_band(reader, band, y)))
            return false;
        if (band != to)
            memcpy(to, band + skipped * row_bytes, taken * row_bytes);
    }
    return true;
}

/* Uncompressed strips usually follow one another, and then the file holds the picture as it is. */
static const uint8_t *find_in_place(const picture_reader *reader) {
    const tiff_reading *state = reader->state;
    TIFF *tiff = state->chunks.tiff;
    const size_t bytes = bytes_for_bits(reader->shape.bits);
    if (!is_plain(state) || TIFFIsTiled(tiff) || (bytes > 1 && TIFFIsByteSwapped(tiff)) ||
        short_field(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE) != COMPRESSION_NONE ||
        short_field(tiff, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) != FILLORDER_MSB2LSB)
        return NULL;
    const uint64_t start = TIFFGetStrileOffset(tiff, 0), row_bytes = state->chunks.row_bytes;
    const uint64_t size = row_bytes * reader->shape.height;
    if (!start || start % bytes || start > reader->file->size || size > reader->file->size - start)
        return NULL;
    uint32_t rows = 0;
    (void)TIFFGetFieldDefaulted(tiff, TIFFTAG_ROWSPERSTRIP, &rows);
    for (uint32_t strip = 0; strip < TIFFNumberOfStrips(tiff); strip++) {
        const uint32_t top = strip * rows;
        if (TIFFGetStrileOffset(tiff, strip) != start + top * row_bytes ||
            TIFFGetStrileByteCount(tiff, strip) <
                smaller(rows, reader->shape.height - top) * row_bytes)
            return NULL;
    }
    return reader->file->data + start;
}

static bool start_chunks(picture_reader *reader) {
    tiff_reading *state = reader->state;
    TIFF *tiff = state->chunks.tiff;
    uint32_t strip_rows = 0;
    (void)TIFFGetFieldDefaulted(tiff, TIFFTAG_ROWSPERSTRIP, &strip_rows);
    const uint64_t strip_bytes = TIFFStripSize64(tiff);
    const bool is_large = strip_bytes > LARGE_STRIP_BYTES ||
                          (reader->max_bytes && strip_bytes > reader->max_bytes / 4);
    state->by_scanline = !TIFFIsTiled(tiff) && is_large &&
                         short_field(tiff, TIFFTAG_PLANARCONFIG, 1) == PLANARCONFIG_CONTIG;
    strip_rows = state->by_scanline ? 1 : smaller(strip_rows, reader->shape.height);
    tiff_chunks *chunks = &state->chunks;
    return tiff_chunks_measure(chunks, strip_rows, reader->notes) &&
           reader_may_hold(reader, "its TIFF strips or tiles each",
                           chunks->row_bytes * chunks->height) &&
           reader_may_hold(reader, "the rows that one of its TIFF strips or tiles spans",
                           tiff_band_bytes(chunks, &reader->shape)) &&
           tiff_chunks_allocate(chunks, reader->notes);
}

static void release_tiff(picture_reader *reader) {
    tiff_chunks_release(&((tiff_reading *)reader->state)->chunks);
}

bool start_tiff_reader(picture_reader *reader) {
    remarks *notes = reader->notes, opening = {0};
    tiff_reading *state = allocate_state(&reader->state, sizeof *state, notes);
    if (!state)
        return false;
    reader->read = read_tiff;
    reader->release = release_tiff;
    state->chunks.stream = (tiff_stream){.input = reader->file, .size = reader->file->size};
    /* libtiff reports tags that it does not know or cannot use, and then goes on without them. */
    tiff_report_to(&opening, NULL);
    TIFF *tiff = state->chunks.tiff = tiff_open(&state->chunks.stream, "r");
    tiff_report_to(NULL, NULL);
    if (!tiff)
        return refuse(notes, "it is damaged or truncated (%s)", opening.error);
    if (!check_one_page(tiff, notes) || !take_shape(state, &reader->shape, notes) ||
        !start_chunks(reader))
        return refuse(notes, "its TIFF directory is damaged");
    reader->samples_in_place = find_in_place(reader);
    return tiff_read_metadata(tiff, reader->file, &reader->metadata, notes);
}
