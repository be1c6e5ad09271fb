/* Numbers the pieces of a list of tasks, for a kernel in which each warp takes one. */
#ifndef FIDELITY_PIECES_CUH
#define FIDELITY_PIECES_CUH

#include "device/queue_cuda.cuh"
#include "pixel/pieces.cuh"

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

#endif
