/* Batches: outcomes per image, device pixels and memory budgets. */
#include <criterion/criterion.h>

#include "tests/support/picture.h"
#include "tests/support/queues.h"

enum { IMAGES = 6, CUT_IMAGE = 2, REFUSED_IMAGE = 4 };

static void move_to_device(queue *q, picture *image) {
    for (uint32_t c = 0; c < image->count; c++)
        image->planes[c].data = test_upload(q, image->planes[c].data, image->planes[c].size);
}

static void check_unlike_images(gpuj2k_backend backend, queue *device) {
    gpuj2k_codec *codec = test_codec(backend);
    picture originals[IMAGES], decoded[IMAGES], targets[IMAGES];
    byte_list files[IMAGES];
    gpuj2k_pixels pixels[IMAGES];
    gpuj2k_decode_job jobs[IMAGES];
    for (size_t i = 0; i < IMAGES; i++) {
        gpuj2k_coding coding;
        originals[i] = random_picture(&(generator){i + 40}, 40, &coding);
        coding.quality = 0;
        files[i] = must_encode(NULL, &originals[i], &coding);
        files[i].count -= i == CUT_IMAGE ? files[i].count / 4 : 0;
        jobs[i] = (gpuj2k_decode_job){
            .struct_size = sizeof jobs[i], .image = must_open(&files[i]), .to = &pixels[i]};
        targets[i] = decoded[i] = picture_for_view(jobs[i].image, NULL);
        memset(decoded[i].planes[0].data, 1, decoded[i].planes[0].size);
        if (device)
            move_to_device(device, &targets[i]);
        targets[i].planes[0].size -= i == REFUSED_IMAGE;
        pixels[i] = picture_pixels(&targets[i]);
        pixels[i].memory = device ? GPUJ2K_DEVICE : GPUJ2K_HOST;
    }
    gpuj2k_batch *batch;
    cr_assert_eq(gpuj2k_submit_decode(codec, jobs, IMAGES,
                                      device ? test_queue_stream(device) : NULL, &batch, NULL),
                 GPUJ2K_OK);
    /* Device pixels are read back in stream order, before any wait for the batch. */
    for (size_t i = 0; device && i < IMAGES; i++)
        for (uint32_t c = 0; c < decoded[i].count; c++)
            test_download(device, decoded[i].planes[c].data, targets[i].planes[c].data,
                          decoded[i].planes[c].size);
    cr_expect_eq(gpuj2k_batch_wait(batch, -1), GPUJ2K_E_TRUNCATED);
    for (size_t i = 0; i < IMAGES; i++) {
        gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
        cr_assert_eq(gpuj2k_batch_report(batch, i, &report), i == CUT_IMAGE ? GPUJ2K_E_TRUNCATED
                                                             : i == REFUSED_IMAGE
                                                                 ? GPUJ2K_E_ARGUMENT
                                                                 : GPUJ2K_OK);
        cr_assert_eq(report.backend, backend);
        cr_assert(report.status
                      ? picture_sample(&decoded[i], 0, 0, 0) == (i == CUT_IMAGE ? 0 : 0x01010101)
                      : pictures_equal(&originals[i], &decoded[i]));
        gpuj2k_close((gpuj2k_image *)jobs[i].image);
        picture_free(&originals[i]);
        picture_free(&decoded[i]);
        list_free(&files[i]);
    }
    gpuj2k_batch_destroy(batch);
    gpuj2k_codec_destroy(codec);
}

Test(batches, a_bad_image_fails_alone) { check_unlike_images(GPUJ2K_CPU, NULL); }
Test(batches, a_bad_image_fails_alone_on_cuda) { check_unlike_images(GPUJ2K_CUDA, NULL); }

Test(batches, device_pixels_are_ordered_on_the_stream) {
    queue *device = test_cuda_queue();
    check_unlike_images(GPUJ2K_CUDA, device);
    test_queue_destroy(device);
}

