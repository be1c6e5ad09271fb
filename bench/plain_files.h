/* What the file system alone allows: a thread for each core, doing nothing but read or write. */
#ifndef BENCH_PLAIN_FILES_H
#define BENCH_PLAIN_FILES_H

#include "bench/session.h"

/* These work on the files FOLDER/N.EXTENSION, for each N below the count, and give files a second.
 * They give up if they fail. */
double write_plain_files(const char *folder, const char *extension, size_t count, size_t size);
double read_plain_files(const char *folder, const char *extension, size_t count, size_t most_size);
void remove_plain_files(const char *folder, const char *extension, size_t count);

static inline phrase numbered_path(const char *folder, size_t index, const char *extension) {
    return phrase_of("%s/%zu.%s", folder, index, extension);
}

#endif
