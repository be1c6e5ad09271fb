/* Memory, text and files for the checking and timing programs. They end on running out of memory
 * or on a file that cannot be read or written, since no result would mean anything after that. */
#ifndef KIT_BASICS_H
#define KIT_BASICS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))
#define TAKES_FORMAT(position) __attribute__((format(printf, position, (position) + 1)))

enum { EXIT_USAGE = 2, EXIT_ALL_SKIPPED = 77 };

typedef struct { /* a short string that can be passed and returned by value */
    char chars[1024];
} phrase;

phrase phrase_of(const char *format, ...) TAKES_FORMAT(1);
void phrase_append(phrase *text, const char *format, ...) TAKES_FORMAT(2);
/* Sets the reason, which may itself be among the arguments, and returns false. */
bool fail_because(phrase *why, const char *format, ...) TAKES_FORMAT(2);
__attribute__((noreturn)) void give_up(const char *format, ...) TAKES_FORMAT(1);
__attribute__((noreturn)) void exit_with_usage(const char *usage, bool was_asked_for);

__attribute__((returns_nonnull)) void *allocate_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *reallocate(void *memory, size_t size);

typedef struct {
    uint8_t *data;
    size_t size;
} byte_array;

bool file_exists(const char *path);
/* A zero byte follows the contents, so that text can be used as a string. */
byte_array bytes_read(const char *path);
/* The file appears whole or not at all. */
void bytes_write(const char *path, byte_array contents);
bool bytes_equal(byte_array a, byte_array b);
void bytes_free(byte_array *bytes);
/* A write_at callback whose user is a byte_array, which it grows. */
int bytes_write_at(void *user, uint64_t offset, const void *from, size_t size);
bool stream_is_boxed(byte_array stream);

/* For command lines and manifests. Gives up on anything but a whole number. */
uint64_t parse_count(const char *text);
/* Whether any of the shell patterns matches a part of the name. No patterns match everything. */
bool name_matches(const char *name, char *const *patterns, size_t count);
/* The folder of public test files, from GPUJ2K_TEST_DATA, or NULL. */
const char *test_data_folder(void);

uint32_t available_threads(void);
/* Calls task for every index, on all available threads. worker is below available_threads(). */
void run_in_parallel(size_t count, void (*task)(void *context, size_t index, uint32_t worker),
                     void *context);

static inline uint32_t smaller_of(uint32_t a, uint32_t b) { return a < b ? a : b; }
static inline uint32_t larger_of(uint32_t a, uint32_t b) { return a > b ? a : b; }
static inline uint32_t divide_up(uint32_t a, uint32_t b) { return a / b + (a % b != 0); }

#endif
