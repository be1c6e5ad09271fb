/* gpuj2k-crosscheck: passes synthetic images between gpuj2k, OpenJPEG and OpenJPH. */
#include <getopt.h>
#include <inttypes.h>

#include "conformance/crosscheck/checks.h"
#include "conformance/crosscheck/matrix.h"
#include "conformance/crosscheck/validator.h"

static const char USAGE[] =
    "usage: gpuj2k-crosscheck [options] [CHECK...]\n"
    "Runs a fixed matrix of cases, then random ones, through the checks whose names contain a\n"
    "match of a shell pattern, or through all of them.\n" BACKEND_OPTION_HELP
    "  --random N        how many random cases (default 500)\n"
    "  --seed N          which random cases (default 1)\n"
    "  --max-side N      their largest width and height (default 200)\n"
    "  --no-matrix       leave out the fixed cases\n"
    "  --case N          run this case alone\n"
    "  --keep FOLDER     save the streams of failed cases there\n"
    "  --verbose         print why each skipped check was skipped\n";

static const struct {
    const char *name;
    verdict (*run)(trial *test, phrase *why);
} CHECKS[] = {{"encode", check_encoding},
              {"encode-to-openjpeg", check_openjpeg_reads_ours},
              {"encode-to-openjph", check_openjph_reads_ours},
              {"encode-transcode", check_transcoding},
              {"encode-region", check_region},
              {"from-openjpeg", check_we_read_openjpeg},
              {"from-openjph", check_we_read_openjph}};

typedef struct {
    const char *backend, *keep_folder;
    uint64_t first, end, seed;
    uint32_t max_side;
    bool is_verbose;
    char *const *patterns;
    size_t pattern_count;
    subject ours;
    tally outcomes[LENGTH_OF(CHECKS)];
    validator boxed_files;
} session;

static void keep_stream(const session *run, const char *name, const char *writer,
                        byte_array stream) {
    if (run->keep_folder && stream.size)
        bytes_write(phrase_of("%s/%s-%s.%s", run->keep_folder, name, writer,
                              stream_is_boxed(stream) ? "jp2" : "j2k")
                        .chars,
                    stream);
}

static void run_case(session *run, uint64_t number) {
    trial test = {.ours = &run->ours, .source = {run->seed << 32 ^ number}};
    test.plan =
        number < matrix_size() ? matrix_case(number) : case_at_random(&test.source, run->max_side);
    test.original = case_draw(&test.plan);
    const generator after_case = test.source;
    const phrase name = phrase_of("case-%" PRIu64, number);
    for (size_t i = 0; i < LENGTH_OF(CHECKS); i++) {
        if (!name_matches(CHECKS[i].name, run->patterns, run->pattern_count))
            continue;
        phrase why = {0};
        test.source = after_case;
        const verdict outcome = CHECKS[i].run(&test, &why);
        if (outcome == NOT_APPLICABLE)
            continue;
        run->outcomes[i].counts[outcome]++;
        if (outcome == FAILED || (outcome == SKIPPED && run->is_verbose))
            printf("%s %s %s: %s\n     %s\n", verdict_name(outcome), name.chars, CHECKS[i].name,
                   why.chars, case_describe(&test.plan).chars);
        if (outcome == FAILED) {
            keep_stream(run, name.chars, "ours", test.our_stream);
            keep_stream(run, name.chars, "peer", test.peer_stream);
        }
    }
    if (stream_is_boxed(test.our_stream) && validator_can_judge(&test.plan))
        validator_add(&run->boxed_files, name.chars, test.our_stream);
    planar_free(&test.original);
    planar_free(&test.our_decoding);
    bytes_free(&test.our_stream);
    bytes_free(&test.peer_stream);
}

static session parse_arguments(int count, char **arguments) {
    static const struct option options[] = {
        {"backend", required_argument, NULL, 'b'}, {"random", required_argument, NULL, 'r'},
        {"seed", required_argument, NULL, 's'},    {"max-side", required_argument, NULL, 'm'},
        {"no-matrix", no_argument, NULL, 'n'},     {"case", required_argument, NULL, 'c'},
        {"keep", required_argument, NULL, 'k'},    {"verbose", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},          {0}};
    session run = {.end = matrix_size() + 500, .seed = 1, .max_side = 200};
    for (int key; (key = getopt_long(count, arguments, "h", options, NULL)) != -1;) {
        if (key == 'b')
            run.backend = optarg;
        else if (key == 'r')
            run.end = matrix_size() + parse_count(optarg);
        else if (key == 's')
            run.seed = parse_count(optarg);
        else if (key == 'm')
            run.max_side = larger_of((uint32_t)parse_count(optarg), 1);
        else if (key == 'n')
            run.first = matrix_size();
        else if (key == 'c')
            run.first = parse_count(optarg), run.end = run.first + 1;
        else if (key == 'k')
            run.keep_folder = optarg;
        else if (key == 'v')
            run.is_verbose = true;
        else
            exit_with_usage(USAGE, key == 'h');
    }
    run.patterns = arguments + optind;
    run.pattern_count = (size_t)(count - optind);
    return run;
}

int main(int count, char **arguments) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    session run = parse_arguments(count, arguments);
    run.ours = subject_create(run.backend);
    print_peer_versions();
    for (uint64_t number = run.first; number < run.end; number++)
        run_case(&run, number);
    subject_destroy(&run.ours);
    const tally validity = validator_finish(&run.boxed_files);

    tally total = {0};
    tally_print_heading("Check");
    for (size_t i = 0; i < LENGTH_OF(CHECKS); i++)
        tally_print_row(CHECKS[i].name, &run.outcomes[i], &total);
    tally_print_row("jpylyzer", &validity, &total);
    return tally_finish(&total);
}
