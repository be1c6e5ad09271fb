/* Wide levels on the CPU: threads share out patches. */
#include "device/pieces.h"
#include "dwt/wide/rows.h"
#include "dwt/wide/stages.h"

typedef struct {
    const wide_level *levels;
    gpuj2k_cpu_level cpu_level;
    bool is_inverse;
} wide_work;

static uint64_t count_patches(const void *work, size_t index) {
    const wide_level *level = &((const wide_work *)work)->levels[index];
    return (uint64_t)parts_along(&level->x, 2 * PATCH_QUADS_ACROSS) *
           parts_along(&level->y, 2 * PATCH_QUADS_DOWN);
}

static void lift_plainly(const wide_level *level, rect quads, bool is_inverse) {
    for (uint32_t row = quads.y0; row < quads.y1; row++)
        for (uint32_t column = quads.x0; column < quads.x1; column++)
            if (is_inverse)
                synthesise_quad(level, column, row);
            else
                analyse_quad(level, column, row);
}

static void lift_patch(const void *context, size_t index, uint64_t piece, uint32_t worker) {
    (void)worker;
    const wide_work *work = context;
    const wide_level *level = &work->levels[index];
    const uint32_t across = parts_along(&level->x, 2 * PATCH_QUADS_ACROSS);
    const uint32_t left = (uint32_t)(piece % across) * PATCH_QUADS_ACROSS;
    const uint32_t top = (uint32_t)(piece / across) * PATCH_QUADS_DOWN;
    const rect quads = {left, top, min_u32(left + PATCH_QUADS_ACROSS, parts_along(&level->x, 2)),
                        min_u32(top + PATCH_QUADS_DOWN, parts_along(&level->y, 2))};
    /* A signal of one sample is not lifted at all, and only the plain version knows that. */
    if (work->cpu_level == GPUJ2K_CPU_PLAIN || level->x.read_length < 2 || level->y.read_length < 2)
        lift_plainly(level, quads, work->is_inverse);
    else if (work->is_inverse)
        VECTOR_SELECT(synthesise_wide_patch, work->cpu_level)(level, quads);
    else
        VECTOR_SELECT(analyse_wide_patch, work->cpu_level)(level, quads);
}

void lift_wide_levels_cpu(queue *q, const wide_level *levels, size_t count, bool is_inverse) {
    const wide_work work = {levels, q->cpu_level, is_inverse};
    run_pieces(q, count, &(piece_work){&work, count_patches, lift_patch});
}
