/* The repair of one cell, for every back end. The lanes of device/lanes.h work on it together.
 *
 * The cell is copied with an *apron* as wide as a change reaches, and with zeros outside the tile.
 * Each move takes the worst sample, and weighs the changes beside it by a penalty on the errors
 * near the limit and beyond. The best one is made even if it is no gain, and may not be taken back
 * at once, so the search climbs out of dead ends. This is a tabu search. */
#ifndef FIDELITY_REPAIR_CELL_H
#define FIDELITY_REPAIR_CELL_H

#include "device/lanes.h"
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
    /* The most in one turn of a cell. Few cells are left for the later turns, and those are hard.
     */
    EARLY_MOVES = 24,
    LATE_MOVES = 128,
    TABU_MOVES = 3,
    PENALTY_FREE = ERROR_LIMIT - 75, /* below this, an error costs nothing */
    EXCESS_PENALTY = 100,            /* more for each sample that is beyond the limit */
    ONE_PENALTY = 75,                /* for an index that stops being 0, which costs bits */
    NOISE_PER_ROUND = 16             /* cells that are still wrong choose more and more freely */
};

/* A larger step would spoil more than it mends, and its products would not fit. */
enum { MOST_CHANGE = 4, LARGEST_STEP = 4 * ERROR_LIMIT };

typedef struct {
    int16_t errors[3][COPY_ROWS][COPY_COLUMNS];
    /* What the coefficients before, at and after the move's sample give each place of its view, as
     * [is vertical][coefficient][place]. */
    int16_t taps[2][3][VIEW_COLUMNS];
} cell_copy;

typedef struct {
    uint32_t x, y, component; /* of the coefficient */
    uint32_t column, row;     /* which of the three it is each way */
    int16_t direction;
    /* That it moves by, without the sign: a move back then cancels the rounding as well. */
    int32_t amount;
} index_move;

/* What a coefficient of 1 gives the sample at an offset: the synthesis filters of T.800 F.3.8. */
LANES_INLINE int16_t synthesis_tap(bool is_high, int32_t offset) {
    const int32_t distance = __builtin_abs(offset);
    return (int16_t)((distance == 0) * (is_high ? 9879 : 18270) +
                     (distance == 1) * (is_high ? -4372 : 9687) +
                     (distance == 2) * (is_high ? -1282 : -943) +
                     (distance == 3) * (is_high ? 276 : -1495) +
                     (distance == 4) * (is_high ? 438 : 0));
}

/* The same in a signal from `start` to `end`, at whose edges the coefficient has mirror images. */
LANES_INLINE int16_t tap_near_edge(int64_t coefficient, int64_t sample, uint32_t start,
                                   uint32_t end) {
    const bool is_high = coefficient & 1;
    if (sample < start || sample >= end || sample < coefficient - TAP_REACH ||
        sample > coefficient + TAP_REACH)
        return 0;
    if (end - start == 1)
        return (int16_t)((1 << TAP_BITS) >> is_high);
    int32_t sum = 0;
    for (int32_t offset = -TAP_REACH; offset <= TAP_REACH; offset++)
        if (mirror_index(sample + offset - start, end - start) == coefficient - start)
            sum += synthesis_tap(is_high, offset);
    return (int16_t)sum;
}

/* What the inverse ICT gives a channel of a component. */
LANES_INLINE int32_t colour_weight(uint32_t component, uint32_t channel) {
    const float unit = 1 << WEIGHT_BITS;
    const int32_t of_cb = (int32_t)(channel == 1 ? ICT_GREEN(0, unit, 0) : ICT_BLUE(0, unit, 0));
    const int32_t of_cr = (int32_t)(channel == 1 ? ICT_GREEN(0, 0, unit) : ICT_RED(0, 0, unit));
    return ((component == 0) << WEIGHT_BITS) + ((component == 1) & (channel != 0)) * of_cb +
           ((component == 2) & (channel != 2)) * of_cr;
}

LANES_INLINE size_t place_in_task(const repair_task *task, uint32_t x, uint32_t y) {
    return (size_t)(y - task->area.y0) * task->pitch + (x - task->area.x0);
}

