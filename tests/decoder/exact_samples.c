/* Samples that must not be blended before they are read: those that get another sign, a palette's
 * indices, masks and class codes. */
#include <criterion/criterion.h>

#include "decoder/pipeline.h"
#include "tests/support/edits.h"
#include "tests/support/picture.h"
#include "tests/support/queues.h"

enum { WIDTH = 61, HEIGHT = 47, PIXELS = WIDTH * HEIGHT };

static const gpuj2k_coding tiled = {.struct_size = sizeof tiled,
                                    .flags = GPUJ2K_BOXED,
                                    .resolutions = 4,
                                    .layers = 3,
                                    .x_origin = 3,
                                    .y_origin = 5,
                                    .tile_width = 40,
                                    .tile_height = 30};

static void expect_same_views(const byte_list *file, gpuj2k_view view, const byte_list *other,
                              gpuj2k_view other_view) {
    picture got = must_decode_everywhere(file, view);
    picture expected = must_decode_everywhere(other, other_view);
    cr_assert(pictures_equal(&got, &expected), "reduce %u, width %u", view.reduce,
              view.resize_width);
    picture_free(&got);
    picture_free(&expected);
}

static void expect_refusal(const byte_list *file, gpuj2k_view view, const char *words) {
    picture none;
    const gpuj2k_report report = try_decode_everywhere(file, view, &none);
    cr_assert(report.status == GPUJ2K_E_ARGUMENT && strstr(report.message, words), "%s",
              report.message);
}

typedef struct { /* a smooth picture that crosses the middle of its range, and the same bits */
    picture truth;
    byte_list right, mislabelled;
    gpuj2k_view view; /* that mends the latter */
} sign_case;

static sign_case make_sign_case(uint32_t count, uint32_t bits, bool is_signed,
                                uint32_t resolutions) {
    sign_case made = {picture_of(WIDTH, HEIGHT, count, bits, is_signed),
                      .view.sign = is_signed ? GPUJ2K_SIGNED : GPUJ2K_UNSIGNED};
    picture stored = picture_of(WIDTH, HEIGHT, count, bits, !is_signed);
    picture_fill(&made.truth, &tiled, TEXTURE_SMOOTH, 1);
    picture_fill(&stored, &tiled, TEXTURE_FLAT, 0);
    for (uint32_t i = 0; i < count * PIXELS; i++) {
        const int32_t value = picture_sample(&made.truth, i / PIXELS, i % PIXELS, 0),
                      range = 1 << bits;
        ((int32_t *)stored.planes[i / PIXELS].data)[i % PIXELS] = value < 0 ? value + range
                                                                  : value >= range / 2
                                                                      ? value - range
                                                                      : value;
    }
    gpuj2k_coding coding = tiled;
    made.mislabelled = must_encode(NULL, &stored, &coding);
    coding.resolutions = resolutions;
    made.right = must_encode(NULL, &made.truth, &coding);
    picture_free(&stored);
    return made;
}

static void free_sign_case(sign_case *made) {
    picture_free(&made->truth);
    list_free(&made->right);
    list_free(&made->mislabelled);
}

/* The right file has no lower resolutions, so it is resized from the full one too. */
Test(sign, is_read_anew_before_any_filter) {
    for (uint32_t i = 0; i < 4; i++) {
        sign_case made = make_sign_case(i < 2 ? 1 : 3, i < 2 ? 12 : 8, i % 2, 1);
        expect_same_views(&made.mislabelled, made.view, &made.right, (gpuj2k_view){0});
        expect_same_views(&made.right, made.view, &made.right, (gpuj2k_view){0});
        made.view.resize_width = 9;
        made.view.reduce = i % 2;
        expect_same_views(&made.mislabelled, made.view, &made.right,
                          (gpuj2k_view){.resize_width = 9});
        free_sign_case(&made);
    }
}

/* Two low-pass filters differ by a few per cent of the range here, and blended wraps by half. */
Test(sign, reduces_to_the_grid_and_the_values_of_the_wavelet) {
    sign_case made = make_sign_case(1, 12, true, tiled.resolutions);
    for (uint32_t reduce = 1; reduce <= 2; reduce++) {
        made.view.reduce = reduce;
        picture got = must_decode_everywhere(&made.mislabelled, made.view);
        picture expected = must_decode_everywhere(&made.right, (gpuj2k_view){.reduce = reduce});
        cr_assert(got.width == expected.width && got.height == expected.height);
        cr_assert_gt(picture_psnr(&got, &expected), 30);
        gpuj2k_view inner = made.view;
        inner.x = inner.y = 8;
        inner.width = inner.height = 21;
        picture part = must_decode_everywhere(&made.mislabelled, inner);
        for (uint32_t y = 0; y < part.height; y++)
            for (uint32_t x = 0; x < part.width; x++)
                cr_assert_eq(picture_sample(&part, 0, x, y),
                             picture_sample(&got, 0, x + (8 >> reduce), y + (8 >> reduce)));
        picture_free(&got);
        picture_free(&expected);
        picture_free(&part);
    }
    free_sign_case(&made);
}

