#include "imageio/tiff/common.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Before version 4.5, libtiff has only one pair of handlers for the whole process. */
static _Thread_local remarks *error_notes, *warning_notes;

static void relay(remarks *notes, bool is_error, const char *format, va_list arguments) {
    char message[256];
    (void)vsnprintf(message, sizeof message, format, arguments);
    if (notes)
        (is_error ? note_error : note_warning)(notes, "TIFF: %s", message);
}

static void on_error(const char *module, const char *format, va_list arguments) {
    (void)module;
    relay(error_notes, true, format, arguments);
}

/* These decoders only warn when their data ends early or makes no sense, and make up the rest. */
static bool means_damage(const char *module, const char *format) {
    static const char *const decoders[] = {"JPEGLib", "LibJpeg", "Fax", "PackBitsDecode",
                                           "LZWDecode"};
    for (size_t i = 0; module && i < COUNT_OF(decoders); i++)
        if (!strncmp(module, decoders[i], strlen(decoders[i])))
            return true;
    return strstr(format, "Improper JPEG") != NULL;
}

static void on_warning(const char *module, const char *format, va_list arguments) {
    const bool is_error = means_damage(module, format);
    relay(is_error ? error_notes : warning_notes, is_error, format, arguments);
}

static void install_handlers(void) {
    (void)TIFFSetErrorHandler(on_error);
    (void)TIFFSetWarningHandler(on_warning);
}

void tiff_report_to(remarks *errors, remarks *warnings) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, install_handlers);
    error_notes = errors;
    warning_notes = warnings;
}

bool tiff_refuse_damage(uint32_t row, remarks *notes) {
    char cause[sizeof notes->error];
    memcpy(cause, notes->error, sizeof cause);
    notes->error[0] = '\0';
    return refuse(notes, "its TIFF data is damaged or truncated at row %u%s%.300s%s", row,
                  *cause ? " (" : "", cause, *cause ? ")" : "");
}

static tmsize_t stream_read(thandle_t handle, void *to, tmsize_t wanted) {
    tiff_stream *stream = handle;
    if (stream->position >= stream->size)
        return 0;
    const uint64_t left = stream->size - stream->position;
    const size_t size = left < (uint64_t)wanted ? left : (size_t)wanted;
    if (stream->input)
        memcpy(to, stream->input->data + stream->position, size);
    else if (!output_read_at(stream->output, stream->position, to, size))
        return -1;
    stream->position += size;
    return (tmsize_t)size;
}

static tmsize_t stream_write(thandle_t handle, void *from, tmsize_t size) {
    tiff_stream *stream = handle;
    if (!stream->output || !output_write_at(stream->output, stream->position, from, (size_t)size))
        return -1;
    stream->position += (uint64_t)size;
    stream->size = stream->position > stream->size ? stream->position : stream->size;
    return size;
}

static toff_t stream_seek(thandle_t handle, toff_t offset, int whence) {
    tiff_stream *stream = handle;
    const uint64_t base = whence == SEEK_END ? stream->size : stream->position;
    return stream->position = whence == SEEK_SET ? offset : base + offset;
}

static toff_t stream_size(thandle_t handle) { return ((const tiff_stream *)handle)->size; }

static int stream_map(thandle_t handle, void **data, toff_t *size) {
    const tiff_stream *stream = handle;
    *data = stream->input ? (void *)stream->input->data : NULL;
    *size = stream->size;
    return *data != NULL;
}

static void stream_unmap(thandle_t handle, void *data, toff_t size) {
    (void)handle, (void)data, (void)size;
}

static int stream_close(thandle_t handle) {
    (void)handle;
    return 0;
}

TIFF *tiff_open(tiff_stream *stream, const char *mode) {
    return TIFFClientOpen("file", mode, stream, stream_read, stream_write, stream_seek,
                          stream_close, stream_size, stream_map, stream_unmap);
}

bool tiff_chunks_measure(tiff_chunks *chunks, uint32_t strip_rows, remarks *notes) {
    TIFF *tiff = chunks->tiff;
    uint16_t bits = 0, samples = 0, arrangement = 0;
    (void)TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &bits);
    (void)TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &samples);
    (void)TIFFGetFieldDefaulted(tiff, TIFFTAG_PLANARCONFIG, &arrangement);
    const bool is_tiled = TIFFIsTiled(tiff);
    (void)TIFFGetField(tiff, is_tiled ? TIFFTAG_TILEWIDTH : TIFFTAG_IMAGEWIDTH, &chunks->width);
    chunks->height = strip_rows;
    if (is_tiled)
        (void)TIFFGetField(tiff, TIFFTAG_TILELENGTH, &chunks->height);
    chunks->bits = bits;
    chunks->planes = arrangement == PLANARCONFIG_SEPARATE ? samples : 1;
    chunks->samples = arrangement == PLANARCONFIG_SEPARATE ? 1 : samples;
    chunks->row_bytes = ((size_t)chunks->width * chunks->samples * bits + 7) / 8;
    const tmsize_t stated = is_tiled ? TIFFTileRowSize(tiff) : TIFFScanlineSize(tiff);
    if (!chunks->row_bytes || !chunks->height || (size_t)stated != chunks->row_bytes ||
        chunks->row_bytes > PTRDIFF_MAX / 4 / chunks->height)
        return refuse(notes, "its TIFF strips or tiles have an impossible size");
    return true;
}

bool tiff_chunks_allocate(tiff_chunks *chunks, remarks *notes) {
    /* Packed samples are read and written through a window of 8 bytes. */
    chunks->chunk = allocate_samples(chunks->row_bytes * chunks->height + 8, notes);
    return chunks->chunk != NULL;
}

uint8_t *tiff_band(tiff_chunks *chunks, const picture_shape *shape, remarks *notes) {
    if (!chunks->band)
        chunks->band = allocate_samples(tiff_band_bytes(chunks, shape), notes);
    return chunks->band;
}

void tiff_chunks_release(tiff_chunks *chunks) {
    tiff_report_to(NULL, NULL);
    if (chunks->tiff)
        TIFFClose(chunks->tiff);
    free(chunks->chunk);
    free(chunks->band);
    *chunks = (tiff_chunks){0};
}
