/* X'Y'Z' against SMPTE's formula in doubles, and every fast version against the plain one. */
#include <criterion/criterion.h>

#include "gpuj2k/cinema.h"
#include "kit/basics.h"
#include "pixel/xyz.h"
#include "tests/support/scene.h"

enum { SEEDS = 2, JOBS = 40, PIXELS = 20000 };

/* As SMPTE RP 177 and RP 431-2 have them, so that they owe nothing to the library's own. */
static const double REC709[3][3] = {{0.4123907993, 0.3575843394, 0.1804807884},
                                    {0.2126390059, 0.7151686788, 0.0721923154},
                                    {0.0193308187, 0.1191947798, 0.9505321522}};
static const double P3[3][3] = {{0.4451698156, 0.2771344092, 0.1722826698},
                                {0.2094916779, 0.7215952542, 0.0689130679},
                                {0, 0.0470605601, 0.9073553944}};
static const double P3_D65[3][3] = {{0.4865709486, 0.2656676932, 0.1982172852},
                                    {0.2289745641, 0.6917385218, 0.0792869141},
                                    {0, 0.0451133819, 1.0439443689}};

static double weight(gpuj2k_rgb rgb, uint32_t row, uint32_t column) {
    return 48 / 52.37 *
           (rgb == GPUJ2K_RGB_P3       ? P3
            : rgb == GPUJ2K_RGB_P3_D65 ? P3_D65
                                       : REC709)[row][column];
}

static double light_of(gpuj2k_rgb rgb, double signal) {
    if (rgb == GPUJ2K_RGB_SRGB)
        return signal <= 0.04045 ? signal / 12.92 : pow((signal + 0.055) / 1.055, 2.4);
    return pow(signal, rgb == GPUJ2K_RGB_REC709 ? 2.4 : 2.6);
}

/* The corners of the cube, and then samples of every magnitude. */
static uint16_t *draw_pixels(uint32_t bits) {
    generator random = {bits};
    const uint32_t top = (1U << bits) - 1;
    uint16_t *pixels = allocate_zeroed(PIXELS, 3 * sizeof *pixels);
    for (uint32_t i = 0; i < 3 * PIXELS; i++) {
        const uint32_t shift = i / 3 % 2 ? 0 : random_between(&random, 0, bits);
        pixels[i] = (uint16_t)(i < 3 * 8 ? (i / 3 >> i % 3 & 1) * top
                                         : random_between(&random, 0, top) >> shift);
    }
    return pixels;
}

Test(xyz, codes_are_those_of_the_formula) {
    const uint32_t depths[] = {1, 8, 10, 12, 16};
    for (gpuj2k_rgb rgb = GPUJ2K_RGB_REC709; rgb <= GPUJ2K_RGB_SRGB; rgb++)
        for (size_t d = 0; d < COUNT_OF(depths); d++) {
            uint16_t *source = draw_pixels(depths[d]), *codes = draw_pixels(depths[d]);
            cr_assert_eq(gpuj2k_rgb_to_xyz(rgb, depths[d], codes, PIXELS), GPUJ2K_OK);
            double worst = 0;
            for (uint32_t i = 0; i < 3 * PIXELS; i++) {
                double light = 0;
                for (uint32_t c = 0; c < 3; c++)
                    light += weight(rgb, i % 3, c) *
                             light_of(rgb, source[i - i % 3 + c] / (ldexp(1, (int)depths[d]) - 1));
                worst = fmax(worst, fabs(codes[i] - 4095 * pow(light, 1 / 2.6)));
            }
            cr_expect_leq(worst, 0.51, "RGB %d of %u bits is %g codes off", rgb, depths[d], worst);
            free(source);
            free(codes);
        }
}

