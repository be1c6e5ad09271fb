/* Writes the boxes that come before the codestream's in a JP2 or JPH file (T.800 annex I). */
#ifndef CONTAINER_BOX_WRITER_H
#define CONTAINER_BOX_WRITER_H

#include "container/boxes.h"
#include "container/bytes.h"
#include "container/parameters.h"

typedef struct {
    const image_size *size;
    gpuj2k_colour_space colour_space;
    const uint8_t *alphas; /* a gpuj2k_alpha for each component, or NULL */
    const gpuj2k_metadata *metadata;
    bool is_ht;
} box_contents;

bool write_boxes(field_writer *out, const box_contents *contents, diagnosis *why);
/* Another file's boxes, under the brand that the block coder calls for. */
void copy_boxes(field_writer *out, const box_list *file, bool is_ht, diagnosis *why);

#endif
