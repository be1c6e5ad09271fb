/* Channels that differ: in depth and sign within one buffer, and in being exact in a lossy file. */
#include <criterion/criterion.h>

#include "fidelity/pipeline.h"
#include "tests/encoder/every_backend.h"
#include "tests/support/queues.h"

static const gpuj2k_metadata no_metadata = {0};
static const gpuj2k_view components = {.struct_size = sizeof components,
                                       .flags = GPUJ2K_RAW_COMPONENTS};

static gpuj2k_channel channel(uint32_t bits, gpuj2k_alpha alpha, uint32_t flags) {
    return (gpuj2k_channel){sizeof(gpuj2k_channel), bits, alpha, flags};
}

static bool planes_equal(const picture *a, const picture *b, uint32_t c) {
    return a->planes[c].bits == b->planes[c].bits && a->planes[c].size == b->planes[c].size &&
           memcmp(a->planes[c].data, b->planes[c].data, a->planes[c].size) == 0;
}

enum { WIDTH = 70, HEIGHT = 45 };

static int copy_rows(void *user, uint32_t y, uint32_t rows, void *to) {
    memcpy(to, (int16_t(*)[WIDTH][2])user + y, rows * sizeof(int16_t[WIDTH][2]));
    return 0;
}

Test(channels, signed_heights_and_their_mask_share_a_buffer) {
    picture image = picture_of(WIDTH, HEIGHT, 2, 16, true);
    image.planes[1].bits = 1;
    image.planes[1].sample_type = GPUJ2K_U32;
    picture_fill(&image, NULL, TEXTURE_NOISE, 1);
    int16_t samples[HEIGHT][WIDTH][2];
    for (uint32_t i = 0; i < WIDTH * HEIGHT * 2; i++)
        samples[i / 2 / WIDTH][i / 2 % WIDTH][i % 2] =
            (int16_t)picture_sample(&image, i % 2, i / 2 % WIDTH, i / 2 / WIDTH);
    gpuj2k_channel channels[] = {channel(0, 0, GPUJ2K_CHANNEL_SIGNED), channel(1, 0, 0)};
    gpuj2k_pixels pixels = {.struct_size = sizeof pixels,
                            .sample_type = GPUJ2K_S16,
                            .width = WIDTH,
                            .height = HEIGHT,
                            .components = 2,
                            .bits = 9,
                            .data = samples,
                            .size = sizeof samples,
                            .channels = channels};
    byte_list file = file_of(encode_everywhere(&pixels, (gpuj2k_coding){0}, no_metadata));
    picture decoded = must_decode(NULL, &file, NULL);
    cr_expect(pictures_equal(&image, &decoded));

    pixels.data = NULL;
    pixels.user = samples;
    pixels.read_rows = copy_rows;
    byte_list streamed = file_of(encode_everywhere(&pixels, (gpuj2k_coding){0}, no_metadata));
    cr_expect(files_equal(&file, &streamed));

    samples[9][9][1] = -1;
    expect_refused(encode_everywhere(&pixels, (gpuj2k_coding){0}, no_metadata), GPUJ2K_E_ARGUMENT,
                   "depth");
    channels[1].bits = 16;
    expect_refused(encode_everywhere(&pixels, (gpuj2k_coding){0}, no_metadata), GPUJ2K_E_ARGUMENT,
                   "cannot hold 16 bits, unsigned");
    channels[1] = channel(1, 0, 4);
    expect_refused(encode_everywhere(&pixels, (gpuj2k_coding){0}, no_metadata),
                   GPUJ2K_E_UNSUPPORTED, "later release");
    channels[1] = channel(1, 3, 0);
    expect_refused(encode_everywhere(&pixels, (gpuj2k_coding){0}, no_metadata), GPUJ2K_E_ARGUMENT,
                   "alpha");
    picture_free(&image);
    picture_free(&decoded);
    list_free(&file);
    list_free(&streamed);
}

