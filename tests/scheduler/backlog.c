/* The order in which jobs are taken, and which of them go together. */
#include <criterion/criterion.h>

#include "scheduler/backlog.h"
#include "scheduler/sizes.h"

typedef struct {
    uint32_t struct_size;
    uint64_t samples;
} described_job;

static void prepare(void *record, const void *described, job_rules *rules, arena *memory) {
    (void)rules, (void)memory;
    ((job_state *)record)->samples = ((const described_job *)described)->samples;
}

static const pipeline one_kind = {sizeof(job_state), 1, prepare, .joins_jobs = true};
static const pipeline other_kind = {sizeof(job_state), 1, prepare, .joins_jobs = true};

static backlog waiting;
static job_group taken;
static gpuj2k_batch *batches[16];
static size_t batch_count;

static void start(void) { backlog_init(&waiting); }

static void finish(void) {
    while (batch_count)
        batch_free(batches[--batch_count]);
}

TestSuite(backlog, .init = start, .fini = finish);

static gpuj2k_batch *add(const pipeline *steps, size_t count, uint64_t samples) {
    described_job jobs[8];
    for (size_t i = 0; i < count; i++)
        jobs[i] = (described_job){sizeof *jobs, samples};
    diagnosis why = {0};
    gpuj2k_batch *batch = batches[batch_count++] =
        batch_create(steps, jobs, count, &(job_rules){0}, &why);
    backlog_add(&waiting, batch);
    return batch;
}

static gpuj2k_batch *take(uint64_t room) {
    gpuj2k_batch *heads[SIZE_CLASSES];
    if (!backlog_heads(&waiting, heads))
        return NULL;
    backlog_take(&waiting, heads[0], room, &taken);
    return heads[0];
}

Test(backlog, a_chunk_takes_what_fits_from_any_batch_of_its_kind) {
    gpuj2k_batch *first = add(&one_kind, 1, 100), *stranger = add(&other_kind, 1, 100);
    gpuj2k_batch *second = add(&one_kind, 1, 100), *third = add(&one_kind, 3, 100);
    cr_assert(take(350) == first && taken.count == 3);
    cr_assert(taken.tickets[1]->batch == second && taken.tickets[2] == &third->tickets[0]);
    cr_assert(take(350) == stranger && taken.count == 1);
    cr_assert(take(350) == third && taken.count == 2);
    cr_assert(!take(350) && !waiting.waiting[SMALL].samples && !waiting.waiting[SMALL].cost);
}

Test(backlog, nobody_joins_a_job_that_waits_for_its_caller) {
    add(&one_kind, 1, 100)->has_row_callbacks = true;
    pixel_fence *fence = &add(&one_kind, 1, 100)->fence;
    fence->stream = fence->mark = &taken; /* any address stands for a busy stream */
    add(&one_kind, 1, 100);
    for (uint32_t i = 0; i < 3; i++)
        cr_assert(take(1000) == batches[i] && taken.count == 1);
}

Test(backlog, a_short_batch_passes_a_long_one_but_not_for_ever) {
    gpuj2k_batch *lengthy = add(&one_kind, 4, SMALL_SAMPLES);
    for (uint32_t i = 0; i < 4; i++) {
        gpuj2k_batch *brief = add(&one_kind, 1, SMALL_SAMPLES);
        cr_assert_eq(take(0), brief);
    }
    add(&one_kind, 1, SMALL_SAMPLES);
    cr_assert_eq(take(0), lengthy);
}
