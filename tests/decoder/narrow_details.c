/* Lossy bands that are kept as 16-bit half steps, against the plain C level, which keeps floats. */
#include <criterion/criterion.h>

#include "tests/support/picture.h"

/* The qualities take every level from within 16 bits to beyond them, and with one guard bit
 * the samples fill their bands' top planes. */
static void expect_the_samples_of_floats(uint32_t flags, uint32_t components) {
    const gpuj2k_config config = {
        .struct_size = sizeof config, .backend = GPUJ2K_CPU, .cpu_level = GPUJ2K_CPU_PLAIN};
    gpuj2k_codec *plain = NULL;
    cr_assert_eq(gpuj2k_codec_create(&config, &plain, NULL), GPUJ2K_OK);
    picture image = picture_of(64, 32, components, 16, false);
    picture_fill(&image, NULL, TEXTURE_EXTREMES, 1);
    for (uint32_t quality = 78; quality <= 96; quality++) {
        const gpuj2k_coding coding = {.struct_size = sizeof coding,
                                      .flags = flags,
                                      .resolutions = 3,
                                      .guard_bits = 1,
                                      .quality = quality};
        byte_list file = must_encode(NULL, &image, &coding);
        picture expected = must_decode(plain, &file, NULL);
        picture got = must_decode_everywhere(&file, (gpuj2k_view){0});
        cr_assert(pictures_equal(&got, &expected), "quality %u", quality);
        picture_free(&got);
        picture_free(&expected);
        list_free(&file);
    }
    picture_free(&image);
    gpuj2k_codec_destroy(plain);
}

Test(narrow_details, give_the_samples_of_floats_in_part_1) { expect_the_samples_of_floats(0, 1); }
Test(narrow_details, give_the_samples_of_floats_in_ht) {
    expect_the_samples_of_floats(GPUJ2K_HT, 3);
}
