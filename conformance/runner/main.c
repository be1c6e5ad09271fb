/* gpuj2k-conformance: decodes the public test streams and holds them to their manifests. */
#include <getopt.h>
#include <inttypes.h>
#include <string.h>

#include "conformance/runner/behaviours.h"
#include "conformance/runner/manifest.h"
#include "kit/tally.h"

static const char USAGE[] =
    "usage: gpuj2k-conformance [options] [PATTERN...]\n"
    "Checks the streams in conformance/ and field/ under $GPUJ2K_TEST_DATA whose names contain\n"
    "a match of a shell pattern, or all of them.\n" BACKEND_OPTION_HELP
    "  --max-samples N   skip streams with more samples than this\n"
    "  --transcode       take each part1/ stream to HT and back instead, requiring identical\n"
    "                    samples at each step; refusals are listed and count as skipped\n";

typedef struct {
    phrase name;
    tally outcomes;
} folder_total;

typedef struct {
    subject ours;
    const char *backend;
    uint64_t max_samples;
    bool is_transcoding;
    char *const *patterns;
    size_t pattern_count;
    folder_total *folders;
    size_t folder_count;
} session;

static void record(session *run, const char *name, verdict outcome, const char *detail) {
    printf("| %-40s | %-6s | %s |\n", name, verdict_name(outcome), detail);
    fflush(stdout);
    const phrase folder = phrase_of("%.*s", (int)(strrchr(name, '/') - name), name);
    size_t i = 0;
    while (i < run->folder_count && strcmp(run->folders[i].name.chars, folder.chars) != 0)
        i++;
    if (i == run->folder_count) {
        run->folders = reallocate(run->folders, ++run->folder_count * sizeof *run->folders);
        run->folders[i] = (folder_total){.name = folder};
    }
    run->folders[i].outcomes.counts[outcome]++;
}

static verdict check_decoding(session *run, const manifest *list, const manifest_row *rows,
                              size_t count, byte_array stream, phrase *detail) {
    const gpuj2k_view view = {.struct_size = sizeof view, .reduce = rows->reduce};
    planar image;
    const bool is_accepted = subject_decode(&run->ours, stream, &view, &image, detail) &&
                             manifest_accepts(list, rows, count, &image, detail);
    planar_free(&image);
    return verdict_of(is_accepted);
}

static verdict check_transcoding(subject *ours, byte_array stream, phrase *detail) {
    planar original;
    if (!subject_decode(ours, stream, NULL, &original, detail))
        return FAILED;
    const verdict outcome = subject_transcodes_both_ways(ours, stream, &original, detail);
    planar_free(&original);
    return outcome;
}

static verdict check_stream(session *run, const manifest *list, const manifest_row *rows,
                            size_t count, phrase *detail) {
    uint64_t samples = 0;
    for (size_t i = 0; i < count; i++)
        samples += channel_area(&rows[i].shape) << (run->is_transcoding ? 2 * rows[i].reduce : 0);
    if (samples > run->max_samples) {
        *detail = phrase_of("%" PRIu64 " samples, over --max-samples", samples);
        return SKIPPED;
    }
    byte_array stream = bytes_read(phrase_of("%s/%s", list->folder.chars, rows->stream).chars);
    const verdict outcome = run->is_transcoding
                                ? check_transcoding(&run->ours, stream, detail)
                                : check_decoding(run, list, rows, count, stream, detail);
    bytes_free(&stream);
    return outcome;
}

static void check_manifest(session *run, const char *data, const char *suite) {
    manifest list = manifest_read(phrase_of("%s/%s", data, suite).chars);
    for (size_t first = 0, count = 0; first < list.count; first += count) {
        count = manifest_stream_rows(&list, first);
        const phrase name = phrase_of("%s/%s", suite, list.rows[first].stream);
        if (!name_matches(name.chars, run->patterns, run->pattern_count) ||
            (run->is_transcoding && !strstr(name.chars, "/part1/")))
            continue;
        phrase detail = {0};
        const verdict outcome = check_stream(run, &list, &list.rows[first], count, &detail);
        record(run, name.chars, outcome, detail.chars);
    }
    manifest_free(&list);
}

static void check_behaviours(session *run, const char *data) {
    for (size_t i = 0; i < FIELD_BEHAVIOUR_COUNT; i++) {
        const behaviour *wanted = &FIELD_BEHAVIOURS[i];
        const phrase name = phrase_of("field/%s", wanted->stream);
        if (!name_matches(name.chars, run->patterns, run->pattern_count))
            continue;
        byte_array stream = bytes_read(phrase_of("%s/%s", data, name.chars).chars);
        phrase why = {0}, detail = phrase_of("%s", wanted->summary);
        const bool holds = wanted->holds(&run->ours, stream, &why);
        if (!holds)
            phrase_append(&detail, ": %s", why.chars);
        record(run, name.chars, verdict_of(holds), detail.chars);
        bytes_free(&stream);
    }
}

static tally print_totals(const session *run) {
    tally total = {0};
    tally_print_heading("Folder");
    for (size_t i = 0; i < run->folder_count; i++)
        tally_print_row(run->folders[i].name.chars, &run->folders[i].outcomes, &total);
    return total;
}

static session parse_arguments(int count, char **arguments) {
    static const struct option options[] = {{"backend", required_argument, NULL, 'b'},
                                            {"max-samples", required_argument, NULL, 'm'},
                                            {"transcode", no_argument, NULL, 't'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    session run = {.max_samples = UINT64_MAX};
    for (int key; (key = getopt_long(count, arguments, "h", options, NULL)) != -1;) {
        if (key == 'b')
            run.backend = optarg;
        else if (key == 'm')
            run.max_samples = parse_count(optarg);
        else if (key == 't')
            run.is_transcoding = true;
        else
            exit_with_usage(USAGE, key == 'h');
    }
    run.patterns = arguments + optind;
    run.pattern_count = (size_t)(count - optind);
    return run;
}

int main(int count, char **arguments) {
    session run = parse_arguments(count, arguments);
    const char *data = test_data_folder();
    if (!data) {
        printf("Skipped: conformance/ and field/, as GPUJ2K_TEST_DATA names no folder\n");
        return tally_finish(&(tally){.counts[SKIPPED] = 2});
    }
    run.ours = subject_create(run.backend);
    printf("\n| %-40s | Result | Detail |\n| --- | --- | --- |\n", "Stream");
    check_manifest(&run, data, "conformance");
    check_manifest(&run, data, "field");
    if (!run.is_transcoding)
        check_behaviours(&run, data);
    subject_destroy(&run.ours);
    const tally total = print_totals(&run);
    free(run.folders);
    return tally_finish(&total);
}
