/* libtiff stops inflating once a strip is full, so it never reaches the checksum of damaged data
 * that would have given more. Here the checksum is compared after all. */
#include "imageio/tiff/common.h"

#include <endian.h>
#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

enum { CHECKSUM_BYTES = 4, PIECE_BYTES = 32 << 10 }; /* RFC 1950 */

static bool inflates_soundly(const uint8_t *data, uint64_t size, uint64_t most_bytes) {
    uint8_t piece[PIECE_BYTES];
    z_stream stream = {.next_in = data};
    int status = inflateInit(&stream);
    while (status == Z_OK && stream.total_out <= most_bytes) {
        const uint64_t left = size - stream.total_in;
        stream.avail_in = left < UINT_MAX ? (uInt)left : UINT_MAX;
        stream.next_out = piece;
        stream.avail_out = sizeof piece;
        status = inflate(&stream, Z_NO_FLUSH);
    }
    (void)inflateEnd(&stream);
    return status == Z_STREAM_END;
}

#define DIFFERENCE(type, swap)                                                                     \
    for (size_t i = count; i-- > 0;) {                                                             \
        typedef type sample;                                                                       \
        sample *samples = row;                                                                     \
        const type difference = (type)(samples[i] - (step && i >= step ? samples[i - step] : 0));  \
        samples[i] = is_swapped ? swap(difference) : difference;                                   \
    }

/* Undoes what libtiff did after inflating: the predictor, whose step is 0 if there is none. */
static void make_row_as_stored(void *row, size_t size, uint32_t bits, size_t step,
                               bool is_swapped) {
    const size_t count = size / bytes_for_bits(bits);
    if (bits == 8)
        DIFFERENCE(uint8_t, )
    else if (bits == 16)
        DIFFERENCE(uint16_t, __builtin_bswap16)
    else if (bits == 32)
        DIFFERENCE(uint32_t, __builtin_bswap32)
}

static uint32_t checksum_of_chunk(const tiff_chunks *chunks, uint32_t rows) {
    const bool has_predictor =
        tiff_short_field(chunks->tiff, TIFFTAG_PREDICTOR, PREDICTOR_NONE) == PREDICTOR_HORIZONTAL;
    const bool is_swapped = TIFFIsByteSwapped(chunks->tiff);
    for (size_t y = 0; (has_predictor || is_swapped) && y < rows; y++)
        make_row_as_stored(chunks->chunk + y * chunks->row_bytes, chunks->row_bytes, chunks->bits,
                           has_predictor ? chunks->samples : 0, is_swapped);
    return (uint32_t)adler32_z(1, chunks->chunk, rows * chunks->row_bytes);
}

bool tiff_deflate_is_sound(const tiff_chunks *chunks, uint32_t index, uint32_t decoded_rows) {
    TIFF *tiff = chunks->tiff;
    const input_file *file = chunks->stream.input;
    const uint16_t compression = tiff_short_field(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    if ((compression != COMPRESSION_ADOBE_DEFLATE && compression != COMPRESSION_DEFLATE) ||
        tiff_short_field(tiff, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) != FILLORDER_MSB2LSB)
        return true;
    const uint64_t start = TIFFGetStrileOffset(tiff, index),
                   size = TIFFGetStrileByteCount(tiff, index);
    if (start > file->size || size > file->size - start || size < CHECKSUM_BYTES)
        return false;
    uint32_t stated;
    memcpy(&stated, file->data + start + size - CHECKSUM_BYTES, sizeof stated);
    /* That is quick. Only a stream with padding, inside it or after it, must be inflated again. */
    if (decoded_rows && checksum_of_chunk(chunks, decoded_rows) == be32toh(stated))
        return true;
    uint32_t strip_rows = 0;
    (void)TIFFGetField(tiff, TIFFTAG_ROWSPERSTRIP, &strip_rows);
    const uint64_t whole = TIFFIsTiled(tiff) ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff);
    const uint64_t padded = TIFFScanlineSize64(tiff) * smaller(strip_rows, UINT16_MAX);
    return inflates_soundly(file->data + start, size, whole > padded ? whole : padded);
}
