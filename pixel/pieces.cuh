/* One launch for a list of unlike jobs: each is cut into pieces, and each warp takes a piece. */
#ifndef PIXEL_PIECES_CUH
#define PIXEL_PIECES_CUH

#include "device/queue_cuda.cuh"

constexpr uint32_t WARPS_PER_BLOCK = 4;
constexpr uint32_t THREADS_PER_BLOCK = WARPS_PER_BLOCK * WARP_SIZE;

struct piece_list {
    const uint32_t *starts; /* each job's first piece; not read if there is one job */
    uint32_t jobs, pieces;
};

struct job_piece {
    uint32_t job, piece; /* the latter counts within the job */
};

template <typename Task, typename Counter>
static piece_list list_pieces(queue *q, const Task *tasks, size_t count, Counter pieces_of) {
    const staged_list<uint32_t> starts = stage_list<uint32_t>(q, count);
    piece_list list = {starts.device, static_cast<uint32_t>(count), 0};
    for (size_t i = 0; starts.host && i < count; i++) {
        starts.host[i] = list.pieces;
        list.pieces += pieces_of(tasks[i]);
    }
    return list;
}

static inline uint32_t blocks_for(const piece_list &list) {
    return ceil_divide(list.pieces, WARPS_PER_BLOCK);
}

/* In the last block, this may be past the end of the list. */
DEVICE_INLINE uint32_t piece_of_warp() {
    return blockIdx.x * WARPS_PER_BLOCK + threadIdx.x / WARP_SIZE;
}

/* The lanes probe 32 places at once, so a thousand jobs take two loads. */
DEVICE_INLINE job_piece find_piece(const piece_list &list, uint32_t piece) {
    uint32_t first = 0, start = 0;
    for (uint32_t count = list.jobs; count > 1;) {
        const uint32_t spacing = ceil_divide(count, WARP_SIZE), offset = lane_index() * spacing;
        const uint32_t probed = offset < count ? list.starts[first + offset] : UINT32_MAX;
        const uint32_t lane = bit_length(__ballot_sync(ALL_LANES, probed <= piece)) - 1;
        start = __shfl_sync(ALL_LANES, probed, static_cast<int32_t>(lane));
        first += lane * spacing;
        count = min_u32(spacing, count - lane * spacing);
    }
    return {first, piece - start};
}

#endif
