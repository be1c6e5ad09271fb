/* The two outermost levels of a large transform in one launch, so that the LL band between them,
 * which no cache would hold, stays in registers.
 *
 * As in dwt/patch_warp.cuh, a warp slides along a patch. A lane has four columns of the outer level
 * and two of the inner, and each turn takes two pairs of outer rows and one pair of inner ones. The
 * two levels together reach so far that patches must be tall. Every other one therefore slides
 * upwards, which the symmetric filters allow: two neighbours then read the rows that they share at
 * the same time, and one of them finds those in the cache.
 *
 * Rows beyond an edge are fetched from their mirror images. At the bottom that is right only for
 * the level that is lifted first, so the other takes the neighbour above in place of the one below.
 */
#include "dwt/two_levels.cuh"

#include "dwt/patch_warp.cuh"

namespace {

constexpr uint32_t OUTER_COLUMNS = 4, INNER_COLUMNS = 2;

/* The best on an H100, at 8192x8192. The 9/7 lifts 24 rows more than it writes. */
constexpr __host__ __device__ uint32_t rows_of_patch(bool is_float, bool is_inverse) {
    return !is_float ? 24 : is_inverse ? 64 : 96;
}

/* The lanes at either end that only supply neighbours. The 9/7 needs three, and gets whole sectors.
 */
constexpr __host__ __device__ uint32_t halo_lanes(bool is_float) { return is_float ? 4 : 2; }
constexpr __host__ __device__ uint32_t writing_lanes(bool is_float) {
    return WARP_SIZE - 2 * halo_lanes(is_float);
}

struct level_pair {
    uint4 *samples;
    uint2 *outer[4]; /* by band_orientation, but for LL */
    uint32_t *inner[4];
    uint32_t groups, height;               /* a group is the columns of one lane */
    uint32_t patches_across, patches_down; /* the last patches also take the rows that are left */
};

struct lane_place {
    uint32_t group, groups;
    bool writes;
};

template <uint32_t COLUMN_COUNT> struct level_lifter { /* also the Access of transform_row */
    static constexpr uint32_t COMPONENTS = 1, COLUMNS = COLUMN_COUNT;
    lane_place place;
    uint32_t rows[2][COMPONENTS][COLUMNS] = {}, history[COLUMNS][MAX_LIFTING_STEPS] = {};

    __device__ bool starts_row() const { return place.group == 0; }
    __device__ bool ends_row() const { return place.group == place.groups - 1; }
    __device__ bool is_one_column() const { return false; }

    __device__ void lift_across(wavelet filter) {
        transform_row(*this, filter, rows[0]);
        transform_row(*this, filter, rows[1]);
    }

    __device__ void lift_down(wavelet filter, int32_t last_step = -1) {
        UNROLL
        for (uint32_t x = 0; x < COLUMNS; x++)
            lift_pair_near_end(filter, history[x], &rows[0][0][x], &rows[1][0][x], last_step);
    }
};

/* Positions count rows in the order of sliding, with the parity of the rows themselves. */
struct patch_rows {
    int32_t top, bottom, height;
    bool slides_up;

    __device__ patch_rows inner() const { return {top / 2, bottom / 2, height / 2, slides_up}; }
    __device__ int32_t row_at(int32_t position) const {
        return (slides_up ? bottom : top) + (1 - 2 * slides_up) * position;
    }
    __device__ int32_t last_position() const { return bottom - top - !slides_up; }

    __device__ uint32_t row_to_read(int32_t position) const {
        const int32_t distance = max_i32(row_at(position), -row_at(position));
        return static_cast<uint32_t>(min_i32(distance, 2 * (height - 1) - distance));
    }

    __device__ bool is_written(int32_t position) const {
        return static_cast<uint32_t>(position - slides_up) < static_cast<uint32_t>(bottom - top);
    }

    /* Of a position that is written, in its band. */
    __device__ uint32_t band_row(int32_t position) const {
        return static_cast<uint32_t>(row_at(position)) / 2;
    }

