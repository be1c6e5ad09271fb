#include "model/geometry.h"

#include <criterion/criterion.h>

static window whole(rect extent, uint32_t levels) {
    window all;
    window_init(&all, extent, extent, levels, 4);
    return all;
}

Test(geometry, one_level_has_the_documented_offsets) {
    const window all = whole((rect){0, 0, 7, 5}, 1);
    cr_assert_eq(window_band_offset(&all, 0, BAND_LL), 0);
    cr_assert_eq(window_band_offset(&all, 1, BAND_HL), 12);
    cr_assert_eq(window_band_offset(&all, 1, BAND_LH), 21);
    cr_assert_eq(window_band_offset(&all, 1, BAND_HH), 29);
    cr_assert_eq(window_elements(&all), 35);
}

Test(geometry, the_deepest_level_comes_first) {
    const window all = whole((rect){0, 0, 3840, 2160}, 5);
    cr_assert_eq(window_band_offset(&all, 1, BAND_HL), 8160);
    cr_assert_eq(window_band_offset(&all, 1, BAND_LH), 16320);
    cr_assert_eq(window_band_offset(&all, 1, BAND_HH), 24360);
    cr_assert_eq(window_band_offset(&all, 2, BAND_HL), 32400);
    cr_assert_eq(window_band_offset(&all, 5, BAND_HL), 2073600);
    cr_assert_eq(window_band_offset(&all, 5, BAND_HH), 6220800);
    cr_assert_eq(window_elements(&all), 8294400);
}

Test(geometry, an_odd_origin_starts_with_a_high_pass_sample) {
    const window all = whole((rect){1, 3, 8, 8}, 1);
    cr_assert(rect_equals(window_band(&all, 0, BAND_LL), (rect){1, 2, 4, 4}));
    cr_assert(rect_equals(window_band(&all, 1, BAND_HH), (rect){0, 1, 4, 4}));
    cr_assert_eq(window_band_offset(&all, 1, BAND_HL), 6);
    cr_assert_eq(window_band_offset(&all, 1, BAND_LH), 14);
    cr_assert_eq(window_band_offset(&all, 1, BAND_HH), 23);
}

Test(geometry, one_sample_survives_32_levels_at_the_far_corner) {
    const window all = whole((rect){UINT32_MAX - 1, UINT32_MAX - 1, UINT32_MAX, UINT32_MAX}, 32);
    cr_assert_eq(window_elements(&all), 1);
    cr_assert_eq(rect_area(window_band(&all, 31, BAND_HH)), 1);
}

Test(geometry, a_region_keeps_the_margin_that_the_filter_reaches) {
    window part;
    window_init(&part, (rect){0, 0, 100, 100}, (rect){1, 40, 20, 99}, 1, 2);
    cr_assert(rect_equals(part.support[1], (rect){0, 38, 22, 100}));
    cr_assert(rect_equals(part.samples[0], (rect){0, 19, 11, 50}));
    cr_assert_eq(window_elements(&part), 1364);
}
