/* How large batches are cut up for CUDA's workers. */
#include "scheduler/sizes.h"

#include <criterion/criterion.h>

#include "decoder/pipeline.h"
#include "encoder/pipeline.h"

static const uint64_t GIBIBYTE = 1 << 30, FRAME = (uint64_t)3840 * 2160 * 3;

static uint32_t workers_for(const pipeline *steps, job_state job, uint64_t device_bytes) {
    const budgets memory = budgets_of(64 * GIBIBYTE, device_bytes);
    return cuda_bulk_workers(steps, &memory, &job);
}

Test(sizes, only_ht_gets_more_workers_than_hardware_queues) {
    const job_state ht = {.samples = FRAME, .is_ht = true}, part1 = {.samples = FRAME};
    cr_assert_eq(workers_for(&decode_pipeline, ht, 40 * GIBIBYTE), CUDA_BULK_WORKERS);
    cr_assert_eq(workers_for(&encode_pipeline, ht, 40 * GIBIBYTE), CUDA_BULK_WORKERS);
    const job_state dense = {.samples = FRAME, .coded_bytes = FRAME / 2, .is_ht = true};
    cr_assert_eq(workers_for(&decode_pipeline, dense, 40 * GIBIBYTE), CUDA_MAIN_WORKERS);
    cr_assert_eq(workers_for(&decode_pipeline, part1, 40 * GIBIBYTE), CUDA_MAIN_WORKERS);
}

Test(sizes, more_workers_hold_no_more_samples_and_keep_to_the_budget) {
    const job_state frame = {.samples = FRAME, .is_ht = true};
    const job_state large = {.samples = 4 * FRAME, .is_ht = true};
    cr_assert_eq(workers_for(&decode_pipeline, large, 40 * GIBIBYTE), CUDA_MAIN_WORKERS);
    cr_assert_eq(workers_for(&decode_pipeline, frame, 8 * GIBIBYTE), CUDA_MAIN_WORKERS);
    const chunk work = {.strip_samples = UINT64_MAX};
    const uint64_t many = 1000 * FRAME;
    cr_assert_eq(
        CUDA_BULK_WORKERS * cuda_chunk_room(&work, &encode_pipeline, many, CUDA_BULK_WORKERS),
        CUDA_MAIN_WORKERS * cuda_chunk_room(&work, &encode_pipeline, many, CUDA_MAIN_WORKERS));
}
