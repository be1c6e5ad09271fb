/* A file as a list of pieces: header bytes made here, and ranges of code-blocks that lie elsewhere.
 */
#ifndef CONTAINER_FILE_LAYOUT_H
#define CONTAINER_FILE_LAYOUT_H

#include "container/bytes.h"

#define HEADER_PIECE UINT32_MAX

typedef struct {
    uint64_t offset; /* in the file */
    uint32_t block;  /* or HEADER_PIECE */
    uint32_t start, size;
} file_piece;

typedef struct {
    field_writer headers; /* whose `failed` stands for the whole layout */
    LIST_OF(file_piece) pieces;
} file_layout;

static inline void layout_add(file_layout *layout, uint32_t block, size_t start, size_t size) {
    layout->headers.failed |=
        start + size > UINT32_MAX ||
        !list_push(&layout->pieces, (file_piece){0, block, (uint32_t)start, (uint32_t)size});
}

/* Adds the header bytes from `start` on as a piece. */
static inline void layout_add_header(file_layout *layout, size_t start) {
    layout_add(layout, HEADER_PIECE, start, layout->headers.bytes.count - start);
}

/* Likewise, in the place of an earlier piece: lengths are known only after what they describe. */
static inline void layout_fill_header(file_layout *layout, size_t piece, size_t start) {
    layout_add_header(layout, start);
    if (!layout->headers.failed)
        layout->pieces.items[piece] = layout->pieces.items[--layout->pieces.count];
}

/* Sets the pieces' offsets, and gives the offset after the last. */
static inline uint64_t layout_place(file_layout *layout, uint64_t offset) {
    for (size_t i = 0; i < layout->pieces.count; i++) {
        layout->pieces.items[i].offset = offset;
        offset += layout->pieces.items[i].size;
    }
    return offset;
}

static inline void layout_free(file_layout *layout) {
    list_free(&layout->headers.bytes);
    list_free(&layout->pieces);
}

#endif
