/* The files that a command reads, known by their inodes, so that no output replaces one. */
#ifndef CLI_TASKS_INPUT_SET_H
#define CLI_TASKS_INPUT_SET_H

#include "imageio/formats.h"

typedef struct {
    const char *name; /* as the user gave it */
    dev_t device;
    ino_t inode; /* 0 if it is no regular file */
    uint64_t size;
} file_identity;

/* "-" stands for the stream. */
file_identity identify_file(const char *path, int standard_stream);

typedef struct { /* starts as all zeros */
    file_identity *files;
    size_t count, capacity;
    bool is_sorted;
} input_set;

/* Adds the file, or each one of a PGX set, and borrows the name. Says so if memory runs out. */
bool input_set_add(input_set *inputs, const char *name);
/* The name of the input that a file written at this path would replace or hide, or NULL. */
const char *input_set_find(input_set *inputs, const char *output);
void input_set_free(input_set *inputs);

#endif
