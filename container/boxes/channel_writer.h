/* Writes the boxes that turn components into channels and say what each is: pclr, cmap and cdef
 * (T.800 I.5.3.4 to I.5.3.6). */
#ifndef CONTAINER_BOXES_CHANNEL_WRITER_H
#define CONTAINER_BOXES_CHANNEL_WRITER_H

#include "container/boxes/box_fields.h"
#include "container/boxes/jp2_header.h"

enum { MOST_PALETTE_COLUMNS = 255 };

typedef struct { /* the channels are the palette's columns, and then the components but its index */
    const box_contents *contents;
    gpuj2k_palette palette; /* with no columns if there is none */
    component_size columns[MOST_PALETTE_COLUMNS];
    uint8_t column_alphas[MOST_PALETTE_COLUMNS];
    uint32_t count, opaque_count;
    gpuj2k_alpha first_alpha;
} channel_plan;

/* Checks and copies an item of a caller's array. */
bool channel_read(gpuj2k_channel *channel, const gpuj2k_channel *theirs, uint32_t index,
                  diagnosis *why);

bool channels_init(channel_plan *plan, const box_contents *contents, diagnosis *why);
/* The first `colour_count` channels that are not alpha are the colours. */
void write_channels(field_writer *out, const channel_plan *plan, uint32_t colour_count,
                    diagnosis *why);

/* These take another file's boxes, any of which may be NULL. */
void copy_palette(field_writer *out, const gpuj2k_box *pclr, const gpuj2k_box *cmap,
                  const jp2_header *header);
void copy_definitions(field_writer *out, const gpuj2k_box *cdef, bool is_jph, diagnosis *why);

#endif