LANES_INLINE bool task_holds(const repair_task *task, int64_t x, int64_t y) {
    return x >= task->area.x0 && x < task->area.x1 && y >= task->area.y0 && y < task->area.y1;
}

/* Comes before a loop that the CPU should vectorise, and not unroll. */
#ifdef __cplusplus
#define KEEP_AS_LOOP
#else
#define KEEP_AS_LOOP _Pragma("GCC unroll 1")
#endif

/* Lanes share the places of rows of 16. Sums and maxima are kept for each of a lane's own columns,
 * in 16 bits, so that a single lane's inner loop is one vector. */
#define FOR_ROWS(y, rows)                                                                          \
    for (uint32_t y = own_lane() / VIEW_COLUMNS; (y) < (rows);                                     \
         (y) += (LANES - 1) / VIEW_COLUMNS + 1)
#define FOR_COLUMNS(x, columns)                                                                    \
    KEEP_AS_LOOP for (size_t x = own_lane() % VIEW_COLUMNS; (x) < (columns); (x) += LANES)

enum { OWN_COLUMNS = (VIEW_COLUMNS - 1) / LANES + 1 };

LANES_INLINE uint16_t size_of(int16_t error) { return (uint16_t)(error < 0 ? -error : error); }
LANES_INLINE uint16_t larger_of(uint16_t a, uint16_t b) { return a > b ? a : b; }

LANES_INLINE uint32_t largest_error(const repair_task *task, rect cell, uint32_t width) {
    uint16_t largest[OWN_COLUMNS] = {0}, overall = 0;
    for (uint32_t c = 0; c < task->components; c++)
        FOR_ROWS (y, rect_height(cell)) {
            const int16_t *row = task->errors[c] + place_in_task(task, cell.x0, cell.y0 + y);
            FOR_COLUMNS (x, width)
                largest[x / LANES] = larger_of(largest[x / LANES], size_of(row[x]));
        }
    FOR_COLUMNS (x, CELL_SIDE)
        overall = larger_of(overall, largest[x / LANES]);
    return overall;
}

LANES_INLINE bool has_excess(const repair_task *task, rect cell) {
    return largest_of_lanes(rect_width(cell) == CELL_SIDE
                                ? largest_error(task, cell, CELL_SIDE)
                                : largest_error(task, cell, rect_width(cell))) > ERROR_LIMIT;
}

