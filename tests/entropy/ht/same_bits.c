/* The vector and CUDA coders against the plain one, on random blocks both sound and damaged. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "entropy/ht/cpu/slots.h"
#include "tests/entropy/ht/harness.h"
#include "tests/support/queues.h"

enum { LIST_LENGTH = 70 };

typedef void list_check(generator *random, queue *plain, queue *q);

static void compare_encoders(queue *plain, queue *q, encode_case *cases) {
    encode_case *copies = calloc(LIST_LENGTH, sizeof *copies);
    memcpy(copies, cases, LIST_LENGTH * sizeof *copies);
    for (size_t i = 0; i < LIST_LENGTH; i++)
        copies[i].output = NULL;
    run_encoder(plain, cases, LIST_LENGTH);
    run_encoder(q, copies, LIST_LENGTH);
    for (size_t i = 0; i < LIST_LENGTH; i++) {
        const block_shape *shape = &cases[i].block.shape;
        const bool fits = cases[i].points[0].length != LENGTH_OVERFLOW;
        const uint32_t length = fits ? set_offset(&cases[i], ceil_divide(shape->passes, 3)) : 0;
        cr_assert_arr_eq(copies[i].points, cases[i].points, sizeof cases[i].points,
                         "points of %ux%u, %u passes", shape->width, shape->height, shape->passes);
        cr_assert_arr_eq(copies[i].output, cases[i].output, length, "bytes of %ux%u, %u passes",
                         shape->width, shape->height, shape->passes);
        free(copies[i].output);
    }
    free(copies);
}

static encode_case *random_list(generator *random) {
    encode_case *cases = calloc(LIST_LENGTH, sizeof *cases);
    for (size_t i = 0; i < LIST_LENGTH; i++)
        cases[i] = random_encode_case(random);
    for (size_t i = 0; i < LIST_LENGTH; i += 2)
        cases[i].block.dead_zone = (float)random_between(random, 9, 31) / 16;
    return cases;
}

static void free_list(encode_case *cases) {
    free_encode_cases(cases, LIST_LENGTH);
    free(cases);
}

static void check_sets(generator *random, queue *plain, queue *q) {
    encode_case *cases = random_list(random);
    compare_encoders(plain, q, cases);
    free_list(cases);
}

static void check_lone_cleanups(generator *random, queue *plain, queue *q) {
    encode_case *cases = random_list(random);
    for (size_t i = 0; i < LIST_LENGTH; i++)
        cases[i].block.shape.passes = 1, cases[i].block.weight = 0;
    compare_encoders(plain, q, cases);
    free_list(cases);
}

/* Outputs that only just fit or do not, and elements of any bits: NaNs and INT32_MIN too. */
static void check_overflows(generator *random, queue *plain, queue *q) {
    static const uint32_t extremes[] = {0x80000000, 0x7FFFFFFF, 0xFF800000, 0x80008000};
    encode_case *cases = random_list(random);
    run_encoder(plain, cases, LIST_LENGTH);
    for (size_t i = 0; i < LIST_LENGTH; i++) {
        encode_block *block = &cases[i].block;
        const uint32_t length = set_offset(&cases[i], ceil_divide(block->shape.passes, 3));
        const uint32_t size = element_size(block->shape.element);
        if (i % 4 == 0)
            memcpy((uint8_t *)cases[i].source + cases[i].offset * size,
                   &extremes[random_between(random, 0, COUNT_OF(extremes) - 1)], size);
        else
            block->capacity = (i % 4 == 1 ? random_between(random, 0, length) : length + 8) & ~15U;
    }
    compare_encoders(plain, q, cases);
    free_list(cases);
}

