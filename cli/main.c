#include "cli/commands.h"
#include "cli/messages/text.h"
#include "cli/signals.h"
#include "imageio/jpeg2000/coded.h"

#include <stdlib.h>
#include <unistd.h>

/* Taking CUDA down, or waiting for a start that is no longer needed, can cost more than the whole
 * job. So a release build leaves that to the system; other builds free everything, for checkers. */
#ifndef QUICK_EXIT
#define QUICK_EXIT 0
#endif

gpuj2k_codec *codec_start(const gpuj2k_config *config) {
    gpuj2k_codec *codec = NULL;
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    remarks notes = {0};
    (void)gpuj2k_codec_create(config, &codec, &report);
    if (!note_report(&notes, &report))
        say("cannot start the %s: %s", config->backend == GPUJ2K_CUDA ? "CUDA back end" : "codec",
            notes.error);
    return codec;
}

void codec_end(gpuj2k_codec *codec) {
    if (!QUICK_EXIT)
        gpuj2k_codec_destroy(codec);
}

static int run(const settings *asked) {
    const uint32_t version = gpuj2k_version();
    if (asked->help) {
        print_help(asked->command);
        return EXIT_SUCCESS;
    }
    if (asked->version) {
        (void)printf("gpuj2k %u.%u.%u\n", version / 10000, version / 100 % 100, version % 100);
        return EXIT_SUCCESS;
    }
    switch (asked->command) {
    case COMMAND_INFO:
        return run_info(asked);
    case COMMAND_COMPARE:
        return run_compare(asked);
    case COMMAND_DEVICES:
        return run_devices(asked);
    default:
        return run_conversion(asked);
    }
}

int main(int count, char **words) {
    static char line_buffer[BUFSIZ]; /* so that processes that share a log write whole lines */
    (void)setvbuf(stderr, line_buffer, _IOLBF, sizeof line_buffer);
    char **program = program_to_exec(count, words);
    if (program) /* before any signal is ignored, which the program would inherit */
        return run_exec(program);
    survive_failed_writes();
    explain_failed_reads();
    settings asked;
    int status = settings_parse(count, words, &asked) ? run(&asked) : EXIT_USAGE;
    settings_free(&asked);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say("cannot write to standard output");
        status = EXIT_FAILURE;
    }
    if (QUICK_EXIT)
        _exit(status);
    return status;
}
