/* Writes the boxes that come before the codestream's in a JP2, JPH or JPX file (T.800 annex I). */
#ifndef CONTAINER_BOXES_BOX_WRITER_H
#define CONTAINER_BOXES_BOX_WRITER_H

#include "container/boxes/box_fields.h"
#include "container/boxes/jp2_header.h"

bool write_boxes(field_writer *out, const box_contents *contents, diagnosis *why);

typedef struct {
    const box_list *file;
    const jp2_header *header;
    const image_size *size;
    const gpuj2k_metadata *replacement; /* for its resolution and further boxes, or NULL */
} box_source;

/* Another file's boxes, under the brand that its colour and the block coder call for. */
bool copy_boxes(field_writer *out, const box_source *source, bool is_ht, diagnosis *why);

#endif
