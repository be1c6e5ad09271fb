#include "bench/plain_files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *folder, *extension;
    size_t size;
    uint8_t *buffers; /* one for each thread */
} numbered_files;

static void write_file(void *context, size_t index, uint32_t worker) {
    const numbered_files *files = context;
    const phrase path = numbered_path(files->folder, index, files->extension);
    const int file = open(path.chars, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0 ||
        write(file, files->buffers + worker * files->size, files->size) != (ssize_t)files->size ||
        close(file) != 0)
        give_up("cannot write %s: %m", path.chars);
}

static void read_file(void *context, size_t index, uint32_t worker) {
    const numbered_files *files = context;
    const phrase path = numbered_path(files->folder, index, files->extension);
    const int file = open(path.chars, O_RDONLY | O_CLOEXEC);
    if (file < 0 || read(file, files->buffers + worker * files->size, files->size) <= 0 ||
        close(file) != 0)
        give_up("cannot read %s: %m", path.chars);
}

static void remove_file(void *context, size_t index, uint32_t worker) {
    (void)worker;
    const numbered_files *files = context;
    const phrase path = numbered_path(files->folder, index, files->extension);
    if (unlink(path.chars) != 0)
        give_up("cannot remove %s: %m", path.chars);
}

static double files_per_second(numbered_files files, size_t count,
                               void (*task)(void *context, size_t index, uint32_t worker)) {
    const size_t bytes = available_threads() * files.size;
    files.buffers = memset(reallocate(NULL, bytes), 1, bytes);
    const double start = seconds_now();
    run_in_parallel(count, task, &files);
    const double seconds = seconds_now() - start;
    free(files.buffers);
    return (double)count / seconds;
}

double write_plain_files(const char *folder, const char *extension, size_t count, size_t size) {
    return files_per_second((numbered_files){folder, extension, size, NULL}, count, write_file);
}

double read_plain_files(const char *folder, const char *extension, size_t count, size_t most_size) {
    return files_per_second((numbered_files){folder, extension, most_size, NULL}, count, read_file);
}

void remove_plain_files(const char *folder, const char *extension, size_t count) {
    run_in_parallel(count, remove_file, &(numbered_files){folder, extension, 0, NULL});
}
