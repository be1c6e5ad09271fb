#include "cli/tasks/process.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MAX_OPEN_FILES = 4096, DESCRIPTORS_PER_FILE = 4 };

size_t files_that_may_be_open(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return 1;
    limit.rlim_cur = limit.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &limit);
    (void)getrlimit(RLIMIT_NOFILE, &limit);
    const rlim_t files = limit.rlim_cur / DESCRIPTORS_PER_FILE / 2 + 1; /* half is left to CUDA */
    return files < MAX_OPEN_FILES ? files : MAX_OPEN_FILES;
}

void prepare_for_many_files(void) {
    enum { HEAP_STEP = 16 << 20, LARGEST_HEAP_BLOCK = 32 << 20, OTHER_DESCRIPTORS = 128 };
    /* Each change to a heap's size stops all the other threads' page faults. */
    (void)mallopt(M_TOP_PAD, HEAP_STEP);                 /* NOLINT(concurrency-mt-unsafe) */
    (void)mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK); /* NOLINT(concurrency-mt-unsafe) */
    /* Once there are threads, each doubling of the table of descriptors takes Linux many ms. */
    const int last =
        fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)files_that_may_be_open() + OTHER_DESCRIPTORS);
    if (last >= 0)
        (void)close(last);
}
