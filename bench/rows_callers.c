/* Many threads on one codec, each with one image at a time. */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench/callers.h"
#include "bench/nvjpeg.h"
#include "bench/ours.h"
#include "bench/rows.h"

static const scenario SLICES = {"ct", CT_SLICE, .batch_multiple = 16};
static const scenario TILES = {"tiles", TILE, .is_lossy = true, .batch_multiple = 32};
static const scenario RADIOGRAPHS = {"radiograph", RADIOGRAPH, .batch_multiple = 1};
static const scenario FRAMES = {"4k", PHOTO, .batch_multiple = 1};

enum { MANY = 64, VERY_MANY = 256 };
static const uint32_t AUTO_CALLERS[] = {1, 4, 16, MANY};
static const double LEAST_SHARE = 0.9;

typedef struct { /* a workload that is made when the first row wants it */
    session *run;
    const scenario *row;
    workload work;
} lazy_workload;

static bed lay(lazy_workload *lazy, memory_kind pixels, memory_kind coded, uint32_t callers) {
    if (!lazy->work.frames)
        lazy->work = workload_create(lazy->run, lazy->row);
    const size_t outputs =
        2 * lazy->work.count * divide_up(callers, 2 * (uint32_t)lazy->work.count);
    return bed_lay(&lazy->work, (placement){pixels, coded, .outputs = outputs});
}

static result_row row_named(const lazy_workload *lazy, const char *backend, uint32_t callers) {
    return (result_row){.name = phrase_of("callers/%s-%u-%s", backend, callers, lazy->row->name),
                        .unit = "/s"};
}

static double rate_of_batches(gpuj2k_codec *codec, const bed *images, size_t size) {
    our_pass pass = {codec, images, size, 2, NULL};
    run_ours(&pass, 2 * size);
    return 1 / seconds_each(images->work->run, run_ours, &pass, 2 * size, 3);
}

static void run_cuda_row(lazy_workload *lazy, uint32_t callers) {
    session *run = lazy->run;
    result_row row = row_named(lazy, "cuda", callers);
    if (!wants_gpu_row(run, row.name.chars))
        return;
    bed images = lay(lazy, DEVICE, PINNED, callers);
    gpuj2k_codec *codec = create_main_codec(run);
    row.ours = rate_of_callers(codec, &images, shrunk(run, callers));
    if (callers == VERY_MANY) {
        row.theirs = rate_of_batches(codec, &images, lazy->work.count);
        row.beside = phrase_of("batches");
        row.least = 0.5;
    }
    gpuj2k_codec_destroy(codec);
    bed_free(&images);
    if (callers == MANY && run->uses_peers && nvjpeg_version()) {
        const nvjpeg_result theirs = nvjpeg_at_its_best(&lazy->work, true, false);
        row.theirs = theirs.images_per_second;
        row.beside = phrase_of("nvJPEG2000");
        row.least = 4;
        row.notes = phrase_of("peer: %s", theirs.notes.chars);
    }
    print_row(run, &row);
}

static void run_auto_row(lazy_workload *lazy, uint32_t callers) {
    result_row row = row_named(lazy, "auto", callers);
    if (!wants_gpu_row(lazy->run, row.name.chars))
        return;
    callers = shrunk(lazy->run, callers);
    bed images = lay(lazy, PAGEABLE, PAGEABLE, callers);
    contender all[] = {[GPUJ2K_AUTO] = {0}, [GPUJ2K_CPU] = {0}, [GPUJ2K_CUDA] = {0}};
    for (gpuj2k_backend backend = GPUJ2K_AUTO; backend < LENGTH_OF(all); backend++)
        all[backend].codec = create_codec((gpuj2k_config){.backend = backend});
    /* CUDA's start falls into the warm-up. */
    gpuj2k_codec_expect(all[GPUJ2K_AUTO].codec, UINT64_MAX, 0);
    time_callers(all, LENGTH_OF(all), &images, callers);
    for (size_t i = 0; i < LENGTH_OF(all); i++)
        gpuj2k_codec_destroy(all[i].codec);
    const double on_cpu = all[GPUJ2K_CPU].rate, on_cuda = all[GPUJ2K_CUDA].rate;
    row.ours = all[GPUJ2K_AUTO].rate;
    row.theirs = fmax(on_cpu, on_cuda);
    row.beside = phrase_of("%s", on_cpu > on_cuda ? "cpu" : "cuda");
    row.least = LEAST_SHARE;
    row.notes = phrase_of("cpu %.0f/s, cuda %.0f/s", on_cpu, on_cuda);
    print_row(lazy->run, &row);
    bed_free(&images);
}

