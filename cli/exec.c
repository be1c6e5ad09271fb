/* Runs a program with the stand-in for libopenjp2 preloaded. A library path would not do, since a
 * Python wheel's own OpenJPEG has another name, and only its symbols are the same. */
#include "cli/commands.h"
#include "cli/messages/text.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STAND_IN "libopenjp2.so.7"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 }; /* as from a shell */

static bool put_first(const char *variable, const char *entry) {
    const char *old = getenv(variable);
    const bool has_old = old && *old;
    char *value = NULL;
    const bool is_set =
        asprintf(&value, "%s%s%s", entry, has_old ? ":" : "", has_old ? old : "") > 0 &&
        setenv(variable, value, true) == 0;
    free(value);
    return is_set || complain("out of memory");
}

/* LD_PRELOAD cannot hold a space, so a folder with one goes into the library path. */
static bool preload(char *library) {
    if (access(library, R_OK) != 0)
        return complain("cannot read %s: %s. It is built only where OpenJPEG's header is installed",
                        library, strerror(errno));
    if (strpbrk(library, ":;$"))
        return complain("the loader cannot take a path with one of :;$ in it: %s", library);
    if (!strchr(library, ' '))
        return put_first("LD_PRELOAD", library);
    return put_first("LD_LIBRARY_PATH", dirname(library)) && put_first("LD_PRELOAD", STAND_IN);
}

int run_exec(char **words) {
    char *program = realpath("/proc/self/exe", NULL), *library = NULL;
    const bool is_ready =
        program && asprintf(&library, "%s/lib/gpuj2k/" STAND_IN, dirname(dirname(program))) > 0
            ? preload(library)
            : complain("cannot find this program's folder: %s", strerror(errno));
    free(library);
    free(program);
    if (!is_ready)
        return EXIT_FAILURE;
    (void)execvp(words[0], words);
    const int cause = errno;
    say("cannot run %s: %s", words[0], strerror(cause));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