    /* The step that changes the image's last row, as the pair from this position on is lifted. */
    __device__ int32_t last_step(int32_t position) const {
        return slides_up ? -1 : row_at(position) - (height - 1);
    }
};

DEVICE_INLINE uint32_t index_of(const lane_place &place, uint32_t row) {
    return row * place.groups + place.group;
}

template <bool IS_FLOAT>
DEVICE_INLINE void analyse(const level_pair &job, const lane_place &place, const patch_rows &rows) {
    constexpr wavelet filter = {IS_FLOAT, false};
    const auto steps = static_cast<int32_t>(lifting_steps(filter)),
               lead = static_cast<int32_t>(pair_lead(filter));
    const patch_rows inner_rows = rows.inner();
    level_lifter<OUTER_COLUMNS> outer = {place};
    level_lifter<INNER_COLUMNS> inner = {place};
    uint4 fetched[4];
    const auto fetch = [&](int32_t turn, int32_t pair) {
        UNROLL
        for (int32_t i = 2 * pair; i < 2 * pair + 2; i++)
            fetched[i] =
                job.samples[index_of(place, rows.row_to_read(2 * (turn + lead) + lead + i))];
    };
    fetch(-3 * steps, 0), fetch(-3 * steps, 1);
#pragma unroll 1
    for (int32_t turn = -3 * steps; turn <= inner_rows.last_position(); turn += 2) {
        UNROLL
        for (int32_t pair = 0; pair < 2; pair++) {
            const int32_t position = 2 * (turn + lead + pair);
            memcpy(outer.rows, &fetched[2 * pair], sizeof outer.rows);
            if (turn + 2 <= inner_rows.last_position())
                fetch(turn + 2, pair);
            outer.lift_down(filter);
            if (position < -2 * steps)
                continue;
            outer.lift_across(filter);
            inner.rows[pair][0][0] = outer.rows[0][0][0],
            inner.rows[pair][0][1] = outer.rows[0][0][2];
            UNROLL
            for (int32_t band = BAND_HL; band <= BAND_HH; band++)
                if (const uint32_t *words = &outer.rows[band / 2][0][band % 2];
                    place.writes && rows.is_written(position + band / 2))
                    store_streaming(
                        &job.outer[band][index_of(place, rows.band_row(position + band / 2))],
                        uint2{words[0], words[2]});
        }
        inner.lift_down(filter, inner_rows.last_step(turn + lead));
        if (turn < 0)
            continue;
        inner.lift_across(filter);
        UNROLL
        for (int32_t band = BAND_LL; band <= BAND_HH; band++)
            if (place.writes && inner_rows.is_written(turn + band / 2))
                job.inner[band][index_of(place, inner_rows.band_row(turn + band / 2))] =
                    inner.rows[band / 2][0][band % 2];
    }
}

template <bool IS_FLOAT>
DEVICE_INLINE void synthesise(const level_pair &job, const lane_place &place,
                              const patch_rows &rows) {
    constexpr wavelet filter = {IS_FLOAT, true};
    constexpr int32_t FIRST_OUTER_TURN = -2, PREFETCHED_ROWS = 4;
    const auto steps = static_cast<int32_t>(lifting_steps(filter));
    const int32_t last_turn = (rows.last_position() + steps) / 2;
    const patch_rows inner_rows = rows.inner();
    level_lifter<OUTER_COLUMNS> outer = {place};
    level_lifter<INNER_COLUMNS> inner = {place};
    uint32_t inner_bands[4];
    uint2 outer_bands[2][4] = {};
    const auto fetch_inner = [&](int32_t turn) {
        UNROLL
        for (int32_t band = BAND_LL; band <= BAND_HH; band++)
            inner_bands[band] =
                job.inner[band]
                         [index_of(place, inner_rows.row_to_read(turn + steps + band / 2) / 2)];
    };
    const auto outer_at = [&](int32_t turn, int32_t band) {
        return &job.outer[band][index_of(place, rows.row_to_read(2 * turn + band / 2) / 2)];
    };
    /* On an H100 the 9/7 gains a twentieth by prefetching, and the 5/3 loses. */
    const auto fetch_outer = [&](int32_t turn, int32_t pair) {
        UNROLL
        for (int32_t band = BAND_HL; band <= BAND_HH; band++)
            outer_bands[pair][band] = *outer_at(turn + pair, band);
        UNROLL
        for (int32_t band = BAND_HL; band <= BAND_HH; band++)
            if (IS_FLOAT && turn + PREFETCHED_ROWS <= last_turn)
                prefetch(outer_at(turn + PREFETCHED_ROWS + pair, band));
    };
    fetch_inner(FIRST_OUTER_TURN - 2 * steps);
    fetch_outer(FIRST_OUTER_TURN, 0), fetch_outer(FIRST_OUTER_TURN, 1);
#pragma unroll 1
    for (int32_t turn = FIRST_OUTER_TURN - 2 * steps; turn <= last_turn; turn += 2) {
        memcpy(inner.rows, inner_bands, sizeof inner.rows);
        if (turn + 2 <= last_turn)
            fetch_inner(turn + 2);
        inner.lift_across(filter);
        inner.lift_down(filter);
        if (turn < FIRST_OUTER_TURN)
            continue;
        UNROLL
        for (int32_t pair = 0; pair < 2; pair++) {
            outer_bands[pair][BAND_LL] = {inner.rows[pair][0][0], inner.rows[pair][0][1]};
            UNROLL
            for (int32_t band = BAND_LL; band <= BAND_HH; band++) {
                uint32_t *words = &outer.rows[band / 2][0][band % 2];
                words[0] = outer_bands[pair][band].x, words[2] = outer_bands[pair][band].y;
            }
            if (turn + 2 <= last_turn)
                fetch_outer(turn + 2, pair);
            outer.lift_across(filter);
            outer.lift_down(filter, rows.last_step(2 * (turn + pair)));
            UNROLL
            for (int32_t parity = 0; parity < 2; parity++) {
                const int32_t position = 2 * (turn + pair) - steps + parity;
                const uint32_t *words = outer.rows[parity][0];
                if (place.writes && rows.is_written(position))
                    store_streaming(&job.samples[index_of(place, rows.row_at(position))],
                                    uint4{words[0], words[1], words[2], words[3]});
            }
        }
    }
}

template <bool IS_FLOAT, bool IS_INVERSE>
__global__ __launch_bounds__(THREADS_PER_BLOCK) void transform_two_levels(level_pair job) {
    const uint32_t across = piece_of_warp() % job.patches_across,
                   down = piece_of_warp() / job.patches_across;
    if (down >= job.patches_down)
        return;
    const uint32_t first = across * writing_lanes(IS_FLOAT);
    const uint32_t wanted = first + lane_index() - (across ? halo_lanes(IS_FLOAT) : 0);
    const lane_place place = {min_u32(wanted, job.groups - 1), job.groups,
                              wanted < job.groups && wanted - first < writing_lanes(IS_FLOAT)};
    const uint32_t below = job.patches_down - 1 - down,
                   top = down * rows_of_patch(IS_FLOAT, IS_INVERSE);
    const patch_rows rows = {
        static_cast<int32_t>(top),
        static_cast<int32_t>(below ? top + rows_of_patch(IS_FLOAT, IS_INVERSE) : job.height),
        static_cast<int32_t>(job.height), below % 2 == 1};
    await_earlier_kernels();
    if constexpr (IS_INVERSE)
        synthesise<IS_FLOAT>(job, place, rows);
    else
        analyse<IS_FLOAT>(job, place, rows);
}

level_pair pair_of(const level_job &outer, const level_job &inner, bool is_inverse) {
    level_pair job = {};
    job.samples = static_cast<uint4 *>(outer.component->plane);
    for (uint32_t band = BAND_LL; band <= BAND_HH; band++) {
        job.outer[band] = static_cast<uint2 *>(outer.component->band[band]);
        job.inner[band] = static_cast<uint32_t *>(inner.component->band[band]);
    }
    job.groups = rect_width(outer.samples) / OUTER_COLUMNS;
    job.height = rect_height(outer.samples);
    job.patches_across = ceil_divide(job.groups, writing_lanes(outer.element == ELEMENT_FLOAT));
    job.patches_down =
        max_u32(job.height / rows_of_patch(outer.element == ELEMENT_FLOAT, is_inverse), 1);
    return job;
}

} // namespace

