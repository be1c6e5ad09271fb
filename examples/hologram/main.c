/* Computes a hologram, compresses it without its leaving the GPU, and measures what that does to
 * the pictures that are refocused from it. See docs/hologram.md. */
#include "examples/hologram/hologram.h"
#include "imageio/formats.h"

#include <getopt.h>
#include <math.h>
#include <sys/stat.h>

enum { MAX_FOCI = 16, EXIT_SKIPPED = 77 };

static const char usage[] =
    "hologram [IMAGE DEPTH-MAP] [--out-dir DIR] [--layers N] [--near MM] [--far MM]\n"
    "         [--focus MM]... [--pitch UM] [--wavelength NM] [--diffusion 0..1] [--sideband]\n"
    "   or: hologram --check";

typedef struct {
    const char *folder;
    recording how;
    double pitch, wavelength, foci[MAX_FOCI];
    uint32_t focus_count;
    bool has_sideband, only_checks;
} request;

typedef struct {
    const request *asked;
    gpuj2k_codec *codec;
    scene objects;
    optical_bench bench;
    uint32_t components;
    double step;
    int16_t *samples, *decoded;
    wave *field, *refocused;
    float *references[MAX_FOCI]; /* refocused from the field before it was quantised */
} experiment;

static double number(const char *text, double low, double high) {
    char *end;
    const double value = strtod(text, &end);
    require(end != text && !*end && value >= low && value <= high, text, "not a number in range");
    return value;
}

static void take_option(request *asked, int letter) {
    switch (letter) {
    case 'o':
        asked->folder = optarg;
        break;
    case 'l':
        asked->how.layers = (uint32_t)number(optarg, 1, 4096);
        break;
    case 'n':
        asked->how.nearest = number(optarg, -1e6, 1e6) * 1e-3;
        break;
    case 'f':
        asked->how.farthest = number(optarg, -1e6, 1e6) * 1e-3;
        break;
    case 'F':
        require(asked->focus_count < MAX_FOCI, "--focus", "given too often");
        asked->foci[asked->focus_count++] = number(optarg, -1e6, 1e6) * 1e-3;
        break;
    case 'p':
        asked->pitch = number(optarg, 1e-3, 1e3) * 1e-6;
        break;
    case 'w':
        asked->wavelength = number(optarg, 1, 1e6) * 1e-9;
        break;
    case 'd':
        asked->how.diffusion = number(optarg, 0, 1);
        break;
    default:
        require(letter == 's' || letter == 'c', "usage", usage);
        *(letter == 's' ? &asked->has_sideband : &asked->only_checks) = true;
    }
}

static request read_request(int argc, char **argv) {
    static const struct option options[] = {{"out-dir", required_argument, NULL, 'o'},
                                            {"layers", required_argument, NULL, 'l'},
                                            {"near", required_argument, NULL, 'n'},
                                            {"far", required_argument, NULL, 'f'},
                                            {"focus", required_argument, NULL, 'F'},
                                            {"pitch", required_argument, NULL, 'p'},
                                            {"wavelength", required_argument, NULL, 'w'},
                                            {"diffusion", required_argument, NULL, 'd'},
                                            {"sideband", no_argument, NULL, 's'},
                                            {"check", no_argument, NULL, 'c'},
                                            {0}};
    request asked = {.folder = "hologram-pictures",
                     .how = {.layers = 9, .nearest = 0.01, .farthest = 0.02, .diffusion = 1},
                     .pitch = 8e-6,
                     .wavelength = 532e-9};
    for (int letter; (letter = getopt_long(argc, argv, "", options, NULL)) != -1;)
        take_option(&asked, letter);
    require(optind == argc || optind + 2 == argc, "usage", usage);
    if (!asked.focus_count)
        for (; asked.focus_count < 3; asked.focus_count++)
            asked.foci[asked.focus_count] =
                asked.how.nearest +
                (asked.how.farthest - asked.how.nearest) * asked.focus_count / 2;
    return asked;
}

static void save_grey(const request *asked, const char *name, const float *values, uint32_t width,
                      uint32_t height) {
    const picture_shape shape = {.width = width, .height = height, .components = 1, .bits = 8};
    uint8_t *samples = allocate((size_t)width * height, 1);
    for (size_t i = 0; i < (size_t)width * height; i++)
        samples[i] = (uint8_t)lroundf(255 * fminf(values[i], 1));
    char path[4096];
    remarks notes = {0};
    (void)snprintf(path, sizeof path, "%s/%s.png", asked->folder, name);
    require(picture_save(path, OUTPUT_OVERWRITES, &shape, samples, &notes), path, notes.error);
    free(samples);
}

static void save_real_part(const experiment *run) {
    int16_t *samples = fetch(&run->bench, run->samples, run->components * sizeof *samples);
    float *values = allocate(run->bench.count, sizeof *values);
    for (size_t i = 0; i < run->bench.count; i++)
        values[i] = 0.5F + (float)samples[i * run->components] / UINT16_MAX;
    save_grey(run->asked, "hologram", values, run->bench.grid.width, run->bench.grid.height);
    free(values);
    free(samples);
}

