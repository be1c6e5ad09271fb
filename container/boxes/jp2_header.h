/* What the JP2 header says: colour, resolution, and how components become channels (T.800 I.5.3).
 */
#ifndef CONTAINER_BOXES_JP2_HEADER_H
#define CONTAINER_BOXES_JP2_HEADER_H

#include "container/boxes/boxes.h"
#include "model/parameters.h"

typedef struct {
    uint32_t component;
    const int32_t *palette; /* the column that the component indexes, or NULL */
    uint8_t bits, is_signed, is_float;
    uint8_t alpha; /* gpuj2k_alpha */
    bool is_index; /* of a component: a palette's column is looked up by it */
} image_channel;

typedef struct {
    char brand[4];
    gpuj2k_colour_space colour_space;
    gpuj2k_metadata metadata;
    gpuj2k_palette palette;
    uint32_t palette_entries;
    uint32_t implied_columns; /* the palette's, if no cmap box says how to use them; else 0 */
    uint32_t channel_count;
    image_channel *channels;   /* colours in their order, then the rest */
    image_channel *components; /* as they are, but with the alpha of a channel that takes them so */
} jp2_header;

/* A bare codestream's channels are its components. */
bool jp2_header_read(jp2_header *header, const box_list *file, const image_size *size,
                     arena *memory, diagnosis *why);

#endif
