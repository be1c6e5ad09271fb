/* The repair of one cell, for every back end. Whoever includes this first defines how many lanes
 * work on a cell together, and how they meet:
 *
 *     LANES, own_lane(), sum_of_lanes(value), largest_of_lanes(value), await_lanes()
 *
 * The cell is copied with an *apron* as wide as a change reaches, and with zeros outside the tile.
 * Each move takes the worst sample, and weighs the changes beside it by a penalty on the errors
 * near the limit and beyond. The best one is made even if it is no gain, and may not be taken back
 * at once, so the search climbs out of dead ends. This is a tabu search. */
#ifndef FIDELITY_REPAIR_CELL_H
#define FIDELITY_REPAIR_CELL_H

#include "dwt/lifting.h"
#include "fidelity/repair.h"

enum {
    TAP_REACH = 4,
    APRON = TAP_REACH + 1,
    /* A move sees the samples within the apron of its own, as rows of a convenient length. */
    VIEW_ROWS = 2 * APRON + 1,
    VIEW_COLUMNS = 16,
    COPY_ROWS = CELL_SIDE + 2 * APRON,
    COPY_COLUMNS = CELL_SIDE + VIEW_COLUMNS,
    TAP_BITS = 14,
    WEIGHT_BITS = 12
};

/* These are tuned, on photographs and radiographs. Penalties are in the errors' units. */
enum {
    MOST_MOVES = 32, /* in one turn of a cell */
    TABU_MOVES = 3,
    PENALTY_FREE = ERROR_LIMIT - 150, /* below this, an error costs nothing */
    EXCESS_PENALTY = 200,             /* more for each sample that is beyond the limit */
    ONE_PENALTY = 150,                /* for an index that stops being 0, which costs bits */
    NOISE_PER_ROUND = 32              /* cells that are still wrong choose more and more freely */
};

enum { MOST_CHANGE = 4, LARGEST_ERROR = INT16_MAX };

typedef struct {
    int16_t errors[3][COPY_ROWS][COPY_COLUMNS];
    /* What the coefficients before, at and after the move's sample give each place of its view, as
     * [is vertical][coefficient][place]. */
    int16_t taps[2][3][VIEW_COLUMNS];
} cell_copy;

typedef struct {
    uint32_t x, y, component; /* of the coefficient */
    uint32_t column, row;     /* which of the three it is each way */
    int32_t direction;
    int32_t amount; /* that it moves by */
} index_move;

/* What a coefficient of 1 gives the sample at some distance: the synthesis filters of T.800 F.3.8.
 */
SHARED_INLINE int32_t synthesis_tap(uint32_t is_high, uint32_t distance) {
    switch (distance) {
    case 0:
        return is_high ? 9879 : 18270;
    case 1:
        return is_high ? -4372 : 9687;
    case 2:
        return is_high ? -1282 : -943;
    case 3:
        return is_high ? 276 : -1495;
    case 4:
        return is_high ? 438 : 0;
    default:
        return 0;
    }
}

/* The same in a signal from `start` to `end`, at whose edges the coefficient has mirror images. */
SHARED_INLINE int32_t tap_within(int64_t coefficient, int64_t sample, uint32_t start,
                                 uint32_t end) {
    const uint32_t is_high = coefficient & 1;
    if (min_u64((uint64_t)(coefficient - start), (uint64_t)(end - 1 - coefficient)) > TAP_REACH &&
        coefficient >= start && coefficient < end)
        return synthesis_tap(is_high, (uint32_t)__builtin_abs((int32_t)(sample - coefficient)));
    if (sample < start || sample >= end)
        return 0;
    if (end - start == 1)
        return (1 << TAP_BITS) >> is_high;
    int32_t sum = 0;
    for (int32_t offset = -TAP_REACH; offset <= TAP_REACH; offset++)
        if (mirror_index(sample + offset - start, end - start) == coefficient - start)
            sum += synthesis_tap(is_high, (uint32_t)__builtin_abs(offset));
    return sum;
}

