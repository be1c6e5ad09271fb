#include "kit/forking.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "kit/basics.h"

enum { PAUSE_MICROSECONDS = 1000, MOST_PAUSES = 30000 };

typedef struct {
    uint64_t sleeps; /* how often the threads have gone to sleep */
    bool is_any_awake;
} thread_census;

static const char *value_after(const char *line, const char *key) {
    return strncmp(line, key, strlen(key)) == 0 ? line + strlen(key) : NULL;
}

static void count_thread(thread_census *census, const char *thread) {
    FILE *status = fopen(phrase_of("/proc/self/task/%s/status", thread).chars, "r");
    bool is_asleep = false;
    for (char line[256]; status && fgets(line, sizeof line, status);) {
        const char *sleeps = value_after(line, "voluntary_ctxt_switches:");
        census->sleeps += sleeps ? strtoull(sleeps, NULL, 10) : 0;
        is_asleep |= value_after(line, "State:\tS") != NULL;
    }
    census->is_any_awake |= !is_asleep;
    if (status)
        fclose(status);
}

static thread_census count_other_threads(void) {
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        give_up("cannot list the threads: %s", strerror(errno));
    thread_census census = {0};
    for (const struct dirent *entry; (entry = readdir(threads));)
        if (*entry->d_name != '.' && strtol(entry->d_name, NULL, 10) != gettid())
            count_thread(&census, entry->d_name);
    closedir(threads);
    return census;
}

/* One census is not an instant: a thread already counted may be woken by one that then sleeps. */
void await_sleeping_threads(void) {
    for (uint32_t pauses = 0; pauses < MOST_PAUSES; pauses++) {
        const thread_census first = count_other_threads(), second = count_other_threads();
        if (!first.is_any_awake && !second.is_any_awake && first.sleeps == second.sleeps)
            return;
        usleep(PAUSE_MICROSECONDS);
    }
    give_up("another thread never sleeps");
}

pid_t fork_beside_threads(void) {
#ifdef __SANITIZE_ADDRESS__
    /* Unlike glibc's, the allocator of gcc 12's ASan leaves the child any lock that another thread
     * held. A pool's helper takes one as it starts, which can be after the call that started it. */
    await_sleeping_threads();
#endif
    const pid_t child = fork();
    if (child == 0) /* an orphan would keep the test runner's pipes open */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}
