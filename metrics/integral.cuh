/* Summed-area tables on CUDA, by the three phases of Dang, Yan and Wu (ICPADS 2014): reduce each
 * block to the sums of its rows and columns, scan those few sums from block to block, and scan
 * inside each block. The table is written once and never read.
 *
 * A warp takes a block and walks down it. In the last phase a lane's columns come in pairs, so that
 * a warp's store is one stretch of memory. A Terms class says what is summed. It has a type `sum`
 * that holds a block's row or column, a number of TABLES, and `at(table, x, y)`; with 32-bit sums,
 * also `load_run`. Tables lie back to back, and so does their scratch. */
#ifndef METRICS_INTEGRAL_CUH
#define METRICS_INTEGRAL_CUH

#include "metrics/integral.h"
#include "pixel/pieces.cuh"

template <typename Sum> DEVICE_INLINE Sum scan_lanes(Sum value) {
    UNROLL
    for (uint32_t distance = 1; distance < WARP_SIZE; distance *= 2) {
        const Sum before = __shfl_up_sync(ALL_LANES, value, distance);
        value += lane_index() >= distance ? before : 0;
    }
    return value;
}

template <typename Sum> DEVICE_INLINE Sum of_last_lane(Sum value) {
    return __shfl_sync(ALL_LANES, value, WARP_SIZE - 1);
}

template <typename Sum> DEVICE_INLINE Sum sum_lanes(Sum value) {
    if constexpr (sizeof(Sum) == sizeof(uint32_t))
        return static_cast<Sum>(warp_sum(static_cast<uint32_t>(value)));
    else
        return of_last_lane(scan_lanes(value));
}

/* Turns a row of a block into its running sums. */
template <typename Sum, uint32_t COLUMNS> DEVICE_INLINE void scan_row(Sum (&row)[COLUMNS]) {
    Sum before = 0;
    UNROLL
    for (uint32_t i = 0; i < COLUMNS; i += 2) {
        const Sum through = before + scan_lanes<Sum>(row[i] + row[i + 1]);
        row[i] = through - row[i + 1];
        row[i + 1] = through;
        before = i + 2 < COLUMNS ? of_last_lane(through) : 0;
    }
}

template <typename Terms>
constexpr bool IS_NARROW = sizeof(typename Terms::sum) == sizeof(uint32_t);
/* So many rows are loaded together, to have enough bytes in flight. */
template <typename Terms> constexpr uint32_t ROWS_AT_ONCE = IS_NARROW<Terms> ? 4 : 1;

struct warp_block {
    uint32_t table, column, left, top, bottom, width;
    uint64_t *column_sums, *block_sums; /* for its row of blocks */
    uint64_t *row_sums;                 /* for its column of blocks */

    __device__ warp_block(const block_grid &grid, uint64_t *scratch)
        : table(blockIdx.y), column(piece_of_warp() % grid.across), left(column * grid.block_width),
          top(piece_of_warp() / grid.across * grid.block_height),
          bottom(min_u32(top + grid.block_height, grid.height)), width(grid.width) {
        uint64_t *const own = scratch + table * scratch_words(&grid);
        column_sums = own + piece_of_warp() / grid.across * (uint64_t{width} + grid.across);
        block_sums = column_sums + width;
        row_sums = own + column_sum_words(&grid) + uint64_t{column} * grid.height;
    }

    /* A lane's columns come in runs of neighbours. */
    template <uint32_t RUN = 2> __device__ uint32_t x(uint32_t index) const {
        return left + (index / RUN * WARP_SIZE + lane_index()) * RUN + index % RUN;
    }