/* What the inverse ICT gives a channel of a component. */
SHARED_INLINE int32_t colour_weight(uint32_t component, uint32_t channel) {
    const float luma = component == 0, cb = component == 1, cr = component == 2;
    const float weight = channel == 0   ? ICT_RED(luma, cb, cr)
                         : channel == 1 ? ICT_GREEN(luma, cb, cr)
                                        : ICT_BLUE(luma, cb, cr);
    return (int32_t)(weight * (1 << WEIGHT_BITS));
}

SHARED_INLINE size_t place_in_task(const repair_task *task, uint32_t x, uint32_t y) {
    return (size_t)(y - task->area.y0) * task->pitch + (x - task->area.x0);
}

SHARED_INLINE bool task_holds(const repair_task *task, int64_t x, int64_t y) {
    return x >= task->area.x0 && x < task->area.x1 && y >= task->area.y0 && y < task->area.y1;
}

SHARED_INLINE bool has_excess(const repair_task *task, rect cell) {
    const uint32_t across = min_u32(LANES, CELL_SIDE), width = rect_width(cell);
    int32_t highest = 0, lowest = 0;
    for (uint32_t c = 0; c < task->components; c++)
        for (uint32_t y = own_lane() / across; y < rect_height(cell); y += LANES / across) {
            const int16_t *row = task->errors[c] + place_in_task(task, cell.x0, cell.y0 + y);
            for (uint32_t x = own_lane() % across; x < width; x += across) {
                highest = max_i32(highest, row[x]);
                lowest = min_i32(lowest, row[x]);
            }
        }
    return largest_of_lanes((uint32_t)max_i32(highest, -lowest)) > ERROR_LIMIT;
}

/* The copy's corner lies an apron before that of `cell`. */
SHARED_INLINE void exchange_copy(const repair_task *task, rect cell, cell_copy *copy, bool stores) {
    const uint32_t left = min_u32(cell.x0 - task->area.x0, APRON);
    const uint32_t top = min_u32(cell.y0 - task->area.y0, APRON);
    const uint32_t width = left + rect_width(cell) + min_u32(task->area.x1 - cell.x1, APRON);
    const uint32_t height = top + rect_height(cell) + min_u32(task->area.y1 - cell.y1, APRON);
    for (uint32_t c = 0; c < task->components; c++)
        for (uint32_t y = 0; y < height; y++) {
            int16_t *theirs =
                task->errors[c] + place_in_task(task, cell.x0 - left, cell.y0 - top + y);
            int16_t *ours = &copy->errors[c][APRON - top + y][APRON - left];
            for (uint32_t x = own_lane(); x < width; x += LANES)
                (stores ? theirs : ours)[x] = (stores ? ours : theirs)[x];
        }
}

SHARED_INLINE void clear_copy(cell_copy *copy, uint32_t components) {
    for (uint32_t c = 0; c < components; c++)
        for (uint32_t y = 0; y < COPY_ROWS; y++)
            for (uint32_t x = own_lane(); x < COPY_COLUMNS; x += LANES)
                copy->errors[c][y][x] = 0;
}

/* Lanes share the places of rows of 16, so that a single lane's inner loop is one vector. */
#define FOR_PLACES(y, rows, x)                                                                     \
    for (uint32_t y = own_lane() / VIEW_COLUMNS; y < (rows); y += (LANES - 1) / VIEW_COLUMNS + 1)  \
        for (uint32_t x = own_lane() % VIEW_COLUMNS; x < VIEW_COLUMNS; x += LANES)

enum { PLACE_BITS = 2 * CELL_SHIFT + 2 };

/* Gives the largest error, above its channel, row and column in the cell. */
SHARED_INLINE uint32_t find_worst(const cell_copy *copy, rect cell, uint32_t components) {
    const uint32_t width = rect_width(cell);
    uint32_t worst = 0;
    for (uint32_t c = 0; c < components; c++)
        FOR_PLACES(y, rect_height(cell), x) {
            const uint32_t error =
                (uint32_t)__builtin_abs(copy->errors[c][APRON + y][APRON + (size_t)x]);
            const uint32_t key = error << PLACE_BITS | (c * CELL_SIDE + y) * CELL_SIDE | x;
            worst = max_u32(worst, key & (0U - (x < width)));
        }
    return largest_of_lanes(worst);
}

