/* Colour spaces: what a view says of its channels, and their conversion for display. The expected
 * colours come from the forward formulas of each space. */
#include <criterion/criterion.h>
#include <math.h>

#include "container/boxes/boxes.h"
#include "tests/support/edits.h"
#include "tests/support/picture.h"

enum { WIDTH = 23, HEIGHT = 9, PIXELS = WIDTH * HEIGHT };

static const gpuj2k_view for_display = {.flags = GPUJ2K_FOR_DISPLAY};

static int32_t *samples_of(const picture *image, uint32_t plane) {
    return image->planes[plane].data;
}

static byte_list encode_as(const picture *image, uint32_t enumerated) {
    const gpuj2k_coding coding = {.struct_size = sizeof coding, .flags = GPUJ2K_BOXED};
    byte_list file = must_encode(NULL, image, &coding);
    set_colour_space(&file, enumerated);
    return file;
}

typedef struct {
    uint32_t enumerated, result;
    double red_share, blue_share; /* of luma */
    bool has_studio_range;
    uint32_t bits, chroma_bits;
    bool has_signed_chroma;
} encoding;

static int32_t quantise(double signal, const encoding *how, bool is_chroma) {
    const double values = ldexp(1, (int)(is_chroma ? how->chroma_bits : how->bits));
    const double steps =
        how->has_studio_range ? (is_chroma ? 224 : 219) * values / 256 : values - 1;
    const double zero = is_chroma ? values / 2 : how->has_studio_range ? values / 16 : 0;
    const double value = fmin(round(zero + steps * signal), values - 1);
    return (int32_t)(value - (is_chroma && how->has_signed_chroma ? zero : 0));
}

static picture to_luma_and_chroma(const picture *colours, const encoding *how) {
    picture coded = picture_of(WIDTH, HEIGHT, colours->count, how->bits, false);
    for (uint32_t c = 1; c < 3; c++) {
        coded.planes[c].bits = how->chroma_bits;
        coded.planes[c].sample_type = how->has_signed_chroma ? GPUJ2K_S32 : GPUJ2K_U32;
    }
    picture_fill(&coded, NULL, TEXTURE_FLAT, 0);
    memcpy(coded.planes[3].data, colours->planes[3].data, coded.planes[3].size);
    for (uint32_t i = 0; i < PIXELS; i++) {
        double rgb[3];
        for (uint32_t c = 0; c < 3; c++) {
            const double share = samples_of(colours, c)[i] / (ldexp(1, (int)how->bits) - 1);
            rgb[c] = how->result == GPUJ2K_COLOUR_CMYK ? 1 - share : share;
        }
        const double red = how->red_share, blue = how->blue_share;
        const double luma = red * rgb[0] + (1 - red - blue) * rgb[1] + blue * rgb[2];
        samples_of(&coded, 0)[i] = quantise(luma, how, false);
        samples_of(&coded, 1)[i] = quantise((rgb[2] - luma) / (2 - 2 * blue), how, true);
        samples_of(&coded, 2)[i] = quantise((rgb[0] - luma) / (2 - 2 * red), how, true);
    }
    return coded;
}

/* Rounding luma and chroma to whole steps moves a colour by up to 2. The fourth band stays. */
static void expect_colours(picture shown, const picture *colours, const encoding *how) {
    cr_assert_eq(shown.colour_space, how->result);
    for (uint32_t c = 0; c < 4; c++) {
        cr_assert(shown.planes[c].bits == how->bits && shown.planes[c].sample_type == GPUJ2K_U32);
        for (uint32_t i = 0; i < PIXELS; i++)
            cr_assert_leq(abs(samples_of(&shown, c)[i] - samples_of(colours, c)[i]), c < 3 ? 2 : 0,
                          "space %u, channel %u", how->enumerated, c);
    }
    picture_free(&shown);
}

