#include "device/pieces.h"

/* A thread takes several pieces at a time when there are many, to keep off the pool's counter. */
enum { TURNS_PER_THREAD = 32 };

typedef struct {
    const piece_work *work;
    const uint64_t *starts; /* each job's first piece, and then the total */
    size_t jobs;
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

static void run_piece(void *context, size_t piece, uint32_t worker) {
    const piece_loop *loop = context;
    const size_t job = job_of_piece(loop, piece);
    loop->work->run(loop->work->context, job, piece - loop->starts[job], worker);
}

void run_pieces(queue *q, size_t jobs, const piece_work *work) {
    uint64_t *starts = queue_take_host(q, (jobs + 1) * sizeof *starts);
    if (!starts)
        return;
    starts[0] = 0;
    for (size_t job = 0; job < jobs; job++)
        starts[job + 1] = starts[job] + work->count(work->context, job);
    const uint64_t most_turns = (uint64_t)pool_threads(q->pool) * TURNS_PER_THREAD;
    pool_for_runs(q->pool, starts[jobs], max_u64(starts[jobs] / most_turns, 1), run_piece,
                  &(piece_loop){work, starts, jobs});
}