Test(batches, auto_starts_cuda_for_device_pixels_alone) {
    queue *device = test_cuda_queue();
    gpuj2k_codec *codec = test_codec(GPUJ2K_AUTO);
    picture image = smooth_picture(30, 20, 3, 8), moved = image;
    byte_list wanted = {0}, got = {0};
    cr_assert_eq(try_encode(codec, &image, NULL, &wanted).backend, GPUJ2K_CPU);
    move_to_device(device, &moved);
    gpuj2k_pixels pixels = picture_pixels(&moved);
    pixels.memory = GPUJ2K_DEVICE;
    const gpuj2k_sink sink = list_sink(&got);
    const gpuj2k_encode_job job = {.struct_size = sizeof job, .from = &pixels, .to = &sink};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    cr_assert_eq(gpuj2k_encode(NULL, &job, &report), GPUJ2K_E_ARGUMENT);
    cr_assert_eq(gpuj2k_encode(codec, &job, &report), GPUJ2K_OK);
    cr_assert(report.backend == GPUJ2K_CUDA && files_equal(&wanted, &got));
    gpuj2k_codec_destroy(codec);
    test_queue_destroy(device);
    picture_free(&image);
    list_free(&wanted);
    list_free(&got);
}

Test(batches, host_memory_that_is_called_device_memory_is_refused) {
    gpuj2k_codec *codec = test_codec(GPUJ2K_CUDA);
    picture image = smooth_picture(30, 20, 3, 8);
    byte_list file = must_encode(NULL, &image, NULL), again = {0};
    gpuj2k_pixels pixels = picture_pixels(&image);
    pixels.memory = GPUJ2K_DEVICE;
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    cr_assert_eq(gpuj2k_decode(codec, file.items, file.count, NULL, &pixels, &report),
                 GPUJ2K_E_ARGUMENT);
    cr_assert_not_null(strstr(report.message, "not device memory"));
    const gpuj2k_sink sink = list_sink(&again);
    const gpuj2k_encode_job job = {.struct_size = sizeof job, .from = &pixels, .to = &sink};
    cr_assert_eq(gpuj2k_encode(codec, &job, NULL), GPUJ2K_E_ARGUMENT);
    again = must_encode(codec, &image, NULL);
    cr_assert(files_equal(&file, &again));
    gpuj2k_codec_destroy(codec);
    picture_free(&image);
    list_free(&file);
    list_free(&again);
}

Test(batches, reserved_fields_and_missing_arguments_are_refused) {
    const gpuj2k_source source = {
        .struct_size = sizeof source, .reserved = 1, .data = "", .size = 1};
    const gpuj2k_encode_job job = {.struct_size = sizeof job, .reserved = 1};
    gpuj2k_image *image;
    gpuj2k_batch *batch;
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    cr_assert_eq(gpuj2k_open(NULL, &source, &image, NULL), GPUJ2K_E_UNSUPPORTED);
    cr_assert_eq(gpuj2k_encode(NULL, &job, NULL), GPUJ2K_E_UNSUPPORTED);
    cr_assert_eq(gpuj2k_submit_encode(NULL, &job, 1, NULL, &batch, &report), GPUJ2K_E_ARGUMENT);
    cr_assert(!batch && strstr(report.message, "needs a codec"));
}

/* BGR with a fourth byte and padded rows: bytes that are not samples must stay as they were. */
static void check_strides(gpuj2k_backend backend) {
    enum { WIDTH = 21, HEIGHT = 9, PITCH = 4 * WIDTH + 5 };
    gpuj2k_codec *codec = test_codec(backend);
    picture image = smooth_picture(WIDTH, HEIGHT, 3, 8), strided = image;
    byte_list file = must_encode(NULL, &image, NULL);
    uint8_t memory[HEIGHT * PITCH];
    memset(memory, 0xEE, sizeof memory);
    for (size_t c = 0; c < 3; c++)
        strided.planes[c] = (gpuj2k_plane){.struct_size = sizeof(gpuj2k_plane),
                                           .sample_type = GPUJ2K_U8,
                                           .data = memory + 2 - c,
                                           .size = sizeof memory - 2,
                                           .x_stride = 4,
                                           .y_stride = PITCH};
    gpuj2k_pixels pixels = picture_pixels(&strided);
    cr_assert_eq(gpuj2k_decode(codec, file.items, file.count, NULL, &pixels, NULL), GPUJ2K_OK);
    for (uint32_t i = 0; i < sizeof memory; i++) {
        const uint32_t x = i % PITCH / 4, byte = i % PITCH % 4;
        cr_assert_eq(memory[i],
                     x < WIDTH && byte < 3 ? picture_sample(&image, 2 - byte, x, i / PITCH) : 0xEE);
    }
    byte_list again = must_encode(codec, &strided, NULL);
    cr_assert(files_equal(&file, &again));
    gpuj2k_codec_destroy(codec);
    picture_free(&image);
    list_free(&file);
    list_free(&again);
}

