/* The 5/3 wavelet (T.800 F.3.8.1 and F.4.8.1) on wide elements.
 *
 * A *quad* is the 2x2 samples from an even column and row, which become one coefficient of each
 * band. Either direction makes a quad from the 5x5 values around it, with nothing kept between
 * quads. That is the plain version, and what each thread of a kernel does. Nothing wraps: 37 planes
 * and the growth of 32 levels leave room in 64 bits. */
#ifndef DWT_WIDE_QUADS_H
#define DWT_WIDE_QUADS_H

#include "dwt/axis.h"

typedef struct { /* one component of a level_job, with no port */
    level_axis x, y;
    int64_t *band[4], *plane;
} wide_level;

enum { QUAD_SUPPORT = 5 };

SHARED_INLINE int64_t prediction_from(int64_t before, int64_t after) {
    return (before + after) >> 1;
}

SHARED_INLINE int64_t update_from(int64_t before, int64_t after) {
    return (before + after + 2) >> 2;
}

/* The position of a quad's first sample, which is -1 if the rectangle starts at an odd one. */
SHARED_INLINE int64_t quad_position(const level_axis *axis, uint32_t quad) {
    return 2 * (int64_t)quad - axis->parity;
}

/* From the samples that start two before a pair, to its low-pass and high-pass coefficient. */
SHARED_INLINE void analyse_pair(const level_axis *axis, const int64_t in[QUAD_SUPPORT],
                                int64_t *low, int64_t *high) {
    const int64_t earlier = in[1] - prediction_from(in[0], in[2]);
    const int64_t own = in[3] - prediction_from(in[2], in[4]);
    *low = in[2] + update_from(earlier, own);
    *high = axis->read_length == 1 ? 2 * in[2] : own;
}

/* From the interleaved coefficients that start one before a pair, to its samples. */
SHARED_INLINE void synthesise_pair(const level_axis *axis, const int64_t in[QUAD_SUPPORT],
                                   int64_t *even, int64_t *odd) {
    const int64_t own = in[1] - update_from(in[0], in[2]);
    const int64_t later = in[3] - update_from(in[2], in[4]);
    *even = axis->read_length == 1 ? in[1] : own;
    *odd = axis->read_length == 1 ? in[1] / 2 : in[2] + prediction_from(own, later);
}

/* Row `index` of the rectangle, in the band of these parities. A choice, not an indexed load, so
 * that a kernel keeps the level in registers. */
SHARED_INLINE int64_t *band_row(const wide_level *level, uint32_t x_parity, uint32_t y_parity,
                                uint64_t index) {
    int64_t *band = x_parity ? (y_parity ? level->band[BAND_HH] : level->band[BAND_HL])
                             : (y_parity ? level->band[BAND_LH] : level->band[BAND_LL]);
    return band + index / 2 * (x_parity ? level->x.band_length[1] : level->x.band_length[0]);
}

SHARED_INLINE void analyse_quad(const wide_level *level, uint32_t column, uint32_t row) {
    const int64_t left = quad_position(&level->x, column), top = quad_position(&level->y, row);
    const int64_t *lines[QUAD_SUPPORT];
    int64_t halves[2][QUAD_SUPPORT], in[QUAD_SUPPORT], out[2];
    UNROLL
    for (uint32_t j = 0; j < QUAD_SUPPORT; j++)
        lines[j] =
            level->plane + (uint64_t)read_index(&level->y, top - 2 + j) * level->x.read_length;
    UNROLL
    for (uint32_t i = 0; i < QUAD_SUPPORT; i++) {
        const uint32_t x = read_index(&level->x, left - 2 + i);
        UNROLL
        for (uint32_t j = 0; j < QUAD_SUPPORT; j++)
            in[j] = lines[j][x];
        analyse_pair(&level->y, in, &halves[0][i], &halves[1][i]);
    }
    UNROLL
    for (uint32_t j = 0; j < 2; j++) {
        analyse_pair(&level->x, halves[j], &out[0], &out[1]);
        UNROLL
        for (uint32_t i = 0; i < 2; i++)
            if (is_written(&level->x, left + i) && is_written(&level->y, top + j))
                band_row(level, i, j, (uint64_t)(top + j))[(left + i) / 2] = out[i];
    }
}

SHARED_INLINE void synthesise_quad(const wide_level *level, uint32_t column, uint32_t row) {
    const int64_t left = quad_position(&level->x, column), top = quad_position(&level->y, row);
    uint32_t columns[QUAD_SUPPORT];
    int64_t halves[2][QUAD_SUPPORT], in[QUAD_SUPPORT], out[2];
    UNROLL
    for (uint32_t i = 0; i < QUAD_SUPPORT; i++)
        columns[i] = read_index(&level->x, left - 1 + i) / 2;
    UNROLL
    for (uint32_t j = 0; j < QUAD_SUPPORT; j++) {
        const uint32_t y = read_index(&level->y, top - 1 + j);
        UNROLL
        for (uint32_t i = 0; i < QUAD_SUPPORT; i++)
            in[i] = band_row(level, band_present(&level->x, (i + 1) % 2),
                             band_present(&level->y, (j + 1) % 2), y)[columns[i]];
        synthesise_pair(&level->x, in, &halves[0][j], &halves[1][j]);
    }
    UNROLL
    for (uint32_t i = 0; i < 2; i++) {
        synthesise_pair(&level->y, halves[i], &out[0], &out[1]);
        UNROLL
        for (uint32_t j = 0; j < 2; j++)
            if (is_written(&level->x, left + i) && is_written(&level->y, top + j))
                level->plane[(top + j) * level->x.written_length + left + i] = out[j];
    }
}

#endif
