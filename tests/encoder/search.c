/* The stage that chooses indices (encoder/search/stage.h), on single jobs. */
#include <criterion/criterion.h>

#include "encoder/stages.h"
#include "kit/random.h"
#include "tests/support/queues.h"

enum { AREA = 4096, SIDE = 16, CENTRE = SIDE * SIDE / 2 + SIDE / 2, JOBS = 12 };

static const float GRAIN = 1.0F / 256; /* of the copy, in steps */

static search_part part_of(const float *source, float *changed, float price) {
    return (search_part){.source = source,
                         .changed = changed,
                         .inverse_step = 1,
                         .step = 1,
                         .limit = 1000,
                         .price = (int32_t)(price * PRICE_ONE),
                         .role = PART_SEARCHED};
}

static search_job job_of(search_part part, bool is_ht) {
    return (search_job){.parts = {part},
                        .pitch = SIDE,
                        .width = SIDE,
                        .height = SIDE,
                        .part_count = 1,
                        .rounds = 2,
                        .element = ELEMENT_FLOAT,
                        .is_ht = is_ht};
}

static search_result search_one(search_job job) {
    queue *q = test_cpu_queue(GPUJ2K_CPU_PLAIN, 1);
    search_result result;
    search_blocks_cpu(q, &job, 1, &result);
    test_queue_destroy(q);
    return result;
}

Test(search, free_bits_give_the_nearest_index) {
    const float values[] = {0.5F, -0.7F, 0.8F, -0.9F, 1.1F, 1.95F, -2.05F, 61.9F, -700.25F};
    const int32_t indices[] = {0, 0, 1, -1, 1, 1, -2, 61, -700};
    for (uint32_t is_ht = 0; is_ht < 2; is_ht++) {
        float source[SIDE * SIDE] = {0}, changed[SIDE * SIDE] = {0};
        memcpy(source, values, sizeof values);
        const search_result result = search_one(job_of(part_of(source, changed, 0), is_ht));
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            cr_expect_eq((int32_t)changed[i], indices[i], "%g", values[i]);
            if ((int32_t)values[i] == indices[i])
                cr_expect_float_eq(changed[i], values[i], GRAIN);
        }
        cr_expect_eq(result.largest[0], float_bits(700.25F));
    }
}

Test(search, a_lone_sample_is_dropped_where_one_among_others_stays) {
    for (uint32_t is_ht = 0; is_ht < 2; is_ht++)
        for (uint32_t is_crowded = 0; is_crowded < 2; is_crowded++) {
            float source[SIDE * SIDE], changed[SIDE * SIDE] = {0};
            for (size_t i = 0; i < COUNT_OF(source); i++)
                source[i] = is_crowded ? 1.5F : 0;
            source[CENTRE] = 1.1F;
            search_one(job_of(part_of(source, changed, 0.2F), is_ht));
            cr_expect_eq((uint32_t)changed[CENTRE], is_crowded);
        }
}

Test(search, a_sample_makes_up_for_its_neighbours) {
    for (uint32_t is_ht = 0; is_ht < 2; is_ht++) {
        float source[SIDE * SIDE] = {0}, changed[SIDE * SIDE] = {0};
        source[CENTRE - 1] = source[CENTRE + 1] = 0.5F;
        source[CENTRE] = 4.9F;
        search_job job = job_of(part_of(source, changed, 0), is_ht);
        job.overlaps[0][0] = OVERLAP_ONE / 4;
        search_one(job);
        cr_expect_eq((int32_t)changed[CENTRE], 5);
    }
}

Test(search, a_part_makes_up_for_a_dropped_one_within_its_limit) {
    float source[SIDE * SIDE] = {10.25F, 999.9F}, other[SIDE * SIDE] = {4, 4},
                        changed[SIDE * SIDE] = {0};
    search_job job = job_of(part_of(source, changed, 0), false);
    job.part_count = 2;
    job.parts[0].follows[1] = 0.5F;
    job.parts[1] = (search_part){.source = other, .role = PART_DROPPED};
    search_one(job);
    cr_expect_float_eq(changed[0], 12.25F, GRAIN);
    cr_expect_eq(changed[1], 999.9F);
}