/* Smooth 8-bit RGB, and an alpha of one bit that has a disc in it. */
static picture masked_picture(uint32_t width, uint32_t height) {
    picture image = smooth_picture(width, height, 4, 8);
    image.planes[3].bits = 1;
    image.planes[3].alpha = GPUJ2K_ALPHA_STRAIGHT;
    for (uint32_t i = 0; i < width * height; i++) {
        const uint32_t x = i % width, y = i / width;
        ((uint32_t *)image.planes[3].data)[i] = x * x + y * y < height * height;
    }
    return image;
}

static double colour_psnr(const picture *image, const byte_list *file) {
    picture decoded = must_decode(NULL, file, NULL), colours = *image;
    cr_expect(image->count == 3 || planes_equal(image, &decoded, 3));
    colours.count = 3;
    const double psnr = picture_psnr(&colours, &decoded);
    picture_free(&decoded);
    return psnr;
}

static byte_list encode_picture(const picture *image, gpuj2k_coding coding) {
    const gpuj2k_pixels pixels = picture_pixels(image);
    return file_of(encode_everywhere(&pixels, coding, no_metadata));
}

Test(channels, a_mask_costs_the_colours_no_more_than_its_own_bytes) {
    picture image = masked_picture(160, 120), colours = image, mask = image;
    colours.count = 3;
    mask.count = 1;
    mask.planes[0] = image.planes[3];
    for (uint32_t flags = 0; flags <= GPUJ2K_HT; flags++)
        for (uint64_t room = 1000; room <= 9000; room *= 3) {
            byte_list alone = encode_picture(&mask, (gpuj2k_coding){.flags = flags});
            byte_list plain =
                encode_picture(&colours, (gpuj2k_coding){.flags = flags, .target_bytes = room});
            const uint64_t cap = room + alone.count;
            byte_list both =
                encode_picture(&image, (gpuj2k_coding){.flags = flags, .target_bytes = cap});
            cr_expect(both.count <= cap && both.count * 100 >= cap * 98, "%zu of %zu", both.count,
                      (size_t)cap);
            cr_expect_geq(colour_psnr(&image, &both), colour_psnr(&colours, &plain) - 0.1);
            list_free(&alone);
            list_free(&plain);
            list_free(&both);
        }
    picture_free(&image);
}

Test(channels, a_psnr_counts_only_the_lossy_channels) {
    picture image = masked_picture(160, 120), colours = image;
    colours.count = 3;
    image.planes[3].bits = 12;
    const gpuj2k_channel channels[] = {channel(8, 0, 0), channel(8, 0, 0), channel(8, 0, 0),
                                       channel(12, 0, GPUJ2K_CHANNEL_EXACT)};
    gpuj2k_pixels pixels = picture_pixels(&image);
    pixels.channels = channels;
    for (uint32_t i = 0; i < 4; i++) {
        const gpuj2k_coding coding = {
            .flags = i % 2, .wavelet = 1 + i / 2, .layer_psnr = (double[]){36}};
        byte_list both = file_of(encode_everywhere(&pixels, coding, no_metadata));
        byte_list plain = encode_picture(&colours, coding);
        cr_expect_eq(colour_psnr(&image, &both), colour_psnr(&colours, &plain));
        list_free(&both);
        list_free(&plain);
    }
    picture_free(&image);
}

static uint64_t bytes_named(outcome result, const char *cap) {
    const char *words = "the channels that must stay exact take ";
    const char *found = strstr(result.report.message, words);
    cr_assert_not_null(found, "%s", result.report.message);
    const uint64_t bytes = strtoull(found + strlen(words), NULL, 10);
    expect_refused(result, GPUJ2K_E_ARGUMENT, cap);
    return bytes;
}

