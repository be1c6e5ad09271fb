/* A patch goes from top to bottom, and keeps the few rows that the vertical steps still need. Each
 * row is held in *halves*: its even and its odd columns apart, with a quad more on either side. So
 * every step is a loop over adjacent values, which the compiler turns into vectors. */
#include "dwt/wide/rows.h"

typedef struct {
    int64_t half[2][PATCH_QUADS_ACROSS + 2]; /* the patch's first quad is at index 1 */
} split_row;

typedef struct {
    uint32_t first, end;
} index_range;

typedef struct {
    const wide_level *level;
    int64_t left; /* the position of half[0][0] */
    uint32_t quads;
} patch_columns;

static patch_columns columns_of(const wide_level *level, rect quads) {
    return (patch_columns){level, quad_position(&level->x, quads.x0) - 2, rect_width(quads)};
}

/* The indices in a half, from `first` to `end`, at which start + 2 * index lies within `length`. */
static index_range indices_within(int64_t start, uint32_t length, uint32_t first, uint32_t end) {
    const int64_t lowest = start < 0 ? (1 - start) / 2 : 0, beyond = (length - start + 1) / 2;
    const uint32_t from = min_u32(max_u32((uint32_t)lowest, first), end);
    return (index_range){from, beyond < from ? from : (uint32_t)min_u64((uint64_t)beyond, end)};
}

/* `spacing` is 2 for a row of samples, and 1 for one of a band. */
SHARED_INLINE void read_half(const patch_columns *patch, uint32_t parity, const int64_t *from,
                             uint32_t spacing, int64_t *restrict to) {
    const level_axis *x = &patch->level->x;
    const int64_t start = patch->left + parity, index = start + x->margin;
    const index_range inside = indices_within(index, x->read_length, 0, patch->quads + 2);
    const int64_t offset = spacing == 2 ? index : index >> 1;
    for (int64_t i = inside.first; i < inside.end; i++)
        to[i] = from[offset + i * spacing];
    for (int64_t i = 0; i < inside.first; i++)
        to[i] = from[(uint64_t)read_index(x, start + 2 * i) * spacing / 2];
    for (int64_t i = inside.end; i < patch->quads + 2; i++)
        to[i] = from[(uint64_t)read_index(x, start + 2 * i) * spacing / 2];
}

SHARED_INLINE void write_half(const patch_columns *patch, uint32_t parity, int64_t *restrict to,
                              uint32_t spacing, const int64_t *from) {
    const int64_t start = patch->left + parity, offset = spacing == 2 ? start : start >> 1;
    const index_range inside =
        indices_within(start, patch->level->x.written_length, 1, patch->quads + 1);
    for (int64_t i = inside.first; i < inside.end; i++)
        to[offset + i * spacing] = from[i];
}

typedef enum { STEP_PREDICT, STEP_UPDATE } lifting_step;

/* One step of analysis, or with `is_inverse` its undoing. */
SHARED_INLINE void lift_run(lifting_step step, bool is_inverse, int64_t *restrict target,
                            const int64_t *before, const int64_t *after, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const int64_t change = step == STEP_UPDATE ? update_from(before[i], after[i])
                                                   : -prediction_from(before[i], after[i]);
        target[i] += is_inverse ? -change : change;
    }
}

SHARED_INLINE void lift_down(const patch_columns *patch, lifting_step step, bool is_inverse,
                             split_row *target, const split_row *before, const split_row *after) {
    for (uint32_t parity = 0; parity < 2; parity++)
        lift_run(step, is_inverse, target->half[parity], before->half[parity], after->half[parity],
                 patch->quads + 2);
}

static void read_samples(const patch_columns *patch, int64_t y, split_row *row) {
    const wide_level *level = patch->level;
    const int64_t *line = level->plane + (uint64_t)read_index(&level->y, y) * level->x.read_length;
    for (uint32_t parity = 0; parity < 2; parity++)
        read_half(patch, parity, line, 2, row->half[parity]);
}

