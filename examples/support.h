/* What the examples need besides gpuj2k. Any failure ends the program. */
#ifndef EXAMPLES_SUPPORT_H
#define EXAMPLES_SUPPORT_H

#include <stdio.h>
#include <stdlib.h>

static inline void require(int holds, const char *subject, const char *message) {
    if (!holds) {
        fprintf(stderr, "%s: %s\n", subject, message);
        exit(EXIT_FAILURE);
    }
}

/* Gives the file's bytes, to be freed. */
static inline void *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    const long length = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    require(length >= 0 && fseek(file, 0, SEEK_SET) == 0, path, "cannot be read");
    void *bytes = malloc((size_t)length + 1);
    require(bytes != NULL, path, "out of memory");
    *size = fread(bytes, 1, (size_t)length, file);
    fclose(file);
    return bytes;
}

#endif
