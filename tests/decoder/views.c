/* Any part of an image is the same part of the whole, however it is decoded. */
#include <criterion/criterion.h>

#include "decoder/pipeline.h"
#include "tests/support/picture.h"
#include "tests/support/queues.h"

static gpuj2k_view random_view(generator *source, const gpuj2k_image *image) {
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    cr_assert_eq(gpuj2k_get_info(image, &info), GPUJ2K_OK);
    gpuj2k_view view = GPUJ2K_INIT(gpuj2k_view);
    view.flags = random_one_in(source, 3) ? GPUJ2K_FOR_DISPLAY : 0;
    view.reduce = random_between(source, 0, min_u32(info.max_reduce, 2));
    view.layers = random_between(source, 0, 3);
    view.x = random_between(source, 0, info.width - 1) / 2;
    view.y = random_between(source, 0, info.height - 1) / 2;
    view.width = random_between(source, 0, info.width - view.x);
    view.height = random_between(source, 0, info.height - view.y);
    return view;
}

static uint32_t offset_of(uint32_t origin, uint32_t position, uint32_t step, uint32_t reduce) {
    return ceil_shift(ceil_divide(origin + position, step), reduce) -
           ceil_shift(ceil_divide(origin, step), reduce);
}

static bool is_crop(const picture *part, const picture *whole, const gpuj2k_coding *coding,
                    const gpuj2k_view *view) {
    bool is_same = true;
    for (uint32_t c = 0; c < part->count; c++) {
        const gpuj2k_plane *plane = &part->planes[c];
        const uint32_t left =
            offset_of(coding->x_origin, view->x, plane->x_subsampling, view->reduce);
        const uint32_t top =
            offset_of(coding->y_origin, view->y, plane->y_subsampling, view->reduce);
        for (uint32_t y = 0; y < plane->height; y++)
            for (uint32_t x = 0; x < plane->width; x++)
                is_same &=
                    picture_sample(part, c, x, y) == picture_sample(whole, c, left + x, top + y);
    }
    return is_same;
}

/* With no strip size, each view is decoded in one round. */
static void check_regions(queue *q, uint64_t cases, uint32_t most_side, bool in_strips) {
    uint64_t checked = 0;
    for (uint64_t seed = 0; seed < cases; seed++) {
        generator source = {seed};
        gpuj2k_coding coding;
        picture original = random_picture(&source, most_side, &coding);
        original.colour_space = seed % 4 ? GPUJ2K_COLOUR_UNKNOWN : GPUJ2K_COLOUR_SYCC;
        byte_list file = must_encode(NULL, &original, &coding);
        gpuj2k_image *image = must_open(&file);
        const gpuj2k_view view = random_view(&source, image);
        picture part = picture_for_view(image, &view);
        if (part.count) {
            gpuj2k_view all = view;
            all.x = all.y = all.width = all.height = 0;
            picture whole = must_decode(NULL, &file, &all);
            const gpuj2k_pixels pixels = picture_pixels(&part);
            const gpuj2k_decode_job job = {
                .struct_size = sizeof job, .image = image, .view = &view, .to = &pixels};
            const uint64_t strip =
                in_strips ? (uint64_t)random_between(&source, 1, 12) * part.width : INT32_MAX;
            cr_assert_eq(run_in_strips(q, &decode_pipeline, &job, strip, UINT64_MAX).status,
                         GPUJ2K_OK);
            cr_assert(is_crop(&part, &whole, &coding, &view), "seed %zu", (size_t)seed);
            picture_free(&whole);
            checked++;
        }
        gpuj2k_close(image);
        picture_free(&part);
        picture_free(&original);
        list_free(&file);
    }
    cr_assert_gt(checked, cases / 2);
    test_queue_destroy(q);
}

Test(views, a_region_is_a_crop) {
    check_regions(test_cpu_queue(GPUJ2K_CPU_BEST, 2), 250, 90, false);
}
Test(views, a_region_in_strips_is_a_crop) {
    check_regions(test_cpu_queue(GPUJ2K_CPU_BEST, 2), 250, 90, true);
}
Test(views, a_region_on_cuda_is_a_crop) { check_regions(test_cuda_queue(), 20, 50, false); }
Test(views, a_region_in_strips_on_cuda_is_a_crop) {
    check_regions(test_cuda_queue(), 10, 40, true);
}

Test(views, channels_come_in_the_order_asked_for) {
    picture original = smooth_picture(40, 30, 4, 8);
    byte_list file = must_encode(NULL, &original, NULL);
    const uint32_t lists[][3] = {{2, 1, 0}, {1, 3, 1}, {3, 3, 3}};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const gpuj2k_view view = {
            .struct_size = sizeof view, .component_count = 3, .components = lists[i]};
        picture decoded = must_decode(NULL, &file, &view);
        for (size_t c = 0; c < 3; c++)
            cr_assert_arr_eq(decoded.planes[c].data, original.planes[lists[i][c]].data,
                             decoded.planes[c].size);
        picture_free(&decoded);
    }
    picture_free(&original);
    list_free(&file);
}