bool suits_two_levels(const level_job &outer, uint32_t multiprocessors) {
    /* With fewer, the LL band fits the cache, and short patches fill the device better. */
    constexpr uint64_t LEAST_SAMPLES_PER_MULTIPROCESSOR = IS_EMULATED ? 1 : 200'000;
    const rect area = outer.samples;
    uintptr_t misalignment = reinterpret_cast<uintptr_t>(outer.component->plane) % sizeof(uint4);
    for (uint32_t band = BAND_HL; band <= BAND_HH; band++)
        misalignment |= reinterpret_cast<uintptr_t>(outer.component->band[band]) % sizeof(uint2);
    return !misalignment && (area.x0 | area.y0 | area.x1 | area.y1) % OUTER_COLUMNS == 0 &&
           rect_height(area) >= rows_of_patch(outer.element == ELEMENT_FLOAT, true) &&
           rect_height(area) <= MAX_ALIGNED_HEIGHT && rect_area(area) <= UINT32_MAX &&
           rect_area(area) >= LEAST_SAMPLES_PER_MULTIPROCESSOR * multiprocessors;
}

cudaError_t launch_two_levels(const launch_order &order, const level_job &outer,
                              const level_job &inner, bool is_inverse) {
    static void (*const kernels[2][2])(level_pair) = {
        {transform_two_levels<false, false>, transform_two_levels<false, true>},
        {transform_two_levels<true, false>, transform_two_levels<true, true>}};
    const level_pair job = pair_of(outer, inner, is_inverse);
    return launch_kernel(order, kernels[outer.element == ELEMENT_FLOAT][is_inverse],
                         ceil_divide(job.patches_across * job.patches_down, WARPS_PER_BLOCK),
                         THREADS_PER_BLOCK, 0, job);
}
