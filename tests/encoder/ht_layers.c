/* HT with several quality layers, from the encoder and from the transcoder. */
#include <criterion/criterion.h>

#include "encoder/pipeline.h"
#include "tests/encoder/every_backend.h"
#include "tests/support/edits.h"
#include "tests/support/queues.h"
#include "transcoder/pipeline.h"

enum { ONE_SET = GPUJ2K_HT, SEVERAL_SETS = GPUJ2K_HT | GPUJ2K_HT_SETS };
static const uint32_t forms[] = {ONE_SET, SEVERAL_SETS};

static picture decode_layers(const byte_list *file, uint32_t layers) {
    return must_decode(NULL, file,
                       &(gpuj2k_view){.struct_size = sizeof(gpuj2k_view), .layers = layers});
}

static double psnr_of(const picture *image, const byte_list *file, uint32_t layers) {
    picture decoded = decode_layers(file, layers);
    const double psnr = picture_psnr(image, &decoded);
    picture_free(&decoded);
    return psnr;
}

static bool decode_alike(const byte_list *a, const byte_list *b, uint32_t layers) {
    picture first = decode_layers(a, layers), second = decode_layers(b, layers);
    const bool are_equal = pictures_equal(&first, &second);
    picture_free(&first);
    picture_free(&second);
    return are_equal;
}

/* Bit 13 of Ccap15, which follows Lcap and Pcap. */
static bool declares_several_sets(const byte_list *file) {
    return file->items[find_marker(file, MARKER_CAP) + 8] & 0x20;
}

/* With a tile-part for each layer. The last one takes the EOC. */
static size_t size_up_to(const byte_list *file, uint32_t layers) {
    return find_tile_part(file, layers) + 2;
}

Test(ht_layers, the_last_one_has_what_a_single_layer_would) {
    for (uint64_t seed = 0; seed < 60; seed++) {
        gpuj2k_coding coding;
        picture image = random_picture(&(generator){seed}, 48, &coding);
        coding.flags |= GPUJ2K_HT;
        coding.block_style &= GPUJ2K_CAUSAL;
        coding.layers = 1;
        byte_list single = encode_on_cpu(&image, coding);
        coding.flags |= forms[seed % 2];
        coding.layers = 2 + (uint32_t)seed % 5;
        byte_list layered = (seed < 6 ? must_encode_everywhere : encode_on_cpu)(&image, coding);
        cr_expect(decode_alike(&single, &layered, 0), "seed %zu", (size_t)seed);
        cr_expect_eq(declares_several_sets(&layered), seed % 2);
        cr_expect(!declares_several_sets(&single));
        list_free(&single);
        list_free(&layered);
        picture_free(&image);
    }
}

Test(ht_layers, each_one_raises_the_quality) {
    picture image = scene_picture(200, 150, 3, 8);
    const gpuj2k_coding codings[] = {{.layers = 6},
                                     {.layers = 5, .target_bytes = 12000},
                                     {.layers = 4, .tile_width = 100, .quality = 60},
                                     {.layers = 4, .component_bytes = 4000}};
    for (size_t i = 0; i < 2 * COUNT_OF(codings); i++) {
        gpuj2k_coding coding = codings[i / 2];
        coding.flags = forms[i % 2];
        coding.block_width = coding.block_height = 32;
        byte_list file = encode_on_cpu(&image, coding);
        for (uint32_t layers = 1; layers < coding.layers; layers++)
            cr_expect_lt(psnr_of(&image, &file, layers), psnr_of(&image, &file, layers + 1),
                         "layer %u of case %zu", layers, i);
        list_free(&file);
    }
    picture_free(&image);
}

