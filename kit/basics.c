#include "kit/basics.h"

#include <errno.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gpuj2k/gpuj2k.h"

#define FORMAT_INTO(text, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf((text).chars, sizeof(text).chars, format, arguments);                            \
        va_end(arguments);                                                                         \
    } while (0)

phrase phrase_of(const char *format, ...) {
    phrase text;
    FORMAT_INTO(text, format);
    return text;
}

void phrase_append(phrase *text, const char *format, ...) {
    phrase tail;
    FORMAT_INTO(tail, format);
    *text = phrase_of("%s%s", text->chars, tail.chars);
}

bool fail_because(phrase *why, const char *format, ...) {
    phrase text;
    FORMAT_INTO(text, format);
    *why = text;
    return false;
}

void give_up(const char *format, ...) {
    phrase text;
    FORMAT_INTO(text, format);
    fflush(stdout);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, text.chars);
    _exit(EXIT_FAILURE); /* other threads may be running, so exit handlers are not safe */
}

void exit_with_usage(const char *usage, bool was_asked_for) {
    fputs(usage, was_asked_for ? stdout : stderr);
    exit(was_asked_for ? EXIT_SUCCESS : EXIT_USAGE);
}

void *allocate_zeroed(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        give_up("out of memory");
    return memory;
}

void *reallocate(void *memory, size_t size) {
    void *grown = realloc(memory, size ? size : 1);
    if (!grown)
        give_up("out of memory");
    return grown;
}

bool file_exists(const char *path) { return access(path, F_OK) == 0; }

byte_array bytes_read(const char *path) {
    FILE *file = fopen(path, "rb");
    struct stat status;
    if (!file || fstat(fileno(file), &status) != 0)
        give_up("cannot read %s: %s", path, strerror(errno));
    const size_t size = (size_t)status.st_size;
    const byte_array contents = {allocate_zeroed(size + 1, 1), size};
    if (fread(contents.data, 1, size, file) != size)
        give_up("cannot read all of %s", path);
    fclose(file);
    return contents;
}

void bytes_write(const char *path, byte_array contents) {
    const phrase temporary = phrase_of("%s.%d", path, getpid());
    FILE *file = fopen(temporary.chars, "wb");
    if (!file || fwrite(contents.data, 1, contents.size, file) != contents.size ||
        fclose(file) != 0 || rename(temporary.chars, path) != 0)
        give_up("cannot write %s: %s", path, strerror(errno));
}

bool bytes_equal(byte_array a, byte_array b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

void bytes_free(byte_array *bytes) {
    free(bytes->data);
    *bytes = (byte_array){0};
}

int bytes_write_at(void *user, uint64_t offset, const void *from, size_t size) {
    byte_array *bytes = user;
    if (offset + size > bytes->size)
        *bytes = (byte_array){reallocate(bytes->data, offset + size), offset + size};
    if (size)
        memcpy(bytes->data + offset, from, size);
    return 0;
}

bool stream_is_boxed(byte_array stream) {
    return stream.size >= 8 && !memcmp(stream.data + 4, "jP  ", 4);
}

uint64_t parse_count(const char *text) {
    char *end = NULL;
    errno = 0;
    const uint64_t value = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno)
        give_up("'%s' is not a whole number", text);
    return value;
}

bool name_matches(const char *name, char *const *patterns, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (fnmatch(phrase_of("*%s*", patterns[i]).chars, name, 0) == 0)
            return true;
    return count == 0;
}

const char *test_data_folder(void) {
    const char *folder = getenv("GPUJ2K_TEST_DATA");
    return folder && *folder && file_exists(folder) ? folder : NULL;
}

uint32_t available_threads(void) {
    gpuj2k_machine machine = GPUJ2K_INIT(gpuj2k_machine);
    return gpuj2k_get_machine(&machine) == GPUJ2K_OK ? machine.threads : 1;
}

typedef struct {
    void (*task)(void *context, size_t index, uint32_t worker);
    void *context;
    size_t count;
    atomic_size_t next_index;
    atomic_uint next_worker;
} parallel_loop;

static void *take_tasks(void *argument) {
    parallel_loop *loop = argument;
    const uint32_t worker = loop->next_worker++;
    for (size_t index = loop->next_index++; index < loop->count; index = loop->next_index++)
        loop->task(loop->context, index, worker);
    return NULL;
}

void run_in_parallel(size_t count, void (*task)(void *context, size_t index, uint32_t worker),
                     void *context) {
    parallel_loop loop = {.task = task, .context = context, .count = count};
    const size_t wanted = count < available_threads() ? count : available_threads();
    pthread_t *threads = allocate_zeroed(wanted, sizeof *threads);
    size_t started = 0;
    while (started + 1 < wanted && pthread_create(&threads[started], NULL, take_tasks, &loop) == 0)
        started++;
    take_tasks(&loop);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}
