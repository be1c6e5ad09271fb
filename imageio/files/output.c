#include "imageio/files/files.h"
#include "imageio/files/naming.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define OWN_DESCRIPTORS "/proc/self/fd"

struct output_file {
    char *path, *temporary_path; /* NULL for a pipe or a device, which is written in place */
    int target;
    int spool; /* takes the writes if they must be compressed or put in order first; else -1 */
    bool gzip, overwrites, is_durable, failed;
    remarks *notes;
    LIST_ENTRY(output_file) link;
};

static pthread_mutex_t unfinished_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, output_file) unfinished;

static const char *scratch_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

bool refuse_scratch(remarks *notes) {
    return refuse(notes, "cannot write a scratch file in %s: %m; TMPDIR chooses the folder",
                  scratch_folder());
}

static bool note_failure(output_file *file, bool is_in_spool) {
    const int cause = errno;
    pthread_mutex_lock(&unfinished_lock); /* several threads may fail at once */
    file->failed = true;
    errno = cause;
    if (is_in_spool)
        (void)refuse_scratch(file->notes);
    else if (cause == EPIPE)
        note_error(file->notes, "cannot write the output: its reader has closed the pipe");
    else
        note_error(file->notes, "cannot write %s: %m", file->path ? file->path : "the output");
    pthread_mutex_unlock(&unfinished_lock);
    return false;
}

static bool write_failed(output_file *file) { return note_failure(file, false); }
static bool receiver_failed(output_file *file) { return note_failure(file, file->spool >= 0); }

