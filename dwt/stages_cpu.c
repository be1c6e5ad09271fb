/* The wavelet stages on the CPU. */
#include "dwt/plain.h"
#include "dwt/stages.h"

static void run_plainly(queue *q, const level_job *jobs, size_t count, bool is_inverse) {
    uint64_t most_words = 0;
    for (size_t i = 0; i < count; i++)
        most_words = max_u64(most_words, plain_level_words(&jobs[i], is_inverse));
    uint32_t *words = queue_take_host(q, most_words * sizeof *words);
    for (uint32_t turn = 0; words && turn <= MAX_LEVELS; turn++)
        for (size_t i = 0; i < count; i++)
            if (jobs[i].level == (is_inverse ? MAX_LEVELS - turn : turn))
                plain_level(&jobs[i], is_inverse, words);
}

void dwt_analyse_cpu(queue *q, const level_job *jobs, size_t count) {
    run_plainly(q, jobs, count, false);
}

void dwt_synthesise_cpu(queue *q, const level_job *jobs, size_t count) {
    run_plainly(q, jobs, count, true);
}
