#include "imageio/files/naming.h"
#include "imageio/files/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COMPARED_BYTES = 32 << 10 };

static bool streams_match(FILE *a, FILE *b) {
    uint8_t left[COMPARED_BYTES], right[COMPARED_BYTES];
    for (size_t size = 1; size;) {
        size = fread(left, 1, sizeof left, a);
        if (fread(right, 1, sizeof right, b) != size || memcmp(left, right, size) != 0)
            return false;
    }
    return !ferror(a) && !ferror(b);
}

static bool files_match(const char *one, const char *other) {
    FILE *a = fopen(one, "rbe"), *b = fopen(other, "rbe");
    const bool match = a && b && streams_match(a, b);
    if (a)
        (void)fclose(a);
    if (b)
        (void)fclose(b);
    return match;
}

bool name_is_available(const char *from, const char *to) {
    struct stat old;
    return lstat(to, &old) != 0 || !old.st_size || files_match(from, to);
}

/* NFS cannot rename on a condition, but can link. A file system that can do neither, such as FAT,
 * has the name claimed by an empty file, which is then replaced like any other. */
static bool take_free_name(const char *from, const char *to) {
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EEXIST && link(from, to) == 0)
        return unlink(from) == 0;
    const int claim =
        errno == EEXIST ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (claim >= 0) {
        (void)close(claim);
        errno = EEXIST;
    }
    return false;
}

/* Two processes may find the same empty file. Its lock lets one of them go first, and the other
 * then sees that the name belongs to another file. */
static bool replace_empty(const char *from, const char *to) {
    struct stat held, named;
    const int old = open(to, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (old < 0)
        return false;
    (void)flock(old, LOCK_EX);
    const bool is_replaced = fstat(old, &held) == 0 && S_ISREG(held.st_mode) && !held.st_size &&
                             lstat(to, &named) == 0 && named.st_ino == held.st_ino &&
                             rename(from, to) == 0;
    (void)close(old);
    return is_replaced;
}

bool rename_unless_taken(const char *from, const char *to) {
    if (take_free_name(from, to))
        return true;
    if (errno != EEXIST)
        return false;
    if (replace_empty(from, to) || (files_match(from, to) && unlink(from) == 0))
        return true;
    errno = EEXIST;
    return false;
}

/* A folder may be writable but not readable, and some file systems cannot flush one. */
static bool flush(const char *path) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno == EACCES;
    const bool worked = fsync(descriptor) == 0 || errno == EINVAL;
    const int cause = errno;
    (void)close(descriptor);
    errno = cause;
    return worked;
}

bool make_name_durable(const char *path) {
    char *folder = path_folder(path);
    if (!folder)
        return false;
    const bool worked = flush(path) && flush(folder);
    free(folder);
    return worked;
}
