/* Jobs with promises among others, from every kind of pixels, and when something goes wrong. */
#include <criterion/criterion.h>

#include "fidelity/pipeline.h"
#include "tests/fidelity/promises.h"
#include "tests/support/queues.h"

static const double targets[] = {30, 41};
static const gpuj2k_coding codings[] = {
    {.struct_size = sizeof(gpuj2k_coding), .flags = GPUJ2K_HT, .layer_psnr = targets + 1},
    {.struct_size = sizeof(gpuj2k_coding), .flags = GPUJ2K_HT, .max_error = 3},
    {.struct_size = sizeof(gpuj2k_coding), .flags = GPUJ2K_HT},
    {.struct_size = sizeof(gpuj2k_coding), .layers = 2, .layer_psnr = targets},
    {.struct_size = sizeof(gpuj2k_coding), .flags = GPUJ2K_BOXED, .max_error = 8}};

enum { KINDS = COUNT_OF(codings), JOBS = KINDS + 2, FIRST_BAD_JOB = KINDS };

/* The last two have a sample that is too deep, and fail alone. */
static void check_one_batch(gpuj2k_backend backend, queue *device) {
    gpuj2k_codec *codec = test_codec(backend);
    picture images[JOBS], moved[JOBS];
    gpuj2k_pixels pixels[JOBS];
    gpuj2k_sink sinks[JOBS];
    gpuj2k_encode_job jobs[JOBS];
    byte_list files[JOBS] = {0};
    for (uint32_t i = 0; i < JOBS; i++) {
        moved[i] = images[i] =
            scene_picture(i == 4 ? 12 : 20 + i, i == 4 ? 10 : 18, i == 4 ? 3 : 1, 10);
        *(uint32_t *)images[i].planes[0].data = i < FIRST_BAD_JOB ? 0 : 1 << 10;
        for (gpuj2k_plane *plane = moved[i].planes; device && plane->data; plane++)
            plane->data = test_upload(device, plane->data, plane->size);
        pixels[i] = picture_pixels(&moved[i]);
        pixels[i].memory = device ? GPUJ2K_DEVICE : GPUJ2K_HOST;
        sinks[i] = list_sink(&files[i]);
        jobs[i] = (gpuj2k_encode_job){.struct_size = sizeof jobs[i],
                                      .from = &pixels[i],
                                      .coding = &codings[i % KINDS],
                                      .to = &sinks[i]};
    }
    gpuj2k_batch *batch;
    cr_assert_eq(gpuj2k_submit_encode(codec, jobs, JOBS, device ? test_queue_stream(device) : NULL,
                                      &batch, NULL),
                 GPUJ2K_OK);
    cr_expect_eq(gpuj2k_batch_wait(batch, -1), GPUJ2K_E_ARGUMENT);
    for (uint32_t i = 0; i < JOBS; i++) {
        gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
        byte_list alone = {0};
        cr_expect_eq(gpuj2k_batch_report(batch, i, &report),
                     try_encode(NULL, &images[i], jobs[i].coding, &alone).status);
        cr_expect_eq(report.status == GPUJ2K_OK, i < FIRST_BAD_JOB, "%s", report.message);
        cr_expect(report.bytes == alone.count && files[i].count == alone.count, "job %u", i);
        cr_expect(!alone.count || files_equal(&files[i], &alone), "job %u", i);
        list_free(&alone);
        list_free(&files[i]);
        picture_free(&images[i]);
    }
    gpuj2k_batch_destroy(batch);
    gpuj2k_codec_destroy(codec);
}

Test(jobs, a_batch_gives_the_bytes_of_each_alone) { check_one_batch(GPUJ2K_CPU, NULL); }

Test(jobs, so_does_one_of_device_pixels) {
    queue *device = test_cuda_queue();
    check_one_batch(GPUJ2K_CUDA, device);
    test_queue_destroy(device);
}

