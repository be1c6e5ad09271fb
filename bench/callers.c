#include "bench/callers.h"

#include <pthread.h>
#include <stdlib.h>

#include "bench/gpu.h"

enum { PASSES = 3, LONG_WAIT_SECONDS = 1 };

typedef struct {
    gpuj2k_codec *codec;
    const bed *images;
    uint32_t callers;
    size_t turns; /* after which a caller is back at its first image */
    double seconds;
    pthread_barrier_t start;
} crowd;

typedef struct {
    crowd *all;
    pthread_t thread;
    uint32_t number;
    size_t done;
    double started, ended;
} caller;

void decode_one(gpuj2k_codec *codec, const bed *images, size_t index) {
    const bool is_on_device = images->where.pixel_kind == DEVICE;
    const gpuj2k_source source = {.struct_size = sizeof source,
                                  .data = bed_coded(images, index),
                                  .size = *bed_size(images, index)};
    gpuj2k_pixels pixels = *images->work->frames;
    pixels.memory = is_on_device ? GPUJ2K_DEVICE : GPUJ2K_HOST;
    pixels.data = bed_pixels(images, index);
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_image *image;
    if (gpuj2k_open(codec, &source, &image, &report) != GPUJ2K_OK ||
        gpuj2k_decode_image(codec, image, NULL, &pixels, is_on_device ? gpu_stream(0) : NULL,
                            &report) != GPUJ2K_OK)
        give_up("cannot decode: %s", report.message);
    gpuj2k_close(image);
}

/* A caller takes every image whose index is its own, modulo the number of callers. */
static void *call_until_time_is_up(void *argument) {
    caller *self = argument;
    crowd *all = self->all;
    pthread_barrier_wait(&all->start);
    self->started = seconds_now();
    do {
        decode_one(all->codec, all->images,
                   self->done++ % all->turns * all->callers + self->number);
        self->ended = seconds_now();
    } while (self->ended < self->started + all->seconds);
    return NULL;
}

/* Gives the rate, and how many images from the first on were decoded. */
static double run_pass(crowd *all, size_t *covered) {
    caller *callers = allocate_zeroed(all->callers, sizeof *callers);
    for (uint32_t i = 0; i < all->callers; i++) {
        callers[i] = (caller){.all = all, .number = i};
        if (pthread_create(&callers[i].thread, NULL, call_until_time_is_up, &callers[i]) != 0)
            give_up("cannot start a thread");
    }
    size_t done = 0, turns = all->turns;
    double start = 0, end = 0;
    for (const caller *each = callers; each < callers + all->callers; each++) {
        pthread_join(each->thread, NULL);
        done += each->done;
        turns = each->done < turns ? each->done : turns;
        start = each == callers || each->started < start ? each->started : start;
        end = each->ended > end ? each->ended : end;
    }
    free(callers);
    *covered = turns * all->callers;
    return (double)done / (end - start);
}

static double run_checked_pass(crowd *all) {
    size_t covered;
    bed_clear_outputs(all->images);
    const double rate = run_pass(all, &covered);
    (void)bed_check(all->images, covered, true);
    return rate;
}

void time_callers(contender *codecs, size_t count, const bed *images, uint32_t callers) {
    /* The last images of a pass have less company, so passes are longer than other rows'. */
    crowd all = {NULL, images, callers, images->where.outputs / callers,
                 .seconds = 2 * images->work->run->seconds};
    pthread_barrier_init(&all.start, NULL, callers);
    if (images->where.pixel_kind == DEVICE)
        (void)gpu_stream(0); /* made here, before the callers share it */
    double(*rates)[PASSES] = allocate_zeroed(count, sizeof *rates);
    for (size_t i = 0, covered; i < count; i++) {
        all.codec = codecs[i].codec;
        (void)run_pass(&all, &covered);
    }
    for (size_t pass = 0; pass < PASSES; pass++)
        for (size_t i = 0; i < count; i++) {
            all.codec = codecs[i].codec;
            /* A pass in which each caller waits for so long is its own average. */
            const bool is_settled = pass && callers / rates[i][0] >= LONG_WAIT_SECONDS;
            rates[i][pass] = is_settled ? rates[i][0] : run_checked_pass(&all);
        }
    for (size_t i = 0; i < count; i++)
        codecs[i].rate = median_of(rates[i], PASSES);
    free(rates);
    pthread_barrier_destroy(&all.start);
}

double rate_of_callers(gpuj2k_codec *codec, const bed *images, uint32_t callers) {
    contender only = {codec, 0};
    time_callers(&only, 1, images, callers);
    return only.rate;
}