static void check_floats(gpuj2k_backend backend) {
    gpuj2k_codec *codec = test_codec(backend);
    sign_case made = make_sign_case(1, 12, true, 1);
    const float scale = 0.5F;
    made.view.struct_size = sizeof made.view;
    for (uint32_t scales = 0; scales < 2; scales++) {
        made.view.scales = scales ? &scale : NULL;
        gpuj2k_pixels pixels = {.struct_size = sizeof pixels, .sample_type = GPUJ2K_F32};
        cr_assert_eq(gpuj2k_decode(codec, made.mislabelled.items, made.mislabelled.count,
                                   &made.view, &pixels, NULL),
                     GPUJ2K_OK);
        for (uint32_t i = 0; i < PIXELS; i++)
            cr_assert_eq(((float *)pixels.data)[i],
                         (float)picture_sample(&made.truth, 0, i, 0) * (scales ? scale : 1));
        gpuj2k_free(pixels.data);
    }
    free_sign_case(&made);
    gpuj2k_codec_destroy(codec);
}

Test(sign, reaches_floats) { check_floats(GPUJ2K_CPU); }
Test(sign, reaches_floats_on_cuda) { check_floats(GPUJ2K_CUDA); }

static void check_strips(queue *q) {
    sign_case made = make_sign_case(3, 8, true, 1);
    made.view.struct_size = sizeof made.view;
    made.view.reduce = 1;
    picture expected = must_decode(NULL, &made.mislabelled, &made.view);
    gpuj2k_image *image = must_open(&made.mislabelled);
    picture got = picture_for_view(image, &made.view);
    const gpuj2k_pixels pixels = picture_pixels(&got);
    const gpuj2k_decode_job job = {
        .struct_size = sizeof job, .image = image, .view = &made.view, .to = &pixels};
    cr_assert_eq(run_in_strips(q, &decode_pipeline, &job, PIXELS, UINT64_MAX).status, GPUJ2K_OK);
    cr_assert(pictures_equal(&got, &expected));
    gpuj2k_close(image);
    picture_free(&got);
    picture_free(&expected);
    free_sign_case(&made);
    test_queue_destroy(q);
}

Test(sign, reduces_alike_in_strips) { check_strips(test_cpu_queue(GPUJ2K_CPU_BEST, 2)); }
Test(sign, reduces_alike_in_strips_on_cuda) { check_strips(test_cuda_queue()); }

Test(sign, needs_every_layer) {
    sign_case made = make_sign_case(1, 12, true, 1);
    made.view.layers = 2;
    expect_refusal(&made.mislabelled, made.view, "layers");
    expect_same_views(&made.right, made.view, &made.right, (gpuj2k_view){.layers = 2});
    picture none;
    cr_assert_eq(try_decode_everywhere(&made.right, (gpuj2k_view){.sign = 3}, &none).status,
                 GPUJ2K_E_UNSUPPORTED);
    free_sign_case(&made);
}

/* Patches of the codes 0, 7 and 14, or of 0 and 1. */
static picture classes(uint32_t bits) {
    picture codes = picture_of(WIDTH, HEIGHT, 1, bits, false);
    picture_fill(&codes, &tiled, TEXTURE_FLAT, 0);
    for (uint32_t i = 0; i < PIXELS; i++) {
        const uint32_t patch = i % WIDTH / 5 + i / WIDTH / 3;
        ((uint32_t *)codes.planes[0].data)[i] = bits > 1 ? patch % 3 * 7 : patch % 2;
    }
    return codes;
}

static const gpuj2k_coding *without_levels(gpuj2k_coding *coding) {
    *coding = tiled;
    coding->resolutions = 1;
    return coding;
}

Test(classes, the_nearest_filter_and_one_bit_start_from_full_resolution) {
    for (uint32_t bits = 1; bits <= 4; bits += 3) {
        gpuj2k_coding coding;
        picture codes = classes(bits);
        byte_list file = must_encode(NULL, &codes, &tiled);
        byte_list flat = must_encode(NULL, &codes, without_levels(&coding));
        gpuj2k_view view = {.resize_width = 7, .filter = bits > 1 ? GPUJ2K_FILTER_NEAREST : 0};
        expect_same_views(&file, view, &flat, view);
        picture small = must_decode_everywhere(&file, view);
        for (uint32_t i = 0; bits > 1 && i < small.width * small.height; i++)
            cr_assert_eq(picture_sample(&small, 0, i, 0) % 7, 0);
        picture_free(&small);
        picture_free(&codes);
        list_free(&file);
        list_free(&flat);
    }
}

typedef struct { /* the colours in use are dark, and those between them bright */
    picture indices, colours;
    byte_list file;
} palette_case;

