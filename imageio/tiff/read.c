#include "imageio/metadata/exif.h"
#include "imageio/tiff/common.h"

#include <stdlib.h>
#include <string.h>

enum { LARGE_STRIP_BYTES = 32 << 20 }; /* larger ones are decoded row by row */

typedef struct {
    tiff_chunks chunks;
    bool by_scanline, is_ycbcr;
} tiff_reading;

static bool take_shape(picture_reader *reader, TIFF *tiff) {
    const uint16_t kind = tiff_short_field(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    if (kind != SAMPLEFORMAT_UINT && kind != SAMPLEFORMAT_INT && kind != SAMPLEFORMAT_VOID &&
        kind != SAMPLEFORMAT_IEEEFP)
        return refuse(reader->notes,
                      "its samples are complex numbers, which JPEG 2000 cannot hold");
    picture_shape *shape = &reader->shape;
    (void)TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &shape->width);
    (void)TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &shape->height);
    shape->components = tiff_short_field(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
    shape->bits = tiff_short_field(tiff, TIFFTAG_BITSPERSAMPLE, 1);
    shape->is_float = kind == SAMPLEFORMAT_IEEEFP;
    shape->is_signed = shape->is_float || kind == SAMPLEFORMAT_INT;
    reader->is_cut = tiff_data_end(tiff) > reader->file->size;
    return check_shape(shape, reader->notes);
}

/* libtiff gives whole-byte samples in the host's order; the others are packed from the top bit. */
static uint32_t get_packed(const uint8_t *row, size_t index, uint32_t bits) {
    uint64_t window;
    memcpy(&window, row + index * bits / 8, sizeof window);
    if (bits % 8)
        window = __builtin_bswap64(window) >> (64 - bits - index * bits % 8);
    return (uint32_t)window & UINT32_MAX >> (32 - bits);
}

static void unpack_row(const picture_reader *reader, const uint8_t *from, uint8_t *to,
                       uint32_t pixels, uint32_t plane) {
    const tiff_chunks *chunks = &((const tiff_reading *)reader->state)->chunks;
    const uint32_t bits = chunks->bits, samples = chunks->samples, bytes = bytes_for_bits(bits);
    const uint32_t components = reader->shape.components;
    const uint32_t sign = reader->shape.is_signed ? 1U << (bits - 1) : 0;
    for (size_t s = 0, c = plane; s < samples; s++, c++) {
        const uint32_t flip = sign ^ (c < COUNT_OF(chunks->flips) ? chunks->flips[c] : 0);
        for (size_t x = 0; x < pixels; x++)
            put_sample(to, x * components + c, bytes,
                       (get_packed(from, x * samples + s, bits) ^ flip) - sign);
    }
}

static uint32_t chunk_index(TIFF *tiff, uint32_t x, uint32_t y, uint32_t plane) {
    return TIFFIsTiled(tiff) ? TIFFComputeTile(tiff, x, y, 0, (uint16_t)plane)
                             : TIFFComputeStrip(tiff, y, (uint16_t)plane);
}

/* GDAL leaves out the strips and tiles that hold nothing but NoData, or zeros. */
static bool is_left_out(TIFF *tiff, uint32_t index) {
    int is_unlisted = 0;
    return !TIFFGetStrileOffsetWithErr(tiff, index, &is_unlisted) && !is_unlisted &&
           !TIFFGetStrileByteCount(tiff, index);
}