/* The amplitude over the scene's area at a depth, to be freed. */
static float *refocus(const experiment *run, double depth) {
    const size_t count = (size_t)run->objects.width * run->objects.height;
    propagate(&run->bench, run->refocused, run->field, -depth);
    wave *field = fetch(&run->bench, run->refocused, sizeof *field);
    float *amplitudes = allocate(count, sizeof *amplitudes);
    for (size_t i = 0; i < count; i++)
        amplitudes[i] = (float)cuCabs(field[place_in_field(&run->objects, run->bench.grid, i)]);
    free(field);
    return amplitudes;
}

static double field_psnr(const experiment *run) {
    const size_t size = run->components * sizeof(int16_t),
                 count = run->components * run->bench.count;
    int16_t *wanted = fetch(&run->bench, run->samples, size);
    int16_t *got = fetch(&run->bench, run->decoded, size);
    double error = 0;
    for (size_t i = 0; i < count; i++)
        error += pow(got[i] - wanted[i], 2);
    free(wanted);
    free(got);
    return 10 * log10(pow(UINT16_MAX, 2) * (double)count / error);
}

/* Saves the pictures as well. Their full range is 1. */
static double reconstruction_psnr(const experiment *run, const char *label) {
    const request *asked = run->asked;
    const size_t count = (size_t)run->objects.width * run->objects.height;
    double error = 0;
    for (uint32_t f = 0; f < asked->focus_count; f++) {
        float *seen = refocus(run, asked->foci[f]);
        for (size_t i = 0; i < count; i++)
            error += pow(seen[i] - run->references[f][i], 2);
        char name[64];
        (void)snprintf(name, sizeof name, "%s-%gmm", label, asked->foci[f] * 1e3);
        save_grey(asked, name, seen, run->objects.width, run->objects.height);
        free(seen);
    }
    return 10 * log10((double)count * asked->focus_count / error);
}

/* A ratio of 1 is lossless. */
static void try_ratio(const experiment *run, uint32_t ratio) {
    const uint64_t plain = run->bench.count * run->components * sizeof(int16_t);
    const uint64_t size = round_trip(run->codec, &run->bench, run->decoded, run->samples,
                                     run->components, ratio > 1 ? plain / ratio : 0);
    dequantise(&run->bench, run->field, run->decoded, run->components, run->step);
    if (run->asked->has_sideband)
        from_fringes(&run->bench, run->field);
    char label[32];
    (void)snprintf(label, sizeof label, ratio > 1 ? "ratio%u" : "lossless", ratio);
    printf("| %.2f | %ju | %.2f | %.2f |\n", (double)plain / (double)size, (uintmax_t)size,
           field_psnr(run), reconstruction_psnr(run, label));
}

static void start_experiment(experiment *run) {
    const request *asked = run->asked;
    run->bench = bench_create(grid_around(&run->objects, asked->pitch, asked->wavelength));
    run->components = asked->has_sideband ? 1 : 2;
    run->samples = bench_allocate(&run->bench, run->components * sizeof(int16_t));
    run->decoded = bench_allocate(&run->bench, run->components * sizeof(int16_t));
    run->refocused = bench_allocate(&run->bench, sizeof(wave));
    run->field = record_hologram(&run->bench, &run->objects, &asked->how);
    if (asked->has_sideband)
        to_fringes(&run->bench, run->field);
    run->step = quantise(&run->bench, run->samples, run->field, run->components);
    if (asked->has_sideband)
        from_fringes(&run->bench, run->field);
    for (uint32_t f = 0; f < asked->focus_count; f++)
        run->references[f] = refocus(run, asked->foci[f]);
}

static void run_experiment(const request *asked, gpuj2k_codec *codec, scene objects) {
    experiment run = {.asked = asked, .codec = codec, .objects = objects};
    start_experiment(&run);
    (void)mkdir(asked->folder, 0777); /* saving says what is wrong */
    save_grey(asked, "scene", objects.brightness, objects.width, objects.height);
    save_real_part(&run);
    printf("| Ratio | Bytes | Field PSNR, dB | Reconstruction PSNR, dB |\n| --- | --- | --- | --- "
           "|\n");
    for (uint32_t ratio = 1; ratio <= 64; ratio *= 2)
        try_ratio(&run, ratio);

    for (uint32_t f = 0; f < asked->focus_count; f++)
        free(run.references[f]);
    void *buffers[] = {run.samples, run.decoded, run.field, run.refocused};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        (void)cudaFree(buffers[i]);
    bench_destroy(&run.bench);
    scene_free(&objects);
}

int main(int argc, char **argv) {
    const request asked = read_request(argc, argv);
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    if (!gpuj2k_device_count(&report)) {
        fprintf(stderr, "hologram needs a GPU: %s\n", report.message);
        return asked.only_checks ? EXIT_SKIPPED : EXIT_FAILURE;
    }
    gpuj2k_config config = GPUJ2K_INIT(gpuj2k_config);
    config.backend = GPUJ2K_CUDA;
    gpuj2k_codec *codec;
    require(gpuj2k_codec_create(&config, &codec, &report) == GPUJ2K_OK, "gpuj2k", report.message);
    bool passed = true;
    if (asked.only_checks)
        passed = run_checks(codec);
    else
        run_experiment(&asked, codec,
                       optind < argc ? scene_load(argv[optind], argv[optind + 1])
                                     : scene_generate());
    gpuj2k_codec_destroy(codec);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