Test(colours, every_luma_and_chroma_space_comes_out_right) {
    static const encoding cases[] = {
        {ENUMERATED_SYCC, GPUJ2K_COLOUR_SRGB, 0.299, 0.114, false, 8, 8, false},
        {ENUMERATED_SYCC, GPUJ2K_COLOUR_SRGB, 0.299, 0.114, false, 8, 11, false},
        {ENUMERATED_ESYCC, GPUJ2K_COLOUR_SRGB, 0.299, 0.114, false, 10, 10, false},
        {ENUMERATED_ESYCC, GPUJ2K_COLOUR_SRGB, 0.299, 0.114, false, 8, 8, true},
        {ENUMERATED_FULL_YCC, GPUJ2K_COLOUR_SRGB, 0.299, 0.114, false, 16, 16, false},
        {ENUMERATED_REC601, GPUJ2K_COLOUR_SRGB, 0.299, 0.114, true, 8, 8, false},
        {ENUMERATED_VIDEO_YCC, GPUJ2K_COLOUR_SRGB, 0.299, 0.114, true, 8, 8, false},
        {ENUMERATED_REC709, GPUJ2K_COLOUR_SRGB, 0.2126, 0.0722, true, 8, 8, false},
        {ENUMERATED_REC709, GPUJ2K_COLOUR_SRGB, 0.2126, 0.0722, true, 12, 12, true},
        {ENUMERATED_YCCK, GPUJ2K_COLOUR_CMYK, 0.299, 0.114, false, 8, 8, false}};
    for (const encoding *how = cases; how < cases + COUNT_OF(cases); how++) {
        picture colours = picture_of(WIDTH, HEIGHT, 4, how->bits, false);
        picture_fill(&colours, NULL, (how - cases) % 2 ? TEXTURE_EXTREMES : TEXTURE_NOISE, 1);
        picture coded = to_luma_and_chroma(&colours, how);
        byte_list file = encode_as(&coded, how->enumerated);
        expect_colours(must_decode_everywhere(&file, for_display), &colours, how);
        picture stored = must_decode_everywhere(&file, (gpuj2k_view){0});
        cr_assert(pictures_equal(&stored, &coded) && stored.colour_space != how->result);
        if (stored.colour_space != GPUJ2K_COLOUR_OTHER) {
            gpuj2k_view told = for_display;
            told.colour_space = stored.colour_space;
            set_colour_space(&file, ENUMERATED_SRGB);
            expect_colours(must_decode_everywhere(&file, told), &colours, how);
        }
        picture_free(&colours);
        picture_free(&coded);
        picture_free(&stored);
        list_free(&file);
    }
}

Test(colours, bi_level_images_come_out_with_black_at_0) {
    picture bits = picture_of(WIDTH, HEIGHT, 1, 1, false);
    picture_fill(&bits, NULL, TEXTURE_NOISE, 2);
    for (int32_t inverts = 0; inverts < 2; inverts++) {
        byte_list file = encode_as(&bits, inverts ? ENUMERATED_WHITE_IS_0 : ENUMERATED_BLACK_IS_0);
        picture shown = must_decode_everywhere(&file, for_display);
        cr_assert_eq(shown.colour_space, GPUJ2K_COLOUR_GREY);
        for (uint32_t i = 0; i < PIXELS; i++)
            cr_assert_eq(samples_of(&shown, 0)[i], samples_of(&bits, 0)[i] ^ inverts);
        picture_free(&shown);
        list_free(&file);
    }
    picture_free(&bits);
}

Test(colours, a_palette_of_luma_and_chroma_is_converted_too) {
    picture indices = picture_of(WIDTH, HEIGHT, 1, 1, false);
    picture_fill(&indices, NULL, TEXTURE_NOISE, 2);
    byte_list file = encode_as(&indices, ENUMERATED_SYCC);
    add_header_box(&file, "pclr", "\0\2\3\7\7\7\x80\x80\xB2\x10\x80\x80", 12);
    picture shown = must_decode_everywhere(&file, for_display);
    const int32_t entries[2][3] = {{198, 92, 128}, {16, 16, 16}};
    for (uint32_t i = 0; i < 3 * PIXELS; i++)
        cr_assert_eq(samples_of(&shown, i % 3)[i / 3],
                     entries[samples_of(&indices, 0)[i / 3]][i % 3]);
    picture_free(&shown);
    picture_free(&indices);
    list_free(&file);
}

Test(colours, a_bare_stream_with_subsampled_chroma_is_sycc) {
    static const struct {
        uint32_t count, steps[5], space;
    } cases[] = {
        {3, {1, 2, 2}, GPUJ2K_COLOUR_SYCC},       {4, {1, 2, 2, 1}, GPUJ2K_COLOUR_SYCC},
        {3, {1, 1, 1}, GPUJ2K_COLOUR_UNKNOWN},    {3, {1, 2, 3}, GPUJ2K_COLOUR_UNKNOWN},
        {4, {1, 2, 2, 2}, GPUJ2K_COLOUR_UNKNOWN}, {5, {1, 2, 2, 1, 1}, GPUJ2K_COLOUR_UNKNOWN}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        picture original = picture_of(WIDTH, HEIGHT, cases[i].count, 8, false);
        for (uint32_t c = 0; c < original.count; c++)
            original.planes[c].x_subsampling = cases[i].steps[c];
        picture_fill(&original, NULL, TEXTURE_NOISE, i);
        byte_list bare = must_encode(NULL, &original, NULL);
        byte_list labelled =
            encode_as(&original, cases[i].space ? ENUMERATED_SYCC : ENUMERATED_SRGB);
        picture stored = must_decode(NULL, &bare, NULL);
        picture shown = must_decode_everywhere(&bare, for_display);
        picture expected = must_decode_everywhere(&labelled, for_display);
        cr_assert(stored.colour_space == cases[i].space && pictures_equal(&stored, &original));
        cr_assert(pictures_equal(&shown, &expected), "case %zu", i);
        cr_assert_eq(shown.colour_space, cases[i].space ? GPUJ2K_COLOUR_SRGB : 0);
        picture_free(&original);
        picture_free(&stored);
        picture_free(&shown);
        picture_free(&expected);
        list_free(&bare);
        list_free(&labelled);
    }
}