    /* Samples outside the block read as 0. */
    template <uint32_t RUN, typename Terms, uint32_t ROWS, uint32_t COLUMNS>
    __device__ void load_rows(const Terms &terms, uint32_t y,
                              typename Terms::sum (&rows)[ROWS][COLUMNS]) const {
        if constexpr (IS_NARROW<Terms>) {
            if (y + ROWS <= bottom && left + COLUMNS * WARP_SIZE <= width) {
                UNROLL
                for (uint32_t i = 0; i < ROWS * COLUMNS; i += RUN)
                    terms.template load_run<RUN>(x<RUN>(i % COLUMNS), y + i / COLUMNS,
                                                 &rows[i / COLUMNS][i % COLUMNS]);
                return;
            }
        }
        UNROLL
        for (uint32_t r = 0; r < ROWS; r++) {
            UNROLL
            for (uint32_t i = 0; i < COLUMNS; i++)
                rows[r][i] =
                    y + r < bottom && x<RUN>(i) < width ? terms.at(table, x<RUN>(i), y + r) : 0;
        }
    }
};

template <typename Terms, uint32_t COLUMNS>
static __global__ __launch_bounds__(THREADS_PER_BLOCK) void reduce_blocks(Terms terms,
                                                                          block_grid grid,
                                                                          uint64_t *scratch) {
    using sum = typename Terms::sum;
    constexpr uint32_t ROWS = 2 * ROWS_AT_ONCE<Terms>;
    if (piece_of_warp() >= grid.across * grid.down)
        return;
    const warp_block block(grid, scratch);
    sum columns[COLUMNS] = {}, rows[ROWS][COLUMNS];
    for (uint32_t y = block.top; y < block.bottom; y += ROWS) {
        sum of_own_row = 0;
        block.load_rows<COLUMNS>(terms, y, rows);
        UNROLL
        for (uint32_t r = 0; r < ROWS; r++) {
            sum of_row = 0;
            UNROLL
            for (uint32_t i = 0; i < COLUMNS; i++) {
                columns[i] += rows[r][i];
                of_row += rows[r][i];
            }
            of_row = sum_lanes(of_row);
            of_own_row = lane_index() == r ? of_row : of_own_row;
        }
        if (lane_index() < min_u32(ROWS, block.bottom - y))
            block.row_sums[y + lane_index()] = static_cast<uint64_t>(of_own_row);
    }
    uint64_t total = 0;
    UNROLL
    for (uint32_t i = 0; i < COLUMNS; i++) {
        total += static_cast<uint64_t>(columns[i]);
        if (block.x<COLUMNS>(i) < grid.width)
            block.column_sums[block.x<COLUMNS>(i)] = static_cast<uint64_t>(columns[i]);
    }
    total = sum_lanes(total);
    if (lane_index() == 0)
        block.block_sums[block.column] = total;
}

/* Replaces each sum by that of the blocks before it: above it, or to its left. */
static __global__ __launch_bounds__(THREADS_PER_BLOCK) void scan_between_blocks(block_grid grid,
                                                                                uint64_t *scratch) {
    constexpr uint32_t AT_ONCE = 16;
    const uint32_t index = blockIdx.x * THREADS_PER_BLOCK + threadIdx.x;
    const uint32_t columns = grid.width + grid.across;
    if (index >= columns + grid.height)
        return;
    const bool runs_down = index < columns;
    uint64_t *const sums = scratch + blockIdx.y * scratch_words(&grid) +
                           (runs_down ? index : column_sum_words(&grid) + (index - columns));
    const uint64_t stride = runs_down ? columns : grid.height;
    const uint32_t count = runs_down ? grid.down : grid.across;
    uint64_t before = 0, loaded[AT_ONCE];
    for (uint32_t first = 0; first < count; first += AT_ONCE) {
        UNROLL
        for (uint32_t i = 0; i < AT_ONCE; i++)
            loaded[i] = first + i < count ? sums[(first + i) * stride] : 0;
        UNROLL
        for (uint32_t i = 0; i < AT_ONCE; i++) {
            if (first + i < count)
                sums[(first + i) * stride] = before;
            before += loaded[i];
        }
    }
}

