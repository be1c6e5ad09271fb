/* gpuj2k-quality: size and PSNR on real images, beside OpenJPEG's and OpenJPH's. */
#include <getopt.h>
#include <glob.h>
#include <string.h>

#include "conformance/quality/comparisons.h"
#include "conformance/quality/lossless_efforts.h"
#include "conformance/quality/lossy_efforts.h"
#include "conformance/quality/promises.h"
#include "conformance/support/load.h"
#include "conformance/support/openjpeg_peer.h"

static const char USAGE[] =
    "usage: gpuj2k-quality [options] [PATTERN...]\n"
    "Codes the images in $GPUJ2K_TEST_DATA/images. Runs the rows whose names, such as\n"
    "'kodim13.png ht 10:1', contain a match of a shell pattern, or all of them.\n"
    "Lossless files must be exact and at most 0.5% larger than the peer's. Capped files must fill\n"
    "99% of the cap and be at most 0.1 dB under the peer's file of that "
    "size.\n"
    "Rows with 'psnr' must land within 0.1 dB above their target. Rows with 'max-error' must keep\n"
    "it, and at 2 be 20% smaller than lossless if the image has 12 bits or more.\n"
    "PNG files count as photographs, and also have rows such as 'kodim13.png ht 10:1 efforts'.\n"
    "There, no effort may be 0.02 dB under a lower one, and the means must reach their targets.\n"
    "  --lossless-efforts  in place of those rows, the lossless size at each effort, and the "
    "means\n" BACKEND_OPTION_HELP;

static const struct {
    bool is_ht;
    uint32_t ratio;
} ROWS[] = {{false, 0}, {false, 10}, {false, 40}, {true, 0},  {true, 4},
            {true, 6},  {true, 10},  {true, 20},  {true, 40}, {true, 60}};

static const uint32_t EFFORT_RATIOS[] = {5, 10, 20, 40, 80};

static const char *coder_name(bool is_ht) { return is_ht ? "ht" : "part1"; }

static void print_row(phrase name, verdict outcome, phrase detail, tally *total) {
    printf("| %-34s | %-6s | %s |\n", name.chars, verdict_name(outcome), detail.chars);
    fflush(stdout);
    total->counts[outcome]++;
}

/* With `sums`, only the lossless rows run, at every effort. */
static void check_image(subject *ours, const char *path, char *const *patterns,
                        size_t pattern_count, lossless_sums *sums, tally *total) {
    planar image = {0};
    for (size_t i = 0; i < LENGTH_OF(ROWS); i++) {
        const phrase mode =
            ROWS[i].ratio ? phrase_of("%u:1", ROWS[i].ratio) : phrase_of("lossless");
        const phrase name =
            phrase_of("%s %s %s", strrchr(path, '/') + 1, coder_name(ROWS[i].is_ht), mode.chars);
        if ((sums && ROWS[i].ratio) || !name_matches(name.chars, patterns, pattern_count))
            continue;
        if (!image.count)
            image = load_image(path);
        phrase detail = {0};
        const verdict outcome =
            ROWS[i].ratio ? compare_capped(ours, &image, ROWS[i].is_ht, ROWS[i].ratio, &detail)
            : sums        ? compare_lossless_efforts(ours, &image, ROWS[i].is_ht, sums, &detail)
                          : compare_lossless(ours, &image, ROWS[i].is_ht, &detail);
        print_row(name, outcome, detail, total);
    }
    for (size_t i = 0; !sums && i < promise_row_count; i++) {
        const phrase name = phrase_of("%s %s", strrchr(path, '/') + 1, promise_row_name(i).chars);
        if (!name_matches(name.chars, patterns, pattern_count))
            continue;
        if (!image.count)
            image = load_image(path);
        if (!image_has_promise_row(&image, i))
            continue;
        phrase detail = {0};
        const verdict outcome = check_promise_row(ours, &image, i, &detail);
        print_row(name, outcome, detail, total);
    }
    planar_free(&image);
}

static void check_photograph(subject *ours, const char *path, char *const *patterns,
                             size_t pattern_count, lossy_sums *sums, tally *total) {
    planar image = {0};
    for (size_t i = 0; i < 2 * LENGTH_OF(EFFORT_RATIOS); i++) {
        const bool is_ht = i >= LENGTH_OF(EFFORT_RATIOS);
        const uint32_t ratio = EFFORT_RATIOS[i % LENGTH_OF(EFFORT_RATIOS)];
        const phrase name =
            phrase_of("%s %s %u:1 efforts", strrchr(path, '/') + 1, coder_name(is_ht), ratio);
        if (!name_matches(name.chars, patterns, pattern_count)) {
            sums->is_partial[is_ht] = true;
            continue;
        }
        if (!image.count)
            image = load_image(path);
        phrase detail = {0};
        const verdict outcome = compare_lossy_efforts(ours, &image, is_ht, ratio, sums, &detail);
        print_row(name, outcome, detail, total);
    }
    planar_free(&image);
}

static void check_lossy_efforts(subject *ours, const glob_t *found, char *const *patterns,
                                size_t pattern_count, tally *total) {
    lossy_sums sums = {0};
    for (size_t i = 0; i < found->gl_pathc; i++)
        if (!strcmp(strrchr(found->gl_pathv[i], '.'), ".png"))
            check_photograph(ours, found->gl_pathv[i], patterns, pattern_count, &sums, total);
    for (uint32_t is_ht = 0; is_ht < 2; is_ht++) {
        if (!sums.count[is_ht] || sums.is_partial[is_ht])
            continue;
        phrase detail;
        const verdict outcome = judge_lossy_means(&sums, is_ht, &detail);
        print_row(phrase_of("mean %s efforts", coder_name(is_ht)), outcome, detail, total);
    }
}

int main(int count, char **arguments) {
    static const struct option options[] = {{"backend", required_argument, NULL, 'b'},
                                            {"lossless-efforts", no_argument, NULL, 'l'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *backend = NULL;
    bool has_lossless_efforts = false;
    for (int key; (key = getopt_long(count, arguments, "h", options, NULL)) != -1;) {
        if (key == 'b')
            backend = optarg;
        else if (key == 'l')
            has_lossless_efforts = true;
        else
            exit_with_usage(USAGE, key == 'h');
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
    lossless_sums sums = {0};
    for (size_t i = 0; i < found.gl_pathc; i++)
        check_image(&ours, found.gl_pathv[i], arguments + optind, (size_t)(count - optind),
                    has_lossless_efforts ? &sums : NULL, &total);
    print_lossless_means(&sums);
    if (!has_lossless_efforts)
        check_lossy_efforts(&ours, &found, arguments + optind, (size_t)(count - optind), &total);
    globfree(&found);
    subject_destroy(&ours);
    return tally_finish(&total);
}
