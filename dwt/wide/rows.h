/* A patch of a wide level on the CPU's vector units, row by row. */
#ifndef DWT_WIDE_ROWS_H
#define DWT_WIDE_ROWS_H

#include "base/cpu.h"
#include "dwt/wide/quads.h"

enum { PATCH_QUADS_ACROSS = 256, PATCH_QUADS_DOWN = 32 };

/* `quads` is at most that wide. The level reads at least two rows and two columns. */
typedef void wide_patch_transform(const wide_level *level, rect quads);

VECTOR_DECLARE(wide_patch_transform, analyse_wide_patch);
VECTOR_DECLARE(wide_patch_transform, synthesise_wide_patch);

#endif