Test(ht_layers, sizes_are_caps_that_are_filled) {
    picture image = scene_picture(256, 192, 3, 8);
    const uint64_t lossy[] = {4000, 9000, 20000}, ending_whole[] = {4000, 20000, 0};
    for (size_t i = 0; i < 4; i++) {
        const uint64_t *caps = i / 2 ? ending_whole : lossy;
        byte_list file = encode_on_cpu(&image, (gpuj2k_coding){.flags = forms[i % 2],
                                                               .block_width = 32,
                                                               .block_height = 32,
                                                               .tile_parts = GPUJ2K_PARTS_BY_LAYER,
                                                               .layers = 3,
                                                               .layer_bytes = caps});
        for (uint32_t layer = 0; layer < 3 && caps[layer]; layer++) {
            const size_t size = size_up_to(&file, layer + 1);
            cr_expect(size <= caps[layer] && size >= caps[layer] * (layer == 2 ? 99 : 95) / 100,
                      "layer %u of case %zu has %zu bytes", layer, i, size);
        }
        picture decoded = decode_layers(&file, 0);
        cr_expect_eq(pictures_equal(&image, &decoded), caps == ending_whole);
        picture_free(&decoded);
        list_free(&file);
    }
    picture_free(&image);
}

/* The image is deep, so that the first layer lies many planes above the last. */
Test(ht_layers, each_one_reaches_its_psnr) {
    picture image = scene_picture(256, 192, 1, 14);
    const double targets[] = {27, 40, 75};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        byte_list file = encode_on_cpu(&image, (gpuj2k_coding){.flags = forms[i],
                                                               .block_width = 16,
                                                               .block_height = 16,
                                                               .layers = 3,
                                                               .layer_psnr = targets});
        for (uint32_t layer = 0; layer < 3; layer++)
            cr_expect_float_eq(psnr_of(&image, &file, layer + 1), targets[layer] + 0.3, 0.6,
                               "%f dB in form %zu", psnr_of(&image, &file, layer + 1), i);
        list_free(&file);
    }
    picture_free(&image);
}

Test(ht_layers, one_set_costs_few_bytes_and_several_give_a_better_first_layer) {
    picture image = scene_picture(256, 192, 3, 8);
    const uint64_t caps[] = {6000, 0};
    gpuj2k_coding coding = {.flags = GPUJ2K_HT};
    byte_list single = encode_on_cpu(&image, coding);
    coding = (gpuj2k_coding){.flags = ONE_SET, .layers = 2, .layer_bytes = caps};
    byte_list one = encode_on_cpu(&image, coding);
    coding.flags = SEVERAL_SETS;
    byte_list several = encode_on_cpu(&image, coding);
    cr_expect_leq(one.count, single.count + single.count / 1000);
    cr_expect_leq(several.count, one.count + caps[0] + 200);
    cr_expect_gt(psnr_of(&image, &several, 1), psnr_of(&image, &one, 1) + 1);
    list_free(&single);
    list_free(&one);
    list_free(&several);
    picture_free(&image);
}

/* The second budget is too small to retain the bytes. */
Test(ht_layers, strips_and_back_ends_change_no_byte) {
    picture image = scene_picture(100, 540, 3, 8), small = scene_picture(40, 40, 3, 8);
    const gpuj2k_pixels pixels = picture_pixels(&image);
    const uint64_t budgets[] = {UINT64_MAX, 600 << 10};
    queue *q = test_cpu_queue(GPUJ2K_CPU_BEST, 2);
    for (size_t i = 0; i < 8; i++) {
        gpuj2k_coding coding = {sizeof coding, forms[i % 2], .layers = 3,
                                .target_bytes = i & 2 ? 30000 : 0};
        byte_list whole = encode_on_cpu(&image, coding), got = {0};
        const gpuj2k_sink sink = list_sink(&got);
        const gpuj2k_encode_job job = {sizeof job, .from = &pixels, .coding = &coding, .to = &sink};
        const diagnosis why = run_in_strips(q, &encode_pipeline, &job, 20000, budgets[i / 4]);
        cr_expect(!failed(&why) && files_equal(&whole, &got), "case %zu: %s", i, why.message);
        list_free(&whole);
        list_free(&got);
    }
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        byte_list file = must_encode_everywhere(
            &small, (gpuj2k_coding){.flags = forms[i], .layers = 3, .target_bytes = 1500});
        list_free(&file);
    }
    test_queue_destroy(q);
    picture_free(&image);
    picture_free(&small);
}