Test(batches, strided_pixels) { check_strides(GPUJ2K_CPU); }
Test(batches, strided_pixels_on_cuda) { check_strides(GPUJ2K_CUDA); }

static gpuj2k_report round_trip_within(gpuj2k_config config, const picture *image,
                                       gpuj2k_usage *usage) {
    config.struct_size = sizeof config;
    gpuj2k_codec *codec;
    cr_assert_eq(gpuj2k_codec_create(&config, &codec, NULL), GPUJ2K_OK);
    const gpuj2k_coding coding = {.struct_size = sizeof coding, .flags = GPUJ2K_HT};
    byte_list file = {0};
    const gpuj2k_report report = try_encode(codec, image, &coding, &file);
    if (report.status == GPUJ2K_OK) {
        picture decoded = must_decode(codec, &file, NULL);
        cr_assert(pictures_equal(image, &decoded));
        picture_free(&decoded);
    }
    cr_assert_eq(gpuj2k_codec_usage(codec, usage), GPUJ2K_OK);
    gpuj2k_codec_destroy(codec);
    list_free(&file);
    return report;
}

Test(batches, an_image_larger_than_the_budget_keeps_within_it) {
    picture image = smooth_picture(300, 4000, 1, 16);
    gpuj2k_usage usage = GPUJ2K_INIT(gpuj2k_usage);
    gpuj2k_config config = {.backend = GPUJ2K_CPU, .threads = 2, .max_host_bytes = 4 << 20};
    cr_assert_eq(round_trip_within(config, &image, &usage).status, GPUJ2K_OK);
    cr_assert(usage.peak_host_bytes && usage.peak_host_bytes <= 4 << 20);
    config.max_host_bytes = 100 << 10;
    cr_assert_eq(round_trip_within(config, &image, &usage).limit, GPUJ2K_LIMIT_HOST_BYTES);
    picture_free(&image);
}

/* Gives the last image's status. */
static gpuj2k_status encode_in_turn(const picture *images, size_t count, uint64_t host_bytes) {
    const gpuj2k_config config = {.struct_size = sizeof config,
                                  .backend = GPUJ2K_CPU,
                                  .threads = 1,
                                  .max_host_bytes = host_bytes};
    const gpuj2k_coding coding = {
        .struct_size = sizeof coding, .flags = GPUJ2K_HT, .block_width = 8, .block_height = 8};
    gpuj2k_codec *codec;
    cr_assert_eq(gpuj2k_codec_create(&config, &codec, NULL), GPUJ2K_OK);
    gpuj2k_status status = GPUJ2K_OK;
    for (size_t i = 0; i < count; i++) {
        byte_list file = {0};
        status = try_encode(codec, &images[i], &coding, &file).status;
        list_free(&file);
    }
    gpuj2k_codec_destroy(codec);
    return status;
}

Test(batches, an_image_does_not_fail_for_memory_that_the_one_before_left_idle) {
    picture images[] = {picture_of(512, 1024, 1, 8, false), picture_of(16384, 64, 1, 8, false)};
    for (size_t i = 0; i < COUNT_OF(images); i++)
        picture_fill(&images[i], NULL, TEXTURE_NOISE, i);
    uint32_t fitted = 0;
    for (uint64_t limit = 6 << 20; limit <= 14 << 20; limit += 1 << 20)
        if (encode_in_turn(&images[1], 1, limit) == GPUJ2K_OK) {
            cr_assert_eq(encode_in_turn(images, 2, limit), GPUJ2K_OK, "%zu bytes", (size_t)limit);
            fitted++;
        }
    cr_assert(fitted > 0 && fitted < 9, "%u", fitted);
    picture_free(&images[0]);
    picture_free(&images[1]);
}

Test(batches, the_device_budget_holds) {
    require_cuda();
    picture image = smooth_picture(100, 400, 1, 8);
    gpuj2k_usage usage = GPUJ2K_INIT(gpuj2k_usage);
    gpuj2k_config config = {.backend = GPUJ2K_CUDA, .max_device_bytes = 2 << 20};
    cr_assert_eq(round_trip_within(config, &image, &usage).status, GPUJ2K_OK);
    cr_assert(usage.peak_device_bytes && usage.peak_device_bytes <= 2 << 20);
    config.max_device_bytes = 10 << 10;
    cr_assert_eq(round_trip_within(config, &image, &usage).limit, GPUJ2K_LIMIT_DEVICE_BYTES);
    picture_free(&image);
}
