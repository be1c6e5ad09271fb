/* How large batches are cut up for CUDA's workers. */
#include "scheduler/sizes.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#include "decoder/pipeline.h"
#include "encoder/pipeline.h"

static const uint64_t GIBIBYTE = 1 << 30, FRAME = (uint64_t)3840 * 2160 * 3;

static uint32_t workers_for(const pipeline *steps, job_state job, uint64_t device_bytes) {
    const budgets memory = budgets_of(64 * GIBIBYTE, device_bytes);
    return cuda_bulk_workers(steps, &memory, &job);
}

Test(sizes, more_workers_are_for_jobs_that_keep_the_host_busy) {
    const job_state ht = {.samples = FRAME, .is_ht = true}, part1 = {.samples = FRAME};
    cr_assert_eq(workers_for(&decode_pipeline, ht, 40 * GIBIBYTE), CUDA_BULK_WORKERS);
    cr_assert_eq(workers_for(&encode_pipeline, ht, 40 * GIBIBYTE), CUDA_BULK_WORKERS);
    const job_state dense = {.samples = FRAME, .coded_bytes = FRAME / 2, .is_ht = true};
    cr_assert_eq(workers_for(&decode_pipeline, dense, 40 * GIBIBYTE), CUDA_MAIN_WORKERS);
    cr_assert_eq(workers_for(&encode_pipeline, part1, 40 * GIBIBYTE), CUDA_BULK_WORKERS);
    const job_state searched = {.samples = FRAME, .extra_bytes_per_sample = 1};
    cr_assert_eq(workers_for(&encode_pipeline, searched, 40 * GIBIBYTE), CUDA_MAIN_WORKERS);
}

Test(sizes, only_light_part1_files_for_the_device_get_more_decoding_workers) {
    const budgets roomy = budgets_of(64 * GIBIBYTE, 40 * GIBIBYTE),
                  tight = budgets_of(64 * GIBIBYTE, 4 * GIBIBYTE);
    job_state job = {.samples = FRAME, .coded_bytes = FRAME / 10, .has_device_pixels = true};
    cr_assert_gt(part1_decoding_workers(&decode_pipeline, &roomy, &job), CUDA_MAIN_WORKERS);
    cr_assert_leq(part1_decoding_workers(&decode_pipeline, &roomy, &job), CUDA_BULK_WORKERS);
    cr_assert_eq(part1_decoding_workers(&decode_pipeline, &tight, &job), CUDA_MAIN_WORKERS);
    job.coded_bytes = FRAME / 2;
    cr_assert_eq(part1_decoding_workers(&decode_pipeline, &roomy, &job), CUDA_MAIN_WORKERS);
    job = (job_state){.samples = FRAME, .coded_bytes = FRAME / 10};
    cr_assert_eq(part1_decoding_workers(&decode_pipeline, &roomy, &job), CUDA_MAIN_WORKERS);
}

Test(sizes, hardware_queues_are_counted_as_cuda_is_told_to) {
    cr_assert_eq(unsetenv("CUDA_DEVICE_MAX_CONNECTIONS"), 0);
    cr_assert_not(cuda_has_queue_for_each_worker());
    cr_assert_eq(setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", true), 0);
    cr_assert_not(cuda_has_queue_for_each_worker());
    cr_assert_eq(setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", true), 0);
    cr_assert(cuda_has_queue_for_each_worker());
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
