/* gpuj2k-quality: size and PSNR on real images, beside OpenJPEG's and OpenJPH's. */
#include <getopt.h>
#include <glob.h>
#include <string.h>

#include "conformance/quality/comparisons.h"
#include "conformance/support/load.h"
#include "conformance/support/openjpeg_peer.h"

static const char USAGE[] =
    "usage: gpuj2k-quality [options] [PATTERN...]\n"
    "Codes the images in $GPUJ2K_TEST_DATA/images. Runs the rows whose names, such as\n"
    "'kodim13.png ht 10:1', contain a match of a shell pattern, or all of them.\n"
    "Lossless files must be exact and at most 0.5% larger than the peer's. Capped files must fill\n"
    "99% of the cap and be at most 0.1 dB under the peer's file of that "
    "size.\n" BACKEND_OPTION_HELP;

static const struct {
    bool is_ht;
    uint32_t ratio;
} ROWS[] = {{false, 0}, {false, 10}, {false, 40}, {true, 0},  {true, 4},
            {true, 6},  {true, 10},  {true, 20},  {true, 40}, {true, 60}};

static void check_image(subject *ours, const char *path, char *const *patterns,
                        size_t pattern_count, tally *total) {
    planar image = {0};
    for (size_t i = 0; i < LENGTH_OF(ROWS); i++) {
        const phrase mode =
            ROWS[i].ratio ? phrase_of("%u:1", ROWS[i].ratio) : phrase_of("lossless");
        const phrase name = phrase_of("%s %s %s", strrchr(path, '/') + 1,
                                      ROWS[i].is_ht ? "ht" : "part1", mode.chars);
        if (!name_matches(name.chars, patterns, pattern_count))
            continue;
        if (!image.count)
            image = load_image(path);
        phrase detail = {0};
        const verdict outcome =
            ROWS[i].ratio ? compare_capped(ours, &image, ROWS[i].is_ht, ROWS[i].ratio, &detail)
                          : compare_lossless(ours, &image, ROWS[i].is_ht, &detail);
        printf("| %-34s | %-6s | %s |\n", name.chars, verdict_name(outcome), detail.chars);
        fflush(stdout);
        total->counts[outcome]++;
    }
    planar_free(&image);
}

int main(int count, char **arguments) {
    static const struct option options[] = {
        {"backend", required_argument, NULL, 'b'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *backend = NULL;
    for (int key; (key = getopt_long(count, arguments, "h", options, NULL)) != -1;) {
        if (key != 'b')
            exit_with_usage(USAGE, key == 'h');
        backend = optarg;
    }
    const char *data = test_data_folder();
    glob_t found;
    if (!data ||
        glob(phrase_of("%s/images/*.{jp2,j2k,png}", data).chars, GLOB_BRACE, NULL, &found)) {
        printf("Skipped: there are no images in $GPUJ2K_TEST_DATA/images\n");
        return tally_finish(&(tally){.counts[SKIPPED] = 1});
    }
    subject ours = subject_create(backend);
    print_peer_versions();
    printf("\n| %-34s | Result | Detail |\n| --- | --- | --- |\n", "Row");
    tally total = {0};
    for (size_t i = 0; i < found.gl_pathc; i++)
        check_image(&ours, found.gl_pathv[i], arguments + optind, (size_t)(count - optind), &total);
    globfree(&found);
    subject_destroy(&ours);
    return tally_finish(&total);
}
