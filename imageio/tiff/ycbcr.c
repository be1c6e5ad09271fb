/* YCbCr that is not inside JPEG, whose own decoder converts it. Its samples may be subsampled in
 * blocks and have any range and weights, all of which libtiff's RGBA reader knows. */
#include "imageio/tiff/common.h"

bool tiff_read_ycbcr_band(tiff_chunks *chunks, const picture_shape *shape, uint8_t *band,
                          uint32_t top, remarks *notes) {
    char problem[1024] = ""; /* the size that libtiff asks for */
    TIFF *tiff = chunks->tiff;
    const uint32_t count = TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    for (uint32_t index = 0; top == 0 && index < count; index++)
        if (!tiff_deflate_is_sound(chunks, index, 0))
            return tiff_refuse_damage(top, notes);
    TIFFRGBAImage image;
    if (!TIFFRGBAImageBegin(&image, chunks->tiff, 1, problem))
        return refuse(notes, "its TIFF YCbCr cannot be read: %.200s", problem);
    image.req_orientation = image.orientation; /* so that the rows stay as they are stored */
    image.row_offset = (int)top;
    const uint32_t rows = smaller(chunks->height, shape->height - top);
    uint32_t *pixels = (void *)chunks->chunk;
    const bool worked = TIFFRGBAImageGet(&image, pixels, shape->width, rows) && !notes->error[0];
    TIFFRGBAImageEnd(&image);
    for (size_t i = 0; worked && i < (size_t)shape->width * rows; i++) {
        *band++ = (uint8_t)TIFFGetR(pixels[i]);
        *band++ = (uint8_t)TIFFGetG(pixels[i]);
        *band++ = (uint8_t)TIFFGetB(pixels[i]);
    }
    return worked || tiff_refuse_damage(top, notes);
}

bool tiff_start_ycbcr(tiff_chunks *chunks, const picture_reader *reader) {
    TIFF *tiff = chunks->tiff;
    (void)TIFFGetFieldDefaulted(tiff, TIFFIsTiled(tiff) ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP,
                                &chunks->height);
    chunks->height = smaller(chunks->height, reader->shape.height);
    chunks->row_bytes = reader->shape.width * sizeof(uint32_t);
    const uint64_t stored = TIFFIsTiled(tiff) ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff);
    return chunks->height && reader->shape.height <= INT32_MAX &&
           reader_may_hold(reader, "its TIFF strips or tiles each", stored) &&
           reader_may_hold(reader, "the rows that one of its TIFF strips or tiles spans",
                           chunks->row_bytes * chunks->height) &&
           tiff_chunks_allocate(chunks, reader->notes);
}