SHARED_INLINE void set_taps(const repair_task *task, cell_copy *copy, uint32_t x, uint32_t y) {
    FOR_PLACES(i, 2 * 3, place) {
        const bool is_vertical = i >= 3;
        const int64_t centre = is_vertical ? y : x;
        copy->taps[is_vertical][i % 3][place] =
            (int16_t)(place >= VIEW_ROWS
                          ? 0
                          : tap_within(centre + i % 3 - 1, centre + place - APRON,
                                       is_vertical ? task->extent.y0 : task->extent.x0,
                                       is_vertical ? task->extent.y1 : task->extent.x1));
    }
}

SHARED_INLINE int32_t penalty_of(int32_t error) {
    const int32_t size = __builtin_abs(error);
    return max_i32(size - PENALTY_FREE, 0) + (size > ERROR_LIMIT ? EXCESS_PENALTY : 0);
}

/* Gives the penalty of the view at (left, top) after a move, which it also makes if asked. */
SHARED_INLINE uint32_t weigh_move(cell_copy *copy, uint32_t components, uint32_t left, uint32_t top,
                                  const index_move *move, bool makes_it) {
    const int16_t *across = copy->taps[0][move->column], *down = copy->taps[1][move->row];
    int32_t penalty = 0;
    for (uint32_t c = 0; c < components; c++) {
        const int32_t amount = move->amount * colour_weight(move->component, c) >> WEIGHT_BITS;
        FOR_PLACES(y, VIEW_ROWS, x) {
            int16_t *error = &copy->errors[c][top + y][(size_t)left + x];
            const int32_t in_row = (amount * down[y] + (1 << (TAP_BITS - 1))) >> TAP_BITS;
            const int32_t moved =
                *error + ((in_row * across[x] + (1 << (TAP_BITS - 1))) >> TAP_BITS);
            if (makes_it)
                *error = (int16_t)min_i32(max_i32(moved, -LARGEST_ERROR), LARGEST_ERROR);
            else
                penalty += penalty_of(moved);
        }
    }
    return makes_it ? 0 : sum_of_lanes((uint32_t)penalty);
}

/* The history has these 16 bits for each of the cell's last moves. */
SHARED_INLINE uint32_t tabu_code(const index_move *move, int32_t direction) {
    return (move->component + 1) << 14 | (move->y & 63) << 7 | (move->x & 63) << 1 |
           (direction > 0);
}

SHARED_INLINE bool is_tabu(uint64_t history, uint32_t code) {
    bool is = false;
    for (int32_t i = 0; i < TABU_MOVES; i++)
        is |= (history >> 16 * i & UINT16_MAX) == code;
    return is;
}

/* Fills in the move that works against a sample's error, and gives what its bits are thought to
 * cost. Its direction is 0 if there is none. */
SHARED_INLINE uint32_t propose_move(const repair_task *task, const cell_copy *copy,
                                    uint32_t channel, int32_t error, uint64_t history,
                                    index_move *move) {
    const int32_t step = task->steps[move->component][(move->y & 1) << 1 | (move->x & 1)];
    const int32_t tap = copy->taps[0][move->column][APRON] * copy->taps[1][move->row][APRON];
    const int32_t weight = colour_weight(move->component, channel);
    const int32_t direction = ((tap > 0) != (weight > 0)) == (error > 0) ? 1 : -1;
    if (!step || !tap || !weight || is_tabu(history, tabu_code(move, -direction)))
        return 0;
    const size_t place = place_in_task(task, move->x, move->y);
    const int32_t change = task->changes[move->component][place];
    const int32_t index = task->indices[move->component][place] + change;
    if (change * direction >= MOST_CHANGE)
        return 0;
    const bool passes_zero = !index || index == -direction;
    move->direction = direction;
    move->amount = direction * (passes_zero ? step + step / 2 : step);
    return !index ? 2 * ONE_PENALTY : passes_zero ? 0 : ONE_PENALTY;
}

