/* What a codec lends to the host transforms of gpuj2k/dwt.h. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "gpuj2k/dwt.h"
#include "kit/random.h"
#include "kit/subject.h"
#include "scheduler/codec.h"
#include "tests/support/queues.h"

enum { SIDE = 512, SAMPLES = SIDE * SIDE, LEVELS = 5 };

/* The bands of the noise that the seed gives, or NULL. */
static int32_t *bands_of_noise(gpuj2k_codec *codec, uint32_t side, uint64_t seed) {
    const size_t count = (size_t)side * side;
    int32_t *samples = malloc(count * sizeof *samples), *bands = malloc(count * sizeof *bands);
    generator random = {seed};
    for (size_t i = 0; i < count; i++)
        samples[i] = (int32_t)random_between(&random, 0, 255);
    const gpuj2k_dwt_options options = {
        .struct_size = sizeof options, .flags = GPUJ2K_DWT_HOST, .codec = codec};
    const gpuj2k_status status = gpuj2k_fdwt53(samples, bands, side, side, LEVELS, &options);
    free(samples);
    if (status == GPUJ2K_OK)
        return bands;
    free(bands);
    return NULL;
}

static void transform_once(gpuj2k_codec *codec, uint32_t side) {
    int32_t *bands = bands_of_noise(codec, side, 1);
    cr_assert_not_null(bands);
    free(bands);
}

Test(wavelet, later_calls_take_no_memory_until_a_trim) {
    gpuj2k_codec *codec = codec_with((gpuj2k_config){.backend = GPUJ2K_CPU, .threads = 1});
    transform_once(codec, SIDE);
    const queue *kept = codec->wavelet_queue;
    cr_assert_not_null(kept);
    const arena first = kept->records;
    transform_once(codec, SIDE);
    cr_assert_eq(codec->wavelet_queue, kept);
    cr_assert(kept->records.held == first.held && kept->records.slabs == first.slabs);
    gpuj2k_codec_trim(codec);
    cr_assert_null(codec->wavelet_queue);
    transform_once(codec, SIDE);
    gpuj2k_codec_destroy(codec);
}

Test(wavelet, working_memory_is_reported_but_not_limited) {
    enum { LIMIT = 64 << 10 };
    gpuj2k_codec *codec =
        codec_with((gpuj2k_config){.backend = GPUJ2K_CPU, .threads = 1, .max_host_bytes = LIMIT});
    transform_once(codec, SIDE);
    const uint64_t kept = codec->wavelet_queue->records.held;
    cr_assert_gt(kept, LIMIT);
    cr_assert_eq(usage_of(codec).host_bytes, kept);
    gpuj2k_codec_trim(codec);
    cr_assert_eq(usage_of(codec).host_bytes, 0);
    cr_assert_eq(usage_of(codec).peak_host_bytes, kept);
    gpuj2k_codec_destroy(codec);
}

Test(wavelet, a_whole_image_of_working_memory_is_not_kept) {
    gpuj2k_codec *codec = codec_with(
        (gpuj2k_config){.backend = GPUJ2K_CPU, .threads = 1, .cpu_level = GPUJ2K_CPU_PLAIN});
    transform_once(codec, 2 * SIDE);
    cr_assert_null(codec->wavelet_queue);
    gpuj2k_codec_destroy(codec);
}

typedef struct {
    gpuj2k_codec *codec;
    pthread_t thread;
    uint64_t seed;
    uint32_t right;
} caller;

enum { CALLERS = 4, CALLS = 8 };

static void *call_and_trim(void *argument) {
    caller *self = argument;
    int32_t *alone = bands_of_noise(NULL, SIDE, self->seed);
    for (uint32_t i = 0; alone && i < CALLS; i++) {
        int32_t *bands = bands_of_noise(self->codec, SIDE, self->seed);
        self->right += bands && !memcmp(bands, alone, SAMPLES * sizeof *bands);
        free(bands);
        if (i == self->seed)
            gpuj2k_codec_trim(self->codec);
    }
    free(alone);
    return NULL;
}

Test(wavelet, threads_share_a_codec) {
    gpuj2k_codec *codec = codec_with((gpuj2k_config){.backend = GPUJ2K_CPU, .threads = 3});
    caller callers[CALLERS];
    for (uint32_t i = 0; i < CALLERS; i++) {
        callers[i] = (caller){codec, .seed = i + 1};
        cr_assert_eq(pthread_create(&callers[i].thread, NULL, call_and_trim, &callers[i]), 0);
    }
    for (uint32_t i = 0; i < CALLERS; i++) {
        pthread_join(callers[i].thread, NULL);
        cr_assert_eq(callers[i].right, CALLS);
    }
    gpuj2k_codec_destroy(codec);
}