static void vary_target(generator *random, decode_case *test) {
    decode_block *block = &test->block;
    if (random_one_in(random, 4)) {
        block->crop_x = (uint16_t)random_between(random, 0, block->shape.width - 1U);
        block->crop_y = (uint16_t)random_between(random, 0, block->shape.height - 1U);
        block->crop_width = (uint16_t)random_between(random, 1, block->shape.width - block->crop_x);
        block->crop_height =
            (uint16_t)random_between(random, 1, block->shape.height - block->crop_y);
    }
    if (random_one_in(random, 8))
        block->roi_shift = (uint8_t)random_between(random, 0, block->shape.magnitude_planes - 1U);
    if (random_one_in(random, 4))
        block->shape.element = (uint8_t)random_between(random, ELEMENT_INT16, ELEMENT_FLOAT);
    block->as_indices = random_one_in(random, 8);
    block->step = (float)random_between(random, 1, 1000) / 77;
    const bool is_aligned = random_one_in(random, 2);
    test->offset = is_aligned ? 0 : random_between(random, 0, 3);
    block->pitch = block->crop_width + (is_aligned ? 0 : random_between(random, 0, 3));
}

/* Half of the bytes written are FF, as runs of those are what unstuffing finds hardest. */
static void damage(generator *random, decode_block *block) {
    uint8_t *bytes = (uint8_t *)block->data;
    const uint32_t start = random_between(random, 0, block->length - 1);
    const uint32_t run = 1U << random_between(random, 0, 7);
    for (uint32_t at = start; at < min_u32(start + run, block->length); at++)
        bytes[at] = (uint8_t)(random_one_in(random, 2) ? 0xFF : random_bits(random));
    if (random_one_in(random, 3)) { /* another Scup: one stream or the other runs out */
        const uint32_t suffix = random_between(random, 0, min_u32(block->cleanup_length + 1, 4095));
        bytes[block->cleanup_length - 1] = (uint8_t)(suffix >> 4);
        bytes[block->cleanup_length - 2] = (uint8_t)(random_bits(random) << 4 | (suffix & 15));
    }
    if (random_one_in(random, 2)) /* lets more of the damage pass for samples */
        block->shape.magnitude_planes = MAX_MAGNITUDE_PLANES;
}

/* Gives the number of blocks found damaged. */
static uint32_t compare_decoders(generator *random, queue *plain, queue *q,
                                 block_decode_stage *stage, bool is_damaged) {
    encode_case *coded = random_list(random);
    run_encoder(plain, coded, LIST_LENGTH);
    decode_case cases[LIST_LENGTH], copies[LIST_LENGTH];
    for (size_t i = 0; i < LIST_LENGTH; i++) {
        cases[i] =
            decode_case_at(&coded[i], random_between(random, 0, coded[i].block.shape.passes - 1U));
        vary_target(random, &cases[i]);
        if (is_damaged && cases[i].block.shape.passes)
            damage(random, &cases[i].block);
        copies[i] = cases[i];
    }
    run_decoder(plain, cases, LIST_LENGTH);
    run_decoding_stage(q, stage, copies, LIST_LENGTH);
    uint32_t faults = 0;
    for (size_t i = 0; i < LIST_LENGTH; i++) {
        const block_shape *shape = &cases[i].block.shape;
        cr_assert_eq(copies[i].fault, cases[i].fault, "%ux%u", shape->width, shape->height);
        cr_assert_arr_eq(copies[i].target, cases[i].target, target_bytes(&cases[i]),
                         "%ux%u, %u passes", shape->width, shape->height, shape->passes);
        faults += cases[i].fault != 0;
        free(copies[i].target);
    }
    free_decode_cases(cases, LIST_LENGTH);
    free_list(coded);
    return faults;
}

static void check_sound_blocks(generator *random, queue *plain, queue *q) {
    cr_assert_eq(compare_decoders(random, plain, q, decode_on_back_end, false), 0);
}

static void check_damaged_blocks(generator *random, queue *plain, queue *q) {
    cr_assert_gt(compare_decoders(random, plain, q, decode_on_back_end, true), 0);
}