typedef struct {
    uint32_t copies[JOBS][MOST_SEARCH_PARTS][AREA];
    search_result results[JOBS];
} search_output;

static const void *random_source(queue *q, generator *source, uint32_t element) {
    static union {
        float floats[2 * AREA];
        int32_t words[2 * AREA];
        int16_t halves[2 * AREA];
    } values;
    const uint32_t sparseness = random_between(source, 0, 3);
    for (size_t i = 0; i < COUNT_OF(values.floats); i++) {
        const int32_t value =
            (int16_t)random_bits(source) >> random_between(source, i % 97 ? 9 + sparseness : 2, 13);
        if (element == ELEMENT_FLOAT)
            values.floats[i] = (float)value * 0.93F;
        else if (element == ELEMENT_INT32)
            values.words[i] = value;
        else
            values.halves[i] = (int16_t)value;
    }
    return test_upload(q, &values, sizeof values);
}

static search_job random_job(queue *q, generator *source, uint32_t number, uint32_t most_width,
                             uint32_t *copies) {
    const uint32_t width = number < 2 ? most_width : random_between(source, 1, 64);
    const uint32_t height = number < 2 ? AREA / width : random_between(source, 1, 24);
    search_job job = {.pitch = width + number % 3,
                      .width = (uint16_t)width,
                      .height = (uint16_t)height,
                      .overlaps = {{43, -14}, {-82, 17}},
                      .part_count = number % 4 == 3 ? MOST_SEARCH_PARTS : 1,
                      .rounds = (uint8_t)random_between(source, 1, 3),
                      .element = (uint8_t)(number % 3),
                      .orientation = (uint8_t)random_between(source, BAND_LL, BAND_HH),
                      .is_causal = random_one_in(source, 2),
                      .is_ht = number < 2 ? number == 1 : random_one_in(source, 2)};
    for (size_t i = 0; i < job.part_count; i++) {
        search_part *part = &job.parts[i];
        *part = (search_part){.source = random_source(q, source, job.element),
                              .inverse_step = 0.125F,
                              .step = 8,
                              .limit = number % 5 ? 16000 : 63.9F,
                              .price = (int32_t)random_between(source, 300, 1500),
                              .role = i == 1 ? (uint8_t)(number % 3) : PART_SEARCHED};
        part->changed = copies + i * AREA;
        for (size_t later = i + 1; later < job.part_count; later++)
            part->follows[later] = 0.3F;
    }
    return job;
}

static search_output *search_on(queue *q, uint32_t most_width) {
    search_output *output = calloc(1, sizeof *output);
    search_output *backend = test_upload(q, output, sizeof *output);
    generator source = {most_width};
    search_job jobs[JOBS];
    for (uint32_t i = 0; i < JOBS; i++)
        jobs[i] = random_job(q, &source, i, most_width, (uint32_t *)backend->copies[i]);
    encode_stages_of(q)->search(q, jobs, JOBS, backend->results);
    test_download(q, output, backend, sizeof *output);
    test_queue_destroy(q);
    return output;
}

static void compare_with_plain(queue *q, uint32_t most_width) {
    search_output *wanted = search_on(test_cpu_queue(GPUJ2K_CPU_PLAIN, 1), most_width);
    search_output *got = search_on(q, most_width);
    cr_expect_arr_eq(got, wanted, sizeof *wanted);
    free(wanted);
    free(got);
}

Test(search, vectors_agree_with_plain) {
    for (gpuj2k_cpu_level level = GPUJ2K_CPU_AVX2; level <= GPUJ2K_CPU_AVX512; level++)
        compare_with_plain(test_cpu_queue(level, 2), 1024);
}

Test(search, cuda_agrees_with_plain) { compare_with_plain(test_cuda_queue(), 64); }

Test(search, cuda_agrees_on_blocks_too_thin_for_shared_memory) {
    compare_with_plain(test_cuda_queue(), 1024);
    compare_with_plain(test_cuda_queue(), 4);
}