/* Two rounds of Fibonacci hashing. */
SHARED_INLINE uint32_t noise_of(uint64_t history, uint32_t turn, uint32_t candidate) {
    const uint32_t hash = ((uint32_t)history + (turn << 5 | candidate)) * 0x9E3779B9U;
    return ((hash ^ hash >> 15) * 0x9E3779B9U >> 24) * NOISE_PER_ROUND * (turn / CELL_COLOURS) >> 8;
}

/* For the sample that find_worst has given. */
SHARED_INLINE index_move choose_move(const repair_task *task, rect cell, cell_copy *copy,
                                     uint32_t components, uint32_t worst, uint64_t history,
                                     uint32_t turn) {
    const uint32_t left = worst % CELL_SIDE, top = worst / CELL_SIDE % CELL_SIDE;
    const uint32_t channel = worst % (1 << PLACE_BITS) / (CELL_SIDE * CELL_SIDE);
    const int32_t error = copy->errors[channel][APRON + top][APRON + left];
    set_taps(task, copy, cell.x0 + left, cell.y0 + top);
    await_lanes();
    index_move best = {0, 0, 0, 0, 0, 0, 0};
    uint32_t least = UINT32_MAX;
    for (uint32_t i = 0; i < 9 * components; i++) {
        const int64_t x = (int64_t)cell.x0 + left + i % 3 - 1;
        const int64_t y = (int64_t)cell.y0 + top + i / 3 % 3 - 1;
        if (!task_holds(task, x, y))
            continue;
        index_move move = {(uint32_t)x, (uint32_t)y, i / 9, i % 3, i / 3 % 3, 0, 0};
        uint32_t cost = propose_move(task, copy, channel, error, history, &move);
        if (!move.direction)
            continue;
        cost += weigh_move(copy, components, left, top, &move, false);
        cost += noise_of(history, turn, i);
        if (cost < least) {
            least = cost;
            best = move;
        }
    }
    return best;
}

SHARED_INLINE void repair_copy(const repair_task *task, rect cell, cell_copy *copy,
                               uint32_t components, uint32_t turn) {
    uint64_t history = 0;
    for (int32_t moves = 0; moves < MOST_MOVES; moves++) {
        const uint32_t worst = find_worst(copy, cell, components);
        if (worst >> PLACE_BITS <= ERROR_LIMIT)
            return;
        const index_move move = choose_move(task, cell, copy, components, worst, history, turn);
        await_lanes();
        if (!move.direction)
            return;
        (void)weigh_move(copy, components, worst % CELL_SIDE, worst / CELL_SIDE % CELL_SIDE, &move,
                         true);
        if (own_lane() == 0) {
            int8_t *change = &task->changes[move.component][place_in_task(task, move.x, move.y)];
            *change = (int8_t)(*change + move.direction);
        }
        history = history << 16 | tabu_code(&move, move.direction);
        await_lanes();
    }
}

SHARED_INLINE uint32_t cell_start(uint32_t index, uint32_t turn) {
    const uint64_t moved = (uint64_t)index << CELL_SHIFT;
    return (uint32_t)min_u64(moved - min_u64(moved, grid_offset(turn)), UINT32_MAX);
}

/* (x, y) is one of cells_in_turn. */
SHARED_INLINE void visit_cell(const repair_task *task, uint32_t turn, uint32_t x, uint32_t y,
                              cell_copy *copy) {
    if (turn == REPAIR_TURNS) {
        if (has_excess(task, rect_of_cell(x, y, CELL_SHIFT, CELL_SHIFT, task->checked)) &&
            own_lane() == 0)
            raise_flags(task->has_failed, 1);
        return;
    }
    const uint32_t column = 2 * x + turn % 2, row = 2 * y + turn / 2 % 2;
    const rect whole = {cell_start(column, turn), cell_start(row, turn),
                        cell_start(column + 1, turn), cell_start(row + 1, turn)};
    const rect cell = rect_intersect(whole, task->area);
    if (!has_excess(task, cell))
        return;
    clear_copy(copy, task->components);
    await_lanes();
    exchange_copy(task, cell, copy, false);
    await_lanes();
    if (task->components == 1)
        repair_copy(task, cell, copy, 1, turn);
    else
        repair_copy(task, cell, copy, 3, turn);
    exchange_copy(task, cell, copy, true);
}

#endif
