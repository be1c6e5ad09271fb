/* What the writers of boxes share: the description of a new file, and a box's framing. */
#ifndef CONTAINER_BOXES_BOX_FIELDS_H
#define CONTAINER_BOXES_BOX_FIELDS_H

#include "container/boxes/boxes.h"
#include "container/bytes.h"
#include "model/parameters.h"

typedef struct {
    const image_size *size;
    gpuj2k_colour_space colour_space;
    const uint8_t *alphas; /* a gpuj2k_alpha for each component, or NULL */
    const gpuj2k_metadata *metadata;
    bool is_ht;
    bool is_cinema; /* so that colours are X'Y'Z' unless they are said to be something else */
} box_contents;

/* A box's length is filled in at its end. */
static inline size_t begin_box(field_writer *out, const char type[4]) {
    const size_t start = out->bytes.count;
    put_u32(out, 0);
    put_bytes(out, type, 4);
    return start;
}

static inline void end_box(field_writer *out, size_t start) {
    patch_field(out, start, out->bytes.count - start, 4);
}

static inline void put_box(field_writer *out, const gpuj2k_box *box) {
    const size_t start = begin_box(out, box->type);
    put_bytes(out, box->data, box->size);
    end_box(out, start);
}

#endif