Test(jobs, a_writer_keeps_the_promise) {
    gpuj2k_codec *codec = test_codec(GPUJ2K_CPU);
    picture image = scene_picture(80, 60, 1, 10);
    gpuj2k_pixels shape = picture_pixels(&image);
    shape.planes = NULL;
    shape.sample_type = GPUJ2K_U32;
    shape.bits = 10;
    for (size_t i = 0; i < 2; i++) {
        byte_list pushed = {0}, whole = encode_on_cpu(&image, codings[i]);
        const gpuj2k_sink sink = list_sink(&pushed);
        const gpuj2k_encode_job job = {
            .struct_size = sizeof job, .from = &shape, .coding = &codings[i], .to = &sink};
        const gpuj2k_pixels piece = picture_pixels(&image);
        gpuj2k_writer *writer;
        cr_assert_eq(gpuj2k_writer_create(codec, &job, &writer, NULL), GPUJ2K_OK);
        cr_expect_eq(gpuj2k_writer_push(writer, 0, 0, &piece, NULL), GPUJ2K_OK);
        cr_expect_eq(gpuj2k_writer_finish(writer, NULL), GPUJ2K_OK);
        cr_expect(files_equal(&pushed, &whole));
        gpuj2k_writer_destroy(writer);
        list_free(&pushed);
        list_free(&whole);
    }
    picture_free(&image);
    gpuj2k_codec_destroy(codec);
}

Test(jobs, a_sink_that_is_too_small_is_told_the_size) {
    picture image = scene_picture(80, 60, 1, 10);
    const gpuj2k_pixels pixels = picture_pixels(&image);
    for (size_t i = 0; i < 2; i++) {
        byte_list file = encode_on_cpu(&image, codings[i]);
        gpuj2k_sink sink = {.struct_size = sizeof sink, .data = file.items, .capacity = file.count};
        const gpuj2k_encode_job job = {
            .struct_size = sizeof job, .from = &pixels, .coding = &codings[i], .to = &sink};
        gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
        cr_expect_eq(gpuj2k_encode(NULL, &job, &report), GPUJ2K_OK);
        sink.capacity--;
        cr_expect_eq(gpuj2k_encode(NULL, &job, &report), GPUJ2K_E_CAPACITY);
        cr_expect_eq(report.bytes, file.count);
        list_free(&file);
    }
    picture_free(&image);
}

Test(jobs, nothing_is_written_if_any_reading_fails) {
    picture image = scene_picture(10, 160, 1, 10);
    queue *q = test_cpu_queue(GPUJ2K_CPU_BEST, 1);
    for (size_t i = 0; i < 2; i++)
        for (uint32_t sweep = 1;; sweep++) {
            row_source source = {.image = &image, .failing_sweep = sweep};
            const gpuj2k_pixels pixels = streamed_pixels(&source);
            byte_list file = {0};
            const gpuj2k_sink sink = list_sink(&file);
            const gpuj2k_encode_job job = {
                .struct_size = sizeof job, .from = &pixels, .coding = &codings[i], .to = &sink};
            const diagnosis why = run_in_strips(q, &checked_encode_pipeline, &job, 600, UINT64_MAX);
            const bool has_failed = source.sweeps >= sweep;
            cr_expect_eq(why.status, has_failed ? GPUJ2K_E_IO : GPUJ2K_OK, "%s", why.message);
            cr_expect_eq(file.count == 0, has_failed);
            list_free(&file);
            if (!has_failed)
                break;
        }
    test_queue_destroy(q);
    picture_free(&image);
}

Test(jobs, any_memory_limit_gives_the_same_bytes_or_says_so) {
    picture image = scene_picture(100, 400, 1, 10);
    for (size_t i = 0; i < 2; i++) {
        byte_list whole = encode_on_cpu(&image, codings[i]);
        gpuj2k_status status = GPUJ2K_E_LIMIT;
        for (uint64_t limit = 30000; status == GPUJ2K_E_LIMIT; limit += limit / 2) {
            const gpuj2k_config config = {.struct_size = sizeof config,
                                          .backend = GPUJ2K_CPU,
                                          .threads = 1,
                                          .max_host_bytes = limit};
            gpuj2k_codec *codec;
            cr_assert_eq(gpuj2k_codec_create(&config, &codec, NULL), GPUJ2K_OK);
            row_source source = {.image = &image};
            const gpuj2k_pixels pixels = streamed_pixels(&source);
            byte_list file = {0};
            const gpuj2k_sink sink = list_sink(&file);
            const gpuj2k_encode_job job = {
                .struct_size = sizeof job, .from = &pixels, .coding = &codings[i], .to = &sink};
            status = gpuj2k_encode(codec, &job, NULL);
            cr_expect(status == GPUJ2K_E_LIMIT || (limit > 30000 && files_equal(&file, &whole)));
            list_free(&file);
            gpuj2k_codec_destroy(codec);
        }
        list_free(&whole);
    }
    picture_free(&image);
}
