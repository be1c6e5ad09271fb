/* How a job that is too large for one round is cut into strips of rows. */
#ifndef DEVICE_STRIPS_H
#define DEVICE_STRIPS_H

#include "device/chunk.h"
#include "model/geometry.h"

typedef struct {
    uint32_t tile_y0, tile_height; /* the grid of tiles */
    uint32_t end;                  /* the row after the job's last */
    uint64_t rows;                 /* the most in a strip */
    /* A strip that stops inside a tile stops `offset` rows past a multiple of `period`, where the
     * finest bands have just filled a row of code-blocks and little is left to carry. */
    uint64_t period, offset;
} strip_rule;

/* Whether a chunk of one job is better, or only, done in strips. */
static inline bool prefers_strips(const chunk *work, uint64_t samples) {
    return work->count == 1 && samples > min_u64(work->most_samples, 2 * work->strip_samples);
}

/* The rows for a strip of a job with this many samples in `height` rows. */
uint64_t strip_rows(const chunk *work, uint64_t samples, uint32_t height, uint64_t period);
/* A strip is whole rows of tiles, or lies inside one row of them. */
uint32_t strip_end(const strip_rule *rule, uint32_t start);
/* Whether a strip that ends here leaves no tile unfinished. */
bool strip_ends_tiles(const strip_rule *rule, uint32_t end);

#endif