/* GPUJ2K_TEST_ROUNDS makes the run longer. */
static void check_back_ends(uint32_t first, uint32_t last, list_check *check) {
    const char *setting = getenv("GPUJ2K_TEST_ROUNDS");
    const long rounds = setting ? strtol(setting, NULL, 10) : 6;
    for (uint32_t back_end = first; back_end <= last; back_end++) {
        queue *q = queue_for_back_end(back_end), *plain = queue_for_back_end(0);
        generator random = {back_end};
        for (long round = 0; round < rounds; round++) {
            q->company = round % 2 ? 1000 : 1; /* kernels pack blocks more tightly in company */
            check(&random, plain, q);
            queue_reset(q, false);
        }
        test_queue_destroy(q);
        test_queue_destroy(plain);
    }
}

static void on_vectors(list_check *check) { check_back_ends(1, CPU_LEVELS - 1, check); }
static void on_cuda(list_check *check) { check_back_ends(CPU_LEVELS, CPU_LEVELS, check); }

Test(ht_vector, encodes_sets_like_plain) { on_vectors(check_sets); }
Test(ht_vector, encodes_lone_cleanups_like_plain) { on_vectors(check_lone_cleanups); }
Test(ht_vector, overflows_like_plain) { on_vectors(check_overflows); }
Test(ht_vector, decodes_sound_blocks_like_plain) { on_vectors(check_sound_blocks); }
Test(ht_vector, decodes_damaged_blocks_like_plain) { on_vectors(check_damaged_blocks); }

Test(ht_cuda, encodes_sets_like_plain) { on_cuda(check_sets); }
Test(ht_cuda, encodes_lone_cleanups_like_plain) { on_cuda(check_lone_cleanups); }
Test(ht_cuda, overflows_like_plain) { on_cuda(check_overflows); }
Test(ht_cuda, decodes_sound_blocks_like_plain) { on_cuda(check_sound_blocks); }
Test(ht_cuda, decodes_damaged_blocks_like_plain) { on_cuda(check_damaged_blocks); }

#ifdef __x86_64__
static void decode_slot_group(queue *q, const ht_slot_group *group) {
    decode_tables tables;
    uint32_t damaged = 0;
    ht_expand_decode_tables(&tables);
    cr_assert(ht_decode_slots(group, &tables, &damaged));
    for (; damaged; damaged &= damaged - 1) {
        decode_block empty = *group->blocks[lowest_bit(damaged)];
        empty.shape.passes = 0;
        ht_decode_cpu(q, &empty, 1);
        *empty.fault = FAULT_DAMAGED_BLOCK;
    }
}

/* The stage itself groups only the blocks for which that pays. */
static void decode_all_that_suit_in_slots(queue *q, const decode_block *blocks, size_t count) {
    ht_slot_group group = {0};
    for (size_t i = 0; i < count; i++) {
        if (suits_ht_slot(&blocks[i]))
            group.blocks[group.count++] = &blocks[i];
        else
            ht_decode_cpu(q, &blocks[i], 1);
        if (group.count == HT_SLOTS || (group.count && i + 1 == count)) {
            decode_slot_group(q, &group);
            group.count = 0;
        }
    }
}

static void check_slots(generator *random, queue *plain, queue *q) {
    for (uint32_t list = 0; list < 8; list++) {
        cr_assert_eq(compare_decoders(random, plain, q, decode_all_that_suit_in_slots, false), 0);
        cr_assert_gt(compare_decoders(random, plain, q, decode_all_that_suit_in_slots, true), 0);
    }
}

Test(ht_vector, decodes_a_block_in_each_slot_like_plain) {
    if (cpu_level_for(GPUJ2K_CPU_BEST) != GPUJ2K_CPU_AVX512)
        cr_skip_test("this processor has no AVX-512");
    check_back_ends(CPU_LEVELS - 1, CPU_LEVELS - 1, check_slots);
}
#endif
