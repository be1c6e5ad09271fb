/* Criterion runs each test in a new process of its own program, which the kernel cannot start if it
 * is for another processor. This execve puts the emulator in front. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_ARGUMENTS = 32 };

int execve(const char *path, char *const arguments[], char *const environment[]) {
    const char *emulator = getenv("GPUJ2K_EMULATOR");
    const char *command[MOST_ARGUMENTS] = {emulator, "-0", arguments[0], path};
    for (size_t i = 1; arguments[i] && i + 4 < MOST_ARGUMENTS; i++)
        command[i + 3] = arguments[i];
    return (int)syscall(SYS_execve, emulator, command, environment);
}
