/* Properties over random sizes, depths, origins and options. */
#include <criterion/criterion.h>

#include "tests/support/picture.h"

Test(round_trips, lossless_files_decode_exactly) {
    gpuj2k_codec *codec = test_codec(GPUJ2K_CPU);
    for (uint64_t seed = 0; seed < 200; seed++) {
        gpuj2k_coding coding;
        picture original = random_picture(&(generator){seed}, 70, &coding);
        coding.quality = 0;
        byte_list file = must_encode(codec, &original, &coding);
        picture decoded = must_decode(codec, &file, NULL);
        cr_assert(pictures_equal(&original, &decoded), "seed %zu", (size_t)seed);
        picture_free(&original);
        picture_free(&decoded);
        list_free(&file);
    }
    gpuj2k_codec_destroy(codec);
}

/* With no target, the answer gives the very file again. */
Test(round_trips, the_coding_that_a_file_reports_encodes_it_again) {
    for (uint64_t seed = 0; seed < 100; seed++) {
        gpuj2k_coding coding, found = GPUJ2K_INIT(gpuj2k_coding);
        picture original = random_picture(&(generator){seed}, 50, &coding);
        coding.wavelet = coding.quality ? GPUJ2K_WAVELET_97 : 0;
        coding.quality = 0;
        byte_list file = must_encode(NULL, &original, &coding);
        gpuj2k_image *image = must_open(&file);
        cr_assert_eq(gpuj2k_get_coding(image, &found), GPUJ2K_OK);
        byte_list again = must_encode(NULL, &original, &found);
        cr_expect(files_equal(&file, &again), "seed %zu", (size_t)seed);
        gpuj2k_close(image);
        picture_free(&original);
        list_free(&file);
        list_free(&again);
    }
}

static void compare_with_plain(gpuj2k_codec *codec, uint64_t cases) {
    const gpuj2k_config config = {.struct_size = sizeof config,
                                  .backend = GPUJ2K_CPU,
                                  .threads = 1,
                                  .cpu_level = GPUJ2K_CPU_PLAIN};
    gpuj2k_codec *plain;
    cr_assert_eq(gpuj2k_codec_create(&config, &plain, NULL), GPUJ2K_OK);
    for (uint64_t seed = 1000; seed < 1000 + cases; seed++) {
        gpuj2k_coding coding;
        picture original = random_picture(&(generator){seed}, 48, &coding);
        byte_list wanted = must_encode(plain, &original, &coding), got = {0};
        if (seed % 2 && wanted.count > 2000) {
            coding.target_bytes = wanted.count * 7 / 8;
            wanted.count = 0;
        }
        cr_assert_eq(try_encode(plain, &original, &coding, &wanted).status,
                     try_encode(codec, &original, &coding, &got).status);
        if (wanted.count) {
            cr_assert(files_equal(&wanted, &got), "seed %zu", (size_t)seed);
            picture first = must_decode(plain, &got, NULL), second = must_decode(codec, &got, NULL);
            cr_assert(pictures_equal(&first, &second), "seed %zu", (size_t)seed);
            picture_free(&first);
            picture_free(&second);
        }
        picture_free(&original);
        list_free(&wanted);
        list_free(&got);
    }
    gpuj2k_codec_destroy(plain);
    gpuj2k_codec_destroy(codec);
}

Test(round_trips, vectors_and_threads_give_the_plain_bits) {
    compare_with_plain(test_codec(GPUJ2K_CPU), 120);
}

Test(round_trips, cuda_gives_the_plain_bits) { compare_with_plain(test_codec(GPUJ2K_CUDA), 24); }

static void transcode_there_and_back(gpuj2k_backend backend, uint64_t cases) {
    gpuj2k_codec *codec = test_codec(backend), *cpu = test_codec(GPUJ2K_CPU);
    for (uint64_t seed = 2000; seed < 2000 + cases; seed++) {
        gpuj2k_coding coding;
        picture original = random_picture(&(generator){seed}, 48, &coding);
        byte_list files[3] = {must_encode(cpu, &original, &coding)};
        uint32_t warnings;
        files[1] = must_transcode(codec, &files[0], (coding.flags ^ GPUJ2K_HT) & 3, &warnings);
        cr_assert_eq(warnings, coding.layers > 1 ? GPUJ2K_W_LAYERS_MERGED : 0);
        files[2] = must_transcode(codec, &files[1], coding.flags & 3, NULL);
        picture wanted = must_decode(cpu, &files[0], NULL);
        for (size_t i = 0; i < COUNT_OF(files); i++) {
            picture got = must_decode(cpu, &files[i], NULL);
            cr_assert(pictures_equal(&wanted, &got), "seed %zu, step %zu", (size_t)seed, i);
            picture_free(&got);
            list_free(&files[i]);
        }
        picture_free(&wanted);
        picture_free(&original);
    }
    gpuj2k_codec_destroy(codec);
    gpuj2k_codec_destroy(cpu);
}

Test(round_trips, transcoding_changes_no_sample) { transcode_there_and_back(GPUJ2K_CPU, 80); }
Test(round_trips, transcoding_on_cuda_changes_no_sample) {
    transcode_there_and_back(GPUJ2K_CUDA, 8);
}