/* By Cramer's rule. */
static double amount_of_primary(gpuj2k_rgb rgb, uint32_t primary, const double *xyz) {
    const uint32_t second = (primary + 1) % 3, third = (primary + 2) % 3;
    double above = 0, below = 0;
    for (uint32_t row = 0; row < 3; row++) {
        const double cofactor =
            weight(rgb, (row + 1) % 3, second) * weight(rgb, (row + 2) % 3, third) -
            weight(rgb, (row + 2) % 3, second) * weight(rgb, (row + 1) % 3, third);
        above += xyz[row] * cofactor;
        below += weight(rgb, row, primary) * cofactor;
    }
    return above / below;
}

/* A pure power is infinitely steep at black, so there the light's own error of a millionth or two
 * can be many codes. sRGB's curve is not, and gets no such allowance. */
Test(xyz, the_way_back_is_that_of_the_formula) {
    for (gpuj2k_rgb rgb = GPUJ2K_RGB_REC709; rgb <= GPUJ2K_RGB_SRGB; rgb++) {
        const double slack = rgb == GPUJ2K_RGB_SRGB ? 0 : 2e-6, codes_off = 0.6;
        uint16_t *source = draw_pixels(12), *codes = draw_pixels(12);
        cr_assert_eq(gpuj2k_xyz_to_rgb(rgb, 12, codes, PIXELS), GPUJ2K_OK);
        uint32_t wrong = 0;
        for (uint32_t i = 0; i < 3 * PIXELS; i++) {
            double xyz[3];
            for (uint32_t c = 0; c < 3; c++)
                xyz[c] = pow(source[i - i % 3 + c] / 4095.0, 2.6);
            const double light = fmin(fmax(amount_of_primary(rgb, i % 3, xyz), 0), 1);
            wrong += light < light_of(rgb, fmax(codes[i] - codes_off, 0) / 4095) - slack ||
                     light > light_of(rgb, (codes[i] + codes_off) / 4095) + slack;
        }
        cr_expect_eq(wrong, 0, "RGB %d has %u wrong codes", rgb, wrong);
        free(source);
        free(codes);
    }
}

Test(xyz, wrong_arguments_are_refused) {
    uint16_t pixel[] = {0, 256, 0};
    cr_expect_eq(gpuj2k_rgb_to_xyz(GPUJ2K_RGB_NONE, 12, pixel, 1), GPUJ2K_E_ARGUMENT);
    cr_expect_eq(gpuj2k_xyz_to_rgb(GPUJ2K_RGB_P3, 17, pixel, 1), GPUJ2K_E_ARGUMENT);
    cr_expect_eq(gpuj2k_rgb_to_xyz(GPUJ2K_RGB_P3, 8, pixel, 1), GPUJ2K_E_ARGUMENT);
}

static void convert(scene *in) {
    xyz_job jobs[JOBS];
    for (xyz_job *job = jobs; job < jobs + JOBS; job++) {
        generator *random = &in->random;
        port_request wanted = {.components = 3, .is_read = true};
        wanted.width = random_between(random, 1, random_one_in(random, 6) ? 700 : 50);
        wanted.height = random_between(random, 1, random_one_in(random, 6) ? 50 : 9);
        wanted.is_usual = random_one_in(random, 2);
        const pixel_port from = scene_port(in, wanted);
        wanted.is_read = false;
        const pixel_port to = scene_port(in, wanted);
        const uint32_t bits = min_u32(from.channels[0].bits, DEEPEST_RGB);
        const gpuj2k_rgb rgb = random_between(random, GPUJ2K_RGB_REC709, GPUJ2K_RGB_SRGB);
        *job = (xyz_job){.fault = from.fault, .width = wanted.width, .height = wanted.height};
        job->how = (random_one_in(random, 2) ? conversion_to_xyz : conversion_from_xyz)(rgb, bits);
        memcpy(job->from, from.channels, sizeof job->from);
        memcpy(job->to, to.channels, sizeof job->to);
        job->from[0].bits = (uint8_t)bits;
    }
    pixel_xyz(in->q, jobs, JOBS);
}

Test(pixel_cpu, xyz_is_like_plain) { expect_cpu_like_plain(convert, SEEDS); }
Test(pixel_cuda, xyz_is_like_plain) { expect_cuda_like_plain(convert, SEEDS); }
