#include "encoder/rate/survey.h"

#include <criterion/criterion.h>

#include "encoder/stages.h"
#include "kit/random.h"
#include "tests/support/queues.h"

enum { BLOCKS = 60, WORDS = 8192 };

static void survey_on(queue *q, const uint32_t *words, block_survey *surveys) {
    const void *coefficients = test_upload(q, words, WORDS * sizeof *words);
    generator source = {2};
    encode_block blocks[BLOCKS];
    for (size_t i = 0; i < BLOCKS; i++) {
        const uint32_t width = random_between(&source, 1, i % 5 ? 70 : 1024);
        const uint32_t height = random_between(&source, 1, min_u32(4096 / width, 1024));
        blocks[i] = (encode_block){
            .source = coefficients,
            .pitch = width + (uint32_t)i % 2,
            .inverse_step = 0.3F,
            .shape = {(uint16_t)width, (uint16_t)height, .element = (uint8_t)(i % 3)}};
    }
    block_survey *results = queue_take(q, BLOCKS * sizeof *results);
    encode_stages_of(q)->survey(q, blocks, BLOCKS, results);
    test_download(q, surveys, results, BLOCKS * sizeof *results);
    test_queue_destroy(q);
}

static void compare_with_plain(queue *q) {
    static uint32_t words[WORDS];
    generator source = {1};
    for (size_t i = 0; i < WORDS; i++) {
        const uint32_t bits = i % 4 ? (uint32_t)random_bits(&source) : i % 8 ? INT32_MAX : 1U << 31;
        words[i] = (uint32_t)((int32_t)bits >> random_between(&source, 0, i % 2 ? 31 : 2));
    }
    block_survey wanted[BLOCKS], got[BLOCKS];
    survey_on(test_cpu_queue(GPUJ2K_CPU_PLAIN, 1), words, wanted);
    survey_on(q, words, got);
    cr_assert_arr_eq(got, wanted, sizeof wanted);
}

Test(survey, counts_by_bit_length) {
    const float values[] = {0.4F, -1, 1.9F, -2, 7.9F, -0.0F};
    const encode_block block = {
        .source = values, .pitch = 3, .inverse_step = 2, .shape = {3, 2, .element = ELEMENT_FLOAT}};
    const block_survey wanted = {{2, 0, 2, 1, 1}, float_bits(7.9F)};
    block_survey got;
    queue *q = test_cpu_queue(GPUJ2K_CPU_PLAIN, 1);
    survey_blocks_cpu(q, &block, 1, &got);
    cr_assert_arr_eq(&got, &wanted, sizeof got);
    test_queue_destroy(q);
}

Test(survey, vectors_agree_with_plain) {
    for (gpuj2k_cpu_level level = GPUJ2K_CPU_BASELINE; level <= GPUJ2K_CPU_AVX512; level++)
        compare_with_plain(test_cpu_queue(level, 2));
}

Test(survey, cuda_agrees_with_plain) { compare_with_plain(test_cuda_queue()); }
