/* Layers that have no targets of their own. */
#include <criterion/criterion.h>

#include "tests/encoder/every_backend.h"
#include "tests/support/edits.h"

static byte_list encode(const picture *image, gpuj2k_coding coding) {
    const gpuj2k_pixels pixels = picture_pixels(image);
    return file_of(encode_everywhere(&pixels, coding, (gpuj2k_metadata){0}));
}

static picture decode_layers(const byte_list *file, uint32_t layers) {
    return must_decode(NULL, file,
                       &(gpuj2k_view){.struct_size = sizeof(gpuj2k_view), .layers = layers});
}

Test(layers, each_one_raises_the_quality) {
    picture image = smooth_picture(200, 150, 3, 8);
    const gpuj2k_coding codings[] = {{.layers = 25, .target_bytes = 11250},
                                     {.layers = 25,
                                      .target_bytes = 11250,
                                      .tile_width = 100,
                                      .flags = GPUJ2K_BOXED | GPUJ2K_PLT},
                                     {.layers = 25},
                                     {.layers = 25, .tile_width = 64, .tile_height = 64},
                                     {.layers = 20, .quality = 60},
                                     {.layers = 6, .target_bytes = 1 << 20},
                                     {.layers = 6, .component_bytes = 3000}};
    for (size_t i = 0; i < COUNT_OF(codings); i++) {
        byte_list file = encode(&image, codings[i]);
        cr_expect(!codings[i].target_bytes || file.count <= codings[i].target_bytes);
        double previous = 0;
        for (uint32_t layers = 1; layers <= codings[i].layers; layers++) {
            picture decoded = decode_layers(&file, layers);
            const double psnr = picture_psnr(&image, &decoded);
            cr_expect_gt(psnr, previous, "layer %u of coding %zu: %.3f dB after %.3f", layers, i,
                         psnr, previous);
            previous = psnr;
            picture_free(&decoded);
        }
        list_free(&file);
    }
    picture_free(&image);
}

Test(layers, more_of_them_than_there_are_passes_leave_only_the_last_ones_empty) {
    picture image = picture_of(8, 8, 1, 8, false);
    picture_fill(&image, NULL, TEXTURE_NOISE, 1); /* each of its 7 planes has a pass that counts */
    for (uint64_t cap = 0; cap <= 2000; cap += 2000) {
        byte_list file = encode(&image, (gpuj2k_coding){.layers = 100,
                                                        .resolutions = 1,
                                                        .wavelet = GPUJ2K_WAVELET_53,
                                                        .target_bytes = cap});
        picture previous = decode_layers(&file, 1);
        uint32_t changes = 0;
        for (uint32_t layers = 2; layers <= 100; layers++) {
            picture decoded = decode_layers(&file, layers);
            if (!pictures_equal(&decoded, &previous))
                cr_expect_eq(++changes, layers - 1);
            picture_free(&previous);
            previous = decoded;
        }
        cr_expect(changes >= 6 && pictures_equal(&previous, &image), "%u changes", changes);
        picture_free(&previous);
        list_free(&file);
    }
    picture_free(&image);
}

Test(layers, a_few_of_them_double_the_bytes) {
    picture image = smooth_picture(200, 150, 3, 8);
    for (uint64_t cap = 0; cap <= 24000; cap += 24000) {
        byte_list file = encode(
            &image,
            (gpuj2k_coding){.layers = 4, .target_bytes = cap, .tile_parts = GPUJ2K_PARTS_BY_LAYER});
        for (uint32_t layers = 1; layers < 4; layers++)
            cr_expect_float_eq((double)(find_tile_part(&file, layers) << (4 - layers)) /
                                   (double)file.count,
                               1, 0.1);
        list_free(&file);
    }
    picture_free(&image);
}