Test(channels, a_cap_below_the_exact_channels_names_the_least_that_will_do) {
    picture image = masked_picture(100, 80);
    const gpuj2k_pixels pixels = picture_pixels(&image);
    uint64_t layer_caps[] = {0, 5000, 9000};
    gpuj2k_coding codings[] = {
        {0}, {.flags = GPUJ2K_HT}, {.layers = 4}, {.layers = 3, .layer_bytes = layer_caps}, {0}};
    const struct {
        uint64_t *cap;
        const char *name;
    } caps[] = {{&codings[0].target_bytes, "cap is"},
                {&codings[1].target_bytes, "cap is"},
                {&codings[2].target_bytes, "cap is"},
                {&layer_caps[0], "first layer"},
                {&codings[4].component_bytes, "component"}};
    for (size_t i = 0; i < COUNT_OF(caps); i++) {
        *caps[i].cap = 50;
        const uint64_t needed =
            bytes_named(encode_everywhere(&pixels, codings[i], no_metadata), caps[i].name);
        *caps[i].cap = needed - 1;
        cr_expect_eq(bytes_named(encode_everywhere(&pixels, codings[i], no_metadata), caps[i].name),
                     needed);
        *caps[i].cap = needed;
        byte_list file = encode_picture(&image, codings[i]);
        picture decoded = must_decode(NULL, &file, NULL);
        cr_expect(planes_equal(&image, &decoded, 3));
        picture_free(&decoded);
        list_free(&file);
    }
    picture_free(&image);
}

Test(channels, the_colour_transform_needs_three_that_are_exact_or_lossy_alike) {
    picture image = smooth_picture(40, 30, 4, 8);
    for (uint32_t exact = 0; exact < 16; exact++) {
        gpuj2k_channel channels[4];
        for (uint32_t c = 0; c < 4; c++)
            channels[c] = channel(8, 0, exact >> c & 1 ? GPUJ2K_CHANNEL_EXACT : 0);
        gpuj2k_pixels pixels = picture_pixels(&image);
        pixels.channels = channels;
        byte_list file =
            file_of(encode_everywhere(&pixels, (gpuj2k_coding){.quality = 40}, no_metadata));
        gpuj2k_image *opened = must_open(&file);
        gpuj2k_coding found = GPUJ2K_INIT(gpuj2k_coding);
        cr_assert_eq(gpuj2k_get_coding(opened, &found), GPUJ2K_OK);
        cr_expect_eq(!(found.flags & GPUJ2K_NO_COLOUR_TRANSFORM), exact % 8 == 0 || exact % 8 == 7);
        picture decoded = must_decode(NULL, &file, NULL);
        for (uint32_t c = 0; c < 4; c++)
            cr_expect_eq(planes_equal(&image, &decoded, c), exact >> c & 1);
        gpuj2k_close(opened);
        picture_free(&decoded);
        list_free(&file);
    }
    picture_free(&image);
}

static void choose_target(generator *source, const picture *image, gpuj2k_coding *coding) {
    static const double psnrs[] = {20, 25, 30, 35};
    const uint32_t kind = random_between(source, 0, 3);
    if (kind == 0)
        coding->layer_psnr = psnrs;
    else if (kind < 3)
        coding->target_bytes =
            2000 + (uint64_t)image->width * image->height * image->planes[0].bits * kind / 4;
    if (!coding->quality)
        coding->wavelet = random_between(source, 0, GPUJ2K_WAVELET_97);
}

static void expect_exact_in_first_layer(const picture *image, const gpuj2k_channel *channels,
                                        const byte_list *file) {
    gpuj2k_view view = components;
    view.layers = 1;
    picture decoded = must_decode(NULL, file, &view);
    for (uint32_t c = 0; c < image->count; c++)
        cr_assert(!(channels[c].flags & GPUJ2K_CHANNEL_EXACT) || planes_equal(image, &decoded, c));
    picture_free(&decoded);
}