/* The copy's corner lies an apron before that of `cell`. */
LANES_INLINE void exchange_copy(const repair_task *task, rect cell, cell_copy *copy, bool stores) {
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

LANES_INLINE void clear_copy(cell_copy *copy, uint32_t components) {
    for (uint32_t c = 0; c < components; c++)
        for (uint32_t y = 0; y < COPY_ROWS; y++)
            for (uint32_t x = own_lane(); x < COPY_COLUMNS; x += LANES)
                copy->errors[c][y][x] = 0;
}

enum { PLACE_BITS = 2 * CELL_SHIFT + 2 };

/* Gives the largest error, above its channel, row and column in the cell. */
LANES_INLINE uint32_t find_worst(const cell_copy *copy, rect cell, uint32_t components) {
    uint32_t keys[OWN_COLUMNS] = {0}, worst = 0;
    for (uint32_t c = 0; c < components; c++)
        FOR_ROWS (y, rect_height(cell)) {
            const uint32_t row = (c * CELL_SIDE + y) * CELL_SIDE;
            FOR_COLUMNS (x, CELL_SIDE) {
                const uint32_t size = size_of(copy->errors[c][APRON + y][APRON + x]);
                keys[x / LANES] = max_u32(keys[x / LANES], size << PLACE_BITS | row);
            }
        }
    FOR_COLUMNS (x, rect_width(cell))
        worst = max_u32(worst, keys[x / LANES] | (uint32_t)x);
    return largest_of_lanes(worst);
}

/* `row` is that of cell_copy.taps for the coefficient at this position. */
LANES_INLINE void set_row_of_taps(int16_t *row, int64_t coefficient, uint32_t centre,
                                  uint32_t start, uint32_t end) {
    const int32_t own_place = APRON + (int32_t)(coefficient - centre);
    const bool is_inside = coefficient - TAP_REACH > start && coefficient + TAP_REACH + 1 < end;
    if (is_inside) {
        FOR_COLUMNS (x, VIEW_COLUMNS)
            row[x] = synthesis_tap(coefficient & 1, (int32_t)x - own_place);
    } else {
        FOR_COLUMNS (x, VIEW_COLUMNS)
            row[x] = tap_near_edge(coefficient, coefficient + (int32_t)x - own_place, start, end);
    }
}

LANES_INLINE void set_taps(const repair_task *task, cell_copy *copy, uint32_t x, uint32_t y) {
    const rect extent = task->extent;
    FOR_ROWS (i, 2 * 3) {
        const bool is_vertical = i >= 3;
        const uint32_t centre = is_vertical ? y : x;
        set_row_of_taps(copy->taps[is_vertical][i % 3], (int64_t)centre + i % 3 - 1, centre,
                        is_vertical ? extent.y0 : extent.x0, is_vertical ? extent.y1 : extent.x1);
    }
}

/* It is capped, so that a column's penalties add up in 16 bits. */
LANES_INLINE uint16_t penalty_of(int16_t error) {
    const uint16_t size = size_of(error);
    const uint16_t capped = size < 2 * ERROR_LIMIT ? size : (uint16_t)(2 * ERROR_LIMIT);
    const uint16_t more = size > ERROR_LIMIT ? (uint16_t)EXCESS_PENALTY : 0;
    return (uint16_t)(larger_of(capped, PENALTY_FREE) - PENALTY_FREE + more);
}

LANES_INLINE int32_t amount_in(const index_move *move, uint32_t channel) {
    return move->amount * colour_weight(move->component, channel) >> WEIGHT_BITS;
}

/* Twice what such an amount gives the middle of a row of the view. */
LANES_INLINE int16_t doubled_in_row(int32_t amount, int16_t tap) {
    return (int16_t)(((amount * tap >> (TAP_BITS - 2)) + 1) >> 1);
}

/* In the form of the rounding multiplication that vector units have. */
LANES_INLINE int16_t times_tap(int16_t doubled, int16_t tap, int16_t direction) {
    return (int16_t)((int16_t)(((doubled * tap >> TAP_BITS) + 1) >> 1) * direction);
}

/* Gives the penalty that a move would leave in the view at (left, top). */
LANES_INLINE uint32_t weigh_move(const cell_copy *copy, uint32_t components, uint32_t left,
                                 uint32_t top, const index_move *move) {
    const int16_t *across = copy->taps[0][move->column];
    uint16_t sums[OWN_COLUMNS] = {0};
    for (uint32_t c = 0; c < components; c++)
        FOR_ROWS (y, VIEW_ROWS) {
            const int16_t doubled = doubled_in_row(amount_in(move, c), copy->taps[1][move->row][y]);
            const int16_t *row = &copy->errors[c][top + y][left];
            FOR_COLUMNS (x, VIEW_COLUMNS)
                sums[x / LANES] +=
                    penalty_of((int16_t)(row[x] + times_tap(doubled, across[x], move->direction)));
        }
    uint32_t penalty = 0;
    FOR_COLUMNS (x, VIEW_COLUMNS)
        penalty += sums[x / LANES];
    return sum_of_lanes(penalty);
}

LANES_INLINE void make_move(cell_copy *copy, uint32_t components, uint32_t left, uint32_t top,
                            const index_move *move) {
    int16_t across[OWN_COLUMNS];
    FOR_COLUMNS (x, VIEW_COLUMNS)
        across[x / LANES] = copy->taps[0][move->column][x];
    for (uint32_t c = 0; c < components; c++)
        FOR_ROWS (y, VIEW_ROWS) {
            const int16_t doubled = doubled_in_row(amount_in(move, c), copy->taps[1][move->row][y]);
            int16_t *row = &copy->errors[c][top + y][left];
            FOR_COLUMNS (x, VIEW_COLUMNS)
                row[x] = (int16_t)min_i32(
                    max_i32(row[x] + times_tap(doubled, across[x / LANES], move->direction),
                            -INT16_MAX),
                    INT16_MAX);
        }
}

/* The history has these 16 bits for each of the cell's last moves. */
LANES_INLINE uint32_t tabu_code(const index_move *move, int32_t direction) {
    return (move->component + 1) << 14 | (move->y & 63) << 7 | (move->x & 63) << 1 |
           (direction > 0);
}

LANES_INLINE bool is_tabu(uint64_t history, uint32_t code) {
    bool is = false;
    for (int32_t i = 0; i < TABU_MOVES; i++)
        is |= (history >> 16 * i & UINT16_MAX) == code;
    return is;
}

/* Fills in the move that works against a sample's error, and gives what its bits are thought to
 * cost. Its direction is 0 if there is none. */
LANES_INLINE uint32_t propose_move(const repair_task *task, const cell_copy *copy, uint32_t channel,
                                   int32_t error, uint64_t history, index_move *move) {
    const int32_t step = task->steps[move->component][(move->y & 1) << 1 | (move->x & 1)];
    const int32_t tap = copy->taps[0][move->column][APRON] * copy->taps[1][move->row][APRON];
    const int32_t weight = colour_weight(move->component, channel);
    const int32_t direction = ((tap > 0) != (weight > 0)) == (error > 0) ? 1 : -1;
    if (!step || step > LARGEST_STEP || !tap || !weight ||
        is_tabu(history, tabu_code(move, -direction)))
        return 0;
    const size_t place = place_in_task(task, move->x, move->y);
    const int8_t change = task->changes[move->component][place];
    const int32_t index = task->indices[move->component][place] + change;
    if (change * direction >= MOST_CHANGE)
        return 0;
    const bool passes_zero = !index || index == -direction;
    move->direction = (int16_t)direction;
    move->amount = passes_zero ? step + step / 2 : step;
    return !index ? 2 * ONE_PENALTY : passes_zero ? 0 : ONE_PENALTY;
}

/* Two rounds of Fibonacci hashing. */
LANES_INLINE uint32_t noise_of(uint64_t history, uint32_t turn, uint32_t candidate) {
    const uint32_t hash = ((uint32_t)history + (turn << 5 | candidate)) * 0x9E3779B9U;
    return ((hash ^ hash >> 15) * 0x9E3779B9U >> 24) * NOISE_PER_ROUND * (turn / CELL_COLOURS) >> 8;
}

/* For the sample that find_worst has given. */
LANES_INLINE index_move choose_move(const repair_task *task, rect cell, cell_copy *copy,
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
        cost += weigh_move(copy, components, left, top, &move);
        cost += noise_of(history, turn, i);
        if (cost < least) {
            least = cost;
            best = move;
        }
    }
    return best;
}