static byte_list keep_layers(const byte_list *file, uint32_t flags, bool is_everywhere) {
    flags |= GPUJ2K_KEEP_LAYERS | GPUJ2K_BOXED;
    if (is_everywhere)
        return file_of(transcode_everywhere(file, flags, NULL));
    uint32_t warnings;
    const byte_list result = must_transcode(NULL, file, flags, &warnings);
    cr_expect_eq(warnings, 0);
    return result;
}

static void expect_same_in_strips(queue *q, const byte_list *source, uint32_t flags,
                                  const byte_list *wanted) {
    byte_list got = {0};
    const gpuj2k_sink sink = list_sink(&got);
    gpuj2k_image *image = must_open(source);
    const gpuj2k_transcode_job job = {sizeof job, flags | GPUJ2K_KEEP_LAYERS | GPUJ2K_BOXED, image,
                                      .to = &sink};
    const diagnosis why = run_in_strips(q, &transcode_pipeline, &job, 300, UINT64_MAX);
    cr_expect(!failed(&why) && files_equal(wanted, &got), "%s", why.message);
    gpuj2k_close(image);
    list_free(&got);
}

/* From Part 1 to each form and back. Only the step to one set may change an early layer. */
Test(ht_layers, transcoding_keeps_the_layers) {
    queue *q = test_cpu_queue(GPUJ2K_CPU_BEST, 2);
    for (uint64_t seed = 100; seed < 150; seed++) {
        gpuj2k_coding coding;
        picture image = random_picture(&(generator){seed}, 48, &coding);
        coding.flags &= ~(uint32_t)GPUJ2K_HT;
        coding.layers = 2 + (uint32_t)seed % 4;
        const uint32_t form = forms[seed % 2];
        const bool is_everywhere = seed < 104;
        byte_list files[4] = {encode_on_cpu(&image, coding)};
        files[1] = keep_layers(&files[0], form, is_everywhere);
        files[2] = keep_layers(&files[1], 0, is_everywhere);
        files[3] = keep_layers(&files[1], form, false);
        expect_same_in_strips(q, &files[0], form, &files[1]);
        expect_same_in_strips(q, &files[1], 0, &files[2]);
        cr_expect(form == SEVERAL_SETS || !declares_several_sets(&files[1]));
        for (uint32_t layers = 1; layers <= coding.layers; layers++)
            for (size_t i = form == ONE_SET && layers < coding.layers ? 2 : 1; i < 4; i++)
                cr_expect(decode_alike(&files[i - 1], &files[i], layers),
                          "seed %zu, step %zu, layer %u", (size_t)seed, i, layers);
        for (size_t i = 0; i < COUNT_OF(files); i++)
            list_free(&files[i]);
        picture_free(&image);
    }
    test_queue_destroy(q);
}

Test(ht_layers, transcoding_to_one_set_keeps_the_shares_of_the_bytes) {
    picture image = scene_picture(256, 192, 3, 8);
    byte_list source =
        encode_on_cpu(&image, (gpuj2k_coding){.layers = 4, .block_width = 32, .block_height = 32});
    byte_list file = {0};
    const gpuj2k_sink sink = list_sink(&file);
    const gpuj2k_coding by_layer = {sizeof by_layer, .tile_parts = GPUJ2K_PARTS_BY_LAYER};
    gpuj2k_image *opened = must_open(&source);
    gpuj2k_transcode_job job = {sizeof job, ONE_SET | GPUJ2K_KEEP_LAYERS, opened, &sink,
                                .organisation = &by_layer};
    cr_assert_eq(gpuj2k_transcode(NULL, &job, NULL), GPUJ2K_OK);
    for (uint32_t layers = 1; layers < 4; layers++) {
        cr_expect_float_eq((double)(size_up_to(&file, layers) << (4 - layers)) / (double)file.count,
                           1, 0.1);
        cr_expect_lt(psnr_of(&image, &file, layers), psnr_of(&image, &file, layers + 1));
        cr_expect_gt(psnr_of(&image, &file, layers), 20);
    }
    byte_list several = keep_layers(&source, SEVERAL_SETS, false);
    cr_expect(declares_several_sets(&several));
    gpuj2k_close(opened);
    list_free(&several);
    list_free(&source);
    list_free(&file);
    picture_free(&image);
}