static void expect_same_in_strips(queue *q, const gpuj2k_pixels *pixels,
                                  const gpuj2k_coding *coding, const byte_list *whole,
                                  uint64_t strip_samples, uint64_t host_bytes) {
    byte_list file = {0};
    const gpuj2k_sink sink = list_sink(&file);
    const gpuj2k_encode_job job = {
        .struct_size = sizeof job, .from = pixels, .coding = coding, .to = &sink};
    const diagnosis why =
        run_in_strips(q, &checked_encode_pipeline, &job, strip_samples, host_bytes);
    cr_assert(!failed(&why) && files_equal(whole, &file), "%s", why.message);
    list_free(&file);
}

static void check_random_images(queue *q, uint64_t cases, uint32_t most_side) {
    uint64_t written = 0;
    for (uint64_t seed = 0; seed < cases; seed++) {
        generator source = {seed};
        gpuj2k_coding coding;
        picture image = random_picture(&source, most_side, &coding);
        choose_target(&source, &image, &coding);
        gpuj2k_channel channels[MOST_PLANES];
        for (uint32_t c = 0; c < image.count; c++)
            channels[c] =
                channel(image.planes[c].bits, 0,
                        (image.planes[c].sample_type == GPUJ2K_S32 ? GPUJ2K_CHANNEL_SIGNED : 0U) |
                            (random_one_in(&source, 2) ? GPUJ2K_CHANNEL_EXACT : 0U));
        gpuj2k_pixels pixels = picture_pixels(&image);
        pixels.channels = channels;
        outcome result = encode_everywhere(&pixels, coding, no_metadata);
        if (result.report.status) {
            expect_refused(result, GPUJ2K_E_ARGUMENT, "cap is too small");
        } else {
            written++;
            cr_assert(!coding.target_bytes || result.file.count <= coding.target_bytes);
            expect_exact_in_first_layer(&image, channels, &result.file);
            expect_same_in_strips(q, &pixels, &coding, &result.file,
                                  9ULL * image.width * image.count, UINT64_MAX);
            byte_list swapped = must_transcode(NULL, &result.file, ~coding.flags & GPUJ2K_HT, NULL);
            expect_exact_in_first_layer(&image, channels, &swapped);
            list_free(&swapped);
            list_free(&result.file);
        }
        picture_free(&image);
    }
    cr_expect_gt(written, cases / 2);
    test_queue_destroy(q);
}

Test(channels, random_ones_stay_exact) {
    check_random_images(test_cpu_queue(GPUJ2K_CPU_BEST, 2), gpuj2k_device_count(NULL) ? 30 : 200,
                        70);
}

Test(channels, random_ones_stay_exact_in_strips_on_cuda) {
    check_random_images(test_cuda_queue(), 10, 40);
}

Test(channels, exact_ones_are_the_same_when_a_second_sweep_codes_them_again) {
    picture image = picture_of(150, 600, 3, 8, false);
    picture_fill(&image, NULL, TEXTURE_NOISE, 5);
    const gpuj2k_channel channels[] = {channel(8, 0, 0), channel(8, 0, GPUJ2K_CHANNEL_EXACT),
                                       channel(8, 0, 0)};
    gpuj2k_pixels pixels = picture_pixels(&image);
    pixels.channels = channels;
    queue *q = test_cpu_queue(GPUJ2K_CPU_BEST, 2);
    for (uint32_t flags = 0; flags <= GPUJ2K_HT; flags++) {
        const gpuj2k_coding coding = {
            .struct_size = sizeof coding, .flags = flags, .target_bytes = 200000};
        byte_list file = {0};
        const gpuj2k_sink sink = list_sink(&file);
        const gpuj2k_encode_job job = {
            .struct_size = sizeof job, .from = &pixels, .coding = &coding, .to = &sink};
        cr_assert_eq(gpuj2k_encode(NULL, &job, NULL), GPUJ2K_OK);
        expect_exact_in_first_layer(&image, channels, &file);
        const uint64_t too_little_to_retain = 600 << 10;
        expect_same_in_strips(q, &pixels, &coding, &file, 20000, too_little_to_retain);
        list_free(&file);
    }
    test_queue_destroy(q);
    picture_free(&image);
}
