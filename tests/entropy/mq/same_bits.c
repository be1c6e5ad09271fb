/* Every fast coder against the plain one, on random blocks and on damaged data. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "tests/entropy/mq/blocks.h"

static void expect_same_encoding(queue *q, queue *plain, test_block *blocks, size_t count) {
    test_block *fast = copy_blocks(blocks, count);
    run_encoder(plain, blocks, count);
    run_encoder(q, fast, count);
    for (size_t i = 0; i < count; i++) {
        cr_assert_arr_eq(fast[i].points, blocks[i].points, sizeof blocks->points, "block %zu", i);
        cr_assert_arr_eq(fast[i].bytes, blocks[i].bytes, sizeof blocks->bytes, "block %zu", i);
    }
    free(fast);
}

static void expect_same_decoding(queue *q, queue *plain, test_block *blocks, size_t count) {
    test_block *fast = copy_blocks(blocks, count);
    run_decoder(plain, blocks, count);
    run_decoder(q, fast, count);
    for (size_t i = 0; i < count; i++) {
        cr_assert_eq(fast[i].fault, blocks[i].fault, "block %zu", i);
        cr_assert_arr_eq(&fast[i].target, &blocks[i].target, sizeof blocks->target, "block %zu", i);
    }
    free(fast);
}

/* Some blocks get too little room, and some a first plane that is too low. */
static void squeeze(generator *source, encode_block *job) {
    if (random_one_in(source, 2)) {
        job->capacity = 16 * random_between(source, 1, job->capacity / 16);
    } else if (job->shape.first_plane) {
        job->shape.first_plane--;
        job->shape.passes = (uint8_t)min_u32(job->shape.passes, 3U * job->shape.first_plane + 1);
    }
}

static void expect_same_bits(queue *q, uint64_t seed, size_t count) {
    queue *plain = test_cpu_queue(GPUJ2K_CPU_PLAIN, 1);
    generator source = {seed};
    test_block *blocks = random_blocks(&source, count);
    expect_same_encoding(q, plain, blocks, count);
    for (uint32_t round = 0; round < 2; round++) {
        for (test_block *block = blocks; block < blocks + count; block++) {
            const uint32_t passes = block->encoding.shape.passes;
            plan_decoding(block,
                          random_one_in(&source, 2) ? passes : random_between(&source, 0, passes));
            vary_decoding(&source, block);
            if (round)
                damage(&source, block);
        }
        expect_same_decoding(q, plain, blocks, count);
    }
    for (size_t i = 0; i < count / 4; i++)
        squeeze(&source, &blocks[i].encoding);
    expect_same_encoding(q, plain, blocks, count / 4);
    free(blocks);
    test_queue_destroy(plain);
    test_queue_destroy(q);
}

Test(same_bits, baseline) { expect_same_bits(test_cpu_queue(GPUJ2K_CPU_BASELINE, 2), 1, 300); }
Test(same_bits, avx2) { expect_same_bits(test_cpu_queue(GPUJ2K_CPU_AVX2, 1), 2, 300); }
Test(same_bits, avx512) { expect_same_bits(test_cpu_queue(GPUJ2K_CPU_AVX512, 3), 3, 300); }

/* The more room a queue has on the device, the fewer blocks share a warp. */
static queue *cuda_queue_with_room(uint32_t multiprocessors, uint32_t company) {
    queue *q = test_cuda_queue();
    q->multiprocessors = multiprocessors;
    q->company = company;
    return q;
}

Test(same_bits, cuda_with_a_warp_to_a_block) {
    expect_same_bits(cuda_queue_with_room(1000, 1), 30, 100);
}
Test(same_bits, cuda_with_few_lanes_to_a_warp) {
    expect_same_bits(cuda_queue_with_room(1, 1), 4, 60);
}
Test(same_bits, cuda_with_full_warps) { expect_same_bits(cuda_queue_with_room(1, 1000), 5, 400); }

Test(same_bits, cuda_with_one_block) {
    for (uint64_t seed = 6; seed < 30; seed++)
        expect_same_bits(test_cuda_queue(), seed, 1);
}
