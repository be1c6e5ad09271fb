#include "python/native/disk_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* More than a codec's threads read at one time, and an eighth of the usual limit of 1024. */
enum { KEPT_DESCRIPTORS = 128 };

struct disk_file {
    int descriptor; /* or -1 */
    uint32_t readers;
    int32_t slot; /* in `recent`, or -1 */
    bool is_pinned, is_known;
    struct stat first_seen;
    char path[];
};

/* The lock guards the ring and the changing fields of every file. No system call is made under it.
 */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static disk_file *recent[KEPT_DESCRIPTORS];
static int32_t next_slot;

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void give_lock(void) { pthread_mutex_unlock(&lock); }

__attribute__((constructor)) static void guard_forks(void) {
    (void)pthread_atfork(take_lock, give_lock, give_lock);
}

static void close_if_open(int descriptor) {
    if (descriptor >= 0)
        (void)close(descriptor);
}

disk_file *disk_file_at(const char *path, bool is_pinned) {
    const size_t length = strlen(path) + 1;
    disk_file *file = malloc(sizeof *file + length);
    if (!file)
        return NULL;
    *file = (disk_file){.descriptor = -1, .slot = -1, .is_pinned = is_pinned};
    memcpy(file->path, path, length);
    return file;
}

disk_file *disk_file_adopt(int descriptor) {
    disk_file *file = disk_file_at("", true);
    if (!file) {
        close_if_open(descriptor);
        return NULL;
    }
    file->descriptor = descriptor;
    file->is_known = fstat(descriptor, &file->first_seen) == 0;
    return file;
}

void disk_file_free(disk_file *file) {
    if (!file)
        return;
    take_lock();
    if (file->slot >= 0)
        recent[file->slot] = NULL;
    give_lock();
    close_if_open(file->descriptor);
    free(file);
}

/* Gives up the descriptor of a file that has neither a reader nor a right to keep it. */
static int take_idle_descriptor(disk_file *file) {
    if (file->readers || file->is_pinned || file->slot >= 0)
        return -1;
    const int descriptor = file->descriptor;
    file->descriptor = -1;
    return descriptor;
}

/* Gives the descriptor of the file that loses its place, if that is to be closed. */
static int enter_ring(disk_file *file) {
    disk_file *oldest = recent[next_slot];
    recent[next_slot] = file;
    file->slot = next_slot;
    next_slot = (next_slot + 1) % KEPT_DESCRIPTORS;
    if (!oldest)
        return -1;
    oldest->slot = -1;
    return take_idle_descriptor(oldest);
}

static bool is_unchanged(const struct stat *then, const struct stat *now) {
    return then->st_dev == now->st_dev && then->st_ino == now->st_ino &&
           then->st_size == now->st_size && then->st_mtim.tv_sec == now->st_mtim.tv_sec &&
           then->st_mtim.tv_nsec == now->st_mtim.tv_nsec;
}

static int open_for_reader(disk_file *file, int *descriptor) {
    struct stat now = {0};
    int spare = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not wait */
    int problem = spare < 0 || fstat(spare, &now) != 0 ? errno
                  : S_ISDIR(now.st_mode)               ? EISDIR
                  : !S_ISREG(now.st_mode)              ? DISK_FILE_IS_SPECIAL
                                                       : 0;
    take_lock();
    if (!problem && file->is_known && !is_unchanged(&file->first_seen, &now))
        problem = DISK_FILE_HAS_CHANGED;
    if (!problem && file->descriptor < 0) { /* unless another thread came first */
        if (!file->is_known)
            file->first_seen = now;
        file->is_known = true;
        file->descriptor = spare;
        spare = file->is_pinned ? -1 : enter_ring(file);
    }
    file->readers += !problem;
    *descriptor = file->descriptor;
    give_lock();
    close_if_open(spare);
    return problem;
}

static int begin_reading(disk_file *file, int *descriptor) {
    take_lock();
    *descriptor = file->descriptor;
    file->readers += *descriptor >= 0;
    give_lock();
    return *descriptor >= 0 ? 0 : open_for_reader(file, descriptor);
}

static void end_reading(disk_file *file) {
    take_lock();
    file->readers--;
    const int idle = take_idle_descriptor(file);
    give_lock();
    close_if_open(idle);
}

int disk_file_size(disk_file *file, uint64_t *size) {
    int descriptor;
    const int problem = begin_reading(file, &descriptor);
    if (problem)
        return problem;
    *size = (uint64_t)file->first_seen.st_size;
    end_reading(file);
    return 0;
}

int disk_file_read(disk_file *file, uint64_t offset, void *to, size_t size) {
    int descriptor;
    int problem = begin_reading(file, &descriptor);
    if (problem)
        return problem;
    for (size_t done = 0; done < size && !problem;) {
        const ssize_t got =
            pread(descriptor, (char *)to + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0)
            problem = DISK_FILE_HAS_CHANGED;
        else if (errno != EINTR)
            problem = errno;
    }
    end_reading(file);
    return problem;
}
