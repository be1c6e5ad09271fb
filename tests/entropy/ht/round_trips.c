/* What the plain coder must do, judged by the coefficients alone. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "entropy/slopes.h"
#include "quant/quantise.h"
#include "tests/entropy/ht/harness.h"
#include "tests/support/queues.h"

static queue *plain;

static void create_queue(void) { plain = queue_for_back_end(0); }
static void destroy_queue(void) { test_queue_destroy(plain); }

TestSuite(ht_plain, .init = create_queue, .fini = destroy_queue);

static size_t source_position(const encode_case *test, uint32_t at) {
    const uint32_t width = test->block.shape.width;
    return test->offset + (size_t)(at / width) * test->block.pitch + at % width;
}

static int32_t index_at(const encode_case *test, uint32_t at, uint32_t plane) {
    const uint32_t index = load_index(test->source, source_position(test, at),
                                      test->block.shape.element, test->block.inverse_step);
    const int32_t magnitude = (int32_t)((index & INT32_MAX) >> plane << plane);
    return index >> 31 ? -magnitude : magnitude;
}

static uint32_t area_of(const encode_case *test) {
    return (uint32_t)test->block.shape.width * test->block.shape.height;
}

/* SigProp gives the next plane of some samples that the cleanup left at zero, MagRef of the rest.
 */
static void check_point(const encode_case *coded, uint32_t point) {
    decode_case test = decode_case_at(coded, point);
    test.block.as_indices = true;
    test.block.shape.element = ELEMENT_INT32;
    run_decoder(plain, &test, 1);
    cr_assert_eq(test.fault, 0);
    const uint32_t plane = test.block.shape.first_plane, pass = point % 3;
    for (uint32_t at = 0; at < area_of(coded); at++) {
        const int32_t coarse = index_at(coded, at, plane), got = ((int32_t *)test.target)[at];
        const bool is_refined = coarse ? pass == 2 : pass > 0 && got;
        if (got != (is_refined ? index_at(coded, at, plane - 1) : coarse))
            cr_assert_fail("point %u has %d for sample %u", point, got, at);
    }
    free_decode_cases(&test, 1);
}

Test(ht_plain, every_point_decodes_to_the_planes_it_holds) {
    generator random = {1};
    for (uint32_t round = 0; round < 400; round++) {
        encode_case test = random_encode_case(&random);
        run_encoder(plain, &test, 1);
        cr_assert_neq(test.points[0].length, LENGTH_OVERFLOW, "round %u", round);
        for (uint32_t point = 0; point < test.block.shape.passes; point++)
            check_point(&test, point);
        free_encode_cases(&test, 1);
    }
}

static double value_at(const void *elements, size_t at, uint32_t element) {
    if (element == ELEMENT_FLOAT)
        return ((const float *)elements)[at];
    return element == ELEMENT_INT16 ? ((const int16_t *)elements)[at]
                                    : ((const int32_t *)elements)[at];
}

/* In squared indices, from what the decoder really gives. */
static double error_saved(const encode_case *coded, uint32_t point) {
    decode_case test = decode_case_at(coded, point);
    run_decoder(plain, &test, 1);
    const uint32_t element = coded->block.shape.element;
    double saved = 0;
    for (uint32_t at = 0; at < area_of(coded); at++) {
        const double value = value_at(coded->source, source_position(coded, at), element);
        const double error = value - value_at(test.target, at, element);
        saved += value * value - error * error;
    }
    free_decode_cases(&test, 1);
    return element == ELEMENT_FLOAT ? saved * pow(coded->block.inverse_step, 2) : saved;
}

static uint32_t check_slopes(const encode_case *test) {
    double saved_before = 0, length_before = 0;
    uint32_t checked = 0;
    for (uint32_t point = 0; point < test->block.shape.passes; point++) {
        if (!test->points[point].slope)
            continue;
        const double saved = error_saved(test, point), length = test->points[point].length;
        const double slope = test->block.weight * (saved - saved_before) / (length - length_before);
        const double allowed = 0.01 * slope + 1e-6 * test->block.weight * saved;
        cr_assert_leq(fabs(slope_value(test->points[point].slope) - slope), allowed);
        saved_before = saved, length_before = length;
        checked++;
    }
    return checked;
}

Test(ht_plain, slopes_are_the_error_that_decoding_removes) {
    generator random = {2};
    for (uint32_t checked = 0; checked < 300;) {
        encode_case test = random_encode_case(&random);
        const block_shape *shape = &test.block.shape;
        test.block.weight = 0.75F;
        if (shape->magnitude_planes - shape->first_plane <= 6 && shape->magnitude_planes <= 26) {
            run_encoder(plain, &test, 1);
            checked += check_slopes(&test);
        }
        free_encode_cases(&test, 1);
    }
}

static encode_case encode_row(int32_t *samples, uint16_t width, uint8_t first_plane,
                              uint8_t passes) {
    const block_shape shape = {.width = width,
                               .height = 1,
                               .first_plane = first_plane,
                               .passes = passes,
                               .magnitude_planes = 5,
                               .element = ELEMENT_INT32};
    encode_case test = {.block = {.capacity = ht_capacity(&shape), .pitch = width, .shape = shape},
                        .source = samples};
    run_encoder(plain, &test, 1);
    return test;
}

Test(ht_plain, a_set_with_nothing_significant_has_no_bytes) {
    int32_t samples[] = {3, 0, -2};
    const encode_case test = encode_row(samples, 3, 2, 4);
    for (uint32_t point = 0; point < 4; point++)
        cr_expect_eq(test.points[point].length > 0, point == 3);
    free(test.output);
}

Test(ht_plain, a_magnitude_beyond_the_planes_overflows) {
    for (int32_t sample = -33; sample <= 33; sample++) {
        const encode_case test = encode_row(&sample, 1, 1, 1);
        cr_expect_eq(test.points[0].length == LENGTH_OVERFLOW, abs(sample) >= 32);
        free(test.output);
    }
}

static void expect_damage(decode_case *test, const char *cause) {
    run_decoder(plain, test, 1);
    cr_expect_eq(test->fault, FAULT_DAMAGED_BLOCK, "%s", cause);
    cr_expect_arr_eq(test->target, (int32_t[4]){0}, target_bytes(test), "%s", cause);
    free_decode_cases(test, 1);
}

Test(ht_plain, each_kind_of_damage_gives_a_fault_and_zeros) {
    int32_t samples[] = {1, 16, -2, 3};
    const encode_case coded = encode_row(samples, 4, 0, 1);
    decode_case test = decode_case_at(&coded, 0);
    ((uint8_t *)test.block.data)[test.block.length - 1] = 1;
    expect_damage(&test, "a suffix longer than the segment");
    test = decode_case_at(&coded, 0);
    test.block.shape.magnitude_planes = 3;
    expect_damage(&test, "an exponent bound above the planes");
    test = decode_case_at(&coded, 0);
    test.block.shape.magnitude_planes = 4;
    expect_damage(&test, "a magnitude just above the planes");
    test = decode_case_at(&coded, 0);
    test.block.shape.width = test.block.crop_width = 3, test.block.pitch = 3;
    expect_damage(&test, "a significant sample in the padding");
    free(coded.output);
}