static bool claim_name(output_file *file, const char *name) {
    if (file->target < 0)
        return (file->target = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >= 0;
    char unnamed[48];
    (void)snprintf(unnamed, sizeof unnamed, OWN_DESCRIPTORS "/%d", file->target);
    return linkat(AT_FDCWD, unnamed, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

/* Creates the file under a temporary name, or gives one to the file that has none. */
static bool take_temporary_name(output_file *file) {
    static unsigned serial;
    const size_t size = strlen(file->path) + 48;
    char *name = malloc(size);
    if (!name)
        return false;
    bool worked;
    pthread_mutex_lock(&unfinished_lock);
    do {
        (void)snprintf(name, size, "%.*s.gpuj2k-%d-%u.part", path_folder_length(file->path),
                       file->path, getpid(), serial++);
        worked = claim_name(file, name);
    } while (!worked && errno == EEXIST);
    if (worked) {
        file->temporary_path = name;
        LIST_INSERT_HEAD(&unfinished, file, link);
    } else {
        free(name);
    }
    pthread_mutex_unlock(&unfinished_lock);
    return worked;
}

/* A file with no name leaves nothing behind, even after SIGKILL. Not every file system has them. */
static bool create_unnamed(output_file *file) {
    char *folder = access(OWN_DESCRIPTORS, F_OK) == 0 ? path_folder(file->path) : NULL;
    if (!folder)
        return false;
    file->target = open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, 0666);
    free(folder);
    return file->target >= 0;
}

bool output_is_in_place(const char *path) {
    struct stat old;
    return path_is_standard(path) || (stat(path, &old) == 0 && !S_ISREG(old.st_mode));
}

static bool open_target(output_file *file, const char *path, bool is_new) {
    struct stat old;
    const bool exists = !is_new && stat(path, &old) == 0;
    if (path_is_standard(path) || (exists && !S_ISREG(old.st_mode))) {
        file->target =
            path_is_standard(path) ? dup(STDOUT_FILENO) : open(path, O_WRONLY | O_CLOEXEC);
        return file->target >= 0;
    }
    /* A file that is replaced keeps its permissions, and symbolic links to it stay links. */
    file->path = exists ? realpath(path, NULL) : strdup(path);
    const bool replaces = exists && (file->overwrites || !old.st_size);
    if (!file->path || (replaces && access(path, W_OK) != 0) ||
        !(create_unnamed(file) || take_temporary_name(file)))
        return false;
    if (exists)
        (void)fchmod(file->target, old.st_mode & 0777);
    return true;
}

int open_scratch_file(void) {
    char *name;
    if (asprintf(&name, "%s/gpuj2k-XXXXXX", scratch_folder()) < 0)
        return -1;
    const int descriptor = mkostemp(name, O_CLOEXEC);
    if (descriptor >= 0)
        (void)unlink(name);
    free(name);
    return descriptor;
}

static bool open_spool(output_file *file) {
    file->spool = open_scratch_file();
    return file->spool >= 0 || refuse_scratch(file->notes);
}

output_file *output_open(const char *path, uint32_t flags, remarks *notes) {
    output_file *file = malloc(sizeof *file);
    if (file) {
        *file = (output_file){.target = -1,
                              .spool = -1,
                              .gzip = (flags & OUTPUT_GZIP) != 0,
                              .overwrites = (flags & OUTPUT_OVERWRITES) != 0,
                              .is_durable = (flags & OUTPUT_DURABLE) != 0,
                              .notes = notes};
        if (open_target(file, path, flags & OUTPUT_IS_NEW) &&
            (!(file->gzip || (flags & OUTPUT_SEEKS && !file->path)) || open_spool(file)))
            return file;
    }
    note_error(notes, "cannot create %s: %m", path);
    (void)output_close(file, false);
    return NULL;
}

bool write_all(int descriptor, off_t offset, const uint8_t *data, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t count =
            offset < 0 ? write(descriptor, data + done, size - done)
                       : pwrite(descriptor, data + done, size - done, offset + (off_t)done);
        if (count < 0 && errno != EINTR)
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static int receiver(const output_file *file) {
    return file->spool >= 0 ? file->spool : file->target;
}

bool output_write(output_file *file, const void *data, size_t size) {
    return write_all(receiver(file), -1, data, size) || receiver_failed(file);
}

bool output_write_at(output_file *file, uint64_t offset, const void *data, size_t size) {
    return write_all(receiver(file), (off_t)offset, data, size) || receiver_failed(file);
}

bool output_read_at(output_file *file, uint64_t offset, void *to, size_t size) {
    return input_read_at(&(input_file){.descriptor = receiver(file)}, offset, to, size);
}

bool output_read_back(output_file *file, input_file *written) {
    return input_map(receiver(file), written, file->notes);
}

/* Piece by piece, as the spool may be larger than memory. */
static bool copy_spool(int spool, int target, gzFile packed) {
    uint8_t piece[64 << 10];
    ssize_t size;
    for (off_t done = 0; (size = pread(spool, piece, sizeof piece, done)) > 0; done += size)
        if (packed ? gzwrite(packed, piece, (unsigned)size) != size
                   : !write_all(target, -1, piece, (size_t)size))
            return false;
    return size == 0;
}

static bool drain_spool(const output_file *file) {
    if (!file->gzip)
        return copy_spool(file->spool, file->target, NULL);
    const int copy = dup(file->target); /* gzclose closes it */
    gzFile packed = gzdopen(copy, "wb");
    if (!packed) {
        (void)close(copy);
        return false;
    }
    const bool written = copy_spool(file->spool, copy, packed);
    return gzclose(packed) == Z_OK && written;
}

static bool close_descriptors(output_file *file) {
    if (file->spool >= 0)
        (void)close(file->spool);
    const bool closed = file->target < 0 || close(file->target) == 0;
    file->spool = file->target = -1;
    return closed;
}

static void complete_contents(output_file *file) {
    if (file->spool >= 0 && !file->failed && !drain_spool(file))
        (void)write_failed(file);
    if (file->is_durable && file->path && file->target >= 0 && fsync(file->target) != 0)
        (void)write_failed(file);
}

static bool close_under_temporary_name(output_file *file) {
    if (file->path && !file->temporary_path && !file->failed && !take_temporary_name(file))
        (void)write_failed(file);
    /* A network file system may report a full disk only now. */
    return (close_descriptors(file) || write_failed(file)) && !file->failed;
}

bool output_finish(output_file *file) {
    complete_contents(file);
    return close_under_temporary_name(file);
}

bool refuse_existing(const char *path, const char *why, remarks *notes) {
    return refuse(notes, "%s exists and %s; --overwrite replaces it", path,
                  why ? why : "holds something else");
}

bool output_may_be_kept(output_file *file) {
    return !file->temporary_path || file->overwrites ||
           name_is_available(file->temporary_path, file->path) ||
           refuse_existing(file->path, NULL, file->notes);
}

static bool keep_name(output_file *file) {
    return !file->is_durable || make_name_durable(file->path) || write_failed(file);
}

/* Every change of a folder waits for the others, so a file with no name takes a free one in a
 * single step. Closing a copy of its descriptor brings out the errors that closing it would. */
static bool try_to_name_at_once(output_file *file) {
    if (!file->path || file->temporary_path || file->failed)
        return false;
    const int copy = dup(file->target);
    return copy >= 0 && (close(copy) == 0 || write_failed(file)) && claim_name(file, file->path);
}

static bool give_name(output_file *file) {
    const char *from = file->temporary_path, *to = file->path;
    if (!(file->overwrites ? rename(from, to) == 0 : rename_unless_taken(from, to)))
        return errno == EEXIST ? refuse_existing(to, NULL, file->notes) : write_failed(file);
    return keep_name(file);
}

bool output_close(output_file *file, bool keep) {
    if (!file)
        return false;
    if (keep) {
        complete_contents(file);
        keep = try_to_name_at_once(file) ? keep_name(file) : close_under_temporary_name(file);
    }
    (void)close_descriptors(file);
    if (file->temporary_path) {
        keep = keep && give_name(file);
        if (!keep)
            (void)unlink(file->temporary_path);
        pthread_mutex_lock(&unfinished_lock);
        LIST_REMOVE(file, link);
        pthread_mutex_unlock(&unfinished_lock);
    }
    free(file->temporary_path);
    free(file->path);
    free(file);
    return keep;
}

void output_abandon_all(void) {
    pthread_mutex_lock(&unfinished_lock); /* for good, so that no other file is started */
    for (const output_file *file = LIST_FIRST(&unfinished); file; file = LIST_NEXT(file, link))
        (void)unlink(file->temporary_path);
}
