#include "decoder/image.h"

#include "base/sized.h"

static bool read_source(gpuj2k_source *source, const gpuj2k_source *theirs, diagnosis *why) {
    if (!sized_read_reserving(source, sizeof *source, theirs, "gpuj2k_source", why))
        return false;
    if (theirs && !source->size)
        return fail(why, GPUJ2K_E_TRUNCATED, "the input is empty");
    if (source->size > INT64_MAX)
        return fail(why, GPUJ2K_E_ARGUMENT, "the source's size is impossible");
    return source->data || source->read_at ||
           fail(why, GPUJ2K_E_ARGUMENT, "the source has neither data nor read_at");
}

/* Opening a small file is mostly waiting for the two ends of it, one after the other. */
SHARED_INLINE void prefetch_ends(const gpuj2k_source *source) {
    enum { CACHE_LINE = 64, USUAL_HEADER_BYTES = 256 };
    const uint8_t *bytes = source->data;
    if (!bytes || source->size < USUAL_HEADER_BYTES)
        return;
    for (size_t at = 0; at < USUAL_HEADER_BYTES; at += CACHE_LINE)
        __builtin_prefetch(bytes + at);
    __builtin_prefetch(bytes + source->size - 1);
}

static bool read_headers(gpuj2k_image *image, const input_limits *limits, diagnosis *why) {
    arena *memory = &image->memory;
    prefetch_ends(&image->source);
    image->stream = arena_take_zeroed(memory, 1, sizeof(codestream), why);
    image->tiles = arena_take_zeroed(memory, 1, sizeof(tile_cache), why);
    if (!image->stream || !image->tiles ||
        !boxes_read(&image->file, &image->source, limits->metadata_bytes, memory, why) ||
        !codestream_open(image->stream, &image->source, &image->file, limits, memory, why) ||
        !jp2_header_read(&image->header, &image->file, &image->stream->size, memory, why))
        return false;
    tile_cache_init(image->tiles, tile_count(&image->stream->size));
    image->warnings = why->warnings;
    return true;
}

gpuj2k_image *image_open(const gpuj2k_source *source, const input_limits *limits, diagnosis *why) {
    arena memory = {.supplier = &heap_supplier};
    gpuj2k_image *image = arena_take_zeroed(&memory, 1, sizeof *image, why);
    if (!image)
        return NULL;
    image->memory = memory;
    if (read_source(&image->source, source, why) && read_headers(image, limits, why))
        return image;
    gpuj2k_close(image);
    return NULL;
}

void gpuj2k_close(gpuj2k_image *image) {
    if (!image)
        return;
    if (image->tiles)
        tile_cache_destroy(image->tiles);
    if (image->stream)
        codestream_close(image->stream);
    list_free(&image->file.boxes);
    arena memory = image->memory; /* which holds the image itself */
    arena_release(&memory);
}
