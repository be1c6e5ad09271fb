/* One wavelet level on CUDA. A warp slides down a patch of the image, two rows at a time, and each
 * lane keeps a few columns in registers. Horizontal neighbours come by shuffle, so the outer
 * lanes only repeat columns of the patches beside them, and write nothing.
 *
 * An Access class moves rows between memory and registers: see access_*.cuh. Fetching a row is
 * apart from unpacking it, so that the next two rows are in flight while these two are lifted. */
#ifndef DWT_PATCH_WARP_CUH
#define DWT_PATCH_WARP_CUH

#include "dwt/kernels.cuh"

template <typename Access> using lane_row = uint32_t[Access::COMPONENTS][Access::COLUMNS];

template <typename Access, typename Change> DEVICE_INLINE void for_each_word(const Change &change) {
    UNROLL
    for (uint32_t c = 0; c < Access::COMPONENTS; c++) {
        UNROLL
        for (uint32_t x = 0; x < Access::COLUMNS; x++)
            change(c, x);
    }
}

/* A lane's first column has an even coordinate. At an edge that falls between two lanes, the
 * missing neighbour is the mirror image of the other one. */
template <typename Access>
DEVICE_INLINE void lift_across(const Access &access, wavelet filter, uint32_t step,
                               uint32_t (&words)[Access::COLUMNS]) {
    constexpr uint32_t LAST = Access::COLUMNS - 1;
    const uint32_t parity = step_parity(filter, step);
    const uint32_t beside = parity ? __shfl_down_sync(ALL_LANES, words[0], 1)
                                   : __shfl_up_sync(ALL_LANES, words[LAST], 1);
    const uint32_t before = access.starts_row() ? words[1] : beside;
    const uint32_t after = access.ends_row() ? words[LAST - 1] : beside;
    UNROLL
    for (uint32_t x = 0; x <= LAST; x++)
        if (x % 2 == parity)
            words[x] = lift(filter, step, words[x], x > 0 ? words[x - 1] : before,
                            x < LAST ? words[x + 1] : after);
}

template <typename Access>
DEVICE_INLINE void transform_row(const Access &access, wavelet filter, lane_row<Access> &row) {
    if (access.is_one_column()) {
        for_each_word<Access>([&](uint32_t c, uint32_t x) {
            row[c][x] = transform_single(filter, x % 2, row[c][x]);
        });
        return;
    }
    const auto scale = [&](uint32_t c, uint32_t x) {
        row[c][x] = apply_gain(filter, x % 2, row[c][x]);
    };
    if (filter.is_inverse)
        for_each_word<Access>(scale);
    UNROLL
    for (uint32_t step = 0; step < lifting_steps(filter); step++) {
        UNROLL
        for (uint32_t c = 0; c < Access::COMPONENTS; c++)
            lift_across(access, filter, step, row[c]);
    }
    if (!filter.is_inverse)
        for_each_word<Access>(scale);
}

template <typename Access>
DEVICE_INLINE void
transform_columns(const Access &access, wavelet filter, lane_row<Access> (&rows)[2],
                  uint32_t (&history)[Access::COMPONENTS][Access::COLUMNS][MAX_LIFTING_STEPS]) {
    if (access.is_one_row())
        for_each_word<Access>([&](uint32_t c, uint32_t x) {
            rows[1][c][x] = transform_single(filter, 1, rows[1][c][x]);
        });
    else
        for_each_word<Access>([&](uint32_t c, uint32_t x) {
            lift_next_pair(filter, history[c][x], &rows[0][c][x], &rows[1][c][x]);
        });
}

/* Makes the rows from `top`, which has an even coordinate, to just before `bottom`. */
template <typename Access, bool IS_INVERSE, typename Position>
DEVICE_INLINE void slide_down(Access &access, Position top, Position bottom) {
    constexpr wavelet filter = {Access::IS_FLOAT, IS_INVERSE};
    const auto steps = static_cast<Position>(lifting_steps(filter));
    const auto lead = static_cast<Position>(pair_lead(filter));
    uint32_t history[Access::COMPONENTS][Access::COLUMNS][MAX_LIFTING_STEPS] = {};
    /* The very first row reaches nothing that is written, so it need not be fetched. */
    auto second = access.fetch(top - 2 * steps + lead + 1, 1), first = second;
#pragma unroll 1
    for (Position y = top - 2 * steps; y < bottom; y += 2) {
        lane_row<Access> rows[2];
        access.unpack(first, 0, rows[0]);
        access.unpack(second, 1, rows[1]);
        if (y + 2 < bottom) {
            first = access.fetch(y + 2 + lead, 0);
            second = access.fetch(y + 3 + lead, 1);
        }
        UNROLL
        for (uint32_t parity = 0; IS_INVERSE && parity < 2; parity++)
            transform_row(access, filter, rows[parity]);
        transform_columns(access, filter, rows, history);
        if (y < top)
            continue;
        UNROLL
        for (uint32_t parity = 0; parity < 2; parity++) {
            if (!IS_INVERSE)
                transform_row(access, filter, rows[parity]);
            const Position row = y + static_cast<Position>(parity);
            if (row >= 0 && row < bottom)
                access.store(static_cast<uint32_t>(row), parity, rows[parity]);
        }
    }
}

/* A listed job has only the components that it uses. */
template <uint32_t COMPONENTS> DEVICE_INLINE patch_job copy_job(const patch_job &from) {
    patch_job job;
    job.shape = from.shape;
    UNROLL
    for (uint32_t c = 0; c < COMPONENTS; c++)
        job.component[c] = from.component[c];
    return job;
}

template <typename Access, bool IS_INVERSE>
static __global__ __launch_bounds__(THREADS_PER_BLOCK) void transform_patches(patch_list list,
                                                                              patch_job only) {
    using position = typename Access::position;
    constexpr uint32_t COMPONENTS = Access::COMPONENTS;
    const uint32_t piece = piece_of_warp();
    if (piece >= list.patches.pieces)
        return;
    const job_piece found =
        find_piece(list.patches, list.runs_backwards ? list.patches.pieces - 1 - piece : piece);
    const patch_job job = list.jobs ? copy_job<COMPONENTS>(*reinterpret_cast<const patch_job *>(
                                          list.jobs + found.job * patch_job_size(COMPONENTS)))
                                    : copy_job<COMPONENTS>(only);
    const patch_shape &shape = job.shape;
    Access access(job, found.piece % shape.patches_across);
    const int64_t top = int64_t{found.piece / shape.patches_across} * list.rows - shape.y.parity;
    const uint64_t bottom = min_u64(static_cast<uint64_t>(top + list.rows), shape.y.written_length);
    await_earlier_kernels();
    slide_down<Access, IS_INVERSE>(access, static_cast<position>(top),
                                   static_cast<position>(bottom));
    report_excess(shape.fault, access.excess);
}

#endif
