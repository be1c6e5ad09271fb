/* One wavelet level on the CPU's vector units, a patch of the written rectangle at a time. */
#ifndef DWT_PATCH_H
#define DWT_PATCH_H

#include "base/cpu.h"
#include "dwt/axis.h"

enum {
    MAX_PATCH_WIDTH = 4096,
    /* Each half of a row, low-pass or high-pass, has a widest vector of slack before it and two
     * after it. */
    HALF_ROW_SLACK = 16,
    HALF_ROW_WORDS = MAX_PATCH_WIDTH / 2 + 3 * HALF_ROW_SLACK,
    /* For each component: two rows in their order, two in halves, and the lifting's history. */
    PATCH_WORDS = 3 * (4 + MAX_LIFTING_STEPS) * 2 * HALF_ROW_WORDS
};

typedef struct {
    const level_job *job; /* reads at least two rows and two columns */
    level_axis x, y;
    int64_t left, top;      /* positions with even coordinates */
    uint32_t width, height; /* even; they may reach one sample past the written rectangle */
    uint32_t *words;        /* PATCH_WORDS of working memory */
} patch;

typedef void patch_transform(const patch *part);

VECTOR_DECLARE(patch_transform, analyse_patch);
VECTOR_DECLARE(patch_transform, synthesise_patch);

#endif
