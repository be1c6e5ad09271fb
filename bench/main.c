/* gpuj2k-bench: gpuj2k's speed beside its peers' and the hardware's, in one run. */
#include <getopt.h>
#include <libgen.h>

#include "bench/nvjpeg.h"
#include "bench/rows.h"
#include "conformance/support/openjpeg_peer.h"
#include "kit/tally.h"

static const char USAGE[] =
    "usage: gpuj2k-bench [options] [PATTERN...]\n"
    "Runs the rows whose names contain a match of a shell pattern, or all of them, on the images\n"
    "in $GPUJ2K_TEST_DATA/images. Wrong output ends the run; a missed target is only marked.\n"
    "  batch/     images a second between pinned streams and device pixels, beside nvJPEG2000\n"
    "  single/    the same, one image at a time\n"
    "  host/      from pinned host memory to pinned host memory, beside the bus\n"
    "  pageable/  the same with pageable memory\n"
    "  memory/    1,000 4K frames in one batch, with a device budget of 4 GiB\n"
    "  cliffs/    transcoding, caps, layers and pageable streams, each beside the plain case\n"
    "  callers/   threads that each decode one image at a time on one codec\n"
    "  wavelet/   the four transforms of dwt.h, beside a device copy\n"
    "  scaling/   the wavelet on 1 to 16 threads, beside the GPU\n"
    "  region/    a small region of a large file\n"
    "  resize/    decoding to 224x224 beside full size, and enlarging by texture beside bicubic\n"
    "  cpu/       the command on the CPU, beside OpenJPEG, Grok and OpenJPH\n"
    "  auto/      the command's choice of back end, beside the better one\n"
    "  tiffs/     500 TIFF files in one command, beside opj_compress (needs 18 GB in $TMPDIR)\n"
    "  command/   the command on many files for 50 passes' time, beside the library and plain\n"
    "             readers and writers (needs up to 100 GB in $TMPDIR, which should be a tmpfs)\n"
    "Options:\n"
    "  --own-streams gpuj2k, not OpenJPEG, writes the 4K Part 1 streams to decode: much quicker\n"
    "  --no-peer     time gpuj2k alone; implies --own-streams\n"
    "  --no-gpu      leave the GPU alone; batch/ and single/ then time the CPU back end\n"
    "  --batch N     4K frames in a batch, of which two are in flight (default 32)\n"
    "  --pass-ms N   about how long each timed pass is (default 100)\n"
    "  --shrink N    divide sizes and counts by N: a trial of the benchmark, not a measurement\n";

static session parse_arguments(int count, char **arguments) {
    static const struct option options[] = {
        {"no-peer", no_argument, NULL, 'p'},       {"own-streams", no_argument, NULL, 'o'},
        {"no-gpu", no_argument, NULL, 'g'},        {"batch", required_argument, NULL, 'b'},
        {"pass-ms", required_argument, NULL, 'm'}, {"shrink", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},          {0}};
    session run = {.has_gpu = true, .uses_peers = true, .batch = 32, .shrink = 1, .seconds = 0.1};
    for (int key; (key = getopt_long(count, arguments, "h", options, NULL)) != -1;) {
        if (key == 'p')
            run.uses_peers = false;
        else if (key == 'o')
            run.writes_own_streams = true;
        else if (key == 'g')
            run.has_gpu = false;
        else if (key == 'b')
            run.batch = (uint32_t)parse_count(optarg);
        else if (key == 'm')
            run.seconds = (double)parse_count(optarg) / 1000;
        else if (key == 's')
            run.shrink = larger_of((uint32_t)parse_count(optarg), 1);
        else
            exit_with_usage(USAGE, key == 'h');
    }
    run.writes_own_streams |= !run.uses_peers;
    run.patterns = arguments + optind;
    run.pattern_count = (size_t)(count - optind);
    return run;
}

static phrase own_folder(void) {
    char *path = realpath("/proc/self/exe", NULL);
    const phrase folder = phrase_of("%s", path ? dirname(path) : ".");
    free(path);
    return folder;
}

static void describe_machine(session *run) {
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_device device = GPUJ2K_INIT(gpuj2k_device);
    run->has_gpu =
        run->has_gpu && gpuj2k_device_count(&report) && gpuj2k_get_device(0, &device) == GPUJ2K_OK;
    if (run->has_gpu)
        printf("GPU: %s\n", device.name);
    else
        printf("No GPU (%s): batch/ and single/ time the CPU back end.\n",
               *report.message ? report.message : "--no-gpu");
    printf("CPU threads: %u\n", available_threads());
    print_peer_versions();
    if (run->has_gpu && run->uses_peers)
        printf("nvJPEG2000: %s\n",
               nvjpeg_version() ? nvjpeg_version() : "not found; see scripts/fetch-peers");
    if (run->writes_own_streams)
        printf("gpuj2k, not OpenJPEG, writes the 4K Part 1 streams to decode.\n");
    if (run->shrink > 1)
        printf("Sizes are divided by %u: these figures are not measurements.\n", run->shrink);
    printf("\n");
}

static void end_session(session *run) {
    for (memory_kind kind = PAGEABLE; kind < MEMORY_KINDS; kind++) {
        buffer_free(&run->pixels[kind]);
        buffer_free(&run->coded[kind]);
    }
    buffer_free(&run->staging);
    for (source_kind kind = PHOTO; kind < SOURCE_COUNT; kind++)
        free(run->sources[kind].data);
}

int main(int count, char **arguments) {
    const double start = seconds_now();
    session run = parse_arguments(count, arguments);
    if (!test_data_folder()) {
        printf("Skipped: the benchmark needs the images in $GPUJ2K_TEST_DATA/images\n");
        return EXIT_ALL_SKIPPED;
    }
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0); /* nvJPEG2000's streams need the queues */
    run.program_folder = own_folder();
    describe_machine(&run);
    print_heading();
    run_codec_rows(&run);
    run_cliff_rows(&run);
    run_caller_rows(&run);
    run_wavelet_rows(&run);
    run_region_rows(&run);
    run_resize_rows(&run);
    unsetenv("CUDA_DEVICE_MAX_CONNECTIONS"); /* commands start as they would for a user */
    run_cpu_rows(&run);
    run_folder_rows(&run);
    run_command_rows(&run);
    end_session(&run);
    printf("\n%u rows in %.0f s: %u short of a target, %u more skipped\n", run.rows,
           seconds_now() - start, run.short_rows, run.skipped_rows);
    if (!run.rows && !run.skipped_rows)
        give_up("no row matches; see --help");
    return EXIT_SUCCESS;
}
