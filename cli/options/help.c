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

static void print_presets(void) {
    (void)puts("\nPresets:");
    for (const preset *each = preset_table; each->name; each++) {
        (void)printf("  %s: %s\n", each->name, each->purpose);
        print_indented(each->options);
        print_indented(each->rules);
    }
}

static void print_command(uint32_t command) {
    const command_row *row = &command_table[__builtin_ctz(command)];
    (void)printf("Usage: gpuj2k %s %s [options]\n", row->name, row->usage);
    if (command & (COMMAND_ENCODE | COMMAND_DECODE | COMMAND_TRANSCODE))
        (void)printf("       gpuj2k %s IN... --out-dir DIR [options]\n", row->name);
    (void)printf("%s.\n", row->purpose);
    if (command & (COMMAND_ENCODE | COMMAND_TRANSCODE))
        (void)puts(
            "OUT ends in .jp2 or .jph, or for a bare codestream in .j2k, .j2c, .jpc or .jhc.");
    print_options(command);
}

void print_help(uint32_t command) {
    if (command)
        print_command(command);
    else
        print_overview();
    if (!command || command == COMMAND_ENCODE)
        print_presets();
    (void)puts("\nExit status: 0 done, 1 an input failed, 2 wrong usage.");
}
