/* How many of CUDA's workers a kind of work may keep busy. No thread is started here. */
#include "scheduler/placement.h"

#include <criterion/criterion.h>

#include "decoder/pipeline.h"
#include "encoder/pipeline.h"
#include "transcoder/pipeline.h"

static const uint64_t GIBIBYTE = 1 << 30, FRAME = (uint64_t)3840 * 2160 * 3, TILE = 256 * 256 * 3;

enum { FEW_QUEUES = false, ENOUGH_QUEUES = true };

/* The bulk workers that are woken for such jobs, until none is left. Each must take the job that it
 * was woken for, and the others must leave it even if they are awake. */
static uint32_t workers_at_once(const pipeline *steps, job_state job, bool has_enough_queues) {
    queue on_cuda = {.backend = GPUJ2K_CUDA};
    worker members[CUDA_BULK_WORKERS];
    worker_set set = {.memory = budgets_of(64 * GIBIBYTE, 40 * GIBIBYTE),
                      .has_queue_for_each_worker = has_enough_queues,
                      .cuda = {members, CUDA_BULK_WORKERS, CUDA_BULK_WORKERS, CUDA_BULK_WORKERS},
                      .cuda_state = CUDA_READY};
    for (uint32_t i = 0; i < CUDA_BULK_WORKERS; i++)
        members[i] = (worker){.set = &set, .q = &on_cuda, .state = WORKER_AWAKE};
    ticket only = {.job = &job, .is_waiting = true};
    gpuj2k_batch batch = {.steps = steps, .tickets = &only, .count = 1, .whole = {job.samples}};
    backlog_init(&set.waiting);
    backlog_add(&set.waiting, &batch);

    uint32_t count = 0;
    for (worker *woken; (woken = worker_for(&set, &batch, GPUJ2K_CUDA)); count++) {
        cr_assert_eq(batch_for(woken), &batch);
        woken->state = WORKER_RUNNING;
    }
    for (uint32_t i = 0; i < CUDA_BULK_WORKERS; i++)
        cr_assert(members[i].state == WORKER_RUNNING || !batch_for(&members[i]));
    return count;
}

Test(placement, long_kernels_and_small_jobs_never_share_a_hardware_queue) {
    const job_state light = {
        .samples = FRAME, .coded_bytes = FRAME / 10, .has_device_pixels = true};
    cr_assert_eq(workers_at_once(&decode_pipeline, light, FEW_QUEUES), CUDA_MAIN_WORKERS);
    cr_assert_gt(workers_at_once(&decode_pipeline, light, ENOUGH_QUEUES), CUDA_MAIN_WORKERS);
    const job_state frame = {.samples = FRAME}, tile = {.samples = TILE, .is_ht = true};
    cr_assert_eq(workers_at_once(&transcode_pipeline, frame, FEW_QUEUES), CUDA_MAIN_WORKERS);
    cr_assert_eq(workers_at_once(&transcode_pipeline, frame, ENOUGH_QUEUES), CUDA_BULK_WORKERS);
    cr_assert_eq(workers_at_once(&decode_pipeline, tile, FEW_QUEUES), CUDA_MAIN_WORKERS);
    cr_assert_eq(workers_at_once(&decode_pipeline, tile, ENOUGH_QUEUES), CUDA_BULK_WORKERS);
}

Test(placement, encoding_and_light_ht_take_all_workers_on_few_queues) {
    const job_state frame = {.samples = FRAME};
    const job_state light = {.samples = FRAME, .coded_bytes = FRAME / 10, .is_ht = true};
    cr_assert_eq(workers_at_once(&encode_pipeline, frame, FEW_QUEUES), CUDA_BULK_WORKERS);
    cr_assert_eq(workers_at_once(&decode_pipeline, light, FEW_QUEUES), CUDA_BULK_WORKERS);
}
