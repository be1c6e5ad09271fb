/* The options that say which bits come first, and those that fix the main header. */
#include <criterion/criterion.h>

#include "tests/encoder/every_backend.h"

static outcome try_coding(const picture *image, gpuj2k_coding coding) {
    const gpuj2k_pixels pixels = picture_pixels(image);
    return encode_everywhere(&pixels, coding, (gpuj2k_metadata){0});
}

static gpuj2k_component_coding coding_of(const byte_list *file, uint32_t component) {
    gpuj2k_image *image = must_open(file);
    gpuj2k_component_coding coding = GPUJ2K_INIT(gpuj2k_component_coding);
    cr_assert_eq(gpuj2k_get_component_coding(image, component, &coding), GPUJ2K_OK);
    gpuj2k_close(image);
    return coding;
}

static void expect_exact(const picture *image, const byte_list *file) {
    picture decoded = must_decode_everywhere(file, (gpuj2k_view){0});
    cr_expect(pictures_equal(image, &decoded));
    picture_free(&decoded);
}

static uint32_t largest_error(const picture *a, const picture *b, uint32_t plane) {
    uint32_t largest = 0;
    for (uint32_t y = 0; y < a->height; y++)
        for (uint32_t x = 0; x < a->width; x++)
            largest = max_u32(largest, (uint32_t)abs(picture_sample(a, plane, x, y) -
                                                     picture_sample(b, plane, x, y)));
    return largest;
}

static picture noise(uint32_t components) {
    picture image = picture_of(96, 80, components, 8, false);
    picture_fill(&image, NULL, TEXTURE_NOISE, 1);
    return image;
}

Test(priorities, a_progression_puts_its_packets_first_and_the_rest_follow) {
    picture image = noise(3);
    gpuj2k_progression last_component = GPUJ2K_INIT(gpuj2k_progression);
    last_component.first_component = 2;
    last_component.order = GPUJ2K_RPCL;
    byte_list file = file_of(try_coding(&image, (gpuj2k_coding){.flags = GPUJ2K_NO_COLOUR_TRANSFORM,
                                                                .layers = 3,
                                                                .progressions = &last_component,
                                                                .progression_count = 1}));
    expect_exact(&image, &file);
    file.count = file.count * 2 / 5;
    picture prefix;
    (void)try_decode_everywhere(&file, (gpuj2k_view){.flags = GPUJ2K_ACCEPT_PARTIAL}, &prefix);
    cr_expect_eq(largest_error(&image, &prefix, 2), 0);
    cr_expect_gt(largest_error(&image, &prefix, 0), 0);
    last_component.first_component = 3;
    expect_refused(try_coding(&image, (gpuj2k_coding){.progressions = &last_component,
                                                      .progression_count = 1}),
                   GPUJ2K_E_ARGUMENT, "holds no packets");
    picture_free(&prefix);
    picture_free(&image);
    list_free(&file);
}

Test(priorities, a_raised_component_is_whole_before_the_others_under_a_cap) {
    picture image = noise(3);
    gpuj2k_coding coding = {.flags = GPUJ2K_NO_COLOUR_TRANSFORM,
                            .wavelet = GPUJ2K_WAVELET_53,
                            .raised_component = 1,
                            .raised_planes = 12};
    byte_list whole = file_of(try_coding(&image, coding));
    expect_exact(&image, &whole);
    cr_expect(coding_of(&whole, 1).raised_planes == 12 && !coding_of(&whole, 0).raised_planes);
    for (; coding.wavelet <= GPUJ2K_WAVELET_97; coding.wavelet++) {
        coding.target_bytes = whole.count / 2;
        byte_list capped = file_of(try_coding(&image, coding));
        picture decoded = must_decode_everywhere(&capped, (gpuj2k_view){0});
        cr_expect_leq(largest_error(&image, &decoded, 1), coding.wavelet == GPUJ2K_WAVELET_97);
        cr_expect_gt(largest_error(&image, &decoded, 0), 20);
        picture_free(&decoded);
        list_free(&capped);
    }
    expect_refused(try_coding(&image, (gpuj2k_coding){.raised_planes = 25}), GPUJ2K_E_ARGUMENT,
                   "by 18 bit-planes at most");
    expect_refused(try_coding(&image, (gpuj2k_coding){.raised_component = 3, .raised_planes = 1}),
                   GPUJ2K_E_ARGUMENT, "no component 3");
    picture_free(&image);
    list_free(&whole);
}

Test(priorities, a_layer_ends_at_the_bit_plane_that_is_named) {
    picture image = noise(2);
    static const uint8_t planes[3][2] = {{5, 3}, {2, 3}, {0, 1}};
    byte_list file = file_of(try_coding(
        &image, (gpuj2k_coding){.resolutions = 1, .layers = 3, .layer_planes = planes[0]}));
    for (uint32_t layer = 0; layer < 3; layer++) {
        picture decoded = must_decode_everywhere(&file, (gpuj2k_view){.layers = layer + 1});
        for (uint32_t c = 0; c < 2; c++) /* the interval around 0 is twice as wide as the others */
            cr_expect_eq(largest_error(&image, &decoded, c), (1U << planes[layer][c]) - 1);
        picture_free(&decoded);
    }
    picture_free(&image);
    list_free(&file);
}

Test(priorities, fixed_steps_do_not_follow_the_cap) {
    picture image = noise(1);
    uint32_t mantissas[2][2];
    for (uint32_t is_fixed = 0; is_fixed < 2; is_fixed++)
        for (uint32_t i = 0; i < 2; i++) {
            byte_list file =
                file_of(try_coding(&image, (gpuj2k_coding){.flags = is_fixed * GPUJ2K_FIXED_STEPS,
                                                           .target_bytes = 2000 + 300 * i}));
            mantissas[is_fixed][i] = coding_of(&file, 0).mantissas[0];
            list_free(&file);
        }
    cr_expect(mantissas[0][0] != mantissas[0][1] && mantissas[1][0] == mantissas[1][1]);
    picture_free(&image);
}

Test(priorities, a_lossless_file_needs_no_guard_bits) {
    picture image = noise(3);
    byte_list file = file_of(try_coding(&image, (gpuj2k_coding){.flags = GPUJ2K_NO_GUARD_BITS}));
    cr_expect_eq(coding_of(&file, 0).guard_bits, 0);
    expect_exact(&image, &file);
    picture_free(&image);
    list_free(&file);
}

Test(priorities, luma_comes_without_chroma_if_the_colour_transform_is_kept) {
    picture image = noise(3);
    byte_list file = file_of(try_coding(&image, (gpuj2k_coding){0}));
    picture luma =
        must_decode_everywhere(&file, (gpuj2k_view){.flags = GPUJ2K_KEEP_COLOUR_TRANSFORM,
                                                    .component_count = 1,
                                                    .components = (uint32_t[]){0}});
    for (uint32_t x = 0; x < image.width; x++) /* G-3 */
        cr_expect_eq(picture_sample(&luma, 0, x, 7),
                     (picture_sample(&image, 0, x, 7) + 2 * picture_sample(&image, 1, x, 7) +
                      picture_sample(&image, 2, x, 7)) /
                         4);
    picture_free(&luma);
    picture_free(&image);
    list_free(&file);
}