static void fill_row(const picture_reader *reader, uint8_t *to, uint32_t pixels, uint32_t plane) {
    const tiff_chunks *chunks = &((const tiff_reading *)reader->state)->chunks;
    for (size_t x = 0; x < pixels; x++)
        for (size_t c = plane; c < plane + chunks->samples; c++)
            put_sample(to, x * reader->shape.components + c, bytes_for_bits(chunks->bits),
                       reader->missing_samples ? reader->missing_samples[c] : 0);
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
    const uint32_t index = chunk_index(chunks->tiff, x, top, plane);
    const bool is_absent = is_left_out(chunks->tiff, index);
    if (!is_absent &&
        (!decode_chunk(state, x, top, (uint16_t)plane, rows) || reader->notes->error[0]))
        return tiff_refuse_damage(top, reader->notes);
    for (size_t y = 0; y < rows; y++) {
        const uint8_t *from = chunks->chunk + y * chunks->row_bytes;
        uint8_t *to = band + y * shape_row_bytes(shape) + x * pixel_bytes;
        if (is_absent)
            fill_row(reader, to, pixels, plane);
        else if (chunks_match_memory(chunks))
            memcpy(to, from, pixels * pixel_bytes);
        else
            unpack_row(reader, from, to, pixels, plane);
    }
    const bool is_checked =
        state->by_scanline && top && chunk_index(chunks->tiff, x, top - 1, plane) == index;
    const uint32_t decoded = state->by_scanline          ? 0
                             : TIFFIsTiled(chunks->tiff) ? chunks->height
                                                         : rows;
    return is_absent || is_checked || tiff_deflate_is_sound(chunks, index, decoded) ||
           tiff_refuse_damage(top, reader->notes);
}

