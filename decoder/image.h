/* An open image: its boxes and main header. */
#ifndef DECODER_IMAGE_H
#define DECODER_IMAGE_H

#include "container/boxes/jp2_header.h"
#include "decoder/tile_cache.h"

struct gpuj2k_image {
    gpuj2k_source source;
    arena memory;
    box_list file;
    jp2_header header;
    uint32_t warnings;
    /* These two fill in as tiles are read, under their own locks. */
    codestream *stream;
    tile_cache *tiles;
};

gpuj2k_image *image_open(const gpuj2k_source *source, const input_limits *limits, diagnosis *why);

static inline bool image_is_ht(const gpuj2k_image *image) {
    return image->stream->coding.components[0].style->block_style & STYLE_HT;
}

#endif
