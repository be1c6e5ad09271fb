/* gpuj2k_coding.xyz_from and gpuj2k_view.xyz_to, against the conversions of gpuj2k/cinema.h. */
#include <criterion/criterion.h>

#include "encoder/pipeline.h"
#include "gpuj2k/cinema.h"
#include "tests/encoder/every_backend.h"
#include "tests/support/queues.h"

enum { WIDTH = 45, HEIGHT = 38 };

typedef gpuj2k_status converter(gpuj2k_rgb rgb, uint32_t bits, uint16_t *pixels, uint32_t count);

static picture converted(const picture *from, converter *convert, gpuj2k_rgb rgb) {
    picture to = smooth_picture(from->width, from->height, 3, 12);
    for (uint32_t i = 0; i < from->width * from->height; i++) {
        uint16_t pixel[3];
        for (uint32_t c = 0; c < 3; c++)
            pixel[c] = (uint16_t)picture_sample(from, c, i % from->width, i / from->width);
        cr_assert_eq(convert(rgb, from->planes[0].bits, pixel, 1), GPUJ2K_OK);
        for (uint32_t c = 0; c < 3; c++)
            ((uint32_t *)to.planes[c].data)[i] = pixel[c];
    }
    return to;
}

static void expect_same_in_strips(const picture *image, gpuj2k_coding coding,
                                  const byte_list *whole) {
    queue *q = gpuj2k_device_count(NULL) ? test_cuda_queue() : test_cpu_queue(GPUJ2K_CPU_BEST, 2);
    byte_list file = {0};
    const gpuj2k_pixels pixels = picture_pixels(image);
    const gpuj2k_sink sink = list_sink(&file);
    coding.struct_size = sizeof coding;
    const gpuj2k_encode_job job = {
        .struct_size = sizeof job, .from = &pixels, .coding = &coding, .to = &sink};
    const diagnosis why = run_in_strips(q, &encode_pipeline, &job, 3ULL * WIDTH * 13, UINT64_MAX);
    cr_expect(!failed(&why) && files_equal(&file, whole), "%s", why.message);
    list_free(&file);
    test_queue_destroy(q);
}

Test(xyz, rgb_gives_the_file_of_its_xyz) {
    const struct {
        uint32_t bits;
        gpuj2k_coding coding;
    } cases[] = {{8, {.xyz_from = GPUJ2K_RGB_REC709, .flags = GPUJ2K_BOXED, .tile_width = 32}},
                 {16, {.xyz_from = GPUJ2K_RGB_P3, .target_bytes = 900}},
                 {10, {.xyz_from = GPUJ2K_RGB_SRGB, .flags = GPUJ2K_HT, .resolutions = 1}}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        gpuj2k_coding coding = cases[i].coding;
        picture rgb = smooth_picture(WIDTH, HEIGHT, 3, cases[i].bits);
        picture xyz = converted(&rgb, gpuj2k_rgb_to_xyz, coding.xyz_from);
        xyz.colour_space = GPUJ2K_COLOUR_CINEMA_XYZ;
        byte_list file = must_encode_everywhere(&rgb, coding);
        expect_same_in_strips(&rgb, coding, &file);
        coding.xyz_from = GPUJ2K_RGB_NONE;
        byte_list expected = must_encode_everywhere(&xyz, coding);
        cr_expect(files_equal(&file, &expected), "case %zu", i);
        list_free(&file);
        list_free(&expected);
        picture_free(&rgb);
        picture_free(&xyz);
    }
}

Test(xyz, a_view_gives_the_rgb_of_its_xyz) {
    static const uint32_t chosen[] = {2, 0, 0};
    const gpuj2k_view views[] = {{0},
                                 {.x = 5, .y = 7, .width = 30, .reduce = 1},
                                 {.component_count = COUNT_OF(chosen), .components = chosen}};
    picture image = smooth_picture(WIDTH, HEIGHT, 3, 12);
    byte_list file = must_encode_everywhere(&image, (gpuj2k_coding){.tile_width = 32});
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        gpuj2k_view view = views[i], plain = views[i];
        view.xyz_to = GPUJ2K_RGB_P3_D65;
        plain.component_count = 0;
        picture xyz = must_decode_everywhere(&file, plain);
        picture all = converted(&xyz, gpuj2k_xyz_to_rgb, view.xyz_to), expected = all;
        for (uint32_t c = 0; c < view.component_count; c++)
            expected.planes[c] = all.planes[chosen[c]];
        picture rgb = must_decode_everywhere(&file, view);
        cr_expect(pictures_equal(&rgb, &expected), "view %zu", i);
        picture_free(&xyz);
        picture_free(&all);
        picture_free(&rgb);
    }
    list_free(&file);
    picture_free(&image);
}

Test(xyz, other_images_are_refused) {
    picture grey = smooth_picture(WIDTH, HEIGHT, 1, 12), rgb = smooth_picture(WIDTH, HEIGHT, 3, 8);
    const gpuj2k_coding coding = {.xyz_from = GPUJ2K_RGB_P3};
    const gpuj2k_metadata none = {0};
    gpuj2k_pixels pixels = picture_pixels(&grey);
    expect_refused(encode_everywhere(&pixels, coding, none), GPUJ2K_E_ARGUMENT, "three unsigned");
    pixels = picture_pixels(&rgb);
    expect_refused(encode_everywhere(&pixels, (gpuj2k_coding){.xyz_from = 5}, none),
                   GPUJ2K_E_UNSUPPORTED, "unknown");
    *(uint32_t *)rgb.planes[1].data = 256;
    expect_refused(encode_everywhere(&pixels, coding, none), GPUJ2K_E_ARGUMENT, "does not fit");

    byte_list file = must_encode_everywhere(&grey, (gpuj2k_coding){0});
    gpuj2k_image *image = must_open(&file);
    const gpuj2k_view view = {sizeof view, .xyz_to = GPUJ2K_RGB_SRGB};
    cr_expect_eq(gpuj2k_get_shape(image, &view, &pixels, NULL), GPUJ2K_E_ARGUMENT);
    gpuj2k_close(image);
    list_free(&file);
    picture_free(&grey);
    picture_free(&rgb);
}
