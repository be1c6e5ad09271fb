#include "pixel/pieces.h"

/* A thread takes several pieces at a time when there are many, to keep off the pool's counter. */
enum { TURNS_PER_THREAD = 32 };

typedef struct {
    const piece_work *work;
    const uint64_t *starts; /* each job's first piece, and then the total */
    size_t jobs;
    uint64_t pieces_per_turn;
} piece_loop;

static size_t job_of_piece(const piece_loop *loop, uint64_t piece) {
    size_t low = 0, high = loop->jobs;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        if (loop->starts[middle] <= piece)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static void take_turn(void *context, size_t turn, uint32_t worker) {
    const piece_loop *loop = context;
    const uint64_t first = turn * loop->pieces_per_turn;
    const uint64_t end = min_u64(first + loop->pieces_per_turn, loop->starts[loop->jobs]);
    for (uint64_t piece = first; piece < end; piece++) {
        const size_t job = job_of_piece(loop, piece);
        loop->work->run(loop->work->context, job, piece - loop->starts[job], worker);
    }
}

void run_pieces(queue *q, size_t jobs, const piece_work *work) {
    uint64_t *starts = queue_take_host(q, (jobs + 1) * sizeof *starts);
    if (!starts)
        return;
    starts[0] = 0;
    for (size_t job = 0; job < jobs; job++)
        starts[job + 1] = starts[job] + work->count(work->context, job);
    const uint64_t most_turns = (uint64_t)pool_threads(q->pool) * TURNS_PER_THREAD;
    piece_loop loop = {work, starts, jobs, max_u64(starts[jobs] / most_turns, 1)};
    pool_for(q->pool, round_up(starts[jobs], loop.pieces_per_turn) / loop.pieces_per_turn,
             take_turn, &loop);
}