LANES_INLINE void repair_copy(const repair_task *task, rect cell, cell_copy *copy,
                              uint32_t components, uint32_t turn) {
    uint64_t history = 0;
    for (int32_t moves = 0; moves < (turn < REPAIR_TURNS / 2 ? EARLY_MOVES : LATE_MOVES); moves++) {
        const uint32_t worst = find_worst(copy, cell, components);
        if (worst >> PLACE_BITS <= ERROR_LIMIT)
            return;
        const index_move move = choose_move(task, cell, copy, components, worst, history, turn);
        await_lanes();
        if (!move.direction)
            return;
        make_move(copy, components, worst % CELL_SIDE, worst / CELL_SIDE % CELL_SIDE, &move);
        if (own_lane() == 0) {
            int8_t *change = &task->changes[move.component][place_in_task(task, move.x, move.y)];
            *change = (int8_t)(*change + move.direction);
        }
        history = history << 16 | tabu_code(&move, move.direction);
        await_lanes();
    }
}

LANES_INLINE uint32_t cell_start(uint32_t index, uint32_t turn) {
    const uint64_t moved = (uint64_t)index << CELL_SHIFT;
    return (uint32_t)min_u64(moved - min_u64(moved, grid_offset(turn)), UINT32_MAX);
}

/* (x, y) is one of cells_in_turn. */
LANES_INLINE void visit_cell(const repair_task *task, uint32_t turn, uint32_t x, uint32_t y,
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