static palette_case make_palette_case(const gpuj2k_coding *coding) {
    palette_case made = {.indices = classes(4), .colours = picture_of(WIDTH, HEIGHT, 3, 8, false)};
    uint8_t table[6 + 16 * 3] = {0, 16, 3, 7, 7, 7};
    for (uint32_t i = 0; i < 16 * 3; i++)
        table[6 + i] = (uint8_t)(i / 3 % 7 ? 255 : i);
    picture_fill(&made.colours, &tiled, TEXTURE_FLAT, 0);
    for (uint32_t i = 0; i < 3 * PIXELS; i++)
        ((int32_t *)made.colours.planes[i % 3].data)[i / 3] =
            3 * picture_sample(&made.indices, 0, i / 3, 0) + (int32_t)(i % 3);
    made.file = must_encode(NULL, &made.indices, coding);
    add_header_box(&made.file, "pclr", table, sizeof table);
    add_header_box(&made.file, "cmap", "\0\0\1\0\0\0\1\1\0\0\1\2", 12);
    return made;
}

static void free_palette_case(palette_case *made) {
    picture_free(&made->indices);
    picture_free(&made->colours);
    list_free(&made->file);
}

Test(palette, is_resized_as_its_colours_would_be_and_its_indices_are_only_picked) {
    gpuj2k_coding coding;
    palette_case made = make_palette_case(&tiled);
    byte_list colours = must_encode(NULL, &made.colours, without_levels(&coding));
    byte_list indices = must_encode(NULL, &made.indices, &coding);
    for (uint32_t reduce = 0; reduce < 2; reduce++)
        expect_same_views(&made.file, (gpuj2k_view){.resize_width = 7, .reduce = reduce}, &colours,
                          (gpuj2k_view){.resize_width = 7});
    expect_same_views(&made.file, (gpuj2k_view){.resize_width = 7, .flags = GPUJ2K_RAW_COMPONENTS},
                      &indices, (gpuj2k_view){.resize_width = 7, .filter = GPUJ2K_FILTER_NEAREST});
    free_palette_case(&made);
    list_free(&colours);
    list_free(&indices);
}

Test(palette, reduces_to_the_colours_on_the_coarser_grid) {
    palette_case made = make_palette_case(&tiled);
    byte_list indices = must_encode(NULL, &made.indices, &tiled);
    for (uint32_t reduce = 1; reduce <= 5; reduce += 2) {
        const rect grid = rect_reduce((rect){3, 5, 3 + WIDTH, 5 + HEIGHT}, reduce);
        picture got = must_decode_everywhere(&made.file, (gpuj2k_view){.reduce = reduce});
        cr_assert(got.width == rect_width(grid) && got.height == rect_height(grid));
        for (uint32_t y = grid.y0; y < grid.y1; y++)
            for (uint32_t x = grid.x0; x < grid.x1; x++)
                cr_assert_eq(
                    picture_sample(&got, 2, x - grid.x0, y - grid.y0),
                    picture_sample(&made.colours, 2, (x << reduce) - 3, (y << reduce) - 5));
        picture_free(&got);
    }
    expect_same_views(&made.file, (gpuj2k_view){.reduce = 2, .flags = GPUJ2K_RAW_COMPONENTS},
                      &indices, (gpuj2k_view){.reduce = 2});
    expect_refusal(&made.file, (gpuj2k_view){.reduce = 33}, "cannot reduce");
    expect_refusal(&made.file, (gpuj2k_view){.reduce = 9}, "no samples");
    free_palette_case(&made);
    list_free(&indices);
}

Test(palette, takes_fewer_layers_only_if_they_hold_its_indices) {
    palette_case spread = make_palette_case(&tiled);
    expect_refusal(&spread.file, (gpuj2k_view){.layers = 1}, "layers");
    picture got = must_decode_everywhere(
        &spread.file, (gpuj2k_view){.layers = 1, .flags = GPUJ2K_RAW_COMPONENTS});
    cr_assert(!pictures_equal(&got, &spread.indices));
    picture_free(&got);
    gpuj2k_coding coding = tiled;
    coding.layer_bytes = (const uint64_t[]){100000, 200000, 0};
    palette_case early = make_palette_case(&coding);
    got = must_decode_everywhere(&early.file, (gpuj2k_view){.layers = 1});
    cr_assert(pictures_equal(&got, &early.colours));
    picture_free(&got);
    free_palette_case(&spread);
    free_palette_case(&early);
}

Test(palette, is_applied_although_its_mapping_calls_every_channel_direct) {
    static const char *const mappings[] = {"\0\0\0\0\0\0\0\0\0\0\0\0", "\0\0\0\0\0\1\0\0\0\2\0\0"};
    for (size_t i = 0; i < COUNT_OF(mappings); i++) {
        palette_case made = make_palette_case(&tiled);
        memcpy(made.file.items + find_box(&made.file, "cmap") + 8, mappings[i], 12);
        byte_list mended = must_transcode(NULL, &made.file, GPUJ2K_BOXED, NULL);
        for (uint32_t is_mended = 0; is_mended < 2; is_mended++) {
            picture got;
            const gpuj2k_report report =
                try_decode_everywhere(is_mended ? &mended : &made.file, (gpuj2k_view){0}, &got);
            cr_assert(report.status == GPUJ2K_OK && pictures_equal(&got, &made.colours));
            cr_assert_eq(report.warnings, is_mended ? 0 : GPUJ2K_W_PALETTE_MAPPING);
            picture_free(&got);
        }
        free_palette_case(&made);
        list_free(&mended);
    }
}
