/* Living in someone else's process: many codecs at once, and one codec for a long time. */
#include <fenv.h>
#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

#include "kit/subject.h"
#include "tests/stress/stress.h"

enum { SPECIMENS = 100, GROUP = 10, CALLERS = 4, THREADS_EACH = 3, SLACK_BYTES = 2 << 20 };

typedef struct {
    const stress_options *options;
    specimen *specimens;
    gpuj2k_image *images[SPECIMENS];
} collection;

typedef struct {
    const collection *shared;
    uint32_t number;
} caller;

static collection collection_open(const stress_options *options) {
    collection all = {options, .specimens = specimens_create(SPECIMENS, options)};
    for (size_t i = 0; i < SPECIMENS; i++)
        all.images[i] = open_stream(all.specimens[i].stream, NULL);
    return all;
}

static void collection_close(collection *all) {
    for (size_t i = 0; i < SPECIMENS; i++)
        gpuj2k_close(all->images[i]);
    specimens_free(all->specimens, SPECIMENS);
}

/* Decodes a run of specimens in one batch, then encodes them in another. */
static void code_both_ways(gpuj2k_codec *codec, const specimen *specimens,
                           gpuj2k_image *const *images) {
    request items[GROUP];
    for (size_t i = 0; i < GROUP; i++)
        request_create(&items[i], images[i], (gpuj2k_view){0});
    decode_requests(codec, items, GROUP);
    for (size_t i = 0; i < GROUP; i++) {
        if (items[i].report.status != GPUJ2K_OK ||
            !bytes_equal(items[i].samples, specimens[i].samples))
            give_up("other samples for %s: %s", case_describe(&specimens[i].plan).chars,
                    items[i].report.message);
        request_free(&items[i]);
    }
    encode_specimens(codec, specimens, GROUP);
}

/* Callers take the same images at about the same time, each in a rounding mode of its own. */
static void *act_as_caller(void *argument) {
    static const int MODES[CALLERS] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    const caller *self = argument;
    const collection *all = self->shared;
    fesetround(MODES[self->number]);
    gpuj2k_codec *codec = stress_codec(all->options->backend, self->number % 2 ? THREADS_EACH : 1);
    for (uint64_t done = 0; done < all->options->count; done += GROUP)
        code_both_ways(codec, all->specimens + done % SPECIMENS, all->images + done % SPECIMENS);
    gpuj2k_codec_destroy(codec);
    if (fegetround() != MODES[self->number])
        give_up("the caller's rounding mode was changed");
    return NULL;
}

void check_threads(const stress_options *options) {
    collection all = collection_open(options);
    pthread_t threads[CALLERS];
    caller callers[CALLERS];
    for (uint32_t i = 0; i < CALLERS; i++) {
        callers[i] = (caller){&all, i};
        if (pthread_create(&threads[i], NULL, act_as_caller, &callers[i]) != 0)
            give_up("cannot start a thread");
    }
    for (uint32_t i = 0; i < CALLERS; i++)
        pthread_join(threads[i], NULL);
    printf("%d codecs at once each decoded and encoded %" PRIu64 " shared images exactly.\n",
           CALLERS, options->count);
    collection_close(&all);
}

typedef struct {
    uint64_t resident, host, device;
} footprint;

static footprint footprint_now(const gpuj2k_codec *codec) {
    char line[128] = {0}, *rest = NULL;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file))
        give_up("cannot read /proc/self/statm");
    fclose(file);
    (void)strtoull(line, &rest, 10);
    const gpuj2k_usage usage = usage_of(codec);
    return (footprint){strtoull(rest, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE), usage.host_bytes,
                       usage.device_bytes};
}

void check_soak(const stress_options *options) {
    specimen *specimens = specimens_create(SPECIMENS, options);
    gpuj2k_codec *codec = stress_codec(options->backend, 0);
    footprint early = {0};
    for (uint64_t done = 0; done < options->count; done += GROUP) {
        if (done <= options->count / 5)
            early = footprint_now(codec);
        gpuj2k_image *images[GROUP];
        for (size_t i = 0; i < GROUP; i++)
            images[i] = open_stream(specimens[done % SPECIMENS + i].stream, NULL);
        code_both_ways(codec, specimens + done % SPECIMENS, images);
        for (size_t i = 0; i < GROUP; i++)
            gpuj2k_close(images[i]);
    }
    const footprint late = footprint_now(codec);
    printf("%" PRIu64 " images decoded and encoded exactly. KiB after a fifth of them, and at the "
           "end: resident %" PRIu64 ", %" PRIu64 "; codec on the host %" PRIu64 ", %" PRIu64
           "; on the device %" PRIu64 ", %" PRIu64 ".\n",
           options->count, early.resident >> 10, late.resident >> 10, early.host >> 10,
           late.host >> 10, early.device >> 10, late.device >> 10);
    if (late.resident > early.resident + SLACK_BYTES || late.device > early.device)
        give_up("memory is not flat");
    gpuj2k_codec_destroy(codec);
    specimens_free(specimens, SPECIMENS);
}