static bool read_band(picture_reader *reader, uint8_t *band, uint32_t top) {
    tiff_reading *state = reader->state;
    tiff_chunks *chunks = &state->chunks;
    if (state->is_ycbcr)
        return tiff_read_ycbcr_band(chunks, &reader->shape, band, top, reader->notes);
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

/* Uncompressed strips usually follow one another, and then the file holds plain samples from this
 * offset on. Otherwise it is 0. */
static uint64_t find_plain_samples(const picture_reader *reader) {
    const tiff_reading *state = reader->state;
    TIFF *tiff = state->chunks.tiff;
    if (!chunks_match_memory(&state->chunks) || TIFFIsTiled(tiff) || state->is_ycbcr ||
        tiff_short_field(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE) != COMPRESSION_NONE ||
        tiff_short_field(tiff, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) != FILLORDER_MSB2LSB)
        return 0;
    const uint64_t start = TIFFGetStrileOffset(tiff, 0), row_bytes = state->chunks.row_bytes;
    const uint64_t size = row_bytes * reader->shape.height;
    if (start > reader->file->size || size > reader->file->size - start)
        return 0;
    uint32_t rows = 0;
    (void)TIFFGetFieldDefaulted(tiff, TIFFTAG_ROWSPERSTRIP, &rows);
    for (uint32_t strip = 0; strip < TIFFNumberOfStrips(tiff); strip++) {
        const uint32_t top = strip * rows;
        if (TIFFGetStrileOffset(tiff, strip) != start + top * row_bytes ||
            TIFFGetStrileByteCount(tiff, strip) <
                smaller(rows, reader->shape.height - top) * row_bytes)
            return 0;
    }
    return start;
}

static const uint8_t *find_in_place(const picture_reader *reader) {
    const uint64_t start = find_plain_samples(reader), bytes = bytes_for_bits(reader->shape.bits);
    const bool is_swapped =
        bytes > 1 && TIFFIsByteSwapped(((tiff_reading *)reader->state)->chunks.tiff);
    return start && start % bytes == 0 && !is_swapped ? reader->file->data + start : NULL;
}

static bool start_chunks(picture_reader *reader) {
    tiff_reading *state = reader->state;
    TIFF *tiff = state->chunks.tiff;
    uint32_t strip_rows = 0;
    (void)TIFFGetFieldDefaulted(tiff, TIFFTAG_ROWSPERSTRIP, &strip_rows);
    const uint64_t strip_bytes = TIFFStripSize64(tiff);
    const bool is_large =
        strip_bytes > LARGE_STRIP_BYTES ||
        (reader->options.max_bytes && strip_bytes > reader->options.max_bytes / 4);
    state->by_scanline = !TIFFIsTiled(tiff) && is_large &&
                         tiff_short_field(tiff, TIFFTAG_PLANARCONFIG, 1) == PLANARCONFIG_CONTIG;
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

/* At the directory with this offset, or for 0 the first. */
static TIFF *open_tiff(picture_reader *reader, uint64_t directory) {
    tiff_reading *state = allocate_state(&reader->state, sizeof *state, reader->notes);
    if (!state)
        return NULL;
    reader->read = read_tiff;
    reader->release = release_tiff;
    state->chunks.stream = (tiff_stream){.input = reader->file, .size = reader->file->size};
    /* libtiff reports tags that it does not know or cannot use, and then goes on without them. */
    remarks opening = {0};
    tiff_report_to(&opening, NULL);
    state->chunks.tiff = tiff_open(&state->chunks.stream, directory ? "rh" : "r");
    const bool is_open =
        state->chunks.tiff && (!directory || TIFFSetSubDirectory(state->chunks.tiff, directory));
    tiff_report_to(NULL, NULL);
    if (!is_open)
        note_error(reader->notes, "it is damaged or truncated (%s)", opening.error);
    return is_open ? state->chunks.tiff : NULL;
}

static bool start_samples(picture_reader *reader, const description *described) {
    tiff_reading *state = reader->state;
    TIFF *tiff = state->chunks.tiff;
    tiff_find_flips(described, state->chunks.flips);
    state->is_ycbcr = tiff_photometric(tiff) == PHOTOMETRIC_YCBCR &&
                      !(tiff_short_field(tiff, TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG &&
                        tiff_short_field(tiff, TIFFTAG_PLANARCONFIG, 1) == PLANARCONFIG_CONTIG &&
                        TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB));
    if (state->is_ycbcr)
        return tiff_start_ycbcr(&state->chunks, reader);
    if (!start_chunks(reader))
        return false;
    reader->samples_in_place = find_in_place(reader);
    return true;
}

/* The planes of a stack follow the first, and libtiff knows nothing of them. */
static bool move_to_plane(picture_reader *reader, uint64_t plane) {
    const uint64_t start = find_plain_samples(reader), size = shape_bytes(&reader->shape);
    const bool big_endian = TIFFIsBigEndian(((tiff_reading *)reader->state)->chunks.tiff);
    if (!start)
        return refuse(
            reader->notes,
            "the planes of a stack behind one directory must be uncompressed whole bytes");
    if (plane >= (reader->file->size - start) / size)
        return refuse(reader->notes, "the file ends before this plane does");
    release_tiff(reader);
    free(reader->state);
    reader->release = NULL;
    reader->samples_in_place = NULL;
    return start_plain_reader(reader,
                              (plain_layout){start + plane * size, .big_endian = big_endian});
}

bool start_tiff_reader(picture_reader *reader, description *described) {
    remarks *notes = reader->notes;
    const picture_page *page = reader->options.page;
    TIFF *tiff = open_tiff(reader, page ? page->directory : 0);
    reader->mask_directory = page ? page->mask_directory : 0;
    bool has_thumbnail = false;
    if (!tiff ||
        !(page || tiff_check_one_image(tiff, reader->file, &reader->mask_directory, &has_thumbnail,
                                       notes)) ||
        !take_shape(reader, tiff) || !describe_shape(reader, described) ||
        !tiff_describe_channels(tiff, described, notes) || !start_samples(reader, described))
        return refuse(notes, "its TIFF directory is damaged");
    if (!tiff_read_metadata(tiff, reader->file, described, notes) ||
        (has_thumbnail && !attach_unread(described, ATTACHED_UNREAD, notes,
                                         "a small image that is taken for a thumbnail")))
        return false;
    if (!page || !page->plane)
        return !page || exif_set_shape_aside(described, notes);
    exif_forget_shape(&described->blocks[BLOCK_EXIF]); /* which the first plane has kept */
    return move_to_plane(reader, page->plane);
}

bool start_tiff_mask_reader(picture_reader *reader, description *described) {
    (void)described;
    TIFF *tiff = open_tiff(reader, reader->mask_directory);
    return (tiff && take_shape(reader, tiff) && start_chunks(reader)) ||
           refuse(reader->notes, "the TIFF directory of its mask is damaged");
}
