#include "cli/tasks/input_set.h"
#include "cli/messages/text.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

file_identity identify_file(const char *path, int standard_stream) {
    struct stat status;
    const bool exists =
        (path_is_standard(path) ? fstat(standard_stream, &status) : stat(path, &status)) == 0;
    if (!exists || !S_ISREG(status.st_mode))
        return (file_identity){0};
    return (file_identity){
        .device = status.st_dev, .inode = status.st_ino, .size = (uint64_t)status.st_size};
}

static bool add_file(input_set *inputs, const char *path, const char *name) {
    if (inputs->count == inputs->capacity) {
        file_identity *larger = reallocarray(inputs->files, 2 * inputs->count + 1, sizeof *larger);
        if (!larger)
            return false;
        inputs->files = larger;
        inputs->capacity = 2 * inputs->count + 1;
    }
    inputs->files[inputs->count] = identify_file(path, STDIN_FILENO);
    inputs->files[inputs->count++].name = name;
    inputs->is_sorted = false;
    return true;
}

bool input_set_add(input_set *inputs, const char *name) {
    const uint32_t components = pgx_set_size(name);
    bool worked = add_file(inputs, name, name);
    for (uint32_t c = 0; worked && c < components; c++) {
        char *path = pgx_component_path(name, c);
        worked = path && add_file(inputs, path, name);
        free(path);
    }
    return worked || complain("out of memory");
}

static int by_inode(const void *left, const void *right) {
    const file_identity *a = left, *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return a->inode < b->inode ? -1 : a->inode > b->inode;
}

const char *input_set_find(input_set *inputs, const char *output) {
    /* A file that takes the name of a PGX set is read in the set's place from then on. */
    char *first = pgx_set_size(output) ? pgx_component_path(output, 0) : NULL;
    const file_identity written = identify_file(first ? first : output, STDOUT_FILENO);
    free(first);
    if (!written.inode || !inputs->count)
        return NULL;
    if (!inputs->is_sorted)
        qsort(inputs->files, inputs->count, sizeof written, by_inode);
    inputs->is_sorted = true;
    const file_identity *same =
        bsearch(&written, inputs->files, inputs->count, sizeof written, by_inode);
    return same ? same->name : NULL;
}

void input_set_free(input_set *inputs) {
    free(inputs->files);
    *inputs = (input_set){0};
}
