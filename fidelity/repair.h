/* The stage that brings every sample's error within a limit, by changing single quantiser indices.
 *
 * With a coarse step, a few samples in a hundred are too far out, where the errors of several
 * coefficients happen to add up. Most coefficients could nearly as well have been rounded the other
 * way. So for such a sample, the stage tries a change of one in each detail coefficient of the
 * outermost level that lies on or beside it, and takes the change that leaves the neighbourhood
 * best. The wavelet is linear, so what a change does to the errors is known without a transform.
 *
 * Samples are repaired in square *cells* on a grid. A change reaches a little outside its cell, so
 * the cells have four colours, like the squares of a 2x2 pattern, and one colour is worked on at a
 * time. What one cell spoils in another is mended in that one's next *turn*. Everything is in
 * integers and in a fixed order, so the result depends on neither back end nor threads. */
#ifndef FIDELITY_REPAIR_H
#define FIDELITY_REPAIR_H

#include "device/queue.h"
#include "model/work.h"

BEGIN_C_DECLARATIONS

enum {
    ERROR_LIMIT = 1024, /* errors are counted in units that make this the largest allowed */
    CELL_SHIFT = 4,
    CELL_SIDE = 1 << CELL_SHIFT,
    CELL_COLOURS = 4,
    REPAIR_TURNS = 8 * CELL_COLOURS,
    /* No row depends on one further away than this. Influence moves by a cell whenever the turn
     * goes to the other rows of cells, which is every second time. */
    REPAIR_REACH = (REPAIR_TURNS / 2 + 2) * CELL_SIDE
};

typedef struct { /* one component of a tile, or the three of a colour transform */
    /* Planes that start at the corner of `area`. The errors are those of the decoded channels.
     * Each coefficient's index lies where the wavelet interleaves it, beside the sum of its
     * changes.
     */
    int16_t *errors[3];
    int8_t *indices[3], *changes[3];
    uint32_t pitch;
    rect extent;         /* of the whole tile-component */
    rect area;           /* those of its rows that the planes hold */
    rect checked;        /* those of them that must come out within the limit */
    int32_t steps[3][4]; /* by orientation, in the errors' units. 0 if there is no wavelet level */
    uint32_t components;
    uint32_t *has_failed; /* raised if an error in the checked rows is left beyond the limit */
} repair_task;

/* The grid moves back after each round of the colours. Otherwise two cells could push an excess to
 * and fro across their edge for ever. */
SHARED_INLINE uint32_t grid_offset(uint32_t turn) {
    return turn / CELL_COLOURS * (CELL_SIDE / 2 - 1) % CELL_SIDE;
}

SHARED_INLINE uint32_t cell_at(uint32_t position, uint32_t turn) {
    return (uint32_t)(((uint64_t)position + grid_offset(turn)) >> CELL_SHIFT);
}

/* The cells that have a turn, numbered among those of their colour. After the last turn comes the
 * check, of all cells. */
SHARED_INLINE rect cells_in_turn(const repair_task *task, uint32_t turn) {
    const rect area = task->area;
    if (turn == REPAIR_TURNS)
        return (rect){area.x0 >> CELL_SHIFT, task->checked.y0 >> CELL_SHIFT,
                      ceil_shift(area.x1, CELL_SHIFT), ceil_shift(task->checked.y1, CELL_SHIFT)};
    const rect cells = {cell_at(area.x0, turn), cell_at(area.y0, turn),
                        cell_at(area.x1 - 1, turn) + 1, cell_at(area.y1 - 1, turn) + 1};
    return rect_band(cells, turn % CELL_COLOURS);
}

typedef void repair_stage(queue *q, const repair_task *tasks, size_t count);

repair_stage repair_errors_cpu, repair_errors_cuda;

END_C_DECLARATIONS
#endif