/* The table's row just above a block. */
template <uint32_t COLUMNS>
DEVICE_INLINE void find_row_above(const warp_block &block, uint64_t (&row)[COLUMNS]) {
    uint64_t corner = 0;
    for (uint32_t column = lane_index(); column < block.column; column += WARP_SIZE)
        corner += block.block_sums[column];
    corner = sum_lanes(corner);
    UNROLL
    for (uint32_t i = 0; i < COLUMNS; i++)
        row[i] = block.x(i) < block.width ? block.column_sums[block.x(i)] : 0;
    row[0] += lane_index() == 0 ? corner : 0;
    scan_row(row);
}

template <uint32_t COLUMNS>
DEVICE_INLINE void store_row(const warp_block &block, uint64_t *to,
                             const uint64_t (&row)[COLUMNS]) {
    using pair = aligned_run<uint64_t, 2>;
    const bool is_aligned = reinterpret_cast<uintptr_t>(to) % alignof(pair) == 0;
    UNROLL
    for (uint32_t i = 0; i < COLUMNS; i += 2) {
        const uint32_t x = block.x(i);
        if (is_aligned && x + 1 < block.width) {
            *reinterpret_cast<pair *>(to + x) = {{row[i], row[i + 1]}};
        } else if (x < block.width) {
            to[x] = row[i];
            if (x + 1 < block.width)
                to[x + 1] = row[i + 1];
        }
    }
}

template <typename Terms, uint32_t COLUMNS>
static __global__
__launch_bounds__(THREADS_PER_BLOCK) void scan_blocks(Terms terms, block_grid grid,
                                                      uint64_t *scratch, uint64_t *tables) {
    if (piece_of_warp() >= grid.across * grid.down)
        return;
    const warp_block block(grid, scratch);
    uint64_t *const table = tables + uint64_t{block.table} * grid.width * grid.height;
    uint64_t sums[COLUMNS], to_the_left[ROWS_AT_ONCE<Terms>];
    typename Terms::sum rows[ROWS_AT_ONCE<Terms>][COLUMNS];
    find_row_above(block, sums);
    for (uint32_t y = block.top; y < block.bottom; y += ROWS_AT_ONCE<Terms>) {
        UNROLL
        for (uint32_t r = 0; r < ROWS_AT_ONCE<Terms>; r++)
            to_the_left[r] = y + r < block.bottom ? block.row_sums[y + r] : 0;
        block.load_rows<2>(terms, y, rows);
        UNROLL
        for (uint32_t r = 0; r < ROWS_AT_ONCE<Terms>; r++) {
            scan_row(rows[r]);
            UNROLL
            for (uint32_t i = 0; i < COLUMNS; i++)
                sums[i] += to_the_left[r] + static_cast<uint64_t>(rows[r][i]);
            if (y + r < block.bottom)
                store_row(block, table + uint64_t{y + r} * grid.width, sums);
        }
    }
}

/* BLOCK_WIDTH must be the grid's. */
template <uint32_t BLOCK_WIDTH, typename Terms>
static cudaError_t launch_integral(cudaStream_t stream, const Terms &terms, const block_grid &grid,
                                   uint64_t *scratch, uint64_t *tables) {
    constexpr uint32_t COLUMNS = BLOCK_WIDTH / WARP_SIZE;
    const dim3 blocks(ceil_divide(grid.across * grid.down, WARPS_PER_BLOCK), Terms::TABLES);
    const dim3 scans(ceil_divide(grid.width + grid.across + grid.height, THREADS_PER_BLOCK),
                     Terms::TABLES);
    cudaError_t result = launch_kernel({stream}, reduce_blocks<Terms, COLUMNS>, blocks,
                                       THREADS_PER_BLOCK, 0, terms, grid, scratch);
    result = result ? result
                    : launch_kernel({stream}, scan_between_blocks, scans, THREADS_PER_BLOCK, 0,
                                    grid, scratch);
    return result ? result
                  : launch_kernel({stream}, scan_blocks<Terms, COLUMNS>, blocks, THREADS_PER_BLOCK,
                                  0, terms, grid, scratch, tables);
}

#endif
