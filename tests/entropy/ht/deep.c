/* Blocks of up to 37 planes with refinement passes, which the encoder never writes. An ordinary
 * block becomes one if its planes are all raised, and a region's shift lowers them again. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "entropy/wide/stages.h"
#include "tests/entropy/ht/harness.h"
#include "tests/support/queues.h"

typedef struct {
    int64_t samples[4096];
    uint32_t fault;
} wide_result;

static wide_result decode_raised(queue *q, decode_block block) {
    wide_result result = {0};
    const size_t size = sizeof(int64_t) * block.shape.width * block.shape.height;
    block.roi_shift = (uint8_t)(MAX_WIDE_PLANES - block.shape.magnitude_planes);
    block.shape.first_plane += block.roi_shift;
    block.shape.magnitude_planes = MAX_WIDE_PLANES;
    block.shape.element = ELEMENT_INT64;
    block.data = queue_publish(q, block.data, block.length);
    block.target = queue_take(q, size);
    block.fault = test_upload(q, &result.fault, sizeof result.fault);
    ht_decode_any(q, &block, 1);
    test_download(q, result.samples, block.target, size);
    test_download(q, &result.fault, block.fault, sizeof result.fault);
    return result;
}

static void check_block(generator *random, queue *plain, queue *q) {
    encode_case coded = random_encode_case(random);
    run_encoder(plain, &coded, 1);
    decode_case test =
        decode_case_at(&coded, random_between(random, 0, coded.block.shape.passes - 1U));
    test.block.shape.element = ELEMENT_INT32;
    if (test.block.length) {
        run_decoder(plain, &test, 1);
        wide_result got = decode_raised(q, test.block);
        cr_assert_eq(got.fault, 0);
        for (int32_t at = 0; at < test.block.shape.width * test.block.shape.height; at++)
            cr_assert_eq(got.samples[at], ((int32_t *)test.target)[at]);

        ((uint8_t *)test.block.data)[random_between(random, 0, test.block.length - 1)] ^= 0x5A;
        const wide_result wanted = decode_raised(plain, test.block);
        got = decode_raised(q, test.block);
        cr_assert_eq(got.fault, wanted.fault);
        cr_assert_arr_eq(got.samples, wanted.samples, sizeof got.samples);
    }
    free_decode_cases(&test, 1);
    free_encode_cases(&coded, 1);
}

static void check_back_end(uint32_t back_end) {
    queue *q = queue_for_back_end(back_end), *plain = queue_for_back_end(0);
    generator random = {back_end};
    for (uint32_t i = 0; i < 200; i++) {
        check_block(&random, plain, q);
        queue_reset(q, false);
    }
    test_queue_destroy(q);
    test_queue_destroy(plain);
}

Test(ht_deep, raised_blocks_decode_alike_on_every_cpu_level) {
    for (uint32_t level = 0; level < CPU_LEVELS; level++)
        check_back_end(level);
}

Test(ht_deep, raised_blocks_decode_alike_on_cuda) { check_back_end(CPU_LEVELS); }