Test(colours, the_space_reported_is_true_of_the_channels_given) {
    enum { DISPLAY = GPUJ2K_FOR_DISPLAY, RAW = GPUJ2K_RAW_COMPONENTS };
    static const struct {
        uint32_t enumerated, flags, named, count, components[4], space;
    } cases[] = {{ENUMERATED_CMYK, 0, 0, 0, {0}, GPUJ2K_COLOUR_CMYK},
                 {ENUMERATED_CMYK, 0, 0, 3, {0, 1, 2}, GPUJ2K_COLOUR_UNKNOWN},
                 {ENUMERATED_CMYK, 0, 0, 4, {0, 1, 2, 2}, GPUJ2K_COLOUR_UNKNOWN},
                 {ENUMERATED_GREY, 0, 0, 2, {0, 3}, GPUJ2K_COLOUR_GREY},
                 {ENUMERATED_GREY, 0, 0, 2, {3, 0}, GPUJ2K_COLOUR_UNKNOWN},
                 {ENUMERATED_SRGB, RAW, 0, 3, {0, 1, 2}, GPUJ2K_COLOUR_SRGB},
                 {ENUMERATED_SRGB, 0, 0, 3, {2, 1, 0}, GPUJ2K_COLOUR_UNKNOWN},
                 {ENUMERATED_SRGB, 0, GPUJ2K_COLOUR_GREY, 1, {0}, GPUJ2K_COLOUR_GREY},
                 {ENUMERATED_SRGB, 0, GPUJ2K_COLOUR_REC709, 0, {0}, GPUJ2K_COLOUR_REC709},
                 {ENUMERATED_SYCC, DISPLAY | RAW, 0, 0, {0}, GPUJ2K_COLOUR_SYCC},
                 {ENUMERATED_YCCK, 0, 0, 0, {0}, GPUJ2K_COLOUR_OTHER},
                 {ENUMERATED_YCCK, DISPLAY, 0, 3, {0, 1, 2}, GPUJ2K_COLOUR_UNKNOWN},
                 {ENUMERATED_LAB, DISPLAY, 0, 3, {0, 1, 2}, GPUJ2K_COLOUR_OTHER},
                 {999, DISPLAY, 0, 0, {0}, GPUJ2K_COLOUR_OTHER},
                 {999, 0, 0, 3, {0, 1, 2}, GPUJ2K_COLOUR_UNKNOWN}};
    picture original = smooth_picture(WIDTH, HEIGHT, 4, 8);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        byte_list file = encode_as(&original, cases[i].enumerated);
        const gpuj2k_view view = {.struct_size = sizeof view,
                                  .flags = cases[i].flags,
                                  .colour_space = cases[i].named,
                                  .component_count = cases[i].count,
                                  .components = cases[i].components};
        picture given = must_decode(NULL, &file, &view);
        cr_expect_eq(given.colour_space, cases[i].space, "case %zu", i);
        picture_free(&given);
        list_free(&file);
    }
    picture_free(&original);
}

Test(colours, raw_components_in_another_order_have_no_space) {
    picture original = smooth_picture(WIDTH, HEIGHT, 3, 8);
    byte_list file = encode_as(&original, ENUMERATED_SRGB);
    add_header_box(&file, "cdef",
                   "\0\3"
                   "\0\0\0\0\0\3"
                   "\0\1\0\0\0\2"
                   "\0\2\0\0\0\1",
                   20);
    picture raw = must_decode_everywhere(&file, (gpuj2k_view){.flags = GPUJ2K_RAW_COMPONENTS});
    cr_assert(pictures_equal(&raw, &original) && raw.colour_space == GPUJ2K_COLOUR_UNKNOWN);
    picture_free(&raw);
    picture_free(&original);
    list_free(&file);
}

Test(colours, a_space_that_a_view_cannot_name_is_refused) {
    picture original = smooth_picture(WIDTH, HEIGHT, 2, 8), none;
    byte_list file = must_encode(NULL, &original, NULL);
    const int32_t cases[][2] = {{GPUJ2K_COLOUR_SYCC, GPUJ2K_E_ARGUMENT},
                                {GPUJ2K_COLOUR_ICC, GPUJ2K_E_ARGUMENT},
                                {GPUJ2K_COLOUR_REC709 + 1, GPUJ2K_E_UNSUPPORTED}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const gpuj2k_view view = {.colour_space = (uint32_t)cases[i][0]};
        const gpuj2k_report report = try_decode_everywhere(&file, view, &none);
        cr_assert(report.status == cases[i][1] && strstr(report.message, "colour space"));
    }
    picture_free(&original);
    list_free(&file);
}