Test(views, sycc_is_upsampled_and_converted_for_display) {
    picture original = picture_of(5, 3, 3, 8, false);
    original.colour_space = GPUJ2K_COLOUR_SYCC;
    for (size_t c = 1; c < 3; c++)
        original.planes[c].x_subsampling = original.planes[c].y_subsampling = 2;
    picture_fill(&original, NULL, TEXTURE_FLAT, 0);
    ((int32_t *)original.planes[2].data)[1] = 178;
    byte_list file =
        must_encode(NULL, &original,
                    &(gpuj2k_coding){.struct_size = sizeof(gpuj2k_coding), .flags = GPUJ2K_BOXED});
    picture shown = must_decode(
        NULL, &file,
        &(gpuj2k_view){.struct_size = sizeof(gpuj2k_view), .flags = GPUJ2K_FOR_DISPLAY});
    cr_assert_eq(shown.colour_space, GPUJ2K_COLOUR_SRGB);
    const int32_t reddish[] = {198, 92, 128};
    for (uint32_t c = 0; c < 3; c++)
        for (uint32_t i = 0; i < 15; i++)
            cr_assert_eq(picture_sample(&shown, c, i % 5, i / 5),
                         i % 5 / 2 == 1 && i < 10 ? reddish[c] : 128);
    picture_free(&shown);
    picture_free(&original);
    list_free(&file);
}

Test(views, one_call_allocates_planes_that_differ_in_size) {
    picture original = picture_of(9, 7, 2, 10, false);
    original.planes[1].x_subsampling = 2;
    picture_fill(&original, NULL, TEXTURE_NOISE, 0);
    byte_list file = must_encode(NULL, &original, NULL);
    gpuj2k_pixels pixels = GPUJ2K_INIT(gpuj2k_pixels);
    cr_assert_eq(gpuj2k_decode(NULL, file.items, file.count, NULL, &pixels, NULL), GPUJ2K_OK);
    cr_assert(pixels.needs_planes && pixels.planes[1].width == 5 &&
              pixels.planes[1].sample_type == GPUJ2K_U16);
    cr_assert_eq(((uint16_t *)pixels.planes[1].data)[34], picture_sample(&original, 1, 4, 6));
    gpuj2k_free(pixels.data);
    picture_free(&original);
    list_free(&file);
}

typedef struct {
    const byte_list *file;
    uint64_t bytes_read;
} counting_source;

static int read_counted(void *user, uint64_t offset, void *to, size_t size) {
    counting_source *source = user;
    __atomic_fetch_add(&source->bytes_read, size, __ATOMIC_RELAXED);
    memcpy(to, source->file->items + offset, size);
    return 0;
}

static int check_rows(void *user, uint32_t y, uint32_t rows, const void *from) {
    const picture *original = user;
    for (uint32_t i = 0; i < 20 * rows; i++)
        if (((const uint8_t *)from)[i] !=
            picture_sample(original, 0, 200 + i % 20, 200 + y + i / 20))
            return 1;
    return 0;
}

Test(views, length_markers_let_a_region_read_little) {
    picture original = picture_of(768, 768, 1, 8, false);
    picture_fill(&original, NULL, TEXTURE_NOISE, 0);
    const gpuj2k_coding codings[] = {{.struct_size = sizeof codings[0],
                                      .flags = GPUJ2K_HT | GPUJ2K_TLM,
                                      .tile_width = 96,
                                      .tile_height = 96},
                                     {.struct_size = sizeof codings[0],
                                      .flags = GPUJ2K_HT | GPUJ2K_PLT,
                                      .precinct_count = 1,
                                      .precinct_widths = {64},
                                      .precinct_heights = {64}}};
    for (size_t i = 0; i < COUNT_OF(codings); i++) {
        byte_list file = must_encode(NULL, &original, &codings[i]);
        counting_source counter = {&file, 0};
        const gpuj2k_source source = {.struct_size = sizeof source,
                                      .size = file.count,
                                      .user = &counter,
                                      .read_at = read_counted};
        gpuj2k_image *image;
        cr_assert_eq(gpuj2k_open(NULL, &source, &image, NULL), GPUJ2K_OK);
        const gpuj2k_view view = {
            .struct_size = sizeof view, .x = 200, .y = 200, .width = 20, .height = 20};
        gpuj2k_pixels pixels = {
            .struct_size = sizeof pixels, .user = &original, .write_rows = check_rows};
        cr_assert_eq(gpuj2k_decode_image(NULL, image, &view, &pixels, NULL, NULL), GPUJ2K_OK);
        cr_assert_lt(counter.bytes_read, file.count / 12, "%zu of %zu", (size_t)counter.bytes_read,
                     file.count);
        gpuj2k_close(image);
        list_free(&file);
    }
    picture_free(&original);
}

Test(views, impossible_views_are_refused_by_name) {
    picture original = smooth_picture(40, 30, 1, 8), none;
    byte_list file = must_encode(NULL, &original, NULL);
    const struct {
        gpuj2k_view view;
        const char *words;
    } cases[] = {{{.x = 39, .width = 2}, "not inside"},
                 {{.reduce = 5}, "4 wavelet levels"},
                 {{.x = 1, .width = 1, .reduce = 1}, "no samples"},
                 {{.component_count = 1, .components = (uint32_t[]){1}}, "no component 1"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        gpuj2k_view view = cases[i].view;
        view.struct_size = sizeof view;
        const gpuj2k_report report = try_decode(NULL, &file, &view, &none);
        cr_expect_eq(report.status, GPUJ2K_E_ARGUMENT);
        cr_expect_not_null(strstr(report.message, cases[i].words), "%s", report.message);
    }
    picture_free(&original);
    list_free(&file);
}
