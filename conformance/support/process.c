#include "conformance/support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "kit/forking.h"

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool program_exists(const char *name) {
    if (strchr(name, '/'))
        return access(name, X_OK) == 0;
    for (const char *rest = getenv("PATH"); rest && *rest;) {
        const size_t length = strcspn(rest, ":");
        if (access(phrase_of("%.*s/%s", (int)length, rest, name).chars, X_OK) == 0)
            return true;
        rest += length + (rest[length] == ':');
    }
    return false;
}

static bool child_succeeds(pid_t child) {
    int status = 0;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

bool run_program(const char *const *command, const char *output_path) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output_path,
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child = 0;
    const int error =
        posix_spawnp(&child, *command, &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        give_up("cannot run %s: %s", *command, strerror(error));
    return child_succeeds(child);
}

bool run_isolated(bool (*make)(void *context, byte_array *made, phrase *why), void *context,
                  byte_array *made, phrase *why) {
    const int result = memfd_create("result", 0), messages = memfd_create("messages", 0);
    const pid_t child = result < 0 || messages < 0 ? -1 : fork_beside_threads();
    if (child < 0)
        give_up("cannot start a process: %s", strerror(errno));
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        dup2(messages, STDERR_FILENO);
        const bool is_made = make(context, made, why);
        dprintf(messages, "%s", why->chars);
        _exit(is_made && write(result, made->data, made->size) == (ssize_t)made->size ? 0 : 1);
    }
    const bool has_succeeded = child_succeeds(child);
    *made = bytes_read(phrase_of("/proc/self/fd/%d", has_succeeded ? result : messages).chars);
    close(result);
    close(messages);
    if (!has_succeeded) {
        *why =
            phrase_of("the peer failed: %.*s", (int)strcspn((char *)made->data, "\n"), made->data);
        bytes_free(made);
    }
    return has_succeeded;
}

phrase scratch_folder_create(void) {
    const char *parent = getenv("TMPDIR");
    phrase path = phrase_of("%s/gpuj2k-XXXXXX", parent && *parent ? parent : P_tmpdir);
    if (!mkdtemp(path.chars))
        give_up("cannot create %s: %s", path.chars, strerror(errno));
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void scratch_folder_remove(const char *path) { nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }
