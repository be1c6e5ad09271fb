/* gpuj2k-stress: gpuj2k under damage, faults, threads and long use. */
#include <getopt.h>
#include <string.h>

#include "kit/subject.h"
#include "tests/stress/stress.h"

static const char USAGE[] =
    "usage: gpuj2k-stress CHECK [options]\n"
    "  damage    damaged streams in batches with good ones, against the CPU (10000 streams)\n"
    "  faults    each allocation, callback and CUDA call failing in turn (8 images)\n"
    "  threads   four codecs at once on shared open images (500 images)\n"
    "  shared    64 threads on one codec, with good, damaged and cancelled jobs (40000 jobs)\n"
    "  soak      memory stays flat through decoding and encoding (100000 images)\n"
    "Options:\n"
    "  --backend NAME   cpu or cuda (default: cuda if there is a GPU)\n"
    "  --count N        replaces the number above\n"
    "  --seed N         which random images (default 1)\n"
    "  --max-side N     their largest width and height\n"
    "  --any-kind       also efforts, visual tuning, a largest error, HT sets, kept layers and "
    "X'Y'Z'\n";

static const struct {
    const char *name;
    void (*run)(const stress_options *options);
    uint32_t count, max_side;
} CHECKS[] = {{"damage", check_damage, 10000, 96},
              {"faults", check_faults, 8, 24},
              {"threads", check_threads, 500, 96},
              {"shared", check_shared, 40000, 96},
              {"soak", check_soak, 100000, 24}};

static gpuj2k_backend backend_named(const char *name) {
    if (strcmp(name, "cpu") != 0 && strcmp(name, "cuda") != 0)
        exit_with_usage(USAGE, false);
    return strcmp(name, "cpu") ? GPUJ2K_CUDA : GPUJ2K_CPU;
}

static stress_options parse_arguments(int count, char **arguments) {
    static const struct option known[] = {{"backend", required_argument, NULL, 'b'},
                                          {"count", required_argument, NULL, 'c'},
                                          {"seed", required_argument, NULL, 's'},
                                          {"max-side", required_argument, NULL, 'm'},
                                          {"any-kind", no_argument, NULL, 'a'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    stress_options options = {.seed = 1};
    for (int key; (key = getopt_long(count, arguments, "h", known, NULL)) != -1;) {
        if (key == 'b')
            options.backend = backend_named(optarg);
        else if (key == 'c')
            options.count = parse_count(optarg);
        else if (key == 's')
            options.seed = parse_count(optarg);
        else if (key == 'm')
            options.max_side = (uint32_t)parse_count(optarg);
        else if (key == 'a')
            options.has_any_kind = true;
        else
            exit_with_usage(USAGE, key == 'h');
    }
    return options;
}

int main(int count, char **arguments) {
    stress_options options = parse_arguments(count, arguments);
    size_t chosen = 0;
    while (optind + 1 == count && chosen < LENGTH_OF(CHECKS) &&
           strcmp(arguments[optind], CHECKS[chosen].name) != 0)
        chosen++;
    if (optind + 1 != count || chosen == LENGTH_OF(CHECKS))
        exit_with_usage(USAGE, false);
    if (!options.backend)
        options.backend = gpuj2k_device_count(NULL) ? GPUJ2K_CUDA : GPUJ2K_CPU;
    options.count = options.count ? options.count : CHECKS[chosen].count;
    options.max_side = options.max_side ? options.max_side : CHECKS[chosen].max_side;
    print_backend(options.backend);
    CHECKS[chosen].run(&options);
    return EXIT_SUCCESS;
}