/* Overwrites the row. */
static void analyse_row(const patch_columns *patch, int64_t y, uint32_t y_parity, split_row *row) {
    if (!is_written(&patch->level->y, y))
        return;
    int64_t *even = row->half[0], *odd = row->half[1];
    lift_run(STEP_PREDICT, false, odd, even, even + 1, patch->quads + 1);
    lift_run(STEP_UPDATE, false, even + 1, odd, odd + 1, patch->quads);
    for (uint32_t parity = 0; parity < 2; parity++)
        write_half(patch, parity, band_row(patch->level, parity, y_parity, (uint64_t)y), 1,
                   row->half[parity]);
}

/* The quad above the patch is lifted only for its high-pass row. */
void VECTOR_NAME(analyse_wide_patch)(const wide_level *level, rect quads) {
    const patch_columns patch = columns_of(level, quads);
    split_row evens[2], odds[2];
    int64_t y = quad_position(&level->y, quads.y0) - 2;
    read_samples(&patch, y, &evens[0]);
    for (uint32_t i = 0; i <= rect_height(quads); i++, y += 2) {
        split_row *even = &evens[i % 2], *odd = &odds[i % 2];
        split_row *next_even = &evens[1 - i % 2], *last_odd = &odds[1 - i % 2];
        read_samples(&patch, y + 1, odd);
        read_samples(&patch, y + 2, next_even);
        lift_down(&patch, STEP_PREDICT, false, odd, even, next_even);
        if (i > 0) {
            lift_down(&patch, STEP_UPDATE, false, even, last_odd, odd);
            analyse_row(&patch, y, 0, even);
        }
        if (i > 1)
            analyse_row(&patch, y - 1, 1, last_odd);
    }
    analyse_row(&patch, y - 1, 1, &odds[rect_height(quads) % 2]);
}

static void synthesise_row(const patch_columns *patch, int64_t y, uint32_t y_parity,
                           split_row *row) {
    const uint32_t index = read_index(&patch->level->y, y);
    for (uint32_t parity = 0; parity < 2; parity++)
        read_half(patch, parity, band_row(patch->level, parity, y_parity, index), 1,
                  row->half[parity]);
    int64_t *even = row->half[0], *odd = row->half[1];
    lift_run(STEP_UPDATE, true, even + 1, odd, odd + 1, patch->quads + 1);
    lift_run(STEP_PREDICT, true, odd + 1, even + 1, even + 2, patch->quads);
}

static void write_samples(const patch_columns *patch, int64_t y, const split_row *row) {
    const wide_level *level = patch->level;
    for (uint32_t parity = 0; parity < 2 && is_written(&level->y, y); parity++)
        write_half(patch, parity, level->plane + y * level->x.written_length, 2, row->half[parity]);
}

/* The quad below the patch is lifted only for its even row. */
void VECTOR_NAME(synthesise_wide_patch)(const wide_level *level, rect quads) {
    const patch_columns patch = columns_of(level, quads);
    split_row evens[2], odds[2];
    int64_t y = quad_position(&level->y, quads.y0);
    synthesise_row(&patch, y - 1, 1, &odds[1]);
    for (uint32_t i = 0; i <= rect_height(quads); i++, y += 2) {
        split_row *even = &evens[i % 2], *odd = &odds[i % 2];
        split_row *last_even = &evens[1 - i % 2], *last_odd = &odds[1 - i % 2];
        synthesise_row(&patch, y, 0, even);
        synthesise_row(&patch, y + 1, 1, odd);
        lift_down(&patch, STEP_UPDATE, true, even, last_odd, odd);
        if (i > 0) {
            lift_down(&patch, STEP_PREDICT, true, last_odd, last_even, even);
            write_samples(&patch, y - 2, last_even);
            write_samples(&patch, y - 1, last_odd);
        }
    }
}
