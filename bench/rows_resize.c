/* Resizing while decoding, from pinned streams to device pixels. */
#include <stdlib.h>

#include "bench/ours.h"
#include "bench/rows.h"

/* A small resolution has few code-blocks, so it takes a larger batch to fill the device. */
static const scenario SHRINKING[] = {{"224-part1-lossless", PHOTO, false, false, false, 4, 6},
                                     {"224-ht-lossless", PHOTO, false, true, false, 4, 6}};
static const scenario ENLARGING = {"fast-bicubic", PHOTO, false, true, false, 1, 1.3};

/* A few outputs must be what the CPU makes, or within one of it where textures are used. */
static void check_resized(const bed *images, const gpuj2k_view *view) {
    const workload *work = images->work;
    const uint32_t tolerance = view->filter == GPUJ2K_FILTER_FAST_BICUBIC;
    for (size_t i = 0; i < work->count; i += work->count / 2) {
        gpuj2k_pixels expected = GPUJ2K_INIT(gpuj2k_pixels);
        if (gpuj2k_decode(NULL, work->streams[i].data, work->streams[i].size, view, &expected,
                          NULL))
            give_up("%s: the CPU cannot resize frame %zu", work->row->name, i);
        uint8_t *got = reallocate(NULL, expected.size);
        copy_memory(images->where.pixel_kind, got, bed_pixels(images, i), expected.size);
        const distance error = picture_distance(&expected, got);
        if (error.peak > tolerance)
            give_up("%s: image %zu is off by up to %u", work->row->name, i, error.peak);
        free(got);
        gpuj2k_free(expected.data);
    }
}

/* A NULL view is the whole image. */
static double images_per_second(const bed *images, const gpuj2k_view *view) {
    const workload *work = images->work;
    our_pass pass = {create_main_codec(work->run), images, work->count, 2, view};
    run_ours(&pass, 2 * work->count);
    bed_clear_outputs(images);
    const double seconds = seconds_each(work->run, run_ours, &pass, 2 * work->count, 3);
    gpuj2k_codec_destroy(pass.codec);
    if (view)
        check_resized(images, view);
    else
        bed_check(images, 2 * work->count, true);
    return 1 / seconds;
}

static void run_row(session *run, const scenario *kind, const gpuj2k_view *ours,
                    const gpuj2k_view *beside) {
    result_row row = {.name = phrase_of("resize/%s", kind->name),
                      .unit = "/s",
                      .beside = phrase_of(beside ? "bicubic" : "full size"),
                      .least = kind->target,
                      .notes = phrase_of("to %ux%u", ours->resize_width, ours->resize_height)};
    if (!wants_gpu_row(run, row.name.chars))
        return;
    workload work = workload_create(run, kind);
    bed images = bed_lay(&work, (placement){DEVICE, PINNED, .outputs = 2 * work.count});
    row.ours = images_per_second(&images, ours);
    row.theirs = images_per_second(&images, beside);
    phrase_append(&row.notes, ", two batches of %zu in flight", work.count);
    print_row(run, &row);
    bed_free(&images);
    workload_free(&work);
}

void run_resize_rows(session *run) {
    gpuj2k_view view = GPUJ2K_INIT(gpuj2k_view);
    view.resize_width = view.resize_height = shrunk(run, 224);
    for (size_t i = 0; i < sizeof SHRINKING / sizeof *SHRINKING; i++)
        run_row(run, &SHRINKING[i], &view, NULL);
    /* From so small a resolution, nearly all the time goes into resampling. */
    view.reduce = 3;
    view.resize_width = 3840 / run->shrink;
    view.resize_height = 2160 / run->shrink;
    view.filter = GPUJ2K_FILTER_FAST_BICUBIC;
    gpuj2k_view exact = view;
    exact.filter = GPUJ2K_FILTER_BICUBIC;
    run_row(run, &ENLARGING, &view, &exact);
}
