#include "cli/options/table.h"

#include <string.h>

enum { HELP_COLUMN = 30 };

static void print_overview(void) {
    (void)puts("gpuj2k: JPEG 2000 and HTJ2K on the GPU and the CPU\n");
    for (const command_row *row = command_table; row->name; row++)
        (void)printf("  gpuj2k %-9s %-8s %s\n", row->name, row->usage, row->purpose);
    (void)puts("\nExamples:\n"
               "  gpuj2k encode photo.png photo.jp2                 lossless\n"
               "  gpuj2k encode photo.png photo.jph --ratio 20      HTJ2K, at most 1/20 the size\n"
               "  gpuj2k decode photo.jp2 small.png --reduce 2      a quarter of the width\n"
               "  gpuj2k encode *.tif --out-dir jp2 --preset archive --verify\n"
               "\n'gpuj2k COMMAND --help' lists a command's options.");
}

static void print_option(const option_row *row) {
    int width =
        row->letter ? printf("  -%c, --%s", row->letter, row->name) : printf("  --%s", row->name);
    if (row->value)
        width += printf(" %s", row->value);
    if (width >= HELP_COLUMN - 1) {
        (void)putchar('\n');
        width = 0;
    }
    (void)printf("%*s%s\n", HELP_COLUMN - width, "", row->help);
}

static void print_options(uint32_t command) {
    const char *heading = NULL;
    for (const option_row *row = option_table; row->name; row++) {
        heading = row->heading ? row->heading : heading;
        if (!(row->commands & command))
            continue;
        if (heading)
            (void)printf("\n%s:\n", heading);
        heading = NULL;
        print_option(row);
    }
}

static void print_indented(const char *lines) {
    while (lines && *lines) {
        const size_t length = strcspn(lines, "\n");
        (void)printf("      %.*s\n", (int)length, lines);
        lines += length + (lines[length] != '\0');
    }
}

/* Prints the option with the words of its value's name that the bits choose, if there are any. */
static void print_words(const char *option, uint32_t bits) {
    const char *words = find_option(option, strlen(option), COMMAND_ENCODE)->value;
    if (bits)
        (void)printf(" --%s ", option);
    for (; bits; bits >>= 1) {
        const size_t length = strcspn(words, "|,");
        if (bits & 1)
            (void)printf("%.*s%s", (int)length, words, bits > 1 ? "," : "");
        words += length + 1;
    }
}

static void print_as_options(const gpuj2k_coding *coding) {
    (void)printf("     %s", coding->flags & GPUJ2K_HT ? " --ht" : "");
    print_words("wavelet", (1U << coding->wavelet) >> GPUJ2K_WAVELET_53);
    print_words("order", 1U << coding->order);
    print_words("tile-parts", (1U << coding->tile_parts) & ~1U);
    print_words("block-style", coding->block_style);
    for (const option_row *row = option_table; row->name; row++)
        if (row->set == set_bits && row->field == offsetof(settings, coding.flags) &&
            coding->flags & row->low)
            (void)printf(" --%s", row->name);
    if (coding->block_width)
        (void)printf(" --block %ux%u", coding->block_width, coding->block_height);
    if (coding->resolutions)
        (void)printf(" --levels %u", coding->resolutions - 1);
    if (coding->guard_bits)
        (void)printf(" --guard-bits %u", coding->guard_bits);
    if (coding->layers)
        (void)printf(" --layers %u", coding->layers);
    if (coding->tile_width)
        (void)printf("\n      --tile %ux%u", coding->tile_width, coding->tile_height);
    for (uint32_t i = 0; !coding->profile && i < coding->precinct_count; i++)
        (void)printf("%s%ux%u", i ? "," : " --precincts ", coding->precinct_widths[i],
                     coding->precinct_heights[i]);
    (void)putchar('\n');
}

static void print_presets(void) {
    gpuj2k_preset each = GPUJ2K_INIT(gpuj2k_preset);
    (void)puts("\nPresets:");
    for (uint32_t i = 0; gpuj2k_get_preset(i, &each) == GPUJ2K_OK; i++) {
        gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
        (void)gpuj2k_preset_apply(each.name, &coding, NULL);
        (void)printf("  %s: %s\n", each.name, each.purpose);
        print_as_options(&coding);
        for (uint32_t r = 0; r < each.ratio_count; r++)
            (void)printf("%s%.4g%s", r ? "," : "      --ratio ", each.ratios[r],
                         r + 1 < each.ratio_count ? "" : "\n");
        if (each.needs) {
            (void)fputs("     ", stdout);
            print_words("require", each.needs);
            (void)putchar('\n');
        }
        print_indented(each.rules);
    }
}

static void print_command(uint32_t command) {
    const command_row *row = &command_table[__builtin_ctz(command)];
    (void)printf("Usage: gpuj2k %s %s [%s]\n", row->name, row->usage,
                 command == COMMAND_EXEC ? "its arguments" : "options");
    if (command & (COMMAND_ENCODE | COMMAND_DECODE | COMMAND_TRANSCODE))
        (void)printf("       gpuj2k %s IN... --out-dir DIR [options]\n", row->name);
    if (command == COMMAND_DECODE)
        (void)puts(
            "       gpuj2k decode IN... OUT [options]   pages of one TIFF file, or frames for -");
    (void)printf("%s.\n", row->purpose);
    if (command & (COMMAND_ENCODE | COMMAND_TRANSCODE))
        (void)puts(
            "OUT ends in .jp2 or .jph, or for a bare codestream in .j2k, .j2c, .jpc or .jhc.");
    if (command == COMMAND_EXEC)
        (void)puts("With GPUJ2K_HT=1 it writes HTJ2K, and GPUJ2K_BACKEND chooses the back end.");
    print_options(command);
}

void print_help(uint32_t command) {
    if (command)
        print_command(command);
    else
        print_overview();
    if (!command || command & (COMMAND_ENCODE | COMMAND_CHECK))
        print_presets();
    (void)puts(command == COMMAND_EXEC
                   ? "\nThe exit status is the program's."
                   : "\nExit status: 0 done, 1 an input failed, 2 wrong usage.");
}