static void run_cpu_row(lazy_workload *lazy, uint32_t threads) {
    result_row row = row_named(lazy, "cpu", threads);
    if (!wants_row(lazy->run, row.name.chars))
        return;
    bed images = lay(lazy, PAGEABLE, PAGEABLE, threads);
    gpuj2k_codec *codec = create_cpu_codec(threads);
    row.ours = rate_of_callers(codec, &images, threads);
    /* Enough for each thread to have several, but not seconds of work. */
    row.theirs =
        rate_of_batches(codec, &images, smaller_of(8 * threads, (uint32_t)lazy->work.count));
    row.beside = phrase_of("batches");
    row.least = LEAST_SHARE;
    print_row(lazy->run, &row);
    gpuj2k_codec_destroy(codec);
    bed_free(&images);
}

typedef struct {
    our_pass pass;
    atomic_bool must_stop;
    atomic_size_t frames;
} background;

static void *run_batches_until_stopped(void *argument) {
    enum { BATCHES_AT_A_GO = 8 };
    background *load = argument;
    do {
        run_ours(&load->pass, BATCHES_AT_A_GO * load->pass.batch_size);
        load->frames += BATCHES_AT_A_GO * load->pass.batch_size;
    } while (!load->must_stop);
    return NULL;
}

static void time_tiles(gpuj2k_codec *codec, const bed *tiles, double *times, size_t count) {
    enum { PAUSE_MICROSECONDS = 1000 };
    for (size_t i = 0; i < count; i++) {
        usleep(PAUSE_MICROSECONDS);
        const double start = seconds_now();
        decode_one(codec, tiles, i);
        times[i] = 1000 * (seconds_now() - start);
    }
}

/* The frames are in pinned and device memory and the tiles in pageable memory, so the two beds use
 * different buffers of the session. */
static void run_latency_row(lazy_workload *tiles, lazy_workload *frames, gpuj2k_backend backend) {
    session *run = tiles->run;
    result_row row = {
        .name = phrase_of("callers/%s-tile-beside-4k", backend == GPUJ2K_CUDA ? "cuda" : "auto"),
        .unit = "ms",
        .beside = phrase_of("the limit"),
        .theirs = 25,
        .most = 1};
    if (!wants_gpu_row(run, row.name.chars))
        return;
    bed small = lay(tiles, PAGEABLE, PAGEABLE, 1), large = lay(frames, DEVICE, PINNED, 1);
    const size_t count = shrunk(run, 500);
    double *times = allocate_zeroed(count, sizeof *times);
    gpuj2k_codec *codec = create_codec((gpuj2k_config){.backend = backend});
    background load = {.pass = {codec, &large, frames->work.count, 2, NULL}};
    run_ours(&load.pass, 2 * frames->work.count);
    pthread_t thread;
    const double start = seconds_now();
    if (pthread_create(&thread, NULL, run_batches_until_stopped, &load) != 0)
        give_up("cannot start a thread");
    time_tiles(codec, &small, times, count);
    load.must_stop = true;
    pthread_join(thread, NULL);
    const double frame_rate = (double)load.frames / (seconds_now() - start);
    gpuj2k_codec_destroy(codec);
    (void)bed_check(&small, smaller_of((uint32_t)count, (uint32_t)small.where.outputs), true);
    (void)bed_check(&large, large.where.outputs, true);
    const double median = median_of(times, count); /* which sorts them */
    row.ours = times[divide_up((uint32_t)count * 99, 100) - 1];
    row.notes = phrase_of("99 in 100 of %zu; median %.2f, slowest %.2f; %.0f frames/s meanwhile",
                          count, median, times[count - 1], frame_rate);
    print_row(run, &row);
    free(times);
    bed_free(&small);
    bed_free(&large);
}

void run_caller_rows(session *run) {
    enum { OF_SLICES, OF_TILES, OF_RADIOGRAPHS, OF_FRAMES };
    lazy_workload all[] = {
        {run, &SLICES, {0}}, {run, &TILES, {0}}, {run, &RADIOGRAPHS, {0}}, {run, &FRAMES, {0}}};
    for (lazy_workload *lazy = &all[OF_SLICES]; lazy <= &all[OF_TILES]; lazy++) {
        run_cuda_row(lazy, MANY);
        run_cuda_row(lazy, VERY_MANY);
    }
    for (lazy_workload *lazy = &all[OF_SLICES]; lazy <= &all[OF_RADIOGRAPHS]; lazy++) {
        for (size_t i = 0; i < LENGTH_OF(AUTO_CALLERS); i++)
            run_auto_row(lazy, AUTO_CALLERS[i]);
        if (available_threads() > 4)
            run_cpu_row(lazy, 4);
        run_cpu_row(lazy, available_threads());
    }
    run_latency_row(&all[OF_TILES], &all[OF_FRAMES], GPUJ2K_CUDA);
    run_latency_row(&all[OF_TILES], &all[OF_FRAMES], GPUJ2K_AUTO);
    for (size_t i = 0; i < LENGTH_OF(all); i++)
        if (all[i].work.frames)
            workload_free(&all[i].work);
}
