/* Writes a strip of rows on a thread of its own, while the next strip is being decoded.
 * A small strip is written at once. */
#ifndef CLI_TASKS_WRITE_BEHIND_H
#define CLI_TASKS_WRITE_BEHIND_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef bool row_writer(void *user, uint32_t y, const void *rows, uint32_t count);

typedef struct { /* set the first three, and zero the rest */
    row_writer *write;
    void *user;
    size_t row_bytes;
    void *copy;
    size_t capacity;
    uint32_t y, count;
    pthread_t thread;
    bool is_writing, has_failed;
} write_behind;

/* Both wait for the strip before, and are false if that or their own writing failed. The first may
 * leave its failure to the next call, so the last strip takes the second. */
bool write_later(write_behind *behind, uint32_t y, const void *rows, uint32_t count);
bool write_now(write_behind *behind, uint32_t y, const void *rows, uint32_t count);
/* Waits for any strip that is still being written, and frees its copy. */
void write_behind_end(write_behind *behind);

#endif
