/* How the CPU's pixel stages cut a job into strips of rows for the threads. */
#ifndef PIXEL_PIECES_H
#define PIXEL_PIECES_H

#include "device/pieces.h"
#include "model/geometry.h"

/* A rule of thumb: enough work to outweigh handing it to a thread. */
enum { PIXELS_PER_PIECE = 1 << 15 };

static inline uint32_t rows_per_piece(uint32_t width) {
    return ceil_divide(PIXELS_PER_PIECE, width);
}

static inline uint64_t count_pieces(uint32_t width, uint32_t height) {
    return width ? ceil_divide(height, rows_per_piece(width)) : 0;
}

static inline rect area_of_piece(uint32_t width, uint32_t height, uint64_t piece) {
    const uint32_t rows = rows_per_piece(width), top = (uint32_t)piece * rows;
    return (rect){0, top, width, top + min_u32(rows, height - top)};
}

#endif
