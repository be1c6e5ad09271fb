#include "cli/tasks/write_behind.h"

#include <stdlib.h>
#include <string.h>

#include "imageio/files/files.h"

/* A smaller strip is written in less time than its copy and its thread would take. */
enum { SMALLEST_DEFERRED_BYTES = 1 << 20 };

static void *write_copy(void *argument) {
    write_behind *behind = argument;
    behind->has_failed = !behind->write(behind->user, behind->y, behind->copy, behind->count);
    return NULL;
}

static bool await_writing(write_behind *behind) {
    if (behind->is_writing)
        (void)pthread_join(behind->thread, NULL);
    behind->is_writing = false;
    return !behind->has_failed;
}

static bool make_room(write_behind *behind, size_t size) {
    if (size > behind->capacity) {
        remarks ignored = {0};
        free(behind->copy);
        behind->copy = allocate_samples(size, &ignored);
        behind->capacity = behind->copy ? size : 0;
    }
    return behind->copy != NULL;
}

bool write_now(write_behind *behind, uint32_t y, const void *rows, uint32_t count) {
    return await_writing(behind) && behind->write(behind->user, y, rows, count);
}

/* Without the memory or the thread it is only slower. */
bool write_later(write_behind *behind, uint32_t y, const void *rows, uint32_t count) {
    const size_t size = count * behind->row_bytes;
    if (size < SMALLEST_DEFERRED_BYTES)
        return write_now(behind, y, rows, count);
    if (await_writing(behind) && make_room(behind, size)) {
        memcpy(behind->copy, rows, size);
        behind->y = y;
        behind->count = count;
        behind->is_writing = pthread_create(&behind->thread, NULL, write_copy, behind) == 0;
    }
    return behind->is_writing || write_now(behind, y, rows, count);
}

void write_behind_end(write_behind *behind) {
    (void)await_writing(behind);
    free(behind->copy);
    *behind = (write_behind){0};
}
